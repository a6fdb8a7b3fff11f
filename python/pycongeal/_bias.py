BiasResult = remove_bias = None

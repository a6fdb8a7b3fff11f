Clique = max_clique = None

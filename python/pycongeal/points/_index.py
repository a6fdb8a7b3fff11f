HashIndex = Hit = None

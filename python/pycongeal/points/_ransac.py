ransac = None

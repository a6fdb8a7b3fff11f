Target = icp = None

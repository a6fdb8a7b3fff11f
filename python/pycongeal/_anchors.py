Anchors = Located = find_anchors = None

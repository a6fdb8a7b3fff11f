"""nibabel images and their files: grids, headers, and transforms in world millimetres."""

"""FLIRT's matrices, which map one image's voxels, scaled to millimetres, to another's."""

from __future__ import annotations

from typing import Any

import numpy as np

from pycongeal._arrays import Array
from pycongeal._scans.grid import Grid
from pycongeal._scans.world import header_of
from pycongeal._transform import Transform
from pycongeal.io._itk import affine_matrix


def to_fsl(transform: Transform, source: Any, target: Any) -> Array:
    (own, from_source), (grid, from_target) = _frame(source, "source"), _frame(target, "target")
    matrix = affine_matrix(transform, "FSL")
    if transform.ndim < max(own.ndim, grid.ndim):
        raise ValueError("the transform is 2-D, but source or target is a volume")
    return np.asarray(from_target @ grid.in_3d(matrix, own) @ np.linalg.inv(from_source))


def from_fsl(flirt: Transform, source: Any, target: Any) -> Transform:
    if flirt.ndim != 3 or not np.allclose(flirt.matrix[3], [0, 0, 0, 1]):
        raise ValueError("an FSL matrix is 4x4, and its last row is 0 0 0 1")
    from_source, from_target = _frame(source, "source")[1], _frame(target, "target")[1]
    matrix = np.linalg.solve(from_target, flirt.matrix @ from_source)
    matrix[3] = 0, 0, 0, 1
    return Transform(matrix, space="world")


def _frame(given: Any, name: str) -> tuple[Grid, Array]:
    """Return an image's grid, and the map from RAS to FSL's coordinates in it."""
    image = header_of(given, name)
    grid = Grid.of(image, name)
    # FSL takes the header's voxel sizes, even where the affine's differ.
    sizes = (*map(float, image.header.get_zooms()[:3]), *grid.voxel_size[image.ndim :])
    scaled = np.diag([*sizes, 1.0])
    if np.linalg.det(grid.affine) > 0:  # Its first axis always runs as if stored radiologically.
        scaled[0] = -sizes[0], 0, 0, (grid.shape[0] - 1) * sizes[0]
    return grid, scaled @ np.linalg.inv(grid.affine)

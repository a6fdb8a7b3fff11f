"""Slices of a scan for pictures: upright, at true proportions, whatever its axes."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pycongeal._arrays import Array, Layout
from pycongeal._resampler import warp_stacks

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# The RAS directions of down and of right in each view. The subject's right is on the right.
_DIRECTIONS = {
    "sagittal": [[0, 0, -1], [0, 1, 0]],
    "coronal": [[0, 0, -1], [1, 0, 0]],
    "axial": [[0, -1, 0], [1, 0, 0]],
}
# Pixels along the longest side of the field of view.
_SIDE = 320


class View(NamedTuple):
    """A picture's name, its (rows, cols), and the 4x4 map from its (0, row, col) to RAS."""

    name: str
    shape: tuple[int, int]
    world_from_pixel: Array

    def of(self, volume: Array, affine: Array) -> Array:
        """Return this view of a volume in nibabel's order, as float32; NaN where there is none."""
        volume = np.asarray(volume, np.float32)
        volume, matrix = np.atleast_3d(volume), np.linalg.solve(self.world_from_pixel, affine)
        if volume.flags.f_contiguous:  # Then it need not be copied.
            volume, matrix = volume.T, matrix[:, [2, 1, 0, 3]]
        stack = Layout(3, None).to_stack(volume[None])
        return warp_stacks([stack], matrix[None], (1, *self.shape), 1, np.nan, 1)[0, 0, ..., 0]

    def locate(self, points: ArrayLike) -> Array:
        """Return the (row, col) at which RAS points fall in this view."""
        matrix = np.linalg.inv(self.world_from_pixel)[1:3]
        return np.asarray(np.asarray(points) @ matrix[:, :3].T + matrix[:, 3])


def views(
    shape: tuple[int, ...], affine: Array, through: ArrayLike | None = None, side: int = _SIDE
) -> list[View]:
    """Return the sagittal, coronal and axial views of a grid, at one scale; of a slice, one view.

    They pass through the RAS point `through`, by default the middle of the grid.
    """
    lengths = (*shape, 1)[:3]
    corners = np.array([*product(*((-0.5, n - 0.5) for n in lengths))]) @ affine[:3, :3].T
    corners += affine[:3, 3]
    point = corners.mean(axis=0) if through is None or 1 in lengths else np.asarray(through, float)
    pixel = np.ptp(corners, axis=0).max() / side
    directions = {name: np.array(pair, float).T for name, pair in _DIRECTIONS.items()}
    if 1 in lengths:
        plane = np.linalg.qr(np.delete(affine[:3, :3], lengths.index(1), axis=1)).Q
        name = [*directions][np.abs(np.cross(*plane.T)).argmax()]
        directions = {name: plane @ plane.T @ directions[name]}
    found = []
    for name, axes in directions.items():
        reach = (corners - point) @ np.linalg.pinv(axes).T
        rows, cols = np.maximum(1, np.ptp(reach, axis=0) / pixel).round().astype(int).tolist()
        matrix = np.eye(4)
        matrix[:3, :3] = pixel * np.column_stack([np.cross(*axes.T), axes])
        matrix[:3, 3] = point + axes @ (reach.min(axis=0) + pixel / 2)
        found.append(View(name, (rows, cols), matrix))
    return found

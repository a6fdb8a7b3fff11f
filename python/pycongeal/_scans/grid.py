"""Where a scan's voxels lie, and the passage between nibabel's axes and the core's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pycongeal._arrays import Array
from pycongeal._options import spatial_shape
from pycongeal._transform import Transform

# NIfTI's code for coordinates that are aligned to those of another image.
ALIGNED = 2
_CODES = range(6)
# Headers hold single precision, so affines and right angles agree only this well.
_HEADER_TOLERANCE = 1e-4


class Grid(NamedTuple):
    """Three lengths in nibabel's order, and the 4x4 map from those indices to RAS millimetres.

    The core sees the axes reversed, which makes nibabel's Fortran-ordered data contiguous. With
    `ndim` 2, one length is 1, and world coordinates are measured in the plane of the slice.
    """

    shape: tuple[int, ...]
    affine: Array
    ndim: int
    #: NIfTI's code for what the world is: 1 the scanner, 2 another image, 4 MNI152.
    code: int = ALIGNED

    @classmethod
    def of(cls, image: Any, name: str) -> Grid:
        """Return the grid of a nibabel image, without reading its voxels."""
        shape = (*map(int, image.shape), 1, 1)[:3]
        if min(image.shape, default=0) < 1 or shape.count(1) > 1:
            raise ValueError(f"{name} has shape {image.shape}, and is not a slice or a volume")
        header = image.header
        affine = np.array(header.get_best_affine() if image.affine is None else image.affine, float)
        code = (int(header["sform_code"]) or int(header["qform_code"])) if is_nifti(image) else 1
        grid = cls(shape, affine, 3 - shape.count(1), code or ALIGNED)
        if grid.ndim == 2 and not affine[:3, flat := shape.index(1)].any():
            affine[:3, flat] = np.cross(*affine[:3, grid._axes].T)  # A slice needs no thickness.
        if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
            raise ValueError(
                f"{name} has a singular or non-finite affine, so its voxels have no place in the "
                "world; repair its sform and qform, or convert it again"
            )
        return grid

    @classmethod
    def stored(cls, shape: Sequence[int], affine: Any, code: Any) -> Grid:
        """Return the grid that one of our files describes, or raise ValueError."""
        lengths, placement = spatial_shape(shape, 3), Transform(affine)
        if placement.ndim != 3 or lengths.count(1) > 1 or code not in _CODES:
            raise ValueError(
                "a scan's grid needs a 4x4 affine, a NIfTI code, and two or three long axes"
            )
        return cls(lengths, placement.matrix, 3 - lengths.count(1), int(code))

    @property
    def _axes(self) -> list[int]:
        return [axis for axis in (2, 1, 0) if self.ndim == 3 or self.shape[axis] > 1]

    @property
    def _world_axes(self) -> Array:
        """The map from the world's coordinates to RAS.

        For a slice, the two of x, y and z that lie nearest its plane are turned into that plane.
        """
        if self.ndim == 3:
            return np.eye(3)
        plane = np.linalg.qr(self.affine[:3, self._axes]).Q
        nearest = np.delete(plane, np.abs(np.cross(*plane.T)).argmax(), axis=0)
        return np.asarray(plane @ nearest_orthogonal(nearest.T))

    @property
    def core_shape(self) -> tuple[int, ...]:
        """The core's (planes, rows, cols)."""
        return (1, *(self.shape[axis] for axis in self._axes))[-3:]

    @property
    def world_from_index(self) -> Array:
        """The homogeneous map from the core's indices to the world."""
        matrix = np.eye(self.ndim + 1)
        matrix[:-1] = self._world_axes.T @ self.affine[:3, [*self._axes, 3]]
        return matrix

    @property
    def centre(self) -> Array:
        """The middle of the field of view, in the world."""
        middle = (np.array(self.core_shape[-self.ndim :]) - 1) / 2
        return np.asarray(self.world_from_index[:-1] @ [*middle, 1])

    @property
    def voxel_size(self) -> Array:
        """Millimetres along each of nibabel's three axes."""
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @property
    def is_sheared(self) -> bool:
        """Whether the axes are not at right angles, which a qform cannot express."""
        directions = self.affine[:3, :3] / self.voxel_size
        return bool(np.abs(directions.T @ directions - np.eye(3)).max() > _HEADER_TOLERANCE)

    def unsheared(self) -> Grid:
        """Return the nearest grid with right angles, about the same centre."""
        if not self.is_sheared:
            return self
        affine, sizes = self.affine.copy(), self.voxel_size
        affine[:3, :3] = nearest_orthogonal(affine[:3, :3] / sizes) * sizes
        affine[:3, 3] += (self.affine - affine)[:3, :3] @ (np.array(self.shape) - 1) / 2
        return self._replace(affine=affine)

    def placed(self, core_shape: Sequence[int], world_from_index: Array) -> Grid:
        """Return the grid that the core describes so; a slice stays in this one's plane."""
        shape, affine = list(self.shape), self.affine.copy()
        for axis, length in zip(self._axes, core_shape[-self.ndim :], strict=True):
            shape[axis] = length
        change = (world_from_index - self.world_from_index)[:-1]
        affine[:3, [*self._axes, 3]] += self._world_axes @ change
        return self._replace(shape=tuple(shape), affine=affine)

    def window(self, corner: Array, core_shape: Sequence[int]) -> Grid:
        """Return the same lattice of voxels from the core's index `corner` on."""
        matrix = self.world_from_index
        matrix[:-1, -1] += matrix[:-1, :-1] @ corner
        return self.placed(core_shape, matrix)

    def resized(self, shape: Sequence[int]) -> Grid:
        """Return this grid cropped or padded about its centre to `shape`, in nibabel's order."""
        lengths = spatial_shape(shape, self.ndim)[::-1]
        return self.window(np.subtract(self.core_shape[-self.ndim :], lengths) // 2, lengths)

    @property
    def _ras_from_plane(self) -> Array:
        """For a slice, the 4x4 map to RAS from its two world coordinates and height above it."""
        normal = np.cross(*self._world_axes.T)
        matrix = np.eye(4)
        matrix[:3] = np.column_stack(
            [self._world_axes, normal, normal * (normal @ self.affine[:3, 3])]
        )
        return matrix

    def in_3d(self, matrices: Array, source: Grid) -> Array:
        """Return transforms from `source` to this grid as 4x4 ones, which take plane to plane."""
        if matrices.shape[-1] == 4:
            return matrices
        solid = np.insert(np.insert(matrices, 2, 0, axis=-2), 2, [0, 0, 1, 0], axis=-1)
        return np.asarray(self._ras_from_plane @ solid @ np.linalg.inv(source._ras_from_plane))

    def matches(self, other: Grid) -> bool:
        """Return whether the two have the same voxels in the same places."""
        error = np.abs(self.affine - other.affine).max()
        return self.shape == other.shape and bool(error < _HEADER_TOLERANCE * self.voxel_size.min())

    def to_stack(self, voxels: Array) -> Array:
        """Return a view of nibabel's (x, y[, z[, time]]) as the core's stack."""
        return voxels.T.reshape(-1, *self.core_shape, 1)

    def from_stack(self, stack: Array) -> Array:
        """Return a view of the core's stack, or of one of its images, as (x, y, z, time)."""
        return stack.reshape(-1, *self.shape[::-1]).T


def is_nifti(image: Any) -> bool:
    """Return whether a nibabel image has a NIfTI header."""
    return hasattr(image.header, "set_sform")


def nearest_orthogonal(matrix: Array) -> Array:
    """Return the rotation or reflection nearest to a matrix, or to each of several."""
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)

"""Transforms and masks for scans: between world millimetres and the core's indices."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pycongeal._arrays import Array, as_marks, as_pixels
from pycongeal._items import indexed_names, init_matrices
from pycongeal._resampler import warp_stacks
from pycongeal._scans.grid import Grid
from pycongeal._scans.scan import Scan, as_scan, is_scan
from pycongeal._storage import is_path
from pycongeal._transform import Transform


def item_grids(scans: Sequence[Scan]) -> list[Grid]:
    """Return the grid of each item: of each volume, where a scan is a time series."""
    return [scan.grid for scan in scans for _ in range(len(scan.stack))]


def item_names(scans: Sequence[Scan]) -> tuple[str, ...]:
    """Return the name of each item: its scan's, with an index in a time series."""
    return indexed_names((scan.name, len(scan.stack)) for scan in scans)


def placements(scans: Sequence[Scan]) -> Array:
    """Return each item's map from indices to the world."""
    return np.repeat([s.world_from_index for s in scans], [len(s.stack) for s in scans], axis=0)


def to_index(matrices: Array, sources: Array, target: Grid) -> Array:
    """Return world transforms as maps from the indices placed by `sources` to those of `target`."""
    # Rounding error would blend the neighbours into a voxel that does not move, NaN included.
    exact = np.linalg.solve(target.world_from_index, matrices @ sources)
    return np.where(np.abs(exact - exact.round()) < 1e-12, exact.round(), exact)


def to_world(matrices: Array, sources: Array, target: Array) -> Array:
    """Undo `to_index`, given the target's map from indices to the world."""
    return np.asarray(target @ matrices @ np.linalg.inv(sources))


def world_starts(init: Iterable[Transform], scans: Sequence[Scan]) -> Array:
    """Return the option `init` as a world matrix for each item."""
    return init_matrices(init, len(item_grids(scans)), scans[0].ndim, "world")


def default_model(model: str, scans: Sequence[Scan]) -> str:
    """Resolve "auto": a head keeps its shape through a time series."""
    if model != "auto":
        return model
    return "rigid" if all(len(scan.stack) > 1 for scan in scans) else "affine"


def check_comparable(scans: Sequence[Scan], spacing: object, channel_axis: object = None) -> None:
    """Refuse slices among volumes, and the options that a header leaves no room for."""
    if spacing is not None:
        raise ValueError("spacing is for arrays; a scan's voxel sizes come from its header")
    if channel_axis not in ("auto", None):
        raise ValueError("channel_axis is for arrays; the fourth axis of a scan is time")
    by_ndim = {scan.ndim: scan.name for scan in reversed(scans)}
    if len(by_ndim) > 1:
        raise ValueError(f"{by_ndim[3]} is a volume but {by_ndim[2]} is a slice; they cannot mix")


def one_scan(image: Any, name: str, hint: str = "") -> Scan:
    """Read an argument that goes with scans, and must be a single volume or slice."""
    scan = as_scan(image, name)
    if scan is None:
        raise not_a_scan(name)
    if len(scan.stack) > 1:
        raise ValueError(
            f"{name} must be one volume, but {scan.name} is a series of {len(scan.stack)}; "
            + (hint or "take one with image.slicer[..., 0]")
        )
    return scan


def header_of(image: Any, name: str) -> Any:
    """Return the nibabel image that an argument is or names, without reading its voxels."""
    if is_path(image):
        from pycongeal.io._nifti import find_scans, load

        if len(found := find_scans([image])) == 1:
            return load(found[0])
    if not is_scan(image):
        raise not_a_scan(name)
    return image


def not_a_scan(name: str) -> TypeError:
    """Return the error for an array, or a picture's file, that is given among scans."""
    return TypeError(
        f"{name} must be a nibabel image or a NIfTI or MGZ file, since it goes with a scan; wrap "
        "an array as nibabel.Nifti1Image(array, affine)"
    )


def read_mask(mask: Any, grid: Grid, name: str) -> tuple[Array, Grid]:
    """Return a mask as a stack of bytes, and its grid. An array is taken to lie on `grid`."""
    if is_scan(mask) or is_path(mask) or isinstance(mask, Scan):
        scan = one_scan(mask, name)
        if scan.ndim != grid.ndim:
            raise ValueError(f"{name} is {scan.ndim}-D but the scans are {grid.ndim}-D")
        stack, grid = np.asarray(scan.stack), scan.grid
    else:
        array = as_pixels(mask, name)
        if array.squeeze().shape != tuple(length for length in grid.shape if length > 1):
            raise ValueError(f"{name} has shape {array.shape} but its grid has {grid.shape}")
        stack = grid.to_stack(array)
    return as_marks(stack), grid


def regrid_mask(mask: Array, own: Grid, grid: Grid, name: str) -> Array:
    """Return a mask on `grid`, placed there by its own."""
    if own.matches(grid):
        return mask
    matrix = to_index(np.eye(grid.ndim + 1), own.world_from_index, grid)
    moved = warp_stacks([mask], matrix[None], grid.core_shape, 0, 0, 1)
    if not moved.any():
        raise ValueError(f"{name} is empty, or by its header lies outside the scan that it is for")
    return moved


def mask_on(mask: Any, grid: Grid, name: str) -> Array:
    """Return an array on `grid`, or an image on any grid, as a stack of bytes on `grid`."""
    return regrid_mask(*read_mask(mask, grid, name), grid, name)


def own_mask(mask: Any, scan: Scan, name: str) -> Array:
    """As `mask_on`, for a mask that must have been drawn on the grid of `scan`."""
    marks, grid = read_mask(mask, scan.grid, name)
    if not grid.matches(scan.grid):
        raise ValueError(
            f"{name} is not on the grid of {scan.name}; resample it with warp, order=0"
        )
    return marks


def masks_on(masks: Any, scans: Sequence[Scan], name: str) -> list[Array | None]:
    """Return the option `name`, a mask or None for each item, as stacks on the items' grids."""
    if masks is None:
        return []
    if is_scan(masks) or is_path(masks):
        raise TypeError(f"{name} must be a sequence, with a mask or None for each item")
    given, grids = list(masks), item_grids(scans)
    if len(given) != len(grids):
        raise ValueError(f"{name} has {len(given)} masks for {len(grids)} items")
    stacks: list[Array | None] = []
    for i, (mask, grid) in enumerate(zip(given, grids, strict=True)):
        if i and mask is given[i - 1] and grid is grids[i - 1]:  # One serves a whole series.
            stacks.append(stacks[-1])
        else:
            stacks.append(None if mask is None else mask_on(mask, grid, f"{name}[{i}]"))
    return stacks

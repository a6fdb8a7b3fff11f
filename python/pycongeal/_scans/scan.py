"""nibabel images and their files, as the core's stacks with a place in the world."""

from __future__ import annotations

import math
import os
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np

from pycongeal._arrays import Array, core_dtype
from pycongeal._items import is_set
from pycongeal._options import Progress, thread_count
from pycongeal._scans.deferred import Volumes
from pycongeal._scans.grid import Grid, is_nifti
from pycongeal._scans.headers import NibabelImage, new_image
from pycongeal._scans.labels import looks_like_labels
from pycongeal._storage import is_path
from pycongeal._stream.lazy import Joined, Lazy, Stack, admitted, mapped

_LABEL_INTENT = 1002


@dataclass(frozen=True, eq=False)
class Scan:
    """A slice, a volume or a time series of either."""

    image: Any
    #: The file's base name, or what messages call the argument.
    name: str
    grid: Grid
    #: (count, planes, rows, cols, 1), with the axes reversed and any scl_slope applied.
    stack: Stack

    @property
    def world_from_index(self) -> Array:
        """The homogeneous map from the stack's indices to RAS millimetres."""
        return self.grid.world_from_index

    @property
    def ndim(self) -> int:
        """2 for a slice, 3 for a volume."""
        return self.grid.ndim

    @cached_property
    def is_labels(self) -> bool:
        """Whether the header says that this is a label map, or the values look like one."""
        declared = is_nifti(self.image) and self.image.header["intent_code"] == _LABEL_INTENT
        sample = self.stack
        if isinstance(sample, Lazy) and not declared:
            from pycongeal.io._scan_voxels import label_sample

            sample = (
                label_sample(self.image.dataobj, sample) if _is_stored(self.image) else sample[:1]
            )
        return bool(declared) or (sample is not None and looks_like_labels(sample))

    def like(self, stack_image: Stack) -> NibabelImage:
        """Return a stack, or one image of it, on this grid with this header, in its own type."""
        return new_image(stack_image, self.grid, self.image, same_grid=True)

    def moved(self, stack: Stack, grid: Grid) -> NibabelImage:
        """Return this scan's voxels, resampled to `stack` on `grid`, with its type for storage."""
        image = new_image(stack, grid, self.image, same_grid=grid.matches(self.grid))
        if scaling(self.image) != (1, 0):
            image.set_data_dtype(self.image.get_data_dtype())
        return image


def is_scan(obj: object) -> bool:
    """Return whether `obj` is a nibabel image. If nibabel has not been imported, it is not."""
    images = sys.modules.get("nibabel.spatialimages")
    return images is not None and isinstance(obj, images.SpatialImage)


def as_scans(
    items: Any, workers: int | None, name: str = "items", room: float = math.inf
) -> list[Scan] | None:
    """Read nibabel images, or their files or folders; return None if `items` are anything else.

    `items` is one of those, or a sequence; an iterator is not looked into. Label maps that lie
    among other scans in a folder are left out, with a warning; in a list of files they are kept,
    with a warning. If the voxels take more than `room` bytes, those in files stay there.
    """
    alone = is_scan(items) or is_path(items) or isinstance(items, Scan)
    given = [items] if alone else items
    # A set of arrays may be lazy, and to look through it would read it.
    if not isinstance(given, Sequence) or not given or is_set(given) or isinstance(given, Joined):
        return None
    sources = _sources(given, name)
    if not sources:
        return None
    scans = read_scans(sources, workers, name if alone else f"{name}[{{}}]", room=room)
    if len(scans) > 1 and all(map(is_path, given)):
        from pycongeal.io._paths import abridge

        others, labels = split_labels(scans)
        listed = abridge([scan.name for scan in labels])
        if labels and any(map(os.path.isdir, given)):
            warnings.warn(f"left out, as label maps: {listed}", stacklevel=3)
            return others
        if labels:
            warnings.warn(f"these look like label maps among the scans: {listed}", stacklevel=3)
    return scans


def as_scan(item: Any, name: str) -> Scan | None:
    """As `as_scans`, for an argument that is one image."""
    scans = None if isinstance(item, list | tuple) else as_scans(item, 1, name)
    if scans and len(scans) > 1:
        raise ValueError(f"{name} must be one scan, but {item} holds {len(scans)}")
    return scans[0] if scans else None


def split_labels(scans: list[Scan]) -> tuple[list[Scan], list[Scan]]:
    """Return the scans to fit, and the label maps among them; a set of only those is fitted."""
    labels = [scan for scan in scans if scan.is_labels]
    others = [scan for scan in scans if not scan.is_labels]
    return (others, labels) if others else (labels, [])


def read_scans(
    sources: Sequence[Any],
    workers: int | None,
    name: str = "",
    progress: Progress = None,
    room: float = math.inf,
) -> list[Scan]:
    """Read paths and nibabel images, on threads; `name` is formatted with an image's place."""

    def read(place: int) -> Scan:
        source = sources[place]
        if isinstance(source, Scan):
            return source
        if is_path(source):
            from pycongeal.io._nifti import load

            source = load(source)
        file = source.get_filename()
        called = file or name.format(place)
        grid = Grid.of(source, called)
        return Scan(source, Path(called).name, grid, _voxels(source, grid, called))

    scans = [*map(read, range(len(sources)))]
    stacks = admitted([scan.stack for scan in scans], room, thread_count(workers), progress)
    pairs = zip(scans, stacks, strict=True)
    return [scan if scan.stack is stack else replace(scan, stack=stack) for scan, stack in pairs]


def scaling(image: Any) -> tuple[float, float]:
    """Return the slope and the intercept that turn a file's stored numbers into values."""
    return getattr(image.dataobj, "slope", 1), getattr(image.dataobj, "inter", 0)


def _sources(given: Sequence[Any], name: str) -> list[Any]:
    """Return the nibabel images and the files of scans that `given` stands for, if it does."""
    if all(map(is_path, given)):
        from pycongeal.io._nifti import find_scans

        return find_scans(given)
    parts = [
        [item]
        if is_scan(item) or isinstance(item, Scan)
        else is_path(item) and _sources([item], "")
        for item in given
    ]
    if any(parts) and not all(parts):
        first = [*map(bool, parts)].index
        raise TypeError(
            f"{name}[{first(True)}] is a scan but {name}[{first(False)}] is not, and has no place "
            "in the world; wrap an array as nibabel.Nifti1Image(array, affine)"
        )
    return [source for part in parts if part for source in part]


def _is_stored(image: Any) -> bool:
    from nibabel.arrayproxy import ArrayProxy

    data = image.dataobj
    return type(data) is ArrayProxy and is_path(data.file_like) and data.order == "F"


def _voxels(image: Any, grid: Grid, name: str) -> Stack:
    """Return an image's values in the narrowest type that holds them; lazy, unless in memory."""
    data = image.dataobj
    if isinstance(data, Volumes):
        return mapped(data.stack, methodcaller("reshape", -1, *grid.core_shape, 1))
    if not _is_stored(image):
        data = np.asarray(data)
    if data.dtype.kind not in "biuf" or data.dtype.itemsize > 8:
        kind = "RGB" if data.dtype.names else data.dtype.name
        raise TypeError(
            f"{name} holds {kind} voxels, not real numbers; take their magnitude or one channel"
        )
    if max(data.shape[4:], default=1) > 1:
        raise ValueError(f"{name} has shape {data.shape}; a scan has at most x, y, z and time")
    dtype = core_dtype(data.dtype)
    if isinstance(data, np.ndarray):
        return grid.to_stack(data.astype(dtype, copy=not data.flags.aligned))
    slope, inter = scaling(image)
    if (slope, inter) != (1, 0):
        dtype = np.promote_types(dtype, np.float32)
    cached: Array | None = getattr(image, "_fdata_cache", None)
    if cached is not None and np.can_cast(dtype, cached.dtype):
        return grid.to_stack(cached.astype(dtype, copy=False))
    from pycongeal.io._scan_voxels import stored_volumes

    stored = stored_volumes(data, (math.prod(map(int, data.shape[3:])), *grid.core_shape, 1))
    return mapped(stored, partial(_scaled, slope, inter, dtype))


def _scaled(slope: float, inter: float, dtype: np.dtype[Any], stored: Array) -> Array:
    if inter:  # In double precision, as nibabel does it, since the two terms may cancel.
        return np.asarray(stored * np.float64(slope) + inter, dtype)
    return (
        stored.astype(dtype, copy=False) if slope == 1 else np.multiply(stored, slope, dtype=dtype)
    )

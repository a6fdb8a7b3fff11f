"""The pixels of a TIFF file, read a few items at a time."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import TiffFile, TiffPage

from pycongeal._lazy import Lazy
from pycongeal.io._file import Array, Layout
from pycongeal.io._images import naming_faults


def lazy_slabs(
    tiff: TiffFile, pages: Sequence[Any], shape: tuple[int, ...], layout: Layout
) -> Lazy | None:
    """Return the slabs of the array that `pages` make, or None if an item is not whole pages."""
    first, (count, *slab) = pages[0].keyframe, layout.slab_shape(shape)
    offsets, outer = np.array([page.offset or 0 for page in pages]), layout.slabs_before(shape)
    if len(offsets) % (outer * count) or math.prod(shape) != len(offsets) * first.size:
        return None
    offsets = offsets.reshape(outer, count, -1).swapaxes(0, 1).reshape(count, -1)
    read = _Pages(os.path.abspath(tiff.filehandle.path), offsets, tuple(slab), first.dtype)
    return Lazy(read, (count, *slab), first.dtype) if offsets.all() else None


@dataclass(frozen=True)
class _Pages:
    path: str
    #: For each item, where the headers of its pages are.
    offsets: Array
    slab: tuple[int, ...]
    dtype: np.dtype[Any]

    def narrowed(self, rows: Array) -> _Pages:
        return _Pages(self.path, self.offsets[rows], self.slab, self.dtype)

    def __call__(self, rows: Array) -> Array:
        slabs, offsets = np.empty((len(rows), *self.slab), self.dtype), self.offsets[rows].ravel()
        with naming_faults(Path(self.path)), TiffFile(self.path) as tiff:
            for offset, out in zip(offsets.tolist(), slabs.reshape(len(offsets), -1), strict=True):
                tiff.filehandle.seek(offset)
                page = TiffPage(tiff, index=1)
                page.asarray(out=out.reshape(page.shape), maxworkers=1)
        return slabs

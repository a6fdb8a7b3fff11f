"""The pixels of a TIFF file: checked, then read whole or a few items at a time."""

from __future__ import annotations

import math
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tifffile import COMPRESSION, TiffFile, TiffPage, TiffPageSeries

from pycongeal._arrays import Array
from pycongeal._stream.lazy import Lazy, Stack, converted, mapped
from pycongeal._stream.sources import Raw
from pycongeal.io._file import FileLayout, UnsupportedFileError, naming_faults, upright

#: Of what is read at once.
MAX_BYTES = 32 * 2**30
# The most that each common scheme can unpack one byte to.
_MAX_EXPANSION = {
    COMPRESSION.NONE: 1,
    COMPRESSION.PACKBITS: 64,
    COMPRESSION.DEFLATE: 1032,
    COMPRESSION.ADOBE_DEFLATE: 1032,
    COMPRESSION.LZW: 4096,
}


class Pixels(NamedTuple):
    """The pages of an open file."""

    tiff: TiffFile
    pages: Sequence[Any]
    axes: str
    #: Of the one array that they make; None if they differ in size.
    shape: tuple[int, ...] | None
    nbytes: int
    #: If metadata makes one array of the pages, rather than each being a picture.
    series: TiffPageSeries | None = None

    @classmethod
    def of(cls, tiff: TiffFile) -> Pixels:
        """Check what the headers show."""
        _check_page_chain(tiff)
        if _is_one_array(tiff):
            series = tiff.series[0]
            _check_page(series.keyframe)
            if series.dataoffset is None:
                if any(page is None for page in series):
                    raise EOFError("pages that its header lists are missing")
                _check_page(tiff.pages[-1].aspage())
            elif series.dataoffset + series.nbytes > tiff.filehandle.size:
                raise EOFError("its pixels lie beyond the end of the file")
            return cls(tiff, series, series.axes, series.shape, series.nbytes, series)

        first, *pages = (page.aspage() for page in tiff.pages)
        pages = [first, *(page for page in pages if not (page.is_reduced or page.is_mask))]
        if len({(page.dtype, page.axes, page.photometric) for page in pages}) > 1:
            raise UnsupportedFileError(
                "its pages differ in type or colour; save them as separate files"
            )
        for page in pages:
            _check_page(page)
        several, alike = len(pages) > 1, len({page.shape for page in pages}) == 1
        shape = (len(pages),) * several + first.shape if alike else None
        return cls(tiff, pages, "I" * several + first.axes, shape, sum(p.nbytes for p in pages))

    def items(self, axes: str | None, workers: int, room: float) -> tuple[FileLayout, list[Stack]]:
        """Return the items, upright. If they are over `room` bytes, they are lazy if possible."""
        first = self.tiff.pages.first
        orientation = first.tags.valueof("Orientation", 1)
        if self.nbytes > room and self.shape and orientation == 1:
            layout = FileLayout(self.shape, axes or self.axes)
            if (slabs := self._slabs(self.shape, layout.item_place)) is not None:
                _check_size(self.nbytes // len(slabs))
                return layout, [mapped(converted(slabs, first.dtype), layout.split)]
        _check_size(self.nbytes)
        blocks = [
            upright(block, orientation, self.axes.index("Y")) for block in self._read(workers)
        ]
        shape = blocks[0].shape if self.shape else (len(blocks), *blocks[0].shape[1:])
        layout = FileLayout(shape, axes or self.axes)
        return layout, [layout.split(block) for block in blocks]

    def _read(self, workers: int) -> list[Array]:
        if self.series is not None:
            return [self.series.asarray(maxworkers=workers).reshape(self.series.shape)]
        blocks = [page.asarray(maxworkers=workers) for page in self.pages]
        if len(blocks) == 1:
            return blocks
        return [np.stack(blocks)] if self.shape else [block[None] for block in blocks]

    def _slabs(self, shape: tuple[int, ...], axis: int | None) -> Lazy | None:
        """Return the slices along `axis`, as `Raw.slabs` does; None if they are not whole pages."""
        first, path = self.tiff.pages.first, os.path.abspath(self.tiff.filehandle.path)
        dtype = np.dtype(first.dtype)
        start = None if self.series is None else self.series.dataoffset
        slabs = Raw.packed(path, start or 0, shape, dtype.newbyteorder(self.tiff.byteorder))
        slabs = slabs.slabs(axis)
        if start is not None:
            return slabs.lazy()
        offsets = np.array([page.offset or 0 for page in self.pages])
        outer, count = math.prod(shape[: axis or 0]), slabs.shape[0]
        if len(offsets) % (outer * count) or math.prod(shape) != len(offsets) * first.size:
            return None
        offsets = offsets.reshape(outer, count, -1).swapaxes(0, 1).reshape(count, -1)
        read = _Pages(path, offsets, slabs.shape[1:], dtype)
        return Lazy(read, slabs.shape, dtype, parallel=True) if offsets.all() else None


@dataclass(frozen=True)
class _Pages:
    path: str
    #: For each item, where the headers of its pages are.
    offsets: Array
    slab: tuple[int, ...]
    dtype: np.dtype[Any]

    def narrowed(self, rows: Array) -> _Pages:
        return replace(self, offsets=self.offsets[rows])

    def __call__(self, rows: Array) -> Array:
        slabs, offsets = np.empty((len(rows), *self.slab), self.dtype), self.offsets[rows].ravel()
        with naming_faults(Path(self.path)), TiffFile(self.path) as tiff:
            for offset, out in zip(offsets.tolist(), slabs.reshape(len(offsets), -1), strict=True):
                tiff.filehandle.seek(offset)
                page = TiffPage(tiff, index=1)
                page.asarray(out=out.reshape(page.shape), maxworkers=1)
        return slabs


def _check_page_chain(tiff: TiffFile) -> None:
    """tifffile returns what pages it can reach; a whole file ends its chain with a zero."""
    if len(tiff.pages) and (link := tiff.pages.next_page_offset):
        tiff.filehandle.seek(link)
        if tiff.filehandle.read(tiff.tiff.offsetsize) == struct.pack(tiff.tiff.offsetformat, 0):
            return
    raise EOFError(f"the list of pages breaks off after {len(tiff.pages)}")


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UnsupportedFileError(
            f"it claims {size / 2**30:,.0f} GiB of pixels, over the limit of {MAX_BYTES >> 30} GiB"
        )


def _check_page(page: TiffPage) -> None:
    _check_size(page.nbytes)
    # tifffile would fill missing strips with zeros.
    if len(page.dataoffsets) < math.prod(page.chunked):
        raise EOFError("a page claims more pixels than it holds")
    most = _MAX_EXPANSION.get(COMPRESSION(page.compression), math.inf) * page.parent.filehandle.size
    if page.size // 8 > most and all(page.databytecounts):  # Empty tiles are not stored.
        raise EOFError("a page claims more pixels than the file holds")
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > (
        page.parent.filehandle.size
    ):
        raise EOFError("a page's pixels lie beyond the end of the file")


def _is_one_array(tiff: TiffFile) -> bool:
    """Whether metadata makes one array of the pages, rather than each being a picture."""
    # The OME header of a one-page file may describe its siblings too.
    if tiff.is_ome and len(tiff.pages) == 1 and "FileName=" in (tiff.ome_metadata or ""):
        return False
    series = tiff.series
    if all(s.kind in ("generic", "uniform") for s in series):
        if (listed := (tiff.imagej_metadata or {}).get("images", 0)) > len(tiff.pages):
            raise EOFError(f"its ImageJ header lists {listed} images, more than it holds")
        return False
    if all(s.kind == "shaped" and s.axes == s.keyframe.axes for s in series):
        return len(series) == 1
    if sum(not s.keyframe.is_reduced for s in series) > 1 or series[0].is_multifile:
        raise UnsupportedFileError(
            "it holds several series, or part of one; export one series to a file of its own"
        )
    return True

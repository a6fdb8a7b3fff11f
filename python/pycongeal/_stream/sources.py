"""Items that lie in a file's bytes or behind an array-like, read a few at a time."""

from __future__ import annotations

import math
import mmap
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pycongeal._arrays import Array, as_pixels
from pycongeal._storage import StrPath
from pycongeal._stream.lazy import PIECE_BYTES, Lazy, Stack

# To read this much between two items costs no more than another read does.
_GAP_BYTES = 1 << 16


def _by_runs(read: Callable[[int, int], Array], rows: Array, size: int, block: int = 1) -> Array:
    """Return the items `rows`, of `size` bytes, of a source that gives those between two indices.

    It can read no fewer than a `block` of them at once.
    """
    if rows[-1] - rows[0] < len(rows):
        return read(int(rows[0]), int(rows[-1]) + 1)
    apart = ((np.diff(rows) - 1) * size > _GAP_BYTES) | (np.diff(rows * size // PIECE_BYTES) > 0)
    apart &= np.diff(rows // block) > 0
    items, end = None, 0
    for run in np.split(rows, np.flatnonzero(apart) + 1):
        span = read(int(run[0]), int(run[-1]) + 1)
        if items is None:
            items = np.empty((len(rows), *span.shape[1:]), span.dtype)
        items[end : (end := end + len(run))] = span if len(span) == len(run) else span[run - run[0]]
    return np.asarray(items)


@dataclass(frozen=True)
class Raw:
    """An array that lies uncompressed in a file. Nothing stays open or mapped between reads."""

    path: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, view: Array) -> Raw | None:
        """Return where a view of a `numpy.memmap` lies, unless it may differ from its file."""
        whole: Any = view
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        if not isinstance(whole, np.memmap) or whole.mode == "c" or not whole.filename:
            return None
        offset = whole.offset + view.ctypes.data - whole.ctypes.data
        path = os.fspath(whole.filename)
        found = cls(path, offset, view.shape, view.strides, view.dtype)
        return found if os.path.isfile(path) and view.size else None

    @classmethod
    def packed(cls, path: StrPath, offset: int, shape: tuple[int, ...], dtype: Any) -> Raw:
        """Return an array that lies in C order."""
        dtype = np.dtype(dtype)
        strides = tuple(dtype.itemsize * math.prod(shape[a + 1 :]) for a in range(len(shape)))
        return cls(os.path.abspath(path), offset, shape, strides, dtype)

    def lazy(self) -> Lazy:
        """Return the array, unread."""
        return Lazy(self, self.shape, self.dtype, parallel=True)

    def slabs(self, axis: int | None) -> Raw:
        """Return along a first axis the slices along `axis`, which keep it; or else the whole."""
        count, stride = (1, 0) if axis is None else (self.shape[axis], self.strides[axis])
        shape = (count, *(1 if a == axis else length for a, length in enumerate(self.shape)))
        return replace(self, shape=shape, strides=(stride, *self.strides))

    def view(self, *, writable: bool = False) -> Array:
        """Return the array, mapped for as long as it is held."""
        with open(self.path, "r+b" if writable else "rb") as file:
            access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
            pages = mmap.mmap(file.fileno(), 0, access=access)
        return np.ndarray(self.shape, self.dtype, pages, self.offset, self.strides)

    def __call__(self, rows: Array) -> Array:
        return _by_runs(self._read, rows, self._item_bytes)

    def __setitem__(self, span: slice, items: Array) -> None:
        if (order := self._packed_order()) is None:
            self.view(writable=True)[span] = items
            return
        with open(self.path, "r+b") as file:
            file.seek(self.offset + span.start * self._item_bytes)
            file.write(np.ascontiguousarray(items.transpose(order), self.dtype).data)

    @property
    def _item_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def _packed_order(self) -> list[int] | None:
        """Return the axes in the file's order, if item follows item with no gap."""
        order = [0, *sorted(range(1, len(self.shape)), key=lambda axis: -self.strides[axis])]
        step = self.dtype.itemsize
        for axis in reversed(order):
            if self.shape[axis] > 1 and self.strides[axis] != step:
                return None
            step *= self.shape[axis]
        return order

    def _read(self, start: int, stop: int) -> Array:
        if (order := self._packed_order()) is None:
            return np.array(self.view()[start:stop])
        items = np.empty([stop - start, *(self.shape[axis] for axis in order[1:])], self.dtype)
        with open(self.path, "rb") as file:
            file.seek(self.offset + start * self._item_bytes)
            if file.readinto(items.reshape(-1).view(np.uint8).data) < items.nbytes:
                raise ValueError(f"{self.path}: truncated since its header was read")
        return items.transpose(np.argsort(order))


@dataclass(frozen=True)
class _Sliced:
    """Anything with a shape, a dtype and slicing. If `alone`, it is one item."""

    array: Any
    alone: bool

    def __call__(self, rows: Array) -> Array:
        array = self.array
        if self.alone:
            return _computed(array[0 : array.shape[0]])[None]
        if _is_dask(array):
            return _computed(_dask_rows(array, rows))
        size = math.prod(array.shape[1:]) * array.dtype.itemsize
        block = (getattr(array, "chunks", None) or [1])[0]
        return _by_runs(lambda start, stop: _computed(array[start:stop]), rows, size, block)

    def __reduce__(self) -> tuple[Any, ...]:
        file: Any = getattr(self.array, "file", None)
        if not hasattr(file, "filename"):
            return type(self), (self.array, self.alone)
        file.flush()  # An HDF5 dataset cannot travel, but its name can.
        place = type(file), os.path.abspath(file.filename), self.array.name
        return _Hdf5, (*place, os.getpid(), self.alone)


@dataclass(frozen=True)
class _Hdf5:
    """A dataset that the process `owner` has open, and so has locked."""

    file_type: Any
    path: str
    name: str
    owner: int
    alone: bool

    def __call__(self, rows: Array) -> Array:
        locking = None if os.getpid() == self.owner else False
        with self.file_type(self.path, "r", locking=locking) as file:
            return _Sliced(file[self.name], self.alone)(rows)


class _DaskSliced(_Sliced):
    def narrowed(self, rows: Array) -> _Sliced:
        """Return a reader of those items, with no more of the graph than they need."""
        items = _dask_rows(self.array, rows)
        keys = {(items.name, *block) for block in np.ndindex(items.numblocks)}
        culled = type(items)(items.dask.cull(keys), items.name, items.chunks, items.dtype)
        return _Sliced(culled, False)


def _is_dask(array: Any) -> bool:
    return hasattr(array, "dask") and hasattr(array, "compute")


def _dask_rows(array: Any, rows: Array) -> Any:
    return array[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else array[rows]


def _computed(items: Any) -> Array:
    if _is_dask(items) and _is_worker():
        dask: Any = sys.modules["distributed"]
        if futures := dask.futures_of(items):  # Its chunks have been persisted on the cluster.
            with dask.worker_client() as client:
                for future in futures:
                    future.bind_client(client)
                items = client.compute(items).result()
        else:
            items = items.compute(scheduler="synchronous")
    return as_pixels(items, "items")


def _is_worker() -> bool:
    try:
        sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return False
    return True


def _is_source(array: Any) -> bool:
    """Return whether `array` has a shape, a NumPy type and slicing, but is no ndarray."""
    return (
        not isinstance(array, np.ndarray | np.generic)
        and isinstance(getattr(array, "dtype", None), np.dtype)
        and hasattr(array, "__getitem__")
        and len(getattr(array, "shape", ())) > 0
    )


def opened(array: Any, name: str, *, alone: bool = False) -> Stack:
    """Return items along a first axis, or if `alone` one item, without reading any."""
    if isinstance(array, Lazy) and not alone:
        return array
    if _is_source(array):
        as_pixels(np.empty(1, array.dtype), name)
        if any(math.isnan(length) for length in array.shape):
            raise ValueError(f"{name} has an unknown shape; call compute_chunk_sizes() first")
        kind = _DaskSliced if _is_dask(array) and not alone else _Sliced
        return Lazy(kind(array, alone), (1,) * alone + tuple(array.shape), array.dtype)
    pixels = as_pixels(array, name)
    return pixels[None] if alone else np.atleast_1d(pixels)


def unmapped(stack: Stack) -> Stack:
    """Return a memory map as a lazy stack, whose pages do not stay in memory."""
    raw = Raw.of(stack) if isinstance(stack, np.ndarray) else None
    return raw.lazy() if raw else stack

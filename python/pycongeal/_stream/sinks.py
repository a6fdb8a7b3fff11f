"""Where the outputs of a set go as they are made: nowhere, into an array, or into files."""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pycongeal._arrays import Array
from pycongeal._stream.batch import Faults
from pycongeal._stream.lazy import PIECE_BYTES, Lazy
from pycongeal._stream.sources import Raw

# Files wait until there is one for each thread to encode, unless they come to this many pieces.
_MOST_PIECES = 16


class Sink:
    """Takes the outputs of a run of items, and by itself drops them."""

    @property
    def is_shared(self) -> bool:
        """Whether a Dask worker can write to it."""
        return True

    def starts(self, count: int) -> Array:
        """Return the items with which a run may begin."""
        return np.arange(count)

    def part(self, start: int, stop: int) -> Sink:
        """Return what takes the items of that run."""
        return self

    def write(self, stacks: Iterator[Array], faults: Faults, workers: int) -> None:
        """Take the outputs; `faults` holds those of the items that have come so far."""
        deque(stacks, maxlen=0)


@dataclass(frozen=True)
class Into(Sink):
    """An array-like, with the items along its first axis."""

    array: Any
    start: int = 0

    @property
    def is_shared(self) -> bool:
        store = type(getattr(self.array, "store", None)).__name__  # zarr's
        return isinstance(self.array, Raw) or store in ("LocalStore", "FsspecStore", "ObjectStore")

    def starts(self, count: int) -> Array:
        # Two workers must not write to one of its chunks.
        blocks = getattr(self.array, "shards", None) or getattr(self.array, "chunks", None) or [1]
        return np.arange(0, count, blocks[0])

    def part(self, start: int, stop: int) -> Sink:
        return replace(self, start=start)

    def write(self, stacks: Iterator[Array], faults: Faults, workers: int) -> None:
        end = self.start
        for stack in stacks:
            self.array[end : (end := end + len(stack))] = stack


class OutputFile(NamedTuple):
    """A file for the next `length` items, which are passed over if it has no `write`."""

    path: Path
    length: int
    #: Takes the items as a list, or as a `Lazy` that can be read once, in order.
    write: Callable[[Path, Any], None] | None


@dataclass(frozen=True)
class Files(Sink):
    """Files for all the items. A file is left out if none of its items could be read."""

    files: Sequence[OutputFile]
    start: int = 0

    @classmethod
    def of(cls, files: Sequence[OutputFile]) -> Files:
        """Make the files' folders. A worker makes none, so it stops when a run is cleared away."""
        for folder in {file.path.parent for file in files if file.write}:
            folder.mkdir(parents=True, exist_ok=True)
        return cls(files)

    def starts(self, count: int) -> Array:
        return np.cumsum([0, *(file.length for file in self.files[:-1])])

    def part(self, start: int, stop: int) -> Sink:
        first, last = np.searchsorted(self.starts(stop), (start, stop))
        return Files(self.files[first:last], start)

    def write(self, stacks: Iterator[Array], faults: Faults, workers: int) -> None:
        from pycongeal.io._threads import map_files

        items: Iterator[Array] = chain.from_iterable(stacks)
        held: list[Callable[[], None]] = []
        size = 0

        def flush() -> None:
            map_files(operator.call, held, size=size, workers=workers, progress=None)
            held.clear()

        starts = accumulate((file.length for file in self.files), initial=self.start)
        for (path, length, write), start in zip(self.files, starts, strict=False):
            first = next(items)
            own = chain([first], islice(items, length - 1))
            if write is None:
                deque(own, maxlen=0)
            elif length > 1 and length * first.nbytes > PIECE_BYTES:
                write(path, Lazy(partial(_next, own), (length, *first.shape), first.dtype))
            else:
                whole = list(own)
                if not all(index in faults for index in range(start, start + length)):
                    held.append(partial(write, path, whole))
                    size += length * first.nbytes
            if size > PIECE_BYTES * (1 if len(held) >= workers else _MOST_PIECES):
                flush()
                size = 0
        if held:
            flush()


def _next(items: Iterator[Array], rows: Array) -> Array:
    return np.array(list(islice(items, len(rows))))

"""Where the outputs of a set go as they are made: nowhere, into an array, or into files."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from pycongeal._arrays import Array
from pycongeal._batch import Batch, Faults
from pycongeal._lazy import PIECE_BYTES, Lazy, any_lazy
from pycongeal._options import Progress, part_of
from pycongeal._runner import Runner
from pycongeal._sources import Raw

# Each share of a cluster's work sends its sums back, so there are few: this many for a thread.
_SHARES = 2


class Step(Protocol):
    """Makes the outputs of some items that have been read, as one or more stacks."""

    def __call__(self, batch: Batch, faults: Faults, workers: int, progress: Progress) -> Any: ...


S = TypeVar("S", bound=Step)


class Sink:
    """Takes the outputs of a run of items, and by itself drops them."""

    #: Whether a Dask worker can write to it.
    is_shared = True

    def starts(self, count: int) -> Array:
        """Return the items with which a run may begin."""
        return np.arange(count)

    def part(self, start: int, stop: int) -> Sink:
        """Return what takes the items of that run."""
        return self

    def write(self, stacks: Iterator[Array], faults: Faults, workers: int) -> None:
        """Take the outputs; `faults` holds those of the items that have come so far."""
        for _ in stacks:
            pass


@dataclass(frozen=True)
class Into(Sink):
    """An array-like, with the items along its first axis."""

    array: Any
    start: int = 0

    @property
    def is_shared(self) -> bool:  # type: ignore[override]
        store = getattr(self.array, "store", None)  # zarr's
        on_disk = store is not None and not isinstance(store, dict)
        return isinstance(self.array, Raw) or (on_disk and "Memory" not in type(store).__name__)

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
            map_files(lambda job: job(), held, size=size, workers=workers, progress=None)
            held.clear()

        starts = accumulate((file.length for file in self.files), initial=self.start)
        for (path, length, write), start in zip(self.files, starts, strict=False):
            first = next(items)
            own = chain([first], islice(items, length - 1))
            if write is None:
                Sink().write(own, faults, workers)
            elif length > 1 and length * first.nbytes > PIECE_BYTES:
                write(path, Lazy(partial(_next, own), (length, *first.shape), first.dtype))
            else:
                whole = list(own)
                if not all(index in faults for index in range(start, start + length)):
                    held.append(partial(write, path, whole))
                    size += length * first.nbytes
            if size > PIECE_BYTES and len(held) >= workers:
                flush()
                size = 0
        if held:
            flush()


def _next(items: Iterator[Array], rows: Array) -> Array:
    return np.array(list(islice(items, len(rows))))


def pour(
    runner: Runner,
    batch: Batch,
    new_step: Callable[[], S],
    sink: Sink,
    faults: Faults,
    progress: Progress,
    chunk: float,
    extra: int = 0,
) -> Iterator[S]:
    """Read the items `chunk` bytes at a time, and pass what a step makes of them to `sink`.

    Yields the step once it has seen them all, or on a cluster one for each share of the items.
    `extra` is the memory that it takes for an item.
    """
    if not (sink.is_shared and any_lazy(batch.stacks)):
        runner = runner.here()
    count = len(batch)
    cuts = [0, count]
    if runner.client is not None:
        allowed = np.append(sink.starts(count), count)
        wanted = np.linspace(0, count, _SHARES * runner.slots + 1)
        cuts = np.unique(allowed[np.searchsorted(allowed, wanted)]).tolist()
    shares = (_Share(batch.take(range(*span)), sink.part(*span)) for span in pairwise(cuts))
    task = partial(_pour, new_step, chunk, extra)
    for done, found in runner.map(task, shares, count, progress):
        faults |= found
        yield done


def write_all(
    runner: Runner, stacks: list[Any], files: Files, faults: Faults, progress: Progress
) -> None:
    """Write stacks, which may be lazy, as they are."""
    for _ in pour(runner, Batch(stacks), lambda: _unchanged, files, faults, progress, runner.chunk):
        pass


def _unchanged(batch: Batch, faults: Faults, workers: int, progress: Progress) -> list[Array]:
    if progress:
        progress(1)
    return batch.stacks


@dataclass(frozen=True)
class _Share:
    batch: Batch
    sink: Sink

    def __len__(self) -> int:
        return len(self.batch)


def _pour(
    new_step: Callable[[], S], chunk: float, extra: int, share: _Share, *, workers: int, progress: Progress
) -> tuple[S, Faults]:
    step, faults = new_step(), Faults()

    def outputs() -> Iterator[Array]:
        done = 0
        for part in share.batch.split(chunk, extra):
            own = part_of(progress, done / len(share), (done := done + len(part)) / len(share))
            yield from step(part.load(faults, workers), faults, workers, own)

    share.sink.write(outputs(), faults, workers)
    return step, faults

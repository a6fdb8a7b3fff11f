"""The pass that makes a result: it moves each chunk of a set, sums it, and hands it on."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal._options import Fill, Progress, fill_value, part_of
from pycongeal._resampler import Resampler, mean_of
from pycongeal._stream.batch import Batch, Faults
from pycongeal._stream.lazy import Lazy, Stack, any_lazy, total_bytes
from pycongeal._stream.runner import Runner, Task
from pycongeal._stream.sinks import Into, Sink
from pycongeal._stream.sums import Sums

# The items that are moved at once, with their outputs, take about so many bytes, but within these
# counts: enough files for a few threads to decode, and not so many that the core's lists of them
# outweigh small images. The order of the sums follows from this, so threads play no part in it.
_CHUNK_BYTES, _FEWEST, _MOST = 1 << 26, 8, 1 << 13
# Each share of a cluster's work sends back two sums, as large as a few items. So a thread has one
# share, or up to this many if that leaves each this many items.
_MOST_SHARES, _SHARE_ITEMS = 8, 256


class Moved(NamedTuple):
    """The stacks of a result. Those of the items are lazy, unless they are held."""

    #: A stack for each run of items of one type.
    aligned: list[Stack]
    valid: Stack
    template: Array
    before: Callable[[], Array]


class Mover(NamedTuple):
    """How items are put on the template's (planes, rows, cols).

    Each item of a batch has `matrices`, `starts`, `masks`, and whether it is among the `members` of
    the means.
    """

    grid: tuple[int, ...]
    order: int
    fill: Fill
    #: Whether the items are brought to one brightness for the means, so that none outweighs.
    balanced: bool = False
    #: Puts a stack in the form that a sink takes.
    convert: Callable[[Array], Array] = np.asarray
    #: The template, once it is known.
    template: Array | None = None
    #: Where to keep the validity of a whole set.
    valid: Array | None = None

    def run(self, runner: Runner, items: Batch, sink: Sink | None, progress: Progress) -> Moved:
        """Make a result, and give the moved items to any `sink`."""
        count, channels = len(items), items.stacks[0].shape[-1]
        runs = [(sum(map(len, run)), run[0].dtype) for run in _runs(items)]
        size = math.prod(self.grid) * sum(n * (channels * dtype.itemsize + 1) for n, dtype in runs)
        pour = partial(_pour, runner, items, size // count)
        if sink is None and runner.holds(items.stacks, size):
            if count <= 2 * _MOST or len(runs) > 1:
                return self._hold(items, runner.threads, progress)
            whole = np.empty((count, *self.grid, channels), runs[0][1])
            marks = np.empty((count, *self.grid, 1), np.uint8)
            keeping = self._replace(convert=np.asarray, valid=marks)
            template, before = pour(keeping, Into(whole), progress)
            self._replace(template=template)._fill(whole, marks)
            return Moved([whole], marks, template, lambda: before)

        twice = self.fill == "template" and sink is not None  # The fill needs every item.
        own = part_of(progress, 0, 0.5 if twice else 1)
        template, before = pour(self, Sink() if twice or sink is None else sink, own)
        final = self._replace(template=template)
        if sink is not None and twice:
            pour(final, sink, part_of(progress, 0.5, 1))

        read, aligned, end = partial(final._read, items, runner.faults, runner.threads), [], 0
        for length, dtype in runs:
            rows = np.arange(end, end := end + length)
            aligned.append(Lazy(read, (count, *self.grid, channels), dtype).part(rows))
        read = partial(final._read_valid, items, runner.threads)
        valid = Lazy(read, (count, *self.grid, 1), np.dtype("u1"))
        return Moved(aligned, valid, template, lambda: before)

    def _hold(self, items: Batch, workers: int, progress: Progress) -> Moved:
        chosen, levels = self._members(items, {})

        def mean(stacks: list[Array], valid: list[Array]) -> Array:
            if not self.balanced:
                return mean_of(stacks, valid, chosen, workers)
            sums = Sums(stacks[0].shape[1:], _real(items))
            sums.add(stacks, valid, chosen, levels, workers)
            return sums.mean()

        aligned, valid = self._move(items, "matrices", workers, progress)
        template = mean(aligned, [valid])
        self._replace(template=template)._fill(aligned[0], valid)
        return Moved(aligned, valid, template, lambda: mean(*self._at_start(items, workers)))

    def _take_share(
        self, items: Batch, sink: Sink, chunk: float, extra: int, workers: int, progress: Progress
    ) -> tuple[Sums, Sums, Faults]:
        """Read the items a chunk at a time, and return their sums after and before."""
        shape = (*self.grid, items.stacks[0].shape[-1])
        after, before, faults = Sums(shape, _real(items)), Sums(shape, _real(items)), Faults()

        def outputs() -> Iterator[Array]:
            done = 0
            for part in items.split(chunk, extra):
                own = part_of(progress, done / len(items), (done := done + len(part)) / len(items))
                part = part.load(faults, workers)
                members = self._members(part, faults)
                before.add(*self._at_start(part, workers), *members, workers)
                aligned, valid = self._move(part, "matrices", workers, own)
                after.add(aligned, [valid], *members, workers)
                self._fill(aligned[0], valid)
                if self.valid is not None:
                    self.valid[part.indices] = valid
                del part, valid
                while aligned:
                    yield self.convert(aligned.pop(0))

        sink.write(outputs(), faults, workers)
        return after, before, faults

    def _members(self, items: Batch, faults: Faults) -> tuple[list[int], list[float]]:
        """Return the positions of the members, and their brightness if that counts."""
        members = items.each["members"]
        chosen = np.flatnonzero(members & ~np.isin(items.indices, [*faults]) if faults else members)
        if not self.balanced:
            return chosen.tolist(), []
        return chosen.tolist(), _core.body_brightness(items.stacks, chosen.tolist())

    def _move(
        self, items: Batch, poses: str, workers: int, progress: Progress = None
    ) -> tuple[list[Array], Array]:
        """Return a stack for each run of items of one type, and one of where they are valid."""
        valid, stacks, end = np.empty((len(items), *self.grid, 1), np.uint8), [], 0
        for run in _runs(items):
            own = slice(end, end := end + sum(map(len, run)))
            masks, fill = items.each["masks"][own], fill_value(self.fill)
            resampler = Resampler(run, masks, self.grid, self.order, fill, workers)
            share = part_of(progress, own.start / len(items), end / len(items))
            stacks.append(resampler.at(items.each[poses][own], share, valid[own])[0])
        return stacks, valid

    def _at_start(self, items: Batch, workers: int) -> tuple[list[Array], list[Array]]:
        """As `_move`, for reading only: if nothing moves, with no copy and no validity."""
        starts = items.each["starts"]
        in_place = (starts == np.eye(starts.shape[1])).all() and not items.each["masks"]
        if in_place and all(stack.shape[1:4] == self.grid for stack in items.stacks):
            return items.stacks, []
        stacks, valid = self._move(items, "starts", workers)
        return stacks, [valid]

    def _fill(self, moved: Array, valid: Array) -> Array:
        if self.fill == "template" and self.template is not None:
            filler = self.template if moved.dtype.kind == "f" else self.template.round()
            np.copyto(moved, filler, "unsafe", valid == 0)
        return moved

    def _read(self, items: Batch, faults: Faults, workers: int, rows: Array) -> Array:
        (moved,), valid = self._move(
            items.take(rows).load_again(faults, workers), "matrices", workers
        )
        return self._fill(moved, valid)

    def _read_valid(self, items: Batch, workers: int, rows: Array) -> Array:
        part = items.take(rows)  # Where an item is valid does not depend on its pixels.
        blanks = [np.broadcast_to(np.uint8(0), (*stack.shape[:4], 1)) for stack in part.stacks]
        return self._move(replace(part, stacks=blanks), "matrices", workers)[1]


def _pour(
    runner: Runner, items: Batch, extra: int, mover: Mover, sink: Sink, progress: Progress
) -> tuple[Array, Array]:
    """Move the items into `sink`, and return their means after and before.

    `extra` is the size of an item's outputs. On a cluster each worker reads and writes its shares.
    """
    count, here = len(items), not (sink.is_shared and any_lazy(items.stacks))
    cuts = [0, count]
    if runner.client is not None and not here:
        allowed = np.append(sink.starts(count), count)
        slots = runner.slots
        each = np.clip(count // (_SHARE_ITEMS * slots), 1, _MOST_SHARES)
        wanted = np.linspace(0, count, each * slots + 1)
        cuts = np.unique(allowed[np.searchsorted(allowed, wanted)]).tolist()
    each = extra + total_bytes(items.stacks) / count
    chunk = min(runner.budget / 4, np.clip(_CHUNK_BYTES, _FEWEST * each, _MOST * each))

    def task(start: int, stop: int) -> Task:
        share = items.take(np.arange(start, stop)), sink.part(start, stop)
        return Task(partial(mover._take_share, *share, chunk, extra), stop - start)

    shares = runner.run((task(*span) for span in pairwise(cuts)), count, progress, here=here)
    after, before, faults = next(shares)
    for more in shares:
        after.merge(more[0])
        before.merge(more[1])
        faults |= more[2]
    runner.faults |= faults
    return after.mean(), before.mean()


def _runs(items: Batch) -> list[list[Stack]]:
    return [list(run) for _, run in groupby(items.stacks, lambda stack: stack.dtype)]


def _real(items: Batch) -> np.dtype[Any]:
    return np.result_type(np.float32, *{stack.dtype for stack in items.stacks})

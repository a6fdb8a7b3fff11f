"""The pass that makes a result: it moves each chunk of a set, sums it, and hands it on."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from pycongeal._arrays import Array
from pycongeal._batch import Batch, Faults
from pycongeal._lazy import Lazy, any_lazy
from pycongeal._options import Fill, Progress, fill_value, part_of
from pycongeal._resampler import Resampler
from pycongeal._runner import Runner
from pycongeal._sinks import Sink, pour
from pycongeal._sums import Sums, brightness


class Moved(NamedTuple):
    """The stacks of a result. Those of the items are lazy, unless they are held."""

    #: A stack for each run of items of one type.
    aligned: list[Any]
    valid: Any
    template: Array
    before: Callable[[], Array]


@dataclass
class Mover:
    """How items are put on the template's (planes, rows, cols).

    Each item of a batch has `matrices`, `starts`, `masks`, whether it is one of the `members` of the
    means, and for scans its `levels` of brightness, which are NaN if they are not known yet.
    """

    grid: tuple[int, ...]
    order: int
    fill: Fill
    #: Puts a stack in the form that the sink takes.
    convert: Callable[[Array], Array] = np.asarray
    #: The sums to add to, by the name of the matrices that move the items for them.
    sums: dict[str, Sums] = field(default_factory=dict)
    #: The brightness of the members that were summed.
    levels: list[float] = field(default_factory=list)
    #: The template, once it is known, if that is the fill.
    filler: Array | None = None
    #: The stacks to write to, if the result is held.
    held: tuple[Batch, Array] | None = None

    def run(
        self,
        runner: Runner,
        items: Batch,
        sink: Sink | None,
        faults: Faults,
        progress: Progress,
        *,
        were_read: bool,
        defer: bool = False,
    ) -> Moved:
        """Make a result. If `defer`, its mean before is worked out when that is asked for."""
        runs, count = _runs(items.stacks), len(items)
        shapes = [((sum(map(len, run)), *self.grid, run[0].shape[-1]), run[0].dtype) for run in runs]
        size = sum(math.prod(shape) * dtype.itemsize for shape, dtype in shapes)
        size += count * math.prod(self.grid)
        held = None
        if sink is None and runner.keeps(size, items.stacks, were_read):
            aligned = Batch([np.empty(*one) for one in shapes])
            held, runner = (aligned, np.empty((count, *self.grid, 1), np.uint8)), runner.here()
        chunk = math.inf if held and not any_lazy(items.stacks) else runner.chunk
        real = np.result_type(np.float32, *{dtype for _, dtype in shapes})

        def means(mover: Mover, names: Sequence[str], sink: Sink, progress: Progress) -> Any:
            fresh = partial(mover._summing, names, shapes[0][0][1:], real)
            shares = pour(runner, items, fresh, sink, faults, progress, chunk, 2 * size // count)
            total = reduce(Mover._merge, shares)
            factor = float(np.median(total.levels)) if total.levels else 1
            return [total.sums[name].mean(factor) for name in names]

        # What fills the outputs is known only once every item has been moved.
        twice = self.fill == "template" and sink is not None
        first = Sink() if twice or sink is None else sink
        names = ["matrices"] if defer else ["matrices", "starts"]
        own = part_of(progress, 0, 0.5 if twice else 1)
        template, *before = means(replace(self, held=held), names, first, own)
        final = replace(self, filler=template if self.fill == "template" else None)
        if sink is not None and twice:
            means(final, [], sink, part_of(progress, 0.5, 1))

        def mean_before() -> Array:
            mean: Array = (before or means(self, ["starts"], Sink(), None))[0]
            return mean

        if held:
            final._fill(held[0].stacks[0], held[1])
            return Moved(held[0].stacks, held[1], template, mean_before)
        lazy, start = [], 0
        for shape, dtype in shapes:
            read = partial(final._read, items, faults, runner.threads, start, False)
            lazy.append(Lazy(read, shape, dtype))
            start += shape[0]
        read = partial(final._read, items, faults, runner.threads, 0, True)
        return Moved(lazy, Lazy(read, (count, *self.grid, 1), np.dtype("u1")), template, mean_before)

    def _summing(self, names: Sequence[str], shape: tuple[int, ...], dtype: Any) -> Mover:
        return replace(self, sums={name: Sums(shape, dtype) for name in names}, levels=[])

    def _merge(self, other: Mover) -> Mover:
        for name, sums in self.sums.items():
            sums.merge(other.sums[name])
        self.levels += other.levels
        return self

    def __call__(self, items: Batch, faults: Faults, workers: int, progress: Progress) -> Any:
        """Move items that have been read, add them to the sums, and return their stacks."""
        outputs, end, runs = [], 0, _runs(items.stacks)
        for stacks in runs:
            part = items.take(range(end, end := end + sum(map(len, stacks))))
            own = part_of(progress, (end - len(part)) / len(items), end / len(items))
            outputs += self._move(part, faults, workers, own)
        return outputs

    def _move(self, part: Batch, faults: Faults, workers: int, progress: Progress) -> list[Array]:
        each, indices, resampler = part.each, part.indices, self._resampler(part, workers)
        members = each["members"] & ~np.isin(indices, list(faults)) if faults else each["members"]
        chosen, gains = np.flatnonzero(members).tolist(), []
        if each.get("levels") is not None and self.sums:
            images = [image for stack in part.stacks for image in stack]
            known = each["levels"]
            levels = [brightness(images[i]) if math.isnan(known[i]) else known[i] for i in chosen]
            gains = [1 / level if level > 0 else 0 for level in levels]
            self.levels += [level for level in levels if level > 0]

        def add(name: str, stacks: list[Array], valid: list[Array]) -> None:
            if name in self.sums:
                whole = part.places is None
                self.sums[name].add(stacks, valid, chosen, gains, workers, whole=whole)

        if "starts" in self.sums:
            add("starts", *resampler.viewed(each["starts"]))
            if "matrices" not in self.sums:
                return []
        out = valid = None
        if self.held:
            out, valid = self.held[0].take(indices).stacks[0], self.held[1][indices[0] : indices[-1] + 1]
        moved, valid = resampler.at(each["matrices"], progress, valid, out)
        add("matrices", [moved], [valid])
        return [] if self.held else [self.convert(self._fill(moved, valid))]

    def _resampler(self, part: Batch, workers: int) -> Resampler:
        fill = fill_value(self.fill)
        return Resampler(part.stacks, part.each["masks"], self.grid, self.order, fill, workers)

    def _fill(self, moved: Array, valid: Array) -> Array:
        if self.filler is not None:
            filler = self.filler if moved.dtype.kind == "f" else self.filler.round()
            np.copyto(moved, filler, "unsafe", valid == 0)
        return moved

    def _read(
        self, items: Batch, faults: Faults, workers: int, start: int, marks: bool, rows: Array
    ) -> Array:
        part = items.take(start + rows)
        if marks:  # Where an item is valid does not depend on its pixels.
            blanks = [np.broadcast_to(np.uint8(0), (*s.shape[:4], 1)) for s in part.stacks]
            part = replace(part, stacks=blanks)
        part = part.load_again(faults, workers)
        moved, valid = self._resampler(part, workers).at(part.each["matrices"])
        return valid if marks else self._fill(moved, valid)


def _runs(stacks: list[Any]) -> list[list[Any]]:
    return [list(run) for _, run in groupby(stacks, lambda stack: stack.dtype)]

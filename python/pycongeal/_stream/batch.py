"""Some items of a set, in memory or not, with what is known of each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from pycongeal._arrays import Array
from pycongeal._stream.lazy import Joined, Lazy, Stack, any_lazy, item_bytes, total_bytes

#: Why each of these items could not be read, by its index in the set.
Faults: TypeAlias = dict[int, str]


@dataclass(frozen=True, eq=False)
class Batch:
    """Stacks of items. Taking some of the items reads none."""

    stacks: list[Stack]
    #: Lists or arrays with an entry for each item. One that is empty or None stands for none.
    each: dict[str, Any] = field(default_factory=dict)
    #: Maps from indices to the world: one for all, or one for each item.
    worlds: Any = ()
    #: The items' indices in the set, unless they are the whole of it.
    places: Array | None = None

    @classmethod
    def placed(cls, stacks: list[Stack], worlds: Array, **each: Any) -> Batch:
        """Return a whole set, given one map to the world for all or one for each stack."""
        if len(worlds) > 1:
            worlds = np.repeat(worlds, [*map(len, stacks)], axis=0)
        return cls(stacks, each, worlds)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum([0, *map(len, self.stacks)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def indices(self) -> Array:
        """The index in the set of each item."""
        return np.arange(len(self)) if self.places is None else self.places

    @property
    def keywords(self) -> dict[str, Any]:
        """What the core takes with the stacks."""
        worlds = self.worlds[self._starts[:-1]] if len(self.worlds) > 1 else self.worlds
        return {"world_from_index": worlds, **self.each}

    def take(self, chosen: Any) -> Batch:
        """Return the items at these positions, which rise."""
        if len(chosen) == len(self):
            return self
        chosen = np.asarray(chosen, int)
        owners = np.searchsorted(self._starts, chosen, "right") - 1
        rows = chosen - self._starts[owners]
        cuts = np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()
        return Batch(
            [_part(self.stacks[owners[start]], rows[start:stop]) for start, stop in pairwise(cuts)],
            {name: _picked(values, chosen) for name, values in self.each.items()},
            self.worlds[chosen] if len(self.worlds) > 1 else self.worlds,
            chosen if self.places is None else self.places[chosen],
        )

    def split(self, limit: float, extra: int) -> Iterator[Batch]:
        """Yield runs of items that take about `limit` bytes, with `extra` for each."""
        sizes = np.repeat([item_bytes(one) + extra for one in self.stacks], np.diff(self._starts))
        runs = (sizes.cumsum() - sizes // 2) // limit
        for start, stop in pairwise(np.flatnonzero(np.diff(runs, prepend=-1, append=-1))):
            yield self.take(np.arange(start, stop))

    def load(self, faults: Faults, workers: int) -> Batch:
        """Return the items in memory. One that cannot be read is blank, and added to `faults`."""
        if not any_lazy(self.stacks):
            return self
        from pycongeal.io._threads import map_files

        ways = -(-workers // len(self.stacks))
        parts = [part for stack in self.stacks for part in _divided(stack, ways)]
        indices = np.split(self.indices, np.cumsum([*map(len, parts)]))
        stacks = map_files(
            lambda place: _read(parts[place], indices[place], faults),
            range(len(parts)),
            size=total_bytes(parts),
            workers=workers,
            progress=None,
        )
        return replace(self, stacks=stacks)

    def load_again(self, known: Faults, workers: int) -> Batch:
        """As `load`, but a fault that is not `known` is an error."""
        faults: Faults = {}
        loaded = self.load(faults, workers)
        if new := faults.keys() - known.keys():
            raise ValueError(f"item {min(new)} can no longer be read: {faults[min(new)]}")
        return loaded

    def holding(self, loaded: Batch) -> Batch:
        """Return this whole set with some of its items, which have been read, in their places."""
        stacks, end = [], 0
        for index, item in zip(loaded.indices.tolist(), Joined(loaded.stacks), strict=True):
            stacks += [*self.take(np.arange(end, index)).stacks, item[None]]
            end = index + 1
        return replace(self, stacks=stacks + self.take(np.arange(end, len(self))).stacks)


def _part(stack: Stack, rows: Array) -> Stack:
    if len(rows) == len(stack):
        return stack
    if isinstance(stack, Lazy):
        return stack.part(rows)
    return stack[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else stack[rows]


def _picked(values: Any, chosen: Array) -> Any:
    if values is None or not len(values):
        return values
    return values[chosen] if isinstance(values, np.ndarray) else [values[i] for i in chosen]


def _divided(stack: Stack, ways: int) -> list[Stack]:
    if not (isinstance(stack, Lazy) and stack.parallel and 1 < ways <= len(stack)):
        return [stack]
    return [stack.part(rows) for rows in np.array_split(np.arange(len(stack)), ways)]


def _read(stack: Stack, indices: Array, faults: Faults) -> Array:
    try:
        return np.asarray(stack)
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # Damage shows as any of a dozen types.
        if len(stack) == 1:
            faults[int(indices[0])] = str(error) or type(error).__name__
            return np.zeros(stack.shape, stack.dtype)
    halves = np.array_split(np.arange(len(stack)), 2)
    return np.concatenate([_read(stack.part(half), indices[half], faults) for half in halves])

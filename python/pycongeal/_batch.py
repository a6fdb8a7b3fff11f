"""Some items of a set, in memory or not, with what is known of each."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from pycongeal._arrays import Array
from pycongeal._lazy import Lazy, any_lazy, item_bytes

#: Why each of these items could not be read, by its index in the set.
Faults: TypeAlias = dict[int, str]
#: How the warning about them begins.
UNREAD = "could not read"


@dataclass(frozen=True, eq=False)
class Batch:
    """Stacks, each an array or a `Lazy`. Taking some of their items reads none."""

    stacks: list[Any]
    #: Lists or arrays with an entry for each item. One that is empty or None stands for none.
    each: dict[str, Any] = field(default_factory=dict)
    #: Maps from indices to the world: one for all, or one for each stack.
    worlds: Any = ()
    #: The items' indices in the set, unless they are the whole of it.
    places: Array | None = None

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
    def nbytes(self) -> int:
        """The memory that the items take once they are read."""
        return sum(stack.nbytes for stack in self.stacks)

    def take(self, chosen: Any) -> Batch:
        """Return the items at these positions, which rise."""
        if len(chosen) == len(self):
            return self
        chosen = np.asarray(chosen)
        owners = np.searchsorted(self._starts, chosen, "right") - 1
        cuts = [0, *(np.flatnonzero(np.diff(owners)) + 1).tolist(), len(chosen)]
        rows, owners = chosen - self._starts[owners], owners[cuts[:-1]]
        spans = zip(owners.tolist(), pairwise(cuts), strict=True)
        return Batch(
            [_part(self.stacks[owner], rows[start:stop]) for owner, (start, stop) in spans],
            {name: _picked(values, chosen) for name, values in self.each.items()},
            self.worlds[owners] if len(self.worlds) > 1 else self.worlds,
            chosen if self.places is None else self.places[chosen],
        )

    def split(self, limit: float, extra: int = 0) -> Iterator[Batch]:
        """Yield runs of items that take about `limit` bytes, with `extra` for each."""
        for start, stop in pairwise(self.cuts(limit, extra)):
            yield self.take(np.arange(start, stop))

    def cuts(self, limit: float, extra: int = 0) -> list[int]:
        """Return where the runs of `split` start, and where the last ends."""
        if self.nbytes + len(self) * extra <= limit:
            return [0, len(self)]
        sizes = np.repeat([item_bytes(one) + extra for one in self.stacks], np.diff(self._starts))
        runs = (sizes.cumsum() - sizes // 2) // limit
        return [0, *(np.flatnonzero(np.diff(runs)) + 1).tolist(), len(self)]

    def load(self, faults: Faults, workers: int) -> Batch:
        """Return the items in memory. One that cannot be read is blank, and added to `faults`."""
        if not any_lazy(self.stacks):
            return self
        from pycongeal.io._threads import map_files

        indices = self.indices

        def read(place: int) -> Array:
            return _read(self.stacks[place], indices[self._starts[place] :], faults)

        every = range(len(self.stacks))
        stacks = map_files(read, every, size=self.nbytes, workers=workers, progress=None)
        return replace(self, stacks=stacks)

    def load_again(self, known: Faults, workers: int) -> Batch:
        """As `load`, but a fault that is not `known` is an error."""
        faults: Faults = {}
        loaded = self.load(faults, workers)
        if new := faults.keys() - known.keys():
            raise ValueError(f"item {min(new)} can no longer be read: {faults[min(new)]}")
        return loaded


def check_read(faults: Faults, count: int) -> None:
    """Refuse to go on if none of `count` items could be read."""
    if len(faults) == count:
        raise ValueError(f"none of {count} item(s) could be read: {faults[min(faults)]}")


def warn_of(faults: Faults) -> None:
    """Say which items were flagged as unreadable."""
    if faults:
        first = f"item {min(faults)}: {faults[min(faults)]}"
        warnings.warn(f"{UNREAD} {len(faults)} item(s), now flagged; {first}", stacklevel=4)


def _part(stack: Any, rows: Array) -> Any:
    if len(rows) == len(stack):
        return stack
    if isinstance(stack, Lazy):
        return stack.part(rows)
    return stack[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else stack[rows]


def _picked(values: Any, chosen: Array) -> Any:
    if values is None or not len(values):
        return values
    return values[chosen] if isinstance(values, np.ndarray) else [values[i] for i in chosen.tolist()]


def _read(stack: Any, indices: Array, faults: Faults) -> Array:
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

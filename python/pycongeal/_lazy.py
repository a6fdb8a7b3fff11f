"""Arrays whose items are read, or worked out, when they are asked for."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from typing import Any, TypeAlias

import numpy as np

from pycongeal._arrays import Array

#: Returns the items with these indices, which rise.
Reader: TypeAlias = Callable[[Array], Array]
Stack: TypeAlias = "Array | Lazy"

# Large enough that Python's share of the time is nothing, and small beside any budget.
PIECE_BYTES = 1 << 24


@dataclass(frozen=True, eq=False, repr=False)
class Lazy:
    """An array that holds nothing: index it, iterate over it, or pass it to `numpy.asarray`.

    Each access reads or resamples just the items, along the first axis, that it needs.
    """

    read: Reader
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    #: The reader's index of each item, if they are not its first ones.
    rows: Array | None = None
    #: What is done to the reader's items.
    steps: tuple[Callable[[Array], Array], ...] = ()
    #: Items of the reader that need not be read again.
    kept: dict[int, Array] = field(default_factory=dict)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The memory that the whole array would take."""
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def part(self, indices: Array) -> Lazy:
        """Return the items with these indices, which rise, without reading them."""
        rows = indices if self.rows is None else self.rows[indices]
        return replace(self, shape=(len(rows), *self.shape[1:]), rows=rows)

    def keep(self) -> None:
        """Read these items now, for every array that shares their reader."""
        self.kept.update(zip(self._rows().tolist(), self._stored(), strict=True))

    def pieces(self) -> Iterator[Array]:
        """Yield the items in order, a few at a time."""
        step = max(1, PIECE_BYTES // max(1, item_bytes(self)))
        for start in range(0, len(self), step):
            yield np.asarray(self.part(np.arange(start, min(start + step, len(self)))))

    def __iter__(self) -> Iterator[Array]:
        for piece in self.pieces():
            yield from piece

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if not len(self):
            return np.empty(self.shape, dtype or self.dtype)
        items = self._stored()
        for step in self.steps:
            items = step(items)
        return np.asarray(items, dtype)

    def __getitem__(self, index: Any) -> Any:
        first, *rest = index if isinstance(index, tuple) and index else (index,)
        basic = all(isinstance(one, slice | int) or one is ... for one in rest)
        if isinstance(first, int | np.integer):
            return np.asarray(self.part(np.array([range(len(self))[first]])))[(0, *rest)]
        if not basic or not (isinstance(first, slice) or np.ndim(first) == 1):
            return np.asarray(self)[index]
        asked = np.arange(len(self))[first]
        wanted, places = np.unique(asked, return_inverse=True)
        part = mapped(self.part(wanted), lambda items: items[(slice(None), *rest)])
        found = np.empty(part.shape, part.dtype)
        end = 0
        for piece in self.part(wanted).pieces():
            found[end : (end := end + len(piece))] = piece[(slice(None), *rest)]
        return found if np.array_equal(asked, wanted) else found[places]

    def __reduce__(self) -> tuple[Any, ...]:
        read, rows = self.read, self.rows
        if rows is not None and hasattr(read, "narrowed"):  # It would travel with all its items.
            read, rows = read.narrowed(rows), None
        return Lazy, (read, self.shape, self.dtype, rows, self.steps)

    def __repr__(self) -> str:
        return f"Lazy(shape={self.shape}, dtype={self.dtype})"

    def _rows(self) -> Array:
        return np.arange(len(self)) if self.rows is None else self.rows

    def _stored(self) -> Array:
        rows = self._rows()
        known = np.isin(rows, list(self.kept)) if self.kept else np.False_
        if not known.any():
            return self.read(rows)
        first = next(iter(self.kept.values()))
        items = np.empty((len(rows), *first.shape), first.dtype)
        items[known] = [self.kept[row] for row in rows[known].tolist()]
        if not known.all():
            items[~known] = self.read(rows[~known])
        return items


class Joined(Sequence[Array]):
    """The items of several stacks, some perhaps lazy, as one sequence."""

    def __init__(self, stacks: list[Any]) -> None:
        self.stacks = stacks
        self._starts = [0, *accumulate(map(len, stacks))]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: Any) -> Any:
        places = range(len(self))[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        owner = bisect_right(self._starts, places) - 1
        return self.stacks[owner][places - self._starts[owner]]

    def __iter__(self) -> Iterator[Array]:
        return chain.from_iterable(self.stacks)


def mapped(stack: Any, step: Callable[[Array], Array]) -> Any:
    """Return `step` of an array, now or when it is read. `step` must treat each item by itself."""
    if not isinstance(stack, Lazy):
        return step(stack)
    like = step(np.empty((0, *stack.shape[1:]), stack.dtype))
    shape = (len(stack), *like.shape[1:])
    return replace(stack, shape=shape, dtype=like.dtype, steps=(*stack.steps, step))


def stand_in(stack: Stack) -> Array:
    """Return an array as it is, and for a lazy one, zeros of its shape that take no memory."""
    lazy = isinstance(stack, Lazy)
    return np.broadcast_to(np.zeros((), stack.dtype), stack.shape) if lazy else np.asarray(stack)


def item_bytes(stack: Stack) -> int:
    """Return the memory that one item takes."""
    return math.prod(stack.shape[1:]) * stack.dtype.itemsize


def any_lazy(stacks: Sequence[Any]) -> bool:
    """Return whether some of the stacks are not in memory."""
    return Lazy in map(type, stacks)

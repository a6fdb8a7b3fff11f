"""Arrays whose items are read, or worked out, when they are asked for."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from operator import methodcaller
from typing import Any, TypeAlias

import numpy as np

from pycongeal._arrays import Array
from pycongeal._options import Progress

#: An array or a `Lazy`, with items along its first axis.
Stack: TypeAlias = Any

# Large enough that Python's share of the time is nothing, and small beside any budget.
PIECE_BYTES = 1 << 24


@dataclass(frozen=True, eq=False, repr=False)
class Lazy:
    """An array that holds nothing: index it, iterate over it, or pass it to `numpy.asarray`.

    Each access reads or resamples just the items, along the first axis, that it needs. So the
    inputs that it draws on must stay as they were.
    """

    #: Returns the items with these indices, which rise.
    read: Callable[[Array], Array]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    #: Whether several threads read it faster than one.
    parallel: bool = False
    #: The reader's index of each item, if they are not its first ones.
    rows: Array | None = None
    #: What is done to the reader's items.
    steps: tuple[Callable[[Array], Array], ...] = ()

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

    def pieces(self) -> Iterator[Array]:
        """Yield the items in order, a few at a time."""
        step = max(1, PIECE_BYTES // max(1, item_bytes(self)))
        for start in range(0, len(self), step):
            yield np.asarray(self.part(np.arange(start, min(start + step, len(self)))))

    def __iter__(self) -> Iterator[Array]:
        return chain.from_iterable(self.pieces())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if not len(self):
            return np.empty(self.shape, dtype or self.dtype)
        items = self.read(np.arange(len(self)) if self.rows is None else self.rows)
        for step in self.steps:
            items = step(items)
        return np.asarray(items, dtype)

    def __getitem__(self, index: Any) -> Any:
        first, *rest = index if isinstance(index, tuple) and index else (index,)
        if first is ... and len(rest) < self.ndim:
            first, rest = slice(None), [..., *rest]
        if type(first) is int or isinstance(first, np.integer):
            return np.asarray(self.part(np.array([range(len(self))[first]])))[(0, *rest)]
        basic = all(isinstance(one, slice | int) or one is ... for one in rest)
        if not basic or not (isinstance(first, slice) or np.ndim(first) == 1):
            return np.asarray(self)[index]
        asked, within = np.arange(len(self))[first], (slice(None), *rest)
        wanted, places = np.unique(asked, return_inverse=True)
        part, end = self.part(wanted), 0
        found = np.empty(stand_in(part)[within].shape, self.dtype)
        for piece in part.pieces():
            found[end : (end := end + len(piece))] = piece[within]
        return found if np.array_equal(asked, wanted) else found[places]

    def __reduce__(self) -> tuple[Any, ...]:
        read, rows = self.read, self.rows
        if rows is not None and hasattr(read, "narrowed"):  # It would travel with all its items.
            read, rows = read.narrowed(rows), None
        return Lazy, (read, self.shape, self.dtype, self.parallel, rows, self.steps)

    def __repr__(self) -> str:
        return f"Lazy(shape={self.shape}, dtype={self.dtype})"


class Joined(Sequence[Array]):
    """The items of several stacks as one sequence."""

    def __init__(self, stacks: list[Stack]) -> None:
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

    def __repr__(self) -> str:
        return f"Joined({len(self)} items)"

    def between(self, start: int, stop: int) -> list[Stack]:
        """Return the stacks that begin with one of those items."""
        return self.stacks[bisect_left(self._starts, start) : bisect_left(self._starts, stop)]


def mapped(stack: Stack, step: Callable[[Array], Array]) -> Stack:
    """Return `step` of a stack, now or when it is read. `step` must treat each item by itself."""
    if not isinstance(stack, Lazy):
        return step(stack)
    like = step(np.empty((0, *stack.shape[1:]), stack.dtype))
    shape = (len(stack), *like.shape[1:])
    return replace(stack, shape=shape, dtype=like.dtype, steps=(*stack.steps, step))


def converted(stack: Stack, dtype: Any) -> Stack:
    """Return a stack with pixels of `dtype`; itself, if it has them."""
    if stack.dtype == dtype:
        return stack
    return mapped(stack, methodcaller("astype", dtype))


def stand_in(stack: Stack) -> Array:
    """Return an array as it is, and for a lazy one, zeros of its shape that take no memory."""
    lazy = isinstance(stack, Lazy)
    return np.broadcast_to(np.zeros((), stack.dtype), stack.shape) if lazy else np.asarray(stack)


def item_bytes(stack: Stack) -> int:
    """Return the memory that one item takes."""
    return int(math.prod(stack.shape[1:]) * stack.dtype.itemsize)


def total_bytes(stacks: Sequence[Stack]) -> int:
    """Return the memory that the stacks take once they are read."""
    return sum(stack.nbytes for stack in stacks)


def any_lazy(stacks: Sequence[Stack]) -> bool:
    """Return whether some of the stacks are not in memory."""
    return Lazy in map(type, stacks)


def admitted(
    stacks: list[Stack], room: float, workers: int, progress: Progress = None
) -> list[Stack]:
    """Return the stacks in memory if they fit in `room` bytes, and otherwise as they are."""
    if not any_lazy(stacks) or (size := total_bytes(stacks)) > room:
        return stacks
    from pycongeal.io._threads import map_files

    return map_files(np.asarray, stacks, size=size, workers=workers, progress=progress)

"""The mean of a set, taken a few items at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array


class Sums:
    """The sum and the count at each pixel of stacks whose items have one `shape`.

    The mean is of `dtype`, and so are the sums while they travel from a worker.
    """

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._dtype = dtype
        self._sum, self._seen = np.zeros((1, *shape)), np.zeros((1, *shape), np.uint32)
        self._levels: list[float] = []

    def add(
        self,
        stacks: list[Array],
        valid: list[Array],
        chosen: list[int],
        levels: list[float],
        workers: int,
    ) -> None:
        """Add the chosen images, each divided by its level of brightness if those are given."""
        if chosen:
            gains = [1 / level if level > 0 else 0 for level in levels]
            _core.add_images(stacks, valid, chosen, gains, self._sum, self._seen, workers)
            self._levels += [level for level in levels if level > 0]

    def merge(self, other: Sums) -> None:
        """Add the sums of other items."""
        self._sum += other._sum
        self._seen += other._seen
        self._levels += other._levels

    def __getstate__(self) -> tuple[Array, Array, list[float]]:
        seen = self._seen.astype(np.min_scalar_type(self._seen.max()))
        return self._sum.astype(self._dtype), seen, self._levels

    def __setstate__(self, state: tuple[Array, Array, list[float]]) -> None:
        self._dtype, self._levels = state[0].dtype, state[2]
        self._sum, self._seen = state[0].astype(np.float64), state[1].astype(np.uint32)

    def mean(self) -> Array:
        """Return the mean at the median level, as a stack of one; 0 where no item was in view."""
        if self._levels:
            self._sum *= np.median(self._levels)
        mean = np.empty(self._sum.shape, self._dtype)
        np.divide(self._sum, self._seen.clip(1), out=mean)
        return mean

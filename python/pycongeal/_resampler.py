"""Stacks on a new grid, and their means."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal._options import ORDERS, Progress, choice, number, thread_count


def warp_stacks(
    stacks: list[Array],
    matrices: Array,
    shape: Sequence[int],
    order: int,
    fill: float,
    workers: int | None,
    valid: Array | None = None,
    progress: Progress = None,
) -> Array:
    """Return the images of `stacks` warped into one stack, and mark in `valid` what is in view."""
    interpolation, fill = choice("order", order, ORDERS), number("fill", fill)
    out = np.empty((len(matrices), *(1, *shape)[-3:], stacks[0].shape[-1]), stacks[0].dtype)
    _core.warp(stacks, matrices, out, valid, interpolation, fill, thread_count(workers), progress)
    return out


class Resampler(NamedTuple):
    """Stacks of one type, their masks if any, and how to put them on (planes, rows, cols)."""

    stacks: list[Array]
    masks: list[Array | None]
    grid: Sequence[int]
    order: int
    fill: float
    workers: int

    def at(
        self, matrices: Array, progress: Progress = None, valid: Array | None = None
    ) -> tuple[Array, Array]:
        """Return a stack of the moved items, and one of where they are valid."""
        stacks, masks, grid, order, fill, workers = self
        if valid is None:
            valid = np.empty((len(matrices), *grid, 1), np.uint8)
        moved = warp_stacks(stacks, matrices, grid, order, fill, workers, valid, progress)
        for i, mask in enumerate(masks):
            if mask is not None:  # A NaN spreads to just the pixels that draw on a masked one.
                holes = np.where(mask, np.float32(0), np.float32("nan"))
                valid[i] &= warp_stacks([holes], matrices[i, None], grid, order, 0, workers)[0] == 0
        return moved, valid


def mean_of(stacks: list[Array], valid: list[Array], chosen: list[int], workers: int) -> Array:
    """Return the mean of the chosen images where they are valid, as a stack of one."""
    out = np.empty(stacks[0][:1].shape, np.promote_types(stacks[0].dtype, np.float32))
    _core.mean_image(stacks, valid, chosen, out, workers)
    return out

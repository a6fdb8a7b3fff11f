"""A set's items on the template's grid, and their means."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal._items import ItemSet
from pycongeal._options import Progress
from pycongeal._warp import warp_stacks


class Resampler(NamedTuple):
    """Items, their masks if any, and how to put them on a grid of (planes, rows, cols)."""

    items: ItemSet
    masks: list[Array | None]
    grid: list[int]
    order: int
    fill: float
    workers: int

    def at(self, matrices: Array, progress: Progress = None) -> tuple[Array, Array]:
        """Return a stack of the moved items, and one of where they are valid."""
        items, masks, grid, order, fill, workers = self
        valid = np.empty((len(matrices), *grid, 1), np.uint8)
        moved = warp_stacks(items.stacks, matrices, grid, order, fill, workers, valid, progress)
        for i, mask in enumerate(masks):
            if mask is not None:  # A NaN spreads to just the pixels that draw on a masked one.
                holes = np.where(mask, np.float32(0), np.float32("nan"))
                valid[i] &= warp_stacks([holes], matrices[i, None], grid, order, 0, workers)[0] == 0
        return moved, valid

    def mean(self, stacks: list[Array], valid: list[Array], chosen: list[int]) -> Array:
        """Return the mean of the chosen images, with the axes of an item."""
        dtype = np.promote_types(self.items.dtype, np.float32)
        out = np.empty((1, *stacks[0].shape[1:]), dtype)
        _core.mean_image(stacks, valid, chosen, out, self.workers)
        image: Array = self.items.layout.from_stack(out)[0]
        return image

    def mean_at(self, matrices: Array, chosen: list[int]) -> Array:
        """Return the mean of the chosen items once moved, with no copy if none does move."""
        in_place = (matrices == np.eye(matrices.shape[1])).all() and not self.masks
        if in_place and all(list(stack.shape[1:4]) == self.grid for stack in self.items.stacks):
            return self.mean(self.items.stacks, [], chosen)
        moved, valid = self.at(matrices)
        return self.mean([moved], [valid], chosen)

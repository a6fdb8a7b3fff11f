"""The output's field of view: a window of whole pixels on the template's lattice."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal._fit import Fit

if TYPE_CHECKING:
    from pycongeal._result import CongealResult

# Every item is written at the union's size. This allows a diagonal drift of nine fields of view.
MAX_GROWTH = 100


class ExtentError(ValueError):
    """There is no such extent. The fit is not lost: `result` has it, with ``extent="same"``."""

    result: CongealResult


class Window(NamedTuple):
    """The template's index of the first pixel, and the core's (planes, rows, cols)."""

    corner: Array
    shape: Sequence[int]

    @property
    def shift(self) -> Array:
        """The map from the template's indices to the window's."""
        matrix = np.eye(len(self.corner) + 1)
        matrix[:-1, -1] = -self.corner
        return matrix

    def onto(self, fit: Fit) -> Fit:
        """Return a fit of arrays with this window as its grid."""
        matrices, starts = (self.shift @ one for one in fit[:2])
        return fit._replace(matrices=matrices, starts=starts, shape=list(self.shape))


def within_extent(
    extent: str,
    stacks: list[Array],
    matrices: Array,
    members: list[int],
    result: Callable[[Window | None], CongealResult],
) -> CongealResult:
    """Return the `result` for the window that the members' index matrices give."""
    if extent == "same":
        return result(None)
    every = [stack.shape[1:4] for stack in stacks for _ in range(len(stack))]
    shapes = [every[index] for index in members]
    found = _core.extent(shapes, matrices[members], extent == "common")
    if found and math.prod(found[1]) <= MAX_GROWTH * max(map(math.prod, shapes)):
        window = Window(np.array(found[0][4 - matrices.shape[1] :]), found[1])
        return replace(result(window), extent=extent)
    error = ExtentError(
        "no pixel is in view in every aligned item, so there is no common extent; the extent "
        "'union' holds them all"
        if extent == "common"
        else f"the union of the aligned items is over {MAX_GROWTH} times the size of one, or over "
        "2**31 pixels; check the transforms, or align fewer items at a time"
    )
    error.result = result(None)
    raise error

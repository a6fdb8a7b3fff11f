"""Options that several calls share, checked and put in the core's terms."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, as_pixels

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Progress: TypeAlias = Callable[[float], object] | None
Fill: TypeAlias = float | Literal["template"]

# After "auto", in the order of the core's enumerations.
MODELS = ("auto", "translation", "rigid", "similarity", "affine", "homography")
FEATURES = ("auto", "intensity", "contrast", "bins", "orientation", "sift", "given")
METHODS = ("auto", "lk", "clkn", "features")
CRITERIA = ("entropy", "variance")
ORDERS = (0, 1, 3)
EXTENTS = ("same", "union", "common")


def choice(name: str, value: object, choices: Sequence[object]) -> int:
    """Return the place of `value` among the `choices` of option `name`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def fill_value(fill: Fill) -> float:
    """Return what the resampler writes out of view, which "template" then replaces."""
    if isinstance(fill, str) and fill != "template":
        raise ValueError(f"fill must be a number or 'template', not {fill!r}")
    return 0 if fill == "template" else fill


def thread_count(workers: int | None) -> int:
    """Return the number of threads that the option `workers` stands for."""
    if workers is None:
        return _core.default_workers()
    if operator.index(workers) < 1:
        raise ValueError(f"workers must be at least 1, or None for every CPU, not {workers}")
    return operator.index(workers)


def spatial_shape(shape: Sequence[int], ndim: int) -> tuple[int, ...]:
    """Return the option `shape` as a tuple of `ndim` lengths."""
    lengths = tuple(map(operator.index, shape))
    if len(lengths) != ndim or min(lengths) < 1:
        raise ValueError(f"shape must be {ndim} positive lengths, without channels, not {shape}")
    if (pixels := math.prod(lengths)) >= 2**31:
        raise ValueError(f"shape {lengths} has {pixels} pixels; the limit is 2**31 - 1")
    return lengths


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Return a callback that reports its own 0 to 1 as `start` to `end` of `progress`."""
    if progress is None:
        return None
    return lambda fraction: progress(start + (end - start) * fraction)


def spacing_matrix(spacing: ArrayLike | None, ndim: int) -> Array:
    """Return the map from indices to physical space that the option `spacing` stands for."""
    if spacing is None:
        return np.eye(ndim + 1)
    sizes = as_pixels(spacing, "spacing")
    if sizes.shape not in ((), (ndim,)) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(f"spacing must be {ndim} positive sizes, one for each axis, not {spacing}")
    return np.diag([*np.broadcast_to(sizes, ndim), 1.0])

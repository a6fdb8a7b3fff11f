"""Options that several calls share, checked and put in the core's terms."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, as_pixels

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Progress: TypeAlias = Callable[[float], object] | None
Fill: TypeAlias = float | Literal["template"]
Rng: TypeAlias = "int | np.random.Generator | None"

# After "auto", in the order of the core's enumerations.
MODELS = ("auto", "translation", "rigid", "similarity", "affine", "homography")
FEATURES = ("auto", "intensity", "contrast", "bins", "orientation", "sift", "given")
METHODS = ("auto", "lk", "clkn", "features")
CRITERIA = ("entropy", "variance")
ORDERS = (0, 1, 3)
EXTENTS = ("same", "union", "common")


def choice(name: str, value: object, choices: Sequence[object]) -> int:
    """Return the place of `value` among the `choices` of option `name`."""
    if getattr(value, "ndim", 0) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def number(name: str, value: Any) -> float:
    """Return the option `name`, which must be one real number."""
    if not isinstance(value, numbers.Real | np.bool_) and getattr(value, "shape", None) != ():
        raise TypeError(f"{name} must be one number, not {value!r}")
    return float(value)


def positive(name: str, value: float | None) -> float:
    """Return an optional positive number, with 0 for None as the core has it."""
    if value is None:
        return 0.0
    if not 0 < number(name, value) < math.inf:
        raise ValueError(f"{name} must be a positive number or None, not {value}")
    return float(value)


def bound(name: str, value: float | None) -> float:
    """Return an optional upper limit, with infinity for None as the core has it."""
    return math.inf if value is None else number(name, value)


def count_of(name: str, value: int) -> int:
    """Return a positive count, capped at what the core's integers hold."""
    if not hasattr(value, "__index__") or np.ndim(value):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return min(operator.index(value), 2**31 - 1)


def flag(name: str, value: bool) -> bool:
    """Return the option `name`, which is on or off."""
    return bool(choice(name, value, (False, True)))


def seed_of(rng: Rng) -> int:
    """Return the core's seed for the option `rng`; None draws a fresh one."""
    if isinstance(rng, int | np.integer):
        return int(rng) % 2**64
    return int(np.random.default_rng(rng).integers(2**63))


def item_index(reference: int | np.integer[Any], count: int) -> int:
    """Return the option `reference`, which may count from the end, as an index from 0."""
    if not isinstance(reference, int | np.integer) or not -count <= reference < count:
        raise ValueError(f"reference={reference} is not the index of one of {count} items")
    return int(reference) % count


def fill_value(fill: Fill) -> float:
    """Return what the resampler writes out of view, which "template" then replaces."""
    if isinstance(fill, str) and fill != "template":
        raise ValueError(f"fill must be a number or 'template', not {fill!r}")
    return 0 if isinstance(fill, str) else number("fill", fill)


def thread_count(workers: int | None) -> int:
    """Return the number of threads that the option `workers` stands for."""
    return _core.default_workers() if workers is None else count_of("workers", workers)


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

"""Users' points, labels and options, checked and put in the core's terms."""

from __future__ import annotations

import math
import operator
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from pycongeal._arrays import Array, as_pixels

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Labels: TypeAlias = Iterable[Hashable] | None
Rng: TypeAlias = "int | np.random.Generator | None"

# In the order of the core's enumerations.
MOTIONS = ("translation", "rotation", "rigid", "similarity")
METHODS = ("auto", "ransac", "clique", "hough", "hashing", "exhaustive", "icp")


def as_points(points: ArrayLike, name: str) -> Array:
    """Return `points` as a table of float32 or float64, copied only if it is neither."""
    array = as_pixels(points, name)
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise ValueError(
            f"{name} must have shape (N, 2) or (N, 3), a row for each point, not {array.shape}"
        )
    if array.dtype in (np.float32, np.float64) and array.flags.aligned:
        return array
    return array.astype(np.float64)


def label_codes(labels: Labels, codes: dict[Hashable, int], count: int, name: str) -> Array | None:
    """Return the number that `codes` has for each of `count` labels, adding any that it lacks."""
    if labels is None:
        return None
    values = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    if len(values) != count:
        raise ValueError(f"{name} must have a label for each of {count} points, not {len(values)}")
    for label in dict.fromkeys(values):
        codes.setdefault(label, len(codes))
    return np.fromiter(map(codes.__getitem__, values), np.int32, count)


def positive(name: str, value: float | None) -> float:
    """Return an optional positive number, with 0 for None as the core has it."""
    if value is None:
        return 0.0
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be a positive number or None, not {value}")
    return float(value)


def count_of(name: str, value: int) -> int:
    """Return a positive count, capped at what the core's integers hold."""
    if operator.index(value) < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return min(operator.index(value), 2**31 - 1)


def seed_of(rng: Rng) -> int:
    """Return the core's seed for the option `rng`; None draws a fresh one."""
    if isinstance(rng, int | np.integer):
        return int(rng) % 2**64
    return int(np.random.default_rng(rng).integers(2**63))

"""Users' points, labels and options, checked and put in the core's terms."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from pycongeal._arrays import Array, as_pixels

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Labels: TypeAlias = Iterable[Hashable] | None

# In the order of the core's enumerations.
MODELS = ("translation", "rotation", "rigid", "similarity")
METHODS = ("auto", "ransac", "clique", "hough", "hashing", "exhaustive", "icp")
_FLOATS = np.dtype(np.float64), np.dtype(np.float32)


def as_points(points: ArrayLike, name: str) -> Array:
    """Return `points` as a table of float32 or float64, copied only if it is neither."""
    plain = type(points) is np.ndarray and points.dtype in _FLOATS
    array = np.asarray(points) if plain else as_pixels(points, name)
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise ValueError(
            f"{name} must have shape (N, 2) or (N, 3), a row for each point, not {array.shape}"
        )
    if array.dtype in _FLOATS and array.flags.aligned:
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

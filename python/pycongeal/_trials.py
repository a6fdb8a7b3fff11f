"""The signals that a call is given, as the core's array, and their resampling."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, as_pixels
from pycongeal._options import number, thread_count
from pycongeal._storage import is_path

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Signals: TypeAlias = "ArrayLike | Iterable[ArrayLike]"

_FOR_IMAGES = "For images or volumes, use congeal"
# As the core demands. A last axis shorter than this is more likely colours or channels.
_FEWEST_SAMPLES = 8


class Trials(NamedTuple):
    #: Of shape (trials, channels, samples), in floats, padded with NaN.
    packed: Array
    #: The shape and type as given, with the longest trial's length.
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    padded: bool

    def warp(
        self,
        warps: Array,
        fill: float,
        workers: int | None,
        gains: Sequence[float] = (),
        members: Sequence[bool] = (),
    ) -> tuple[Array, Array, Array]:
        """Return the trials at the template's samples, where they are valid, and their mean."""
        whole, fill = self.dtype.kind != "f", number("fill", fill)
        if whole and not np.isfinite(fill):
            raise ValueError(f"fill={fill} does not fit {self.dtype}; convert the trials to float")
        data, valid, mean = _core.warp_signals(
            self.packed,
            warps,
            length=self.shape[-1],
            fill=fill,
            gains=gains,
            members=members,
            workers=thread_count(workers),
        )
        valid = valid.view(bool)
        if self.padded:
            data[~valid] = fill
        if whole:
            limits = np.iinfo(np.uint8 if self.dtype.kind == "b" else self.dtype)
            data = data.round().clip(limits.min, np.nextafter(limits.max + 1.0, 0))
        data = data.astype(self.dtype, copy=False)
        return data.reshape(self.shape), valid.reshape(self.shape), mean.reshape(self.shape[1:])


def gather_trials(given: Any, name: str) -> Trials:
    """Convert the argument `name`, and refuse what is not a set of signals."""
    if is_path(given) or not np.iterable(given) or hasattr(given, "get_data"):
        raise TypeError(
            f"{name} must be an array or a list of arrays, not {type(given).__name__}; load a file "
            "first, and of MNE's Epochs pass get_data()"
        )
    if hasattr(given, "shape") and getattr(given, "dtype", None) != np.dtype(object):
        array = as_pixels(cast("ArrayLike", given), name)
        dtype, padded = array.dtype, False
    else:
        array, dtype, padded = _stack(list(given), name)
    if array.ndim not in (2, 3) or array.shape[-1] < _FEWEST_SAMPLES or array.size == 0:
        hint = _FOR_IMAGES if array.ndim > 2 else "A single signal has nothing to be aligned with"
        raise ValueError(
            f"{name} has shape {array.shape}, but must be (trials, samples) or (trials, channels, "
            f"samples), with at least {_FEWEST_SAMPLES} samples. {hint}"
        )
    packed = np.require(array, np.result_type(array.dtype, np.float32), ["C", "A", "E"])
    packed = packed.reshape(len(array), -1, array.shape[-1])
    return Trials(packed, array.shape, dtype.newbyteorder("="), padded)


def _stack(items: list[Any], name: str) -> tuple[Array, np.dtype[Any], bool]:
    if not items:
        raise ValueError(f"{name} is empty")
    if is_path(items[0]) or hasattr(items[0], "dataobj"):
        raise TypeError(f"{name} must be arrays, not paths or scans. {_FOR_IMAGES}")
    arrays = [as_pixels(item, f"{name}[{i}]") for i, item in enumerate(items)]
    for i, array in enumerate(arrays):
        if array.ndim == 0 or array.shape[:-1] != arrays[0].shape[:-1]:
            raise ValueError(
                f"{name}[{i}] has shape {array.shape}, but each must be (samples,) or (channels, "
                f"samples), with the same channels. {_FOR_IMAGES}"
            )
    dtype = np.result_type(*{array.dtype for array in arrays})
    length = max(array.shape[-1] for array in arrays)
    shape = (len(arrays), *arrays[0].shape[:-1], length)
    stack = np.full(shape, np.nan, np.result_type(dtype, np.float32))
    for row, array in zip(stack, arrays, strict=True):
        row[..., : array.shape[-1]] = array
    return stack, dtype, any(array.shape[-1] < length for array in arrays)

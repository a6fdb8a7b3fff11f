"""The mean of a set, taken a few items at a time."""

from __future__ import annotations

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal._resampler import mean_of

# Every so many voxels along each axis tell a scan's brightness well enough.
_BRIGHTNESS_STEP = 4


class Sums:
    """The sum and the count at each pixel of stacks of one `shape`."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> None:
        self._shape, self._dtype = (1, *shape), dtype
        self._sum: Array | None = None
        self._seen: Array | None = None

    def add(
        self,
        stacks: list[Array],
        valid: list[Array],
        chosen: list[int],
        gains: list[float],
        workers: int,
        *,
        whole: bool,
    ) -> None:
        """Add the chosen images, times any gains. If they are the `whole` set, no sum is held."""
        if not chosen:
            return
        if whole and not gains:
            self._sum = mean_of(stacks, valid, chosen, workers)
            return
        if self._sum is None or self._seen is None:
            self._sum, self._seen = np.zeros(self._shape), np.zeros(self._shape, np.uint32)
        _core.add_images(stacks, valid, chosen, gains, self._sum, self._seen, workers)

    def merge(self, other: Sums) -> None:
        """Add the sums of other items."""
        if self._sum is None:
            self._sum, self._seen = other._sum, other._seen
        elif other._sum is not None and self._seen is not None and other._seen is not None:
            self._sum += other._sum
            self._seen += other._seen

    def mean(self, factor: float = 1) -> Array:
        """Return the mean times `factor`, as a stack of one; 0 where no item was in view."""
        if self._sum is None:
            return np.zeros(self._shape, self._dtype)
        if self._seen is None:
            return self._sum
        mean = np.empty(self._shape, self._dtype)
        return np.divide(self._sum, np.maximum(self._seen, 1) / factor, out=mean)


def brightness(image: Array) -> float:
    """Return the mean of the voxels above the mean: of the body, however much air is in view."""
    step = _BRIGHTNESS_STEP
    values = image[::step, ::step, ::step].astype(np.float64)
    values = np.abs(values[np.isfinite(values)])
    return float(values[values >= min(values.mean(), values.max())].mean()) if values.size else 0.0

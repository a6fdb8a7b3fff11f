"""The times of a trial's samples, and the passage between those and the core's even indices."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pycongeal._arrays import Array, as_pixels
from pycongeal._options import number

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# Times within this share of a step of an even grid were only rounded.
_ROUNDING = 0.1
# Uneven samples are fitted on an even grid with at most this many points for each of them.
_FINEST = 4


def extend(x: Array, known_x: Array, known_y: Array) -> Array:
    """Interpolate linearly, and go straight on past the ends."""
    i = np.searchsorted(known_x, x).clip(1, len(known_x) - 1) - 1
    return np.asarray(known_y[i] + (x - known_x[i]) * (np.diff(known_y) / np.diff(known_x))[i])


class Timeline:
    """The option `times` for `length` samples, with the even `grid` on which they are fitted."""

    def __init__(self, times: ArrayLike | None, length: int) -> None:
        self._given = times is not None
        if times is None:
            self.times = self.grid = np.arange(length, dtype=float)
            self.even, self.step = True, 1.0
            return
        self.times = as_pixels(times, "times").astype(float)
        if self.times.shape != (length,):
            raise ValueError(
                f"times must have shape ({length},), one for each sample of the last axis of "
                f"trials, not {self.times.shape}"
            )
        steps, span = np.diff(self.times), self.times[-1] - self.times[0]
        if not (np.isfinite(self.times).all() and (steps > 0).all()):
            raise ValueError("times must be finite, and increase strictly")
        self.grid = np.linspace(self.times[0], self.times[-1], length)
        self.even = bool(np.abs(self.times - self.grid).max() <= _ROUNDING * span / (length - 1))
        if not self.even:
            points = round(min(span / steps.min(), _FINEST * length)) + 1
            self.grid = np.linspace(self.times[0], self.times[-1], points)
        self.step = float(span / (len(self.grid) - 1))

    def window(self, window: tuple[float, float] | None) -> tuple[int, int]:
        """Return the indices of the grid that the option `window` stands for."""
        if window is None:
            return 0, len(self.grid)
        ends = as_pixels(window, "window")
        if ends.shape != (2,) or not ends[0] < ends[1]:
            raise ValueError(f"window must be (start, end), with start < end, not {window}")
        if not self._given and ((ends != np.round(ends)).any() or ends[0] < 0):
            raise ValueError(
                f"window={window} is not in whole samples from 0; to give it in seconds or other "
                "units, pass the time of each sample as times="
            )
        # So that rounding, as in 0.1 + 0.2, does not decide whether a sample is in.
        places = self.times if self.even else self.grid
        first, last = np.searchsorted(places, ends - 1e-3 * self.step).tolist()
        if first == last:
            raise ValueError(
                f"window={window} holds no samples, whose times run from {self.times[0]:g} to "
                f"{self.times[-1]:g}; it takes the units of times=, or else samples"
            )
        return first, last

    def reach(self, max_shift: float | None) -> float | None:
        """Return the option `max_shift` in steps of the grid."""
        if max_shift is None:
            return None
        if not number("max_shift", max_shift) >= self.step / 2:
            raise ValueError(
                f"max_shift must be at least half a sample, {self.step / 2:g}, not {max_shift}; it "
                "takes the units of times=, or else samples"
            )
        return max_shift / self.step

    def on_grid(self) -> Array:
        """Return the place of each sample on the grid."""
        return np.asarray((self.times - self.times[0]) / self.step)

    def from_grid(self, warps: Array) -> tuple[Array, Array]:
        """Return warps between indices of the grid as warps of the samples: times, and indices."""
        if self.even:
            return self.times[0] + warps * self.step if self._given else warps, warps
        at = self.on_grid()
        moved = np.array([np.interp(at, np.arange(len(warp)), warp) for warp in warps])
        return self.times[0] + moved * self.step, extend(moved, at, np.arange(len(at)))

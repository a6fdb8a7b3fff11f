"""Tell a label map from an image of intensities."""

from __future__ import annotations

import numpy as np

from pycongeal._arrays import Array

# Enough rows to measure a share to a few percent.
_ROWS = 600
# With no more values than this, neighbouring regions may well be numbered in sequence.
_FEW_VALUES = 16
# The share of voxels that equal the next. It is over 0.6 in 130 brain regions at 2 mm, and under
# 0.3 in 8-bit scans.
_MIN_FLAT = 0.45


def looks_like_labels(stack: Array) -> bool:
    """Return whether the first image of `stack` is flat regions of whole numbers, with jumps."""
    planes, rows = stack.shape[1:3]
    # The golden ratio spreads the rows evenly, whatever the shape.
    places = (np.arange(_ROWS) * (np.sqrt(5) - 1) / 2 % 1 * planes * rows).astype(int)
    values = np.nan_to_num(stack[0, places // rows, places % rows, :, 0].astype(np.float64))
    if (values != values.round()).any() or values.min() == values.max():
        return False
    # The air in an 8-bit scan is flat too, so only the higher values are judged.
    foreground = np.sort(values[values > values.min()])
    steps = np.abs(np.diff(values))
    judged = values[:, 1:] >= foreground[len(foreground) // 2]
    # A scan whose voxels were doubled is flat at every other step.
    for phase in (np.s_[:, ::2], np.s_[:, 1::2]):
        if np.count_nonzero(steps[phase][judged[phase]]) > (1 - _MIN_FLAT) * judged[phase].sum():
            return False
    jumps = steps[judged & (steps > 0)]
    # A smooth image is flat in places once rounded, but then it climbs by ones.
    few = bool(np.count_nonzero(np.diff(foreground)) < _FEW_VALUES)
    return few or bool(2 * np.count_nonzero(jumps > 1) > len(jumps))

"""A picture of trials and their mean, before and after alignment."""

from __future__ import annotations

import operator
import warnings
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pycongeal._arrays import Array
from pycongeal._pictures.drawing import INK, RULE, ZOOM, round_ticks
from pycongeal._pictures.motion import true_runs

if TYPE_CHECKING:
    from pycongeal._signal_result import SignalResult

_WIDTH, _RASTER, _CURVES, _LEFT, _GAP = (ZOOM * n for n in (400, 220, 160, 64, 28))
_PAD = 4 * ZOOM
_MEAN, _TRIAL = "#0072b2", "#c4c4c4"
# From low to high: blue, white and vermilion, which colour-blind readers can tell apart.
_SCALE = np.array([(0, 84, 150), (255, 255, 255), (200, 70, 0)])
_MISSING = 160
_MOST_CURVES = 30


def before_after(result: SignalResult, channel: int | None) -> Image.Image:
    """Draw each trial as a row of colours, and below them some as curves, with the mean of all."""
    before = result._packed
    after = np.where(result.valid, result.aligned, np.nan).reshape(before.shape)
    if channel is not None and not 0 <= operator.index(channel) < before.shape[1]:
        raise ValueError(f"channel must be from 0 to {before.shape[1] - 1}, not {channel}")
    (start, end), reach = result.window, result.max_shift
    shown = (result.times >= start - reach) & (result.times <= end + reach)
    order = np.argsort(result.lags, kind="stable")
    with warnings.catch_warnings(action="ignore"):  # Of means over nothing, which are not drawn.
        sets = np.array([before[..., shown], after[..., shown]], float)[:, order]
        sets[~np.isfinite(sets)] = np.nan
        # Offsets are no part of the fit, and would hide the rest.
        level = np.nanmean(sets[0], -1, keepdims=True)
        sets[0] -= level
        sets[1] -= level / result.gains[order, None, None]
        sets += np.nanmean(level, 0)
        means = np.nanmean(sets, 1)
        if channel is None:
            clear = np.nanstd(means[1], -1) / np.nanstd(sets[1], (0, 2))
            channel = int(np.nan_to_num(clear).argmax())
        low, high = np.nan_to_num(np.nanquantile(sets[:, :, channel], (0.002, 0.998)))

    size = (_LEFT + 2 * (_WIDTH + _GAP), _RASTER + _CURVES + 2 * _GAP + 2 * _PAD)
    picture = Image.new("RGB", size, "white")
    limits = (low, high if high > low else low + 1)
    where = f" (channel {channel})" * (before.shape[1] > 1)
    for side, title in enumerate([f"Before, in order of lag{where}", "After"]):
        trials, mean = sets[side, :, channel], means[side, channel]
        _column(picture, side, title, result.times[shown], trials, mean, limits)
    return picture.reduce(ZOOM)


def _column(
    picture: Image.Image,
    side: int,
    title: str,
    times: Array,
    trials: Array,
    mean: Array,
    limits: tuple[float, float],
) -> None:
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(13 * ZOOM)
    left, top = _LEFT + side * (_WIDTH + _GAP), _GAP + _RASTER + 2 * _PAD
    right, bottom = left + _WIDTH, top + _CURVES
    xs = np.interp(times, times[[0, -1]], (left, right))
    nearest = np.interp(np.arange(left, right), xs, np.arange(len(xs))).round().astype(int)
    rows = trials[np.arange(_RASTER) * len(trials) // _RASTER][:, nearest]
    colours = np.dstack([np.interp(rows, np.linspace(*limits, 3), part) for part in _SCALE.T])
    picture.paste(Image.fromarray(np.nan_to_num(colours, nan=_MISSING).astype("u1")), (left, _GAP))
    draw.text((left, _GAP - _PAD), title, INK, font, "ld")

    def heights(values: Array) -> Array:
        return np.interp(values, limits, (bottom - _PAD, top + _PAD))

    for value, y in zip(ticks := round_ticks(*limits), heights(ticks), strict=True):
        draw.line([(left, y), (right, y)], RULE, ZOOM)
        if side == 0:
            draw.text((left - _PAD, y), f"{value + 0:g}", INK, font, "rm")
    for time in round_ticks(times[0], times[-1]):
        x = float(np.interp(time, times, xs))
        draw.text((x, bottom + _PAD), f"{time + 0:g}", INK, font, "ma")
    some = trials[:: -(-len(trials) // _MOST_CURVES)]
    for curve, colour, width in [*((one, _TRIAL, ZOOM) for one in some), (mean, _MEAN, 2 * ZOOM)]:
        points = np.column_stack([xs, heights(curve)])
        for start, end in true_runs(np.isfinite(curve)):
            draw.line(points[start:end].ravel().tolist(), colour, width)
    for box in ((left, _GAP, right, _GAP + _RASTER), (left, top, right, bottom)):
        draw.rectangle(box, outline=INK, width=ZOOM)

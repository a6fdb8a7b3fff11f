"""Pictures of motion over time: of a head in a scanner, and of the scene in a series."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pycongeal._arrays import Array
from pycongeal._drift import Drift, by_axis
from pycongeal._pictures.drawing import FLAG, INK, RULE, ZOOM, round_ticks

if TYPE_CHECKING:
    from pycongeal._motion import Motion

_WIDTH, _HEIGHT, _LEFT, _ABOVE, _MARGIN = (ZOOM * n for n in (900, 150, 64, 44, 16))
# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = {"x": "#d55e00", "y": "#009e73", "z": "#0072b2", "": INK}
_FLAG_BAND = "#f9d0cb"
# Rounded joints are slow to draw, and cannot be seen on more points than this.
_MAX_JOINTS = 300


class _Panel(NamedTuple):
    title: str
    curves: dict[str, Array]
    #: A range that is always drawn, so that a still scene shows as still.
    least: tuple[float, float] = (0, 0.02)


def motion_curves(motion: Motion) -> Image.Image:
    """Draw the translations, the rotations and the framewise displacement, a panel each."""
    panels = [
        _Panel("Translation (mm)", by_axis(motion.translations[:, ::-1])),
        _Panel("Rotation (degrees)", by_axis(np.degrees(motion.rotations[:, ::-1]))),
        _Panel("Framewise displacement (mm)", {"": motion.framewise_displacement}),
    ]
    count = len(motion.translations)
    ok = np.ones(count, bool) if motion.ok is None else motion.ok
    return _curves(panels, np.arange(count), "Volume", ok)


def drift_curves(drift: Drift) -> Image.Image:
    """Draw a panel for the shifts, one for each other thing that the model frees, and scores."""
    sizes = np.array(drift.spacing if drift.unit else 1)
    least = 0, sizes.min() / 10
    panels = [_Panel(f"Shift ({drift.unit or 'pixels'})", by_axis(drift.shifts * sizes), least)]
    if drift.model != "translation":
        panels.append(_Panel("Rotation (degrees)", by_axis(drift.rotations), (0, 0.1)))
    if drift.model not in ("translation", "rigid"):
        panels.append(_Panel("Scale", {"": drift.scales}, (0.999, 1.001)))
    panels.append(_Panel("Score", {"": drift.scores}, (0, 1)))
    if drift.times is None:
        return _curves(panels, np.arange(len(drift.ok)), "Frame", drift.ok)
    return _curves(panels, drift.times, "Time (s)", drift.ok)


def _curves(panels: list[_Panel], times: Array, label: str, ok: Array) -> Image.Image:
    bottom = len(panels) * (_ABOVE + _HEIGHT)
    picture = Image.new("RGB", (_WIDTH, bottom + _ABOVE + _MARGIN // 2), "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(13 * ZOOM)
    for row, panel in enumerate(panels):
        _panel(draw, row * (_ABOVE + _HEIGHT) + _ABOVE, panel, times, ok)
    draw.text(((_LEFT + _WIDTH - _MARGIN) / 2, bottom + _ABOVE), label, INK, font, "md")
    if not ok.all():
        text = f"{np.count_nonzero(~ok)} flagged, shaded red"
        draw.text((_WIDTH - _MARGIN, bottom + _ABOVE), text, FLAG, font, "rd")
    return picture.reduce(ZOOM)


def _panel(draw: ImageDraw.ImageDraw, top: int, panel: _Panel, times: Array, ok: Array) -> None:
    font, right, bottom = ImageFont.load_default(13 * ZOOM), _WIDTH - _MARGIN, top + _HEIGHT
    values = np.concatenate([panel.least, *(curve[ok] for curve in panel.curves.values())])
    low, high, pad = np.nanmin(values), np.nanmax(values), 4 * ZOOM

    def x_of(times_: Array) -> Array:
        return np.asarray(np.interp(times_, (0, times[-1]), (_LEFT + pad, right - pad)))

    def y_of(values: Array) -> Array:
        return np.asarray(np.interp(values, (low, high), (bottom - pad, top + pad)))

    xs = x_of(times)
    half = np.clip((xs[1] - xs[0]) / 2, ZOOM, pad)
    for x in np.unique(xs[~ok].round()):
        draw.rectangle((x - half, top, x + half, bottom), _FLAG_BAND)
    ticks = round_ticks(low, high)
    for value, y in zip(ticks, y_of(ticks), strict=True):
        draw.line([(_LEFT, y), (right, y)], RULE, ZOOM)
        draw.text((_LEFT - pad, y), f"{value + 0:g}", INK, font, "rm")
    ticks = np.unique(round_ticks(0, times[-1]).astype(times.dtype))
    for time, x in zip(ticks, x_of(ticks), strict=True):
        draw.text((x, bottom + pad), f"{time:g}", INK, font, "ma")
    draw.rectangle((_LEFT, top, right, bottom), outline=INK, width=ZOOM)
    draw.text((_LEFT, top - pad), panel.title, INK, font, "ld")

    runs = true_runs(ok)
    joint, width = ("curve", 2 * ZOOM) if len(ok) <= _MAX_JOINTS else (None, ZOOM)
    for column, (name, curve) in enumerate(panel.curves.items(), -len(panel.curves)):
        points = np.column_stack([xs, y_of(curve)])
        for start, end in runs:
            if end - start > 1:
                draw.line(points[start:end].ravel().tolist(), _COLOURS[name], width, joint)
            else:
                draw.ellipse([*points[start] - width, *points[start] + width], _COLOURS[name])
        draw.text((right + column * _MARGIN, top - pad), name, _COLOURS[name], font, "ld")


def true_runs(flags: Array) -> Array:
    """Return a row (start, end) for each unbroken run of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)

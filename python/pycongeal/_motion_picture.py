"""A picture of a head's motion over time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pycongeal._arrays import Array

if TYPE_CHECKING:
    from pycongeal._motion import Motion

# Pillow's lines are jagged, so the picture is drawn this much larger and then reduced.
ZOOM = 2
_WIDTH, _HEIGHT, _LEFT, _ABOVE, _MARGIN = (ZOOM * n for n in (900, 150, 64, 44, 16))
# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = {"x": "#d55e00", "y": "#009e73", "z": "#0072b2"}
INK, RULE = "#202020", "#dddddd"
# The least range that is drawn, so that a still head shows as still.
_LEAST_RANGE = 0.02


def motion_curves(motion: Motion) -> Image.Image:
    """Draw the translations, the rotations and the framewise displacement, a panel each."""
    panels = {
        "Translation (mm)": motion.translations,
        "Rotation (degrees)": np.degrees(motion.rotations),
        "Framewise displacement (mm), by volume": motion.framewise_displacement[:, None],
    }
    picture = Image.new("RGB", (_WIDTH, len(panels) * (_ABOVE + _HEIGHT) + 2 * _MARGIN), "white")
    for row, (title, curves) in enumerate(panels.items()):
        _panel(ImageDraw.Draw(picture), row * (_ABOVE + _HEIGHT) + _ABOVE, title, curves)
    return picture.reduce(ZOOM)


def _panel(draw: ImageDraw.ImageDraw, top: int, title: str, curves: Array) -> None:
    font, right, bottom = ImageFont.load_default(13 * ZOOM), _WIDTH - _MARGIN, top + _HEIGHT
    low, high = min(curves.min(), 0), max(curves.max(), _LEAST_RANGE)
    pad = 4 * ZOOM

    def place(times: Array, values: Array) -> list[tuple[float, float]]:
        xs = np.interp(times, (0, len(curves) - 1), (_LEFT, right))
        return [*zip(xs, np.interp(values, (low, high), (bottom - pad, top + pad)), strict=True)]

    ticks = round_ticks(low, high)
    for value, (_, y) in zip(ticks, place(0 * ticks, ticks), strict=True):
        draw.line([(_LEFT, y), (right, y)], RULE, ZOOM)
        draw.text((_LEFT - pad, y), f"{value + 0:g}", INK, font, "rm")
    ticks = np.unique(round_ticks(0, len(curves) - 1).round())
    for time, (x, _) in zip(ticks, place(ticks, 0 * ticks), strict=True):
        draw.text((x, bottom + pad), f"{time:.0f}", INK, font, "ma")
    draw.rectangle((_LEFT, top, right, bottom), outline=INK, width=ZOOM)
    draw.text((_LEFT, top - pad), title, INK, font, "ld")
    colours = _COLOURS if curves.shape[1] > 1 else {"": INK}
    for column, (name, colour) in enumerate(colours.items()):
        draw.line(place(np.arange(len(curves)), curves[:, column]), colour, 2 * ZOOM, "curve")
        draw.text((right - (3 - column) * _MARGIN, top - pad), name, colour, font, "ld")


def round_ticks(low: float, high: float) -> Array:
    """Return up to six round numbers between the two."""
    least = (high - low) / 5
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
    step = steps[steps >= least][0]
    return np.asarray(np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step)

"""What every picture shares: colours, captions, and the passage from values to pixels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFont

GAP = 6
CAPTION = 26
NAME_LENGTH = 48
PAPER, INK, FLAG, RULE = "#ffffff", "#202020", "#e0301e", "#dddddd"
# Pillow's lines are jagged, so a chart is drawn this much larger and then reduced.
ZOOM = 2


def caption_font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(14)


def drawable(text: str) -> str:
    """Return `text` with a question mark for each letter that the built-in font may lack."""
    return text.encode("ascii", "replace").decode()


def overlay(target: NDArray[np.float32], source: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return colours from 0 to 1. Contrast is set on the overlap, so that lighting cancels."""
    both = np.isfinite(target) & np.isfinite(source)
    scaled = []
    for plane in (target, source):
        low, high = levels_of([plane[both] if both.any() else plane])
        scaled.append((plane - low) / (high - low))
    return np.concatenate([*scaled, scaled[0]], axis=-1)


def spread_over(ok: NDArray[np.bool_], size: int) -> list[int]:
    """Spread `size` places over the set, keeping some for flagged items however few they are."""

    def spread(indices: NDArray[np.intp], count: int) -> list[int]:
        places = np.linspace(0, len(indices) - 1, min(count, len(indices)))
        return [int(indices[round(place)]) for place in places]

    good = np.flatnonzero(ok)
    flagged = spread(np.flatnonzero(~ok), max(size // 3, size - len(good)))
    return sorted(flagged + spread(good, size - len(flagged)))


def as_plane(item: NDArray[Any], channels: bool, side: int) -> NDArray[np.float32]:
    """Reduce an item to a (rows, cols, 1 or 3) plane not much larger than it will be drawn."""
    if not channels:
        item = item[..., None]
    if item.ndim == 4:
        item = item[len(item) // 2]
    step = max(1, max(item.shape[:2]) // (4 * side))
    with np.errstate(over="ignore"):  # What is out of range is drawn as missing.
        plane = item[::step, ::step, :3].astype(np.float32)
    return plane[..., [0, 1, 0]] if plane.shape[-1] == 2 else plane


def levels_of(planes: Sequence[NDArray[np.float32]], tail: float = 0.5) -> tuple[float, float]:
    """Return the values to draw as black and white, leaving `tail` percent beyond each."""
    values = np.concatenate([plane[np.isfinite(plane)] for plane in planes])
    if values.size:
        for percent in (tail, 0):
            low, high = np.percentile(values, (percent, 100 - percent))
            if low < high:
                return float(low), float(high)
    return 0.0, 1.0


def render(plane: NDArray[np.float32], window: tuple[float, float], side: int) -> Image.Image:
    low, high = window
    levels = np.nan_to_num((plane.clip(low, high) - low) / (high - low) * 255)
    image = Image.fromarray(np.broadcast_to(levels.round(), (*plane.shape[:2], 3)).astype(np.uint8))
    zoom = side / max(image.size)
    size = max(1, round(image.width * zoom)), max(1, round(image.height * zoom))
    return image.resize(size, Image.Resampling.NEAREST if zoom > 3 else Image.Resampling.HAMMING)


def round_ticks(low: float, high: float) -> NDArray[np.float64]:
    """Return up to six round numbers between the two."""
    least = (high - low) / 5
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
    step = steps[steps >= least][0]
    return np.asarray(np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step)

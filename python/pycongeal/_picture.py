"""Before/after pictures: of a congealed set, and of sources over their target."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

_COLUMNS = 10
_OVERLAYS = 4
_THUMBNAIL = 84
_GAP = 6
_CAPTION = 26
_PANEL = _COLUMNS // 2 * (_THUMBNAIL + _GAP) - _GAP
_LEFTS = _GAP, _PANEL + 2 * _GAP
_NAME_LENGTH = 48
_PAPER, _INK, _FLAG = "#ffffff", "#202020", "#e0301e"


def before_after(
    before: NDArray[Any],
    template: NDArray[Any],
    aligned: NDArray[Any],
    ok: NDArray[np.bool_],
    *,
    channel_axis: int | Literal["auto"] | None,
    originals: Callable[[int], NDArray[Any]] | None = None,
) -> Image.Image:
    """Draw the mean before and after alignment, above a sample of the items.

    Flagged items are framed in red, and volumes are shown by their middle plane. Only the items
    that are drawn are touched, so the cost does not grow with the set.
    """
    channels = channel_axis is not None
    if channel_axis == "auto":
        channels = template.ndim > 2 and template.shape[-1] in (3, 4)
    shown = _sample(ok, _COLUMNS)
    means = [_plane(mean, channels, _PANEL) for mean in (before, template)]
    gains = np.ones(means[1].shape[-1], np.float32)
    if channels and template.shape[-1] not in (3, 4):  # Not colour, so a dim one may be brightened.
        gains /= [max(map(abs, _window([one], tail=0.1))) for one in means[1].T]
    means = [gains * mean for mean in means]
    strips = {
        title: [gains * _plane(item(index), channels, _THUMBNAIL) for index in shown]
        for title, item in (("Items before", originals), ("Items after", aligned.__getitem__))
        if item is not None
    }
    window = _window(means, tail=0.1)
    panels = [_render(mean, window, _PANEL) for mean in means]
    # A stray item must not set the contrast of the others.
    first_strip = next(iter(strips.values()))
    window = _window([p for p, i in zip(first_strip, shown, strict=True) if ok[i]] or first_strip)
    rows = {title: [_render(p, window, _THUMBNAIL) for p in row] for title, row in strips.items()}

    heights = [max(tile.height for tile in row) for row in (panels, *rows.values())]
    size = 2 * _PANEL + 3 * _GAP, sum(heights) + (len(heights) + 1) * _CAPTION
    picture = Image.new("RGB", size, _PAPER)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(14)

    def caption(text: str, left: int, bottom: int, colour: str = _INK) -> None:
        draw.text((left, bottom - _CAPTION + _GAP), text, colour, font)

    top = _CAPTION
    titles = f"Mean before ({len(ok)} items)", f"Mean after ({np.count_nonzero(ok)} aligned)"
    for left, title, panel in zip(_LEFTS, titles, panels, strict=True):
        caption(title, left, top)
        picture.paste(panel, (left, top))
    top += heights[0]
    lefts = range(_GAP, size[0], _THUMBNAIL + _GAP)
    for (title, tiles), height in zip(rows.items(), heights[1:], strict=True):
        top += _CAPTION
        caption(title, _GAP, top)
        for left, index, tile in zip(lefts, shown, tiles, strict=False):
            picture.paste(tile, (left, top))
            if not ok[index]:
                frame = left - 2, top - 2, left + tile.width + 1, top + tile.height + 1
                draw.rectangle(frame, outline=_FLAG, width=3)
        top += height
    for left, index in zip(lefts, shown, strict=False):
        text, colour = (f"{index}", _INK) if ok[index] else (f"{index} flagged", _FLAG)
        caption(text, left, top + _CAPTION - 2, colour)
    return picture


def overlays(
    target: NDArray[Any],
    views: Callable[[int], Sequence[NDArray[Any]]],
    ndim: int,
    names: Sequence[str],
    status: Sequence[str],
) -> Image.Image:
    """Draw a sample of the sources in green over the target in magenta; where they agree is grey.

    `views(index)` gives a source on the target's grid before and after, NaN where out of view.
    Channels come last, and volumes are shown by their middle plane.
    """

    def grey(image: NDArray[Any]) -> NDArray[np.float32]:
        with np.errstate(invalid="ignore"):
            plane = _plane(image, image.ndim > ndim, _PANEL)
            return np.asarray(plane.mean(axis=-1, keepdims=True))

    fixed = grey(target)
    ok = np.array([one == "OK" for one in status])
    shown = _sample(ok, _OVERLAYS)
    height = _render(fixed, (0, 1), _PANEL).height
    size = 2 * _PANEL + 3 * _GAP, len(shown) * (height + _CAPTION) + _CAPTION
    picture = Image.new("RGB", size, _PAPER)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(14)
    for row, index in enumerate(shown):
        top = _CAPTION + row * (height + _CAPTION)
        name = names[index][-_NAME_LENGTH:].encode("ascii", "replace").decode()
        after = ("After", _INK) if ok[index] else (f"Best guess: {status[index]}", _FLAG)
        captions = (f"Before: {name}", _INK), after
        for left, view, (text, colour) in zip(_LEFTS, views(index), captions, strict=True):
            draw.text((left, top - _CAPTION + _GAP), text, colour, font)
            picture.paste(_render(_overlay(fixed, grey(view)), (0, 1), _PANEL), (left, top))
    legend = "Source in green, target in magenta; grey where they agree"
    draw.text((_GAP, size[1] - _CAPTION + _GAP), legend, _INK, font)
    return picture


def _overlay(target: NDArray[np.float32], source: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return colours from 0 to 1. Contrast is set on the overlap, so that lighting cancels."""
    both = np.isfinite(target) & np.isfinite(source)
    scaled = []
    for plane in (target, source):
        low, high = _window([plane[both] if both.any() else plane])
        scaled.append((plane - low) / (high - low))
    return np.concatenate([*scaled, scaled[0]], axis=-1)


def _sample(ok: NDArray[np.bool_], size: int) -> list[int]:
    """Spread `size` places over the set, keeping some for flagged items however few they are."""

    def spread(indices: NDArray[np.intp], count: int) -> list[int]:
        places = np.linspace(0, len(indices) - 1, min(count, len(indices)))
        return [int(indices[round(place)]) for place in places]

    good = np.flatnonzero(ok)
    flagged = spread(np.flatnonzero(~ok), max(size // 3, size - len(good)))
    return sorted(flagged + spread(good, size - len(flagged)))


def _plane(item: NDArray[Any], channels: bool, side: int) -> NDArray[np.float32]:
    """Reduce an item to a (rows, cols, 1 or 3) plane not much larger than it will be drawn."""
    if not channels:
        item = item[..., None]
    if item.ndim == 4:
        item = item[len(item) // 2]
    step = max(1, max(item.shape[:2]) // (4 * side))
    plane = item[::step, ::step, :3].astype(np.float32)
    return plane[..., [0, 1, 0]] if plane.shape[-1] == 2 else plane


def _window(planes: Sequence[NDArray[np.float32]], tail: float = 0.5) -> tuple[float, float]:
    """Return the values to draw as black and white, leaving `tail` percent beyond each."""
    values = np.concatenate([plane[np.isfinite(plane)] for plane in planes])
    if values.size:
        for percent in (tail, 0):
            low, high = np.percentile(values, (percent, 100 - percent))
            if low < high:
                return float(low), float(high)
    return 0.0, 1.0


def _render(plane: NDArray[np.float32], window: tuple[float, float], side: int) -> Image.Image:
    low, high = window
    levels = np.nan_to_num((plane.clip(low, high) - low) / (high - low) * 255)
    image = Image.fromarray(np.broadcast_to(levels.round(), (*plane.shape[:2], 3)).astype(np.uint8))
    zoom = side / max(image.size)
    size = max(1, round(image.width * zoom)), max(1, round(image.height * zoom))
    return image.resize(size, Image.Resampling.NEAREST if zoom > 3 else Image.Resampling.HAMMING)

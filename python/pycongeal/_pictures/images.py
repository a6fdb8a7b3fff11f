"""Before/after pictures: of a congealed set, and of sources over their target."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from pycongeal._pictures.drawing import (
    CAPTION,
    FLAG,
    GAP,
    INK,
    NAME_LENGTH,
    PAPER,
    as_plane,
    caption_font,
    drawable,
    levels_of,
    overlay,
    render,
    spread_over,
)

_COLUMNS = 10
_OVERLAYS = 4
_THUMBNAIL = 84
_PANEL = _COLUMNS // 2 * (_THUMBNAIL + GAP) - GAP
_LEFTS = GAP, _PANEL + 2 * GAP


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
    shown = spread_over(ok, _COLUMNS)
    means = [as_plane(mean, channels, _PANEL) for mean in (before, template)]
    gains = np.ones(means[1].shape[-1], np.float32)
    if channels and template.shape[-1] not in (3, 4):  # Not colour, so a dim one may be brightened.
        gains /= [max(map(abs, levels_of([one], tail=0.1))) for one in means[1].T]
    means = [gains * mean for mean in means]
    strips = {
        title: [gains * as_plane(item(index), channels, _THUMBNAIL) for index in shown]
        for title, item in (("Items before", originals), ("Items after", aligned.__getitem__))
        if item is not None
    }
    window = levels_of(means, tail=0.1)
    panels = [render(mean, window, _PANEL) for mean in means]
    # A stray item must not set the contrast of the others.
    first_strip = next(iter(strips.values()))
    window = levels_of([p for p, i in zip(first_strip, shown, strict=True) if ok[i]] or first_strip)
    rows = {title: [render(p, window, _THUMBNAIL) for p in row] for title, row in strips.items()}

    heights = [max(tile.height for tile in row) for row in (panels, *rows.values())]
    size = 2 * _PANEL + 3 * GAP, sum(heights) + (len(heights) + 1) * CAPTION
    picture = Image.new("RGB", size, PAPER)
    draw, font = ImageDraw.Draw(picture), caption_font()

    def caption(text: str, left: int, bottom: int, colour: str = INK) -> None:
        draw.text((left, bottom - CAPTION + GAP), text, colour, font)

    top = CAPTION
    titles = f"Mean before ({len(ok)} items)", f"Mean after ({np.count_nonzero(ok)} aligned)"
    for left, title, panel in zip(_LEFTS, titles, panels, strict=True):
        caption(title, left, top)
        picture.paste(panel, (left, top))
    top += heights[0]
    lefts = range(GAP, size[0], _THUMBNAIL + GAP)
    for (title, tiles), height in zip(rows.items(), heights[1:], strict=True):
        top += CAPTION
        caption(title, GAP, top)
        for left, index, tile in zip(lefts, shown, tiles, strict=False):
            picture.paste(tile, (left, top))
            if not ok[index]:
                frame = left - 2, top - 2, left + tile.width + 1, top + tile.height + 1
                draw.rectangle(frame, outline=FLAG, width=3)
        top += height
    for left, index in zip(lefts, shown, strict=False):
        text, colour = (f"{index}", INK) if ok[index] else (f"{index} flagged", FLAG)
        caption(text, left, top + CAPTION - 2, colour)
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
            plane = as_plane(image, image.ndim > ndim, _PANEL)
            return np.asarray(plane.mean(axis=-1, keepdims=True))

    fixed = grey(target)
    ok = np.array([one == "OK" for one in status])
    shown = spread_over(ok, _OVERLAYS)
    height = render(fixed, (0, 1), _PANEL).height
    size = 2 * _PANEL + 3 * GAP, len(shown) * (height + CAPTION) + CAPTION
    picture = Image.new("RGB", size, PAPER)
    draw, font = ImageDraw.Draw(picture), caption_font()
    for row, index in enumerate(shown):
        top = CAPTION + row * (height + CAPTION)
        name = drawable(names[index][-NAME_LENGTH:])
        after = ("After", INK) if ok[index] else (f"Best guess: {status[index]}", FLAG)
        captions = (f"Before: {name}", INK), after
        for left, view, (text, colour) in zip(_LEFTS, views(index), captions, strict=True):
            draw.text((left, top - CAPTION + GAP), text, colour, font)
            picture.paste(render(overlay(fixed, grey(view)), (0, 1), _PANEL), (left, top))
    legend = "Source in green, target in magenta; grey where they agree"
    draw.text((GAP, size[1] - CAPTION + GAP), legend, INK, font)
    return picture

"""The picture of a bias correction: slices before, after, and of the field."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw

from pycongeal._arrays import Array
from pycongeal._pictures.drawing import (
    CAPTION,
    FLAG,
    GAP,
    INK,
    PAPER,
    caption_font,
    drawable,
    render,
    spread_over,
)
from pycongeal._pictures.scans import item_places, volume
from pycongeal._pictures.slices import views
from pycongeal._scans.scan import is_scan

if TYPE_CHECKING:
    from pycongeal._bias import BiasResult

_ROWS = 4
# Of the longest side of a slice, by the number of slices of an item.
_SIDES = {1: 300, 3: 160}
# The colours of a field: darkest, 1, and brightest.
_COLOURS = np.array([[33, 102, 172], [247, 247, 247], [178, 24, 43]], np.float32)
_OUTSIDE = 0.8  # The field is dimmed by this outside the mask.


def draw(result: BiasResult, names: Sequence[str] | None = None) -> Image.Image:
    """Draw a sample of the items, one to a row."""
    kinds = result.corrected, result.fields, result.masks
    shown = spread_over(result.ok, _ROWS)
    rows = [_row(*(_item(kind, index, result.ndim) for kind in kinds)) for index in shown]
    widths = [sum(tile.width + 1 for tile in panels[0]) for panels, _ in rows]
    panel = max(*widths, _SIDES[1]) + 2 * GAP
    heights = [max(tile.height for tile in panels[0]) + CAPTION for panels, _ in rows]
    picture = Image.new("RGB", (3 * panel, sum(heights) + GAP), PAPER)
    pen, font = ImageDraw.Draw(picture), caption_font()
    top = 0
    for index, (panels, reach), height in zip(shown, rows, heights, strict=True):
        name = drawable(names[index]) if names else f"item {index}"
        while name and pen.textlength(f"Before: {name}", font) > panel - GAP:
            name = name[1:]
        after = "After" if result.ok[index] else f"Left as it was: {result.status[index].name}"
        captions = f"Before: {name}", after, f"Field: blue {1 / reach:.2f}, red {reach:.2f}"
        for column, (tiles, text) in enumerate(zip(panels, captions, strict=True)):
            left, colour = GAP + column * panel, INK if result.ok[index] else FLAG
            pen.text((left, top + GAP), text, colour, font)
            for tile in tiles:
                picture.paste(tile, (left, top + CAPTION))
                left += tile.width + 1
        top += height
    return picture


def _item(images: Any, index: int, ndim: int) -> tuple[Array, Array | None]:
    """Return the pixels of an item, with its affine if it is a scan."""
    if is_scan(images) or getattr(images, "ndim", 0) == ndim:
        images = [images]
    if isinstance(images, list) and is_scan(images[0]):
        image, place = item_places(images)[index]
        return volume(image, place), image.affine
    pixels = np.asarray(images[index])
    return pixels.reshape(pixels.shape[:ndim]), None


def _slices(pixels: Array, affine: Array | None, middle: Array) -> list[Array]:
    """Return the slices through the indices `middle`."""
    if affine is not None:
        through = affine[:3] @ [*middle, 1]
        return [view.of(pixels, affine) for view in views(pixels.shape, affine, through)]
    if pixels.ndim == 2:
        return [pixels]
    return [pixels.take(int(index), axis) for axis, index in enumerate(middle)]


def _row(*kinds: tuple[Array, Array | None]) -> tuple[list[list[Image.Image]], float]:
    """Return an item's tiles before, after and of the field, and the factor drawn reddest."""
    mask = kinds[2][0]
    middle = np.argwhere(mask).mean(axis=0) if mask.any() else np.array(mask.shape) // 2
    after, fields, masks = (_slices(*kind, middle) for kind in kinds)
    before = [plane * field for plane, field in zip(after, fields, strict=True)]

    def inside(planes: list[Array]) -> Array:
        values = np.concatenate([p[m > 0.5] for p, m in zip(planes, masks, strict=True)])
        values = values[np.isfinite(values)]
        return values if values.size else np.ones(1)

    white = max(float(np.percentile(inside(before), 99.5)), float(np.finfo(np.float32).tiny))
    reach = max(float(np.percentile(np.abs(np.log(inside(fields))), 99)), 0.05)
    zoom = _SIDES[len(after)] / max(max(plane.shape) for plane in after)

    def tile(plane: Array, high: float) -> Image.Image:
        return render(np.atleast_3d(plane), (0, high), max(1, round(zoom * max(plane.shape))))

    def coloured(field: Array, wanted: Array) -> Array:
        level = np.nan_to_num(np.log(field))
        colours = [np.interp(level, (-reach, 0, reach), channel) for channel in _COLOURS.T]
        return np.asarray(np.dstack(colours) * np.where(wanted > 0.5, 1, _OUTSIDE)[..., None])

    panels = [[tile(plane, white) for plane in planes] for planes in (before, after)]
    panels.append([tile(coloured(*pair), 255) for pair in zip(fields, masks, strict=True)])
    return panels, float(np.exp(reach))

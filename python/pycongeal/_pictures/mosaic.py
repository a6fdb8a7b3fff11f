"""The picture of a mosaic's layout."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from pycongeal._pictures.drawing import (
    CAPTION,
    FLAG,
    GAP,
    INK,
    PAPER,
    as_plane,
    caption_font,
    drawable,
    levels_of,
    render,
)
from pycongeal.io._paths import abridge

if TYPE_CHECKING:
    from pycongeal._mosaic_result import MosaicResult

_SIDE = 900
_OUTLINE = "#30d0ff"


def outlined(result: MosaicResult) -> Image.Image:
    """Draw the mosaic under its images' outlines and numbers, and name those left out."""
    axis = result.channel_axis
    image = result.image[..., None] if axis is None else np.moveaxis(result.image, axis, -1)
    # as_plane thins to 4 times the side that it is told.
    plane = as_plane(image[..., : -1 if result.alpha else None], True, _SIDE // 4)
    plane[as_plane(result.valid, False, _SIDE // 4)[..., 0] == 0] = np.nan
    panel = render(plane, levels_of([plane[::3, ::3]], tail=0.1), _SIDE)

    ok, left_out = result.ok, [result.names[i] for i in np.flatnonzero(~result.placed)]
    size = _SIDE + 2 * GAP, panel.height + CAPTION + (CAPTION if left_out else GAP)
    picture = Image.new("RGB", size, PAPER)
    picture.paste(panel, (GAP, CAPTION))
    draw, font = ImageDraw.Draw(picture), caption_font()
    rows, cols = result.shape
    title = f"{len(ok) - len(left_out)} of {len(ok)} images, {cols} x {rows} pixels"
    draw.text((GAP, GAP), title, INK, font)
    if left_out:
        text = drawable(f"Left out: {abridge(left_out, 5)}")
        draw.text((GAP, size[1] - CAPTION + GAP), text, FLAG, font)

    zoom = _SIDE / max(rows, cols)
    for index in sorted(np.flatnonzero(result.placed), key=lambda i: not ok[i]):
        corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)]) * result.item_shapes[index] - 0.5
        points = (result.transforms[index](corners)[:, ::-1] + 0.5) * zoom + (GAP, CAPTION)
        colour, width = (_OUTLINE, 1) if ok[index] else (FLAG, 3)
        draw.line([*points.ravel().tolist(), *points[0]], colour, width)
        middle = tuple(points.mean(axis=0))
        draw.text(middle, str(index), colour, font, "mm", stroke_width=2, stroke_fill=INK)
    return picture

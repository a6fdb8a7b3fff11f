"""The picture of a mosaic's layout."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pycongeal._picture import _CAPTION, _FLAG, _GAP, _INK, _PAPER, _plane, _render, _window
from pycongeal.io._paths import abridge

if TYPE_CHECKING:
    from pycongeal._mosaic_result import MosaicResult

_SIDE = 900
_OUTLINE = "#30d0ff"


def outlined(result: MosaicResult) -> Image.Image:
    """Draw the mosaic under its images' outlines and numbers, and name those left out."""
    axis = result.channel_axis
    image = result.image[..., None] if axis is None else np.moveaxis(result.image, axis, -1)
    # _plane thins to 4 times the side that it is told.
    plane = _plane(image[..., : -1 if result.alpha else None], True, _SIDE // 4)
    plane[_plane(result.valid, False, _SIDE // 4)[..., 0] == 0] = np.nan
    panel = _render(plane, _window([plane[::3, ::3]], tail=0.1), _SIDE)

    ok, left_out = result.ok, [result.names[i] for i in np.flatnonzero(~result.placed)]
    size = _SIDE + 2 * _GAP, panel.height + _CAPTION + (_CAPTION if left_out else _GAP)
    picture = Image.new("RGB", size, _PAPER)
    picture.paste(panel, (_GAP, _CAPTION))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(14)
    rows, cols = result.shape
    title = f"{len(ok) - len(left_out)} of {len(ok)} images, {cols} x {rows} pixels"
    draw.text((_GAP, _GAP), title, _INK, font)
    if left_out:
        text = f"Left out: {abridge(left_out, 5)}".encode("ascii", "replace").decode()
        draw.text((_GAP, size[1] - _CAPTION + _GAP), text, _FLAG, font)

    zoom = _SIDE / max(rows, cols)
    for index in sorted(np.flatnonzero(result.placed), key=lambda i: not ok[i]):
        corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)]) * result.item_shapes[index] - 0.5
        points = (result.transforms[index](corners)[:, ::-1] + 0.5) * zoom + (_GAP, _CAPTION)
        colour, width = (_OUTLINE, 1) if ok[index] else (_FLAG, 3)
        draw.line([*points.ravel().tolist(), *points[0]], colour, width)
        middle = tuple(points.mean(axis=0))
        draw.text(middle, str(index), colour, font, "mm", stroke_width=2, stroke_fill=_INK)
    return picture

"""The picture of a compounded image."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw

from pycongeal._arrays import Array
from pycongeal._pictures.drawing import (
    CAPTION,
    GAP,
    INK,
    PAPER,
    as_plane,
    caption_font,
    levels_of,
    render,
)

_SIDE = 384


def frame_mean_result(stacks: list[Array], result: Array, shown: int, method: str) -> Image.Image:
    """Draw frame `shown`, the plain mean and the result, under one window of grey levels.

    Shrinking an image would hide its noise, so a large one is cropped to its middle.
    """

    def middle(image: Array) -> Array:
        plane = image[len(image) // 2]
        top, left = ((length - min(length, _SIDE)) // 2 for length in plane.shape[:2])
        plane = plane[top : top + _SIDE, left : left + _SIDE]
        return as_plane(plane, True, _SIDE)

    frames = [frame for stack in stacks for frame in stack]
    alike = np.ma.masked_invalid([middle(f) for f in frames if f.shape == result.shape[1:]])
    cropped = ", middle" if max(result.shape[2:4]) > _SIDE else ""
    panels = {
        f"Frame {shown}{cropped}": middle(frames[shown]),
        f"Plain mean of {len(alike)}": alike.mean(0).filled(np.nan),
        f"Compounded ({method})": middle(result[0]),
    }
    window = levels_of([middle(result[0])], tail=0.1)
    tiles = [render(plane, window, _SIDE) for plane in panels.values()]
    size = 3 * (_SIDE + GAP) + GAP, tiles[0].height + CAPTION + GAP
    picture = Image.new("RGB", size, PAPER)
    draw, font = ImageDraw.Draw(picture), caption_font()
    for left, title, tile in zip(range(GAP, size[0], _SIDE + GAP), panels, tiles, strict=True):
        draw.text((left, GAP), title, INK, font)
        picture.paste(tile, (left, CAPTION))
    return picture

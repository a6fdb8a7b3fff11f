"""Anchors, marked on slices of the mean."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw

from pycongeal._arrays import Array
from pycongeal._pictures.drawing import (
    CAPTION,
    GAP,
    INK,
    PAPER,
    caption_font,
    levels_of,
    render,
)
from pycongeal._pictures.slices import views

_COLUMNS = 3
_MOST_SHOWN = 60
# Pixels along the longest side of a volume's slice, and of a 2-D image.
_SLICE_SIDE, _IMAGE_SIDE = 170, 720
# A dark rim keeps a mark visible on bright tissue.
_MARK, _RIM = "#ffd21e", "#000000"
# Arrays are shown as they are stored: rows run down, and columns to the right.
_RAS_FROM_INDICES = np.array([[0, 0, 1], [0, -1, 0], [-1, 0, 0]])


def marked_slices(
    mean: Array, placement: Array, points: Array, scores: Array, window: float, of_scans: bool
) -> Image.Image:
    """Draw each anchor's window on the mean, whose indices `placement` takes to those `points`."""
    ndim = points.shape[1]
    to_ras = np.eye(3)[:, :ndim] if of_scans else _RAS_FROM_INDICES[:, -ndim:]
    affine = np.eye(4)
    affine[2, 0] = 1e-3 * window  # Gives a 2-D image a thickness.
    affine[:3, 3 - ndim :] = to_ras @ placement[:-1]
    affine[0, 0] *= ndim == 3
    points, greys, font = points @ to_ras.T, levels_of([mean], 0.1), caption_font()

    def panel(title: str, shown: range, through: Array | None, side: int) -> Image.Image:
        found = views(mean.shape, affine, through, side)
        width = sum(view.shape[1] for view in found) + GAP
        height = max(view.shape[0] for view in found) + CAPTION
        picture = Image.new("RGB", (width, height), PAPER)
        draw, left = ImageDraw.Draw(picture), 0
        draw.text((0, GAP), title, INK, font)
        for view in found:
            plane = view.of(mean, affine)[..., None]
            picture.paste(render(plane, greys, max(view.shape)), (left, CAPTION))
            radius = float(window / 2 / np.linalg.norm(view.world_from_pixel[:3, 1]))
            for k in shown:
                y, x = view.locate(points[k]) + np.array([CAPTION, left])
                draw.circle((x, y), radius + 2, outline=_RIM, width=4)
                draw.circle((x, y), radius + 1, outline=_MARK, width=2)
                if through is None:
                    corner = x + radius, y - radius
                    draw.text(corner, str(k), _MARK, font, "lm", stroke_width=1, stroke_fill=_RIM)
            left += view.shape[1]
        return picture

    if ndim == 2 or not len(points):
        return panel(f"{len(points)} anchors", range(len(points)), None, _IMAGE_SIDE)
    panels = [
        panel(f"Anchor {k}, score {scores[k]:.2f}", range(k, k + 1), point, _SLICE_SIDE)
        for k, point in enumerate(points[:_MOST_SHOWN])
    ]
    width, height = panels[0].size
    size = min(len(panels), _COLUMNS) * width + GAP, -(-len(panels) // _COLUMNS) * height + GAP
    sheet = Image.new("RGB", size, PAPER)
    for k, one in enumerate(panels):
        sheet.paste(one, (GAP + k % _COLUMNS * width, k // _COLUMNS * height))
    return sheet

"""Before/after pictures of scans, as three orthogonal slices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw

from pycongeal._arrays import Array
from pycongeal._pictures.drawing import (
    CAPTION,
    FLAG,
    GAP,
    INK,
    NAME_LENGTH,
    PAPER,
    caption_font,
    drawable,
    levels_of,
    overlay,
    render,
    spread_over,
)
from pycongeal._pictures.slices import View, views

if TYPE_CHECKING:
    from pycongeal._result import CongealResult

_SIDE = 300
_THUMBNAILS = 8
_OVERLAYS = 3
# Millimetres from the top of a head to its ventricles.
_BELOW_CROWN = 65


class _Sheet:
    """Rows of captioned tiles."""

    def __init__(self) -> None:
        self._rows: list[list[tuple[Image.Image, str, bool]]] = []

    def add(
        self, tiles: Sequence[Image.Image], captions: Sequence[str], ok: Sequence[bool]
    ) -> None:
        self._rows.append([*zip(tiles, captions, ok, strict=True)])

    def draw(self, legend: str) -> Image.Image:
        font = caption_font()
        heights = [CAPTION + max(tile.height for tile, _, _ in row) for row in self._rows]
        widths = [sum(tile.width + GAP for tile, _, _ in row) for row in self._rows]
        width = max(*widths, round(font.getlength(legend)) + GAP) + GAP
        picture = Image.new("RGB", (width, sum(heights) + CAPTION), PAPER)
        draw, top = ImageDraw.Draw(picture), 0
        for row, height in zip(self._rows, heights, strict=True):
            left = GAP
            for tile, caption, ok in row:
                draw.text((left, top + GAP), caption, INK if ok else FLAG, font)
                picture.paste(tile, (left, top + CAPTION))
                if not ok:
                    corner = left + tile.width - 1, top + CAPTION + tile.height - 1
                    draw.rectangle((left, top + CAPTION, *corner), None, FLAG, 3)
                left += tile.width + GAP
            top += height
        draw.text((GAP, top + GAP), legend, INK, font)
        return picture


def means_and_items(result: CongealResult) -> Image.Image:
    """Draw the mean before and after alignment, above a sample of the aligned items."""
    template, affine = np.asarray(result.template.dataobj), result.template.affine
    middle = _middle(template, affine)
    cuts = views(template.shape, affine, middle, _SIDE)
    means = [np.asarray(result.before.dataobj), template]
    rows = [[cut.of(mean, affine) for cut in cuts] for mean in means]
    window = levels_of([*rows[0], *rows[1]], tail=0.2)
    titles = f"Mean before ({len(result.ok)} items)", f"Mean after ({result.ok.sum()} aligned)"
    sheet = _Sheet()
    for title, row in zip(titles, rows, strict=True):
        tiles = [_tile(plane[..., None], window) for plane in row]
        sheet.add(tiles, [title, *[""] * (len(row) - 1)], [True] * len(row))

    images = result.aligned if isinstance(result.aligned, tuple) else (result.aligned,)
    items = item_places(images)
    shown = spread_over(result.ok, _THUMBNAILS if len(cuts) > 1 else _THUMBNAILS // 2)
    side = 3 * _SIDE // _THUMBNAILS
    small = views(template.shape, affine, middle, side)[-1]
    planes = [small.of(volume(*items[index]), affine)[..., None] for index in shown]
    sheet.add(
        [_tile(plane, levels_of([plane])) for plane in planes],
        [f"{index}" for index in shown],  # A narrow tile has no room for more.
        result.ok[shown].tolist(),
    )
    return sheet.draw(_legend(cuts) + " Red: flagged." * (not result.ok.all()))


def overlays(
    target: Any,
    poses: Callable[[int], Sequence[tuple[Array, Array]]],
    names: Sequence[str],
    status: Sequence[str],
) -> Image.Image:
    """Draw a sample of the sources in green over the target in magenta.

    `poses(index)` gives a source's voxels and their map to the target's world, before and after.
    """
    voxels, affine = volume(target, 0), target.affine
    cuts = views(voxels.shape, affine, _middle(voxels, affine), _SIDE)
    fixed = [cut.of(voxels, affine)[..., None] for cut in cuts]
    ok = np.array([one == "OK" for one in status])
    sheet = _Sheet()
    for index in spread_over(ok, _OVERLAYS):
        name = drawable(names[index][-NAME_LENGTH:])
        titles = f"Before: {name}", "After" if ok[index] else f"Best guess: {status[index]}"
        for title, pose, good in zip(titles, poses(index), (True, ok[index]), strict=True):
            planes = (overlay(f, c.of(*pose)[..., None]) for f, c in zip(fixed, cuts, strict=True))
            tiles = [_tile(plane, (0, 1)) for plane in planes]
            sheet.add(tiles, [title, *[""] * (len(cuts) - 1)], [good] * len(cuts))
    return sheet.draw(f"Source in green, target in magenta; grey where they agree. {_legend(cuts)}")


def item_places(images: Sequence[Any]) -> list[tuple[Any, int]]:
    """Return for each item of some nibabel images its image, and its index in that."""
    return [(image, index) for image in images for index in range((*image.shape, 1, 1)[3])]


def volume(image: Any, index: int) -> Array:
    """Return one volume or slice of a nibabel image, with three axes."""
    voxels = np.asarray(image.dataobj[:, :, :, index] if image.ndim > 3 else image.dataobj)
    return voxels.reshape((*voxels.shape, 1)[:3], order="F")


def _middle(voxels: Array, affine: Array) -> Array:
    """Return the centre of what is bright, raised into the brain if a neck drags it down."""
    step = 3
    sample = np.nan_to_num(np.atleast_3d(voxels)[::step, ::step, ::step].astype(np.float64))
    places = step * np.argwhere(sample >= min(sample.mean(), sample.max()))
    points = places @ affine[:3, :3].T + affine[:3, 3]
    middle = points.mean(axis=0)
    middle[2] = max(middle[2], np.percentile(points[:, 2], 99) - _BELOW_CROWN)
    return np.asarray(middle)


def _tile(plane: Array, window: tuple[float, float]) -> Image.Image:
    return render(plane, window, max(plane.shape[:2]))


def _legend(cuts: Sequence[View]) -> str:
    names = ", ".join(cut.name for cut in cuts).capitalize()
    return f"{names}; the subject's right is on the right."

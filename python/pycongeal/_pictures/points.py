"""Pictures of one point set over another, as orthographic views."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from pycongeal._arrays import Array
from pycongeal._pictures.drawing import CAPTION, FLAG, GAP, INK, PAPER, caption_font, drawable

_SIDE = {2: 540, 3: 360}
_VIEWS = {2: [(0, 1)], 3: [(0, 1), (0, 2), (1, 2)]}
_SOURCE, _TARGET, _CONTEXT, _FRAME = "#10a030", "#d840d8", "#ecd8ec", "#c8c8c8"
# Sets of up to so many points are drawn as dots, and larger ones as a density.
_FEW = 600
# More points than this add nothing to a panel.
_MANY = 400_000
# A scan's stray points must not set the frame: this percentage may lie beyond each edge.
_STRAY = 0.2
_MARGIN = 1.18
# Sets that lie farther apart than this many times their size would be drawn as two specks.
_FAR = 3
# A target this many times as large as the source is shown only around it.
_LARGE = 3


class Scene(NamedTuple):
    caption: str
    source: Array
    target: Array
    ok: bool = True
    #: Points closer than this are joined, as atoms are by bonds.
    bond: float = 0
    #: Drawn faintly, where they fall within the frame.
    context: Array | None = None


def before_after(
    name: str, source: Array, moved: Array, target: Array, matched: Array, status: str, bond: float
) -> Image.Image:
    """Draw the sets as they were and as they are; `matched` lists the target's rows that match."""
    partners = target[matched]
    source, moved, target = (_finite(points) for points in (source, moved, target))
    (here, small), (there, large) = _frame(source), _frame(target)
    caption, gap = f"Before: {name}", float(np.linalg.norm(there - here))
    if gap > _FAR * max(small, large):
        caption, source = f"{caption}, brought nearer by {gap:.4g}", source + there - here
    ok = status == "OK"
    after = Scene("After" if ok else f"Best guess: {status}", moved, target, ok, bond)
    if large > _LARGE * _frame(moved)[1] and len(partners):
        centre, side = _frame(moved)
        near = target[np.abs(target - centre).max(axis=1) < side]
        few = len(moved) <= _FEW
        after = after._replace(target=partners if few else near, context=near if few else None)
    return draw([Scene(caption, source, target, bond=bond), after], "Source", "target")


def draw(scenes: Sequence[Scene], source_name: str, target_name: str) -> Image.Image:
    """Draw each scene as a row of three views or, in 2-D, two scenes to a row."""
    ndim = scenes[0].source.shape[1]
    side, views = _SIDE[ndim], _VIEWS[ndim]
    across = min(len(scenes), 4 - ndim)
    step = len(views) * (side + GAP), side + CAPTION
    size = across * step[0] + GAP, -(-len(scenes) // across) * step[1] + CAPTION
    picture = Image.new("RGB", size, PAPER)
    pen, font = ImageDraw.Draw(picture), caption_font()
    for place, scene in enumerate(scenes):
        left, top = GAP + place % across * step[0], CAPTION + place // across * step[1]
        caption = drawable(scene.caption)
        pen.text((left, top - CAPTION + GAP), caption, INK if scene.ok else FLAG, font)
        centre, width = _frame(scene.source, scene.target)
        for view in views:
            picture.paste(_panel(scene, view, centre, width, side), (left, top))
            pen.rectangle((left, top, left + side - 1, top + side - 1), outline=_FRAME)
            legend = f"{'xyz'[view[0]]} right, {'xyz'[view[1]]} up, {width:.3g} wide"
            pen.text((left + GAP, top + side - CAPTION + GAP), legend, INK, font)
            left += side + GAP
    legend = f"{source_name} in green, {target_name} in magenta"
    pen.text((GAP, size[1] - CAPTION + GAP), legend, INK, font)
    return picture


def _finite(points: Array) -> Array:
    points = points[np.isfinite(points).all(axis=1)]
    return points[:: 1 + len(points) // _MANY]


def _frame(*sets: Array) -> tuple[Array, float]:
    """Return the centre and side of a cube that holds the sets."""
    ends = [
        np.percentile(points, (0, 100) if len(points) <= _FEW else (_STRAY, 100 - _STRAY), axis=0)
        for points in sets
        if len(points)
    ]
    corners = np.concatenate(ends or [np.zeros((1, sets[0].shape[1]))])
    low, high = corners.min(axis=0), corners.max(axis=0)
    return (low + high) / 2, _MARGIN * float((high - low).max()) or 1.0


def _panel(
    scene: Scene, view: tuple[int, int], centre: Array, width: float, side: int
) -> Image.Image:
    def pixels(points: Array) -> Array:
        return np.asarray(((points - centre)[:, view] / width * (1, -1) + 0.5) * side)

    layers = [(scene.target, _TARGET, 1.0), (scene.source, _SOURCE, 0.6)]
    if scene.context is not None:
        layers.insert(0, (scene.context, _CONTEXT, 0.6))
    # Inks multiply, so that a scan does not hide the other, and is dark where they agree.
    paper = np.ones((side, side, 3))
    for points, colour, _ in layers:
        if len(points) > _FEW:
            absorbed = 1 - np.divide(ImageColor.getrgb(colour), 255)
            paper *= 1 - _density(pixels(points), side)[..., None] * absorbed
    # Dots are drawn at twice the size and reduced, for smooth edges.
    panel = Image.fromarray((255 * paper).astype(np.uint8))
    panel = panel.resize((2 * side, 2 * side), Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(panel)
    radius = float(np.clip(60 / np.sqrt(1 + max(len(scene.source), len(scene.target))), 5, 12))
    for points, colour, share in layers:
        if len(points) <= _FEW:
            dots = (2 * pixels(points)).tolist()
            near = np.linalg.norm(points[:, None] - points, axis=-1) < scene.bond
            for first, second in np.argwhere(np.triu(near, 1)):
                pen.line([*dots[first], *dots[second]], colour, round(share * radius / 2))
            for dot in dots:
                pen.circle(dot, share * radius, colour)
    return panel.reduce(2)


def _density(pixels: Array, side: int) -> Array:
    """Return how much ink each pixel gets, from 0 to 1."""
    inside = pixels[((pixels >= 0) & (pixels < side)).all(axis=1)].astype(np.intp)
    counts = np.bincount(inside[:, 1] * side + inside[:, 0], minlength=side**2).reshape(side, side)
    if len(inside) < side**2 / 16:  # Single pixels would hardly show.
        counts = np.pad(counts, ((1, 0), (1, 0)))
        counts = counts[1:, 1:] + counts[:-1, 1:] + counts[1:, :-1] + counts[:-1, :-1]
    return (
        np.asarray(1 - np.exp(-counts / np.median(counts[counts > 0]))) if len(inside) else counts
    )

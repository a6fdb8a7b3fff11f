"""Tiles cut from a picture at known places, and how far a layout puts them from those."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from bench import data
from pycongeal import _core

MODELS = ("translation", "rigid", "similarity", "affine", "homography")


class Tiles(NamedTuple):
    images: list[np.ndarray]
    places: np.ndarray
    """Where each tile's first pixel truly lies."""
    grid: np.ndarray
    """Where it would lie without jitter."""


class Layout(NamedTuple):
    shape: tuple[int, int]
    matrices: np.ndarray
    ok: np.ndarray
    placed: np.ndarray
    groups: np.ndarray
    reference: int


def lay_out(images, model="translation", *, positions=None, reference=None, workers=0) -> Layout:
    """The first half of `pc.mosaic`, without the blending."""
    found = _core.lay_out(
        [image.reshape(1, 1, *image.shape[:2], -1) for image in images],
        model=MODELS.index(model),
        reference=reference,
        positions=positions,
        workers=workers,
        progress=None,
    )
    ok, placed, groups = np.equal(found["status"], 0), found["placed"], found["groups"]
    matrices, chosen = found["transforms"], found["reference"]
    return Layout(found["shape"], matrices, ok, np.array(placed), np.array(groups), chosen)


def photo(name: str, mode: str = "L") -> np.ndarray:
    """One of the panoramas' frames or of the Oxford images, by its path."""
    source = "github.com/scikit-image/skimage-tutorials and the Oxford affine set"
    return np.asarray(Image.open(data.locate(f"images/{name}", source)).convert(mode))


def cut(picture, count, side, rng, *, overlap=0.15, jitter=0.02, noise=2.0, gain=0.2) -> Tiles:
    """`count` x `count` shuffled 8-bit tiles of the middle of a grey picture, enlarged if need be.

    Each lies up to `jitter` of its side off the grid, at no whole pixel, and has its own gain.
    """
    step, margin = round(side * (1 - overlap)), int(jitter * side) + 4
    span, short = step * (count - 1) + side + 2 * margin, min(picture.shape)
    part = min(span, short)
    top, left = ((length - part) // 2 for length in picture.shape)
    square = Image.fromarray(picture[top : top + part, left : left + part].astype("f4"))
    scene = np.asarray(square.resize((span, span), Image.Resampling.LANCZOS))
    grid = rng.permutation(np.indices((count, count)).reshape(2, -1).T * float(step) + margin)
    places = grid + rng.uniform(-1, 1, grid.shape) * jitter * side
    images = []
    for row, col in places:
        top, left = int(row) - 3, int(col) - 3
        around = Image.fromarray(scene[top : top + side + 7, left : left + side + 7])
        box = (col - left, row - top, col - left + side, row - top + side)
        tile = np.asarray(around.resize((side, side), Image.Resampling.LANCZOS, box))
        tile = tile * rng.uniform(1 - gain, 1 + gain) / (1 + gain)
        tile += noise * rng.standard_normal(tile.shape, "f4")
        images.append(np.clip(tile.round(), 0, 255).astype(np.uint8))
    return Tiles(images, places, grid)


def errors(tiles: Tiles, matrices: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each tile's worst corner, in pixels, after the shift common to those `among` is taken out."""
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * (np.array(tiles.images[0].shape[:2]) - 1)
    moved = np.c_[corners, np.ones(4)] @ matrices.transpose(0, 2, 1)
    misses = moved[..., :2] / moved[..., 2:] - corners - tiles.places[:, None]
    return np.linalg.norm(misses - np.median(misses[among], (0, 1)), axis=2).max(1)

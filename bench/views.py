"""Pairs of whole photographs that differ widely, and the error of an estimate where they overlap.

A pair is (source, target, matrix), as in `bench.pairs`.
"""

import numpy as np
from PIL import Image

import pycongeal as pc
from bench import data, pairs, planted
from bench.peers import SWAP

SCENES = [f"oxford/{name}" for name in ("bark", "bikes", "boat", "graf", "leuven", "ubc")]
SOURCE = "the Oxford VGG affine covariant regions set, and HPatches"


def published(scene, number) -> tuple:
    """The first photograph of a scene and a later one, with the set's homography."""
    folder = data.locate(f"images/{scene}", SOURCE)
    photos = (np.asarray(Image.open(folder / f"img{n}.png").convert("L")) for n in (1, number))
    return *photos, SWAP @ np.loadtxt(folder / f"H1to{number}p.txt") @ SWAP


def all_published() -> list:
    return [published(s, n) for s in (*SCENES, "hpatches/v_dogman") for n in range(2, 7)]


def overlap_error(found, pair) -> float:
    """The mean distance on a grid over the true overlap; infinite if `found` is None."""
    source, target, truth = pair
    if found is None:
        return np.inf
    grid = np.indices((40, 40)).reshape(2, -1).T * (np.array(source.shape[:2]) - 1) / 39
    true = planted.move(truth, grid)
    seen = ((true >= 0) & (true <= np.array(target.shape[:2]) - 1)).all(1)
    return float(np.linalg.norm(planted.move(np.asarray(found), grid) - true, axis=1)[seen].mean())


def zoomed(photo, rng) -> tuple:
    """A view at any angle and 2 to 4 times as close, and the photograph."""
    shape = np.array(photo.shape)
    centre = shape / 2 + rng.uniform(-0.1, 0.1, 2) * shape
    turn = pc.Transform.rotation(rng.uniform(-180, 180)).matrix
    zoom = np.diag([1, 1, rng.uniform(2, 4)])
    truth = pairs.shift(centre) @ turn @ zoom @ pairs.shift(-shape / 2)
    return planted.render(photo, [truth])[0], photo, truth


def abutting(photo, rng) -> tuple:
    """Two parts of a photograph that share a fifth of their width, one of them turned over."""
    width, turns = int(photo.shape[1] / 1.8), rng.integers(4)
    source = np.rot90(photo[:, -width:], turns)
    middle = (photo.shape[0] - 1) / 2, photo.shape[1] - (width + 1) / 2
    turn = pc.Transform.rotation(-90.0 * turns).matrix
    truth = pairs.shift(middle) @ turn @ pairs.shift((1 - np.array(source.shape)) / 2)
    return source, photo[:, :width], truth


def planted_pairs(view, part, count, seed=0) -> list:
    """A `view` of each photograph of `part`, with another gain, and noise of 2 in 255 on both."""
    rng, made = np.random.default_rng(seed), []
    for photo in data.photos(part, count):
        source, target, truth = view(photo.astype(np.float32), rng)
        noisy = (pairs.add_noise(x, 2, rng) for x in (source * rng.uniform(0.6, 1), target))
        made.append((*map(pairs.to_bytes, noisy), truth))
    return made

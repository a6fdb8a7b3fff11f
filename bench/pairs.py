"""Pairs of images with a known transform between them, and the error of an estimate.

A pair is (template, image, matrix). Both are grey uint8, and the matrix maps the template's
(row, col) to the image's. The first pairs of a longer list are those of a shorter one.
"""

from functools import cache

import cv2
import numpy as np
from PIL import Image

from bench import data, planted
from bench.peers import PULL, SWAP

TEMPLATE, IMAGE = 128, 192
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Changes of light, blur, compression, viewpoint and zoom; the others defeat every method.
OXFORD = [(scene, n) for scene in ("leuven", "bikes", "ubc") for n in (4, 5, 6)] + [
    (scene, n) for scene in ("graf", "boat") for n in (2, 3)
]
LARGE_MOTIONS = {
    "translation": {},
    "affine": {"degrees": 60, "scale": 1, "shear": 1},
    "homography": {"degrees": 60, "scale": 1, "shear": 1, "tilt": 2},
}


def corners_of(shape) -> np.ndarray:
    return np.array([(0, 0), (0, 1), (1, 1), (1, 0)]) * (np.array(shape[:2]) - 1.0)


def corner_error(found, truth, shape) -> float:
    """The mean distance at the corners of a template of `shape`; infinite if `found` is None."""
    if found is None:
        return np.inf
    corners = corners_of(shape)
    with np.errstate(all="ignore"):
        gaps = planted.move(np.asarray(found), corners) - planted.move(truth, corners)
        error = float(np.linalg.norm(gaps, axis=1).mean())
    return np.inf if np.isnan(error) else error


def shift(offset) -> np.ndarray:
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1.0]])


def random_view(shape, corners, rng) -> tuple[np.ndarray, np.ndarray]:
    """Where the image lies in a photograph of `shape`, and the template's pose in the image."""
    origin = rng.integers(0, np.array(shape[:2]) - IMAGE, endpoint=True)
    square = corners_of((TEMPLATE, TEMPLATE))
    moved = square + (IMAGE - TEMPLATE) / 2 + rng.uniform(-corners, corners, (4, 2))
    return origin, cv2.getPerspectiveTransform(np.float32(square), np.float32(moved))


def crop(photo, origin, side=IMAGE) -> np.ndarray:
    return photo[origin[0] : origin[0] + side, origin[1] : origin[1] + side]


def cut(photo, pose) -> np.ndarray:
    """The template that `pose` places in `photo`, sampled bilinearly."""
    size, border = (TEMPLATE, TEMPLATE), cv2.BORDER_REFLECT_101
    return cv2.warpPerspective(photo, SWAP @ pose @ SWAP, size, flags=PULL, borderMode=border)


def relight(colour, rng) -> np.ndarray:
    brightness, contrast, saturation = rng.uniform(0.6, 1.4, 3).tolist()
    colour = (colour * brightness).clip(0, 255)
    mean = (colour @ LUMA).mean()
    colour = (mean + contrast * (colour - mean)).clip(0, 255)
    grey = (colour @ LUMA)[..., None]
    return (grey + saturation * (colour - grey)).clip(0, 255)


def add_noise(image, sigma, rng) -> np.ndarray:
    return (image + sigma * rng.standard_normal(image.shape, np.float32)).clip(0, 255)


def to_bytes(image) -> np.ndarray:
    return (image @ LUMA if image.ndim == 3 else image).round().astype(np.uint8)


def synthetic(part, count, corners, lighting, seed=0) -> list:
    """Crops of the photographs of `part`, with the template's corners moved by up to `corners`.

    With `lighting`, one of the two has its brightness, contrast and saturation scaled by 0.6 to
    1.4, and both get noise of 2% in each colour. Pair i comes from photograph i, cyclically.
    """
    photos, rng, pairs = data.photos(part, count, "RGB"), np.random.default_rng(seed), []
    for i in range(count):
        photo = photos[i % len(photos)].astype(np.float32)
        origin, truth = random_view(photo.shape, corners, rng)
        views = [cut(photo, shift(origin) @ truth), crop(photo, origin)]
        if lighting:
            which = rng.integers(2)
            views[which] = relight(views[which], rng)
            views = [add_noise(view, 0.02 * 255, rng) for view in views]
        pairs.append((*map(to_bytes, views), truth))
    return pairs


@cache
def oxford_photo(scene, number, short_side=None) -> tuple[np.ndarray, np.ndarray]:
    """A photograph of the Oxford set, and the map to it from the full-size first of its scene."""
    folder = data.locate(f"images/oxford/{scene}", "the Oxford VGG affine covariant regions set")
    photo = Image.open(folder / f"img{number}.png").convert("L")
    published = np.loadtxt(folder / f"H1to{number}p.txt") if number > 1 else np.eye(3)
    full = np.array(photo.size)
    size = np.round(full * (short_side or full.min()) / full.min()).astype(int)
    resizing = shift((-0.5, -0.5)) @ np.diag([*(size / full), 1]) @ shift((0.5, 0.5))
    resized = photo.resize(tuple(size), Image.Resampling.LANCZOS)
    return np.asarray(resized), SWAP @ resizing @ published @ SWAP


def oxford(count, seed=0) -> list:
    """Image and template from two photographs of a scene, with the corners moved by up to 32.

    The published homographies are themselves good to about 0.3 px.
    """
    rng, pairs = np.random.default_rng(seed), []
    while len(pairs) < count:
        scene, number = OXFORD[len(pairs) % len(OXFORD)]
        first, to_first = oxford_photo(scene, 1, 300)
        other, to_other = oxford_photo(scene, number, 300)
        origin, truth = random_view(first.shape, 32, rng)
        pose = to_other @ np.linalg.inv(to_first) @ shift(origin) @ truth
        reached = planted.move(pose, corners_of((TEMPLATE, TEMPLATE)))
        if ((reached >= 0) & (reached <= np.array(other.shape) - 1)).all():
            pairs.append((cut(other, pose), crop(first, origin).copy(), truth))
    return pairs


def collage(side, rng, tile=544) -> np.ndarray:
    """A scene of at least `side`, tiled from full-resolution crops of the Oxford photographs."""

    def one():
        photo, _ = oxford_photo(rng.choice(["graf", "boat", "bikes", "leuven", "ubc"]), 1)
        return crop(photo, rng.integers(0, np.array(photo.shape) - tile), tile)

    count = -(-side // tile)
    return np.block([[one() for _ in range(count)] for _ in range(count)])


def large(side, model, count, seed=0) -> list:
    """Two views of `side` pixels whose corners lie 2 to 4 px apart, with noise of 2 in 255."""
    rng, shape, margin, pairs = np.random.default_rng(seed), (side, side), 16, []
    motion = {name: 3 * limit / side for name, limit in LARGE_MOTIONS[model].items()}
    while len(pairs) < count:
        poses = planted.random_poses(1, shape, rng, shift=3, **motion)
        if 2 <= corner_error(np.eye(3), poses[0], shape) <= 4:
            scene = crop(collage(side + 2 * margin, rng), (0, 0), side + 2 * margin)
            views = planted.render(scene, poses, shape)[0], crop(scene, (margin, margin), side)
            pairs.append((*(to_bytes(add_noise(view, 2, rng)) for view in views), poses[0]))
    return pairs

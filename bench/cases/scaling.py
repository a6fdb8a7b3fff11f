"""How the time and memory of `congeal` grow: each case is a set, and one ten times its size."""

import cv2
import numpy as np

import pycongeal as pc
from bench import data, planted
from bench.harness import Case


def movie(count, side):
    """8-bit frames under rigid motion. OpenCV plants it, as SciPy would take minutes."""
    rng = np.random.default_rng(count + side)
    scene = planted.texture((side + 128, side + 128), rng).astype(np.float32) * 220 + 15
    poses = planted.random_poses(count, (side, side), rng, shift=8, degrees=1000 / side)
    frames = np.empty((count, side, side), np.uint8)
    for frame, pose in zip(frames, poses, strict=True):
        matrix = (pc.Transform.translation((64, 64)) @ pc.Transform(pose)).to_opencv()[:2]
        view = cv2.warpAffine(
            scene, matrix, (side, side), flags=cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
        )
        frame[:] = view + 2 * rng.standard_normal(view.shape, np.float32)
    return frames, poses


def digits(count):
    return np.resize(data.digits(3, 0, 500), (count, 28, 28)), None


def on_set(index, model):
    def call(sets, threads):
        return pc.congeal(sets[index][0], model=model, workers=threads), sets[index][1]

    return call


def quality(_inputs, outputs):
    result, poses = outputs[0]
    if poses is None:
        return f"{planted.binary_entropy(result.aligned):.4f} bits"
    errors = planted.errors(result.transforms, poses, result.template.shape)
    return f"median {np.median(errors):.3f} px"


def cases():
    for name, make, model, sizes in [
        (
            "Pixels, 10 frames",
            movie,
            "rigid",
            {"1024 x 1024": (10, 1024), "3238 x 3238": (10, 3238)},
        ),
        ("Frames of 1024 x 1024", movie, "rigid", {"20": (20, 1024), "200": (200, 1024)}),
        ("Frames of 200 x 200", movie, "rigid", {"40": (40, 200), "400": (400, 200)}),
        ("More frames of 200 x 200", movie, "rigid", {"400": (400, 200), "4000": (4000, 200)}),
        ("Digits, the same 500 repeated", digits, "affine", {"1,000": (1000,), "10,000": (10000,)}),
    ]:
        yield Case(
            name,
            lambda make=make, sizes=sizes: [[make(*size) for size in sizes.values()]],
            {label: on_set(index, model) for index, label in enumerate(sizes)},
            quality,
        )

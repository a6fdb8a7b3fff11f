"""Hand-held panoramas of three photographs each."""

import numpy as np

import pycongeal as pc
from bench.data import locate

NAMES = ("arch_a", "arch_b", "petra")


def load(name: str) -> list[np.ndarray]:
    source = "github.com/scikit-image/skimage-tutorials, images/pano"
    return list(pc.io.read_images(locate(f"images/panoramas/{name}", source)))

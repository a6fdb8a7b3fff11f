"""Small planted sets for the tests."""

import numpy as np

from bench import planted

MOTIONS = {
    "translation": {"shift": 4},
    "rigid": {"shift": 4, "degrees": 8},
    "similarity": {"shift": 4, "degrees": 8, "scale": 0.06},
    "affine": {"shift": 4, "degrees": 8, "scale": 0.06, "shear": 0.04},
    "homography": {"shift": 3, "degrees": 5, "scale": 0.04, "shear": 0.03, "tilt": 0.1},
}


def moved_set(model="rigid", count=8, shape=(72, 96), noise=0.005, seed=0, margin=24, **motion):
    """Noisy views of one random scene, and their poses."""
    rng = np.random.default_rng(seed)
    scene = planted.texture([length + margin for length in shape], rng)
    poses = planted.random_poses(count, shape, rng, **(motion or MOTIONS[model]))
    images = planted.render(scene, poses, shape)
    return images + rng.normal(0, noise, images.shape).astype(np.float32), poses


def worst_error(result, poses, only=slice(None)):
    found = np.array(result.transforms)[only]
    return planted.errors(found, poses[only], result.valid.shape[1:]).max()

"""Small planted sets for the tests."""

from functools import cache
from pathlib import Path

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


@cache
def many_frames():
    """More small frames than a fit takes at once, and their poses."""
    rng = np.random.default_rng(0)
    poses = planted.random_poses(60, (32, 32), rng, shift=2, degrees=4)
    frames = planted.render(planted.texture((48, 48), rng), poses, (32, 32))
    chosen = rng.integers(60, size=1300)
    return frames[chosen] + rng.normal(0, 0.01, (1300, 32, 32)).astype("f4"), poses[chosen]


def assert_same(found, expected):
    """Two results on arrays agree, however they were run. Only their means are rounded apart."""
    assert found.status == expected.status
    for name in "transforms", "scores", "valid":
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    np.testing.assert_array_equal(found.aligned, expected.aligned)
    for name in "template", "before":
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), 1e-5, 1e-6)


def contents(folder):
    """The bytes of every file below a folder, by its path from there."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}

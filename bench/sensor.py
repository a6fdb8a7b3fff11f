"""Scenes that drift behind a pattern fixed to the sensor, and still ones that things cross."""

import numpy as np
from scipy import ndimage

from bench import planted

KINDS = ("hot pixels", "dust", "vignetting", "pixel gain", "columns")


def cells(shape, rng, cover=0.3) -> np.ndarray:
    """Grainy round cells in [0, 1], over about this share of a dark ground."""
    seeds = rng.random(shape) < cover / 150
    bodies = np.tanh(300 * ndimage.gaussian_filter(seeds.astype(float), 4)) ** 2
    return bodies * (0.3 + 0.7 * planted.texture(shape, rng, 1))


def pattern(kinds, shape, rng, strength=1.0) -> tuple[np.ndarray, np.ndarray]:
    """The gain and offset of each pixel, for light of brightness 1."""
    gain, offset = np.ones(shape), np.zeros(shape)
    y, x = np.indices(shape)
    if "hot pixels" in kinds:
        offset += (rng.random(shape) < 0.002) * rng.uniform(1, 4, shape) * strength
    if "dust" in kinds:
        for _ in range(y.size // 2500):
            (row, col), radius = rng.uniform(0, shape), rng.uniform(1.5, 5)
            speck = np.exp(-((np.hypot(y - row, x - col) / radius) ** 2))
            gain *= 1 - min(0.9, rng.uniform(0.2, 0.6) * strength) * speck
    if "vignetting" in kinds:
        gain *= np.exp(-2.5 * strength * ((y / shape[0] - 0.5) ** 2 + (x / shape[1] - 0.5) ** 2))
    if "pixel gain" in kinds:
        gain *= rng.normal(1, 0.05 * strength, shape)
    if "columns" in kinds:
        offset += rng.normal(0, 0.05 * strength, shape[1])
    return gain, offset


def drift(count, length, rng, degrees=0.0, shape=(1, 1)) -> np.ndarray:
    """Poses along a wavering path whose ends are `length` pixels apart."""
    angle = rng.uniform(0, 2 * np.pi)
    path = np.linspace(-0.5, 0.5, count)[:, None] * [np.sin(angle), np.cos(angle)]
    path[1:-1] += rng.normal(0, 0.05, (count - 2, 2))
    poses = planted.random_poses(count, shape, rng, degrees=degrees)
    poses[:, :2, 2] += length * path
    return poses


def film(scene, poses, shape, fixed, rng, contrast=0.1, photons=1e4, bleaching=0.0) -> np.ndarray:
    """Photon counts of a scene whose standard deviation is `contrast` of the light it lies on."""
    light = 1 + contrast * planted.render((scene - scene.mean()) / scene.std(), poses, shape)
    light *= np.geomspace(1, 1 - bleaching, len(poses)).reshape(-1, *[1] * len(shape))
    gain, offset = fixed
    return rng.poisson(photons * (light * gain + offset).clip(0)).astype(np.float32)


def crossed(still, thing, count, length, rng, noise=0.01, opaque=True) -> np.ndarray:
    """Frames of a still scene, with a smaller picture that moves by `length` pixels across it."""
    frames = np.repeat(still[None].astype(float), count, 0)
    corner = (np.array(still.shape) - thing.shape) // 2
    for frame, pose in zip(frames, drift(count, length, rng), strict=True):
        row, col = corner + pose[:2, 2].round().astype(int)
        part = frame[row : row + thing.shape[0], col : col + thing.shape[1]]
        part[:] = thing if opaque else part + thing
    return frames + rng.normal(0, noise, frames.shape)


def crawling(still, count, length, rng, noise=0.01, cells=10) -> np.ndarray:
    """Frames of a still scene, over which round cells each go `length` pixels their own way."""
    frames = rng.normal(still, noise, (count, *still.shape))
    y, x = np.indices(still.shape)
    for start in rng.uniform(0, still.shape, (cells, 2)):
        for frame, (row, col) in zip(
            frames, start + drift(count, length, rng)[:, :2, 2], strict=True
        ):
            frame += 0.4 * np.exp(-(((y - row) ** 2 + (x - col) ** 2) ** 2) / 5**4)
    return frames


def worst_error(found, poses, shape) -> float:
    """In pixels, from the frames' mean place or, if they are two, from each other."""
    return planted.errors(found, poses, shape).max() * (2 if len(poses) == 2 else 1)

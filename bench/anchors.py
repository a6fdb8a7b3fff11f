"""Smooth planted deformations, and the measures of anchors."""

import itertools

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage, stats

from bench.mri import world_points

WAVES = 6
WAVELENGTHS = (100, 160)  # mm
# Labels are compared at the points of a 2 mm grid within 4 mm of an anchor.
BALL = 2.0 * np.array([p for p in itertools.product(range(-2, 3), repeat=3) if np.dot(p, p) <= 4])


def deformed(scan, labels, rms, seed):
    """A deformed, noisy copy, and the map from its world to the scan's. `rms` is over the brain."""
    rng = np.random.default_rng(seed)
    waves = rng.normal(size=(3, WAVES))
    waves *= 2 * np.pi / rng.uniform(*WAVELENGTHS, WAVES) / np.linalg.norm(waves, axis=0)
    phases, amplitudes = rng.uniform(0, 2 * np.pi, WAVES), rng.normal(size=(WAVES, 3))

    def shift(points):
        return np.sin((points @ waves + phases).astype(np.float32)) @ amplitudes

    brain = world_points(labels, labels.dataobj)[::50]
    amplitudes *= rms / np.sqrt((shift(brain) ** 2).sum(1).mean())
    data = np.asarray(scan.dataobj)
    points = world_points(scan, np.ones(data.shape, bool))
    indices = apply_affine(np.linalg.inv(scan.affine), points + shift(points))
    clean = ndimage.map_coordinates(data, indices.T).reshape(data.shape)
    noise = rng.normal(0, 0.02 * data[data > data.mean()].mean(), (2, *data.shape))
    noisy = np.asfortranarray(np.hypot(clean + noise[0], noise[1]), np.float32)
    return nib.Nifti1Image(noisy, scan.affine), lambda at: at + shift(at)


def misses(plain, bent, to_plain):
    """For each anchor, how far apart its two sightings are, in mm."""
    return np.linalg.norm(to_plain(bent.points) - plain.points, axis=1)


def labels_around(labels, points, to_template):
    """The labels in a ball about each of a scan's points, its axes those of the template."""
    ball = points[:, None] + BALL @ np.linalg.inv(to_template[:3, :3]).T
    indices = np.moveaxis(apply_affine(np.linalg.inv(labels.affine), ball), -1, 0)
    return ndimage.map_coordinates(np.asarray(labels.dataobj), indices, order=0)


def label_agreement(known, new):
    """How often new scans' `labels_around` are the known ones' commonest: at a point, and near."""
    same = np.array(new) == stats.mode(known, axis=0).mode
    return same[..., len(BALL) // 2].mean(), same.mean()


def random_points(inside, affine, count, apart, seed):
    """`count` places drawn from the voxels `inside`, `apart` mm or more from each other."""
    chosen = []
    for point in apply_affine(affine, np.random.default_rng(seed).permutation(np.argwhere(inside))):
        if all(np.linalg.norm(point - other) >= apart for other in chosen):
            chosen.append(point)
        if len(chosen) == count:
            break
    return np.array(chosen)

"""MR data sets, planted motion, and the measures of an alignment."""

import itertools

import nibabel as nib
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from bench.data import locate


def in_memory(path) -> nib.Nifti1Image:
    image = nib.load(path)
    return nib.Nifti1Image(np.asarray(image.dataobj, np.float32), image.affine)


def _labelled(scans, label_path, first, count):
    chosen = sorted(scans)[first : first + count]
    labels = [nib.load(label_path(path)) for path in chosen]
    labels = [nib.Nifti1Image(np.asarray(one.dataobj, np.int16), one.affine) for one in labels]
    return [in_memory(path) for path in chosen], labels


def ixi(first=0, count=8):
    """Whole heads at 2 mm, of which there are 24, and their automatic labels."""
    folder = locate("mri/ixi_t1_2mm", "the IXI project, brain-development.org")
    scans = folder.glob("*_T1.nii.gz")
    return _labelled(scans, lambda p: str(p).replace("_T1.", "_T1_DLMUSE."), first, count)


def oasis(first=0, count=8):
    """Skull-stripped brains at 2 mm, of which there are 15, and Neuromorphometrics' labels."""
    folder = locate("mri/oasis_miccai2012_2mm", "the MICCAI 2012 multi-atlas challenge")
    scans = folder.glob("*_T1_brain.nii.gz")
    return _labelled(scans, lambda p: str(p).replace("T1_brain", "labels"), first, count)


def epi(name="ax_asc_36sl_9"):
    """Two EPI volumes, of which the second is spoiled by a turn of the head."""
    return in_memory(locate(f"mri/dcm_qa_epi/{name}.nii.gz", "github.com/neurolabusc/dcm_qa"))


def world_points(image, where) -> np.ndarray:
    return nib.affines.apply_affine(image.affine, np.argwhere(where))


def resampled(image, world_map, affine, shape, order) -> np.ndarray:
    """`image` on another grid, from whose world `world_map` leads to the image's. By SciPy."""
    matrix = np.linalg.inv(image.affine) @ world_map @ affine
    return ndimage.affine_transform(
        np.asarray(image.dataobj), matrix, output_shape=shape, order=order
    )


def dice(labels, matrices) -> float:
    """The mean over pairs and labels, on a grid of 2 mm. The matrices lead to the template."""
    centre = nib.affines.apply_affine(
        matrices[0], world_points(labels[0], labels[0].dataobj).mean(0)
    )
    shape = (96, 112, 96)
    grid = nib.affines.from_matvec(2 * np.eye(3), centre - np.array(shape))
    moved = [
        resampled(one, np.linalg.inv(m), grid, shape, 0).ravel()
        for one, m in zip(labels, matrices, strict=True)
    ]
    seen = np.any(moved, axis=0)
    moved = [one[seen] for one in moved]
    sizes = [np.bincount(one, minlength=256) for one in moved]
    scores = []
    for a, b in itertools.combinations(range(len(moved)), 2):
        common = np.bincount(moved[a][moved[a] == moved[b]], minlength=256)
        both = (sizes[a] > 0) & (sizes[b] > 0) & (np.arange(256) > 0)
        scores.append(np.mean(2 * common[both] / (sizes[a] + sizes[b])[both]))
    return float(np.mean(scores))


def planted(image, count, seed, *, degrees, shift, scale=0.0, shear=0.0, shape=None, noise=0.02):
    """Moved copies with Rician noise, and the true map from the original's world to each copy's.

    The copies lie on the image's own grid, or on one of `shape` about the same centre of mass.
    """
    rng = np.random.default_rng(seed)
    data = np.asarray(image.dataobj)
    middle = np.array(ndimage.center_of_mass(data))
    centre, affine = nib.affines.apply_affine(image.affine, middle), image.affine
    if shape:
        affine = affine @ nib.affines.from_matvec(np.eye(3), middle - (np.array(shape) - 1) / 2)
    sigma = noise * data[data > data.mean()].mean()
    copies, truths = [], []
    for _ in range(count):
        linear = Rotation.from_euler(
            "xyz", rng.uniform(-degrees, degrees, 3), degrees=True
        ).as_matrix()
        linear = linear @ np.diag(1 + rng.uniform(-scale, scale, 3))
        linear = linear @ (np.eye(3) + np.triu(rng.uniform(-shear, shear, (3, 3)), 1))
        truth = nib.affines.from_matvec(
            linear, centre - linear @ centre + rng.uniform(-shift, shift, 3)
        )
        clean = resampled(image, np.linalg.inv(truth), affine, shape or data.shape, 3)
        noisy = np.hypot(
            clean + rng.normal(0, sigma, clean.shape), rng.normal(0, sigma, clean.shape)
        )
        copies.append(nib.Nifti1Image(np.asfortranarray(noisy, np.float32), affine))
        truths.append(truth)
    return copies, truths


def errors(image, truths, matrices) -> np.ndarray:
    """For each copy, the RMS error in mm over the brain, once the common transform is removed."""
    data = np.asarray(image.dataobj)
    points = world_points(image, data > data.mean())[::11]
    ends = np.array(
        [nib.affines.apply_affine(m @ t, points) for m, t in zip(matrices, truths, strict=True)]
    )
    return np.sqrt(((ends - ends.mean(0)) ** 2).sum(-1).mean(-1))

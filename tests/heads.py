"""A smooth made-up head that can be scanned exactly, on any grid and in any pose."""

import nibabel as nib
import numpy as np

import pycongeal as pc

_RNG = np.random.default_rng(5)
_RADII = np.array([48.0, 62.0, 42.0])
_BLOBS = _RNG.uniform(-0.7, 0.7, (30, 3)) * _RADII
_HEIGHTS = _RNG.choice([-0.3, 0.6], 30)
#: Points inside the head, at which errors are measured.
POINTS = _BLOBS
SHAPE = (34, 42, 30)


def grid(shape=SHAPE, sizes=(4, 4, 4), axes=(0, 1, 2), centre=(0, 0, 0), tilt=0):
    """Return a shape and an affine; `axes` says which world axis each index runs along."""
    linear = np.eye(3)[:, axes] * sizes
    linear = pc.Transform.rotation(tilt, axis=(1, 1, 0)).matrix[:3, :3] @ linear
    return shape, nib.affines.from_matvec(linear, centre - linear @ (np.array(shape) - 1) / 2)


def pose(seed, degrees=6, shift=5):
    rng = np.random.default_rng(seed)
    turn = pc.Transform.rotation(degrees, axis=rng.normal(size=3))
    return pc.Transform.translation(rng.uniform(-shift, shift, 3)) @ turn


def _places(where, moved):
    shape, affine = where or grid()
    points = nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))
    return (moved.inverse(points) if moved else points).astype(np.float32), affine


def scan(moved=None, where=None, dtype=np.float32, gain=100):
    """Return the head, carried by the transform `moved`, on the grid `where`."""
    points, affine = _places(where, moved)
    squares = (points**2).sum(-1)[..., None] - 2 * points @ _BLOBS.T + (_BLOBS**2).sum(-1)
    inside = 1 / (1 + np.exp(np.minimum(14 * (np.linalg.norm(points / _RADII, axis=-1) - 1), 50)))
    values = gain * inside * np.maximum(1 + np.exp(-squares / 130) @ _HEIGHTS, 0)
    return nib.Nifti1Image(np.asfortranarray(values, dtype), affine, dtype=dtype)


def labels(moved=None, where=None):
    points, affine = _places(where, moved)
    regions = 3 + 40 * ((points > 0) @ [1, 2, 3])
    inside = np.linalg.norm(points / _RADII, axis=-1) < 1
    return nib.Nifti1Image((regions * inside).astype(np.uint8), affine)


def series(poses, tr=1.5):
    voxels = np.stack([scan(one, dtype=np.int16, gain=900).dataobj for one in poses], axis=-1)
    image = nib.Nifti1Image(voxels, grid()[1])
    image.header.set_zooms((4, 4, 4, tr))
    image.header.set_xyzt_units("mm", "sec")
    return image


#: Other orientations, voxel sizes and origins.
GRIDS = [
    grid(),
    grid((40, 31, 36), (-4.2, 4, 3.8), (1, 2, 0), (3, -4, 2)),
    grid((38, 46, 26), (-3.6, 3.6, 4.8), tilt=12),
    grid((30, 36, 44), (-4, 4, 4), (2, 0, 1), (200, -150, 90)),
]
POSES = [pose(0), pose(1), pose(2), pc.Transform.translation((200, -150, 90)) @ pose(3)]


def spread(transforms, poses):
    """Return how far apart, in mm, the transforms leave the same points of the posed heads."""
    ends = np.array([t(p(POINTS)) for t, p in zip(transforms, poses, strict=True)])
    return np.linalg.norm(ends - ends.mean(axis=0), axis=-1).max()


def voxels(image):
    return np.asarray(image.dataobj)


def assert_plain_header(image):
    (qform, qcode), (sform, scode) = image.get_qform(True), image.get_sform(True)
    assert qcode == scode > 0
    np.testing.assert_allclose(qform, sform, atol=2e-3)
    np.testing.assert_allclose(sform, image.affine, atol=1e-4)

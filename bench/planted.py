"""Sets with known motion, and measures of how well it is recovered.

Motion is planted with SciPy's cubic splines, so that no solver shares the generator's interpolator.
Poses are matrices in (row, col) order, from an item to the scene.
"""

import numpy as np
from scipy import ndimage
from scipy.linalg import expm


def texture(shape, rng, grain=1.5) -> np.ndarray:
    """A random scene in [0, 1] with detail at every scale from `grain` pixels up."""
    noise = rng.standard_normal(shape)
    layers = [ndimage.gaussian_filter(noise, grain * 2**octave) for octave in range(3)]
    scene = sum(layer / layer.std() for layer in layers)
    return (scene - scene.min()) / np.ptp(scene)


def random_poses(count, shape, rng, shift=0.0, degrees=0.0, scale=0.0, shear=0.0, tilt=0.0):
    """Poses about the centre, each parameter uniform within plus or minus its limit."""
    ndim = len(shape)
    to_centre = np.eye(ndim + 1)
    to_centre[:-1, -1] = -(np.array(shape) - 1) / 2
    poses = []
    for _ in range(count):
        spin = np.triu(rng.uniform(-1, 1, (ndim, ndim)), 1) * np.radians(degrees)
        strain = np.triu(rng.uniform(-shear, shear, (ndim, ndim)))
        pose = np.eye(ndim + 1)
        pose[:-1, :-1] = expm(spin - spin.T) @ expm(strain + np.triu(strain, 1).T)
        pose[:-1, :-1] *= 1 + rng.uniform(-scale, scale)
        pose[:-1, -1] = rng.uniform(-shift, shift, ndim)
        pose[-1, :-1] = rng.uniform(-tilt, tilt, ndim) / max(shape)
        poses.append(np.linalg.inv(to_centre) @ pose @ to_centre)
    return np.array(poses)


def move(matrix, points) -> np.ndarray:
    moved = points @ matrix[:, :-1].T + matrix[:, -1]
    return moved[..., :-1] / moved[..., -1:]


def render(scene, poses, shape=None) -> np.ndarray:
    """Views of the middle of `scene`, of the given shape. Beyond its edge, the edge repeats."""
    shape = shape or scene.shape
    grid = np.stack(np.indices(shape), -1)
    margin = (np.array(scene.shape) - shape) / 2
    spline = ndimage.spline_filter(scene.astype(float), mode="nearest")
    places = (np.moveaxis(move(pose, grid) + margin, -1, 0) for pose in poses)
    views = (ndimage.map_coordinates(spline, at, mode="nearest", prefilter=False) for at in places)
    return np.array([view.astype(np.float32) for view in views])


def errors(found, poses, shape) -> np.ndarray:
    """Each item's RMS displacement, less the common transform.

    It is taken on a grid of 5 points a side, over the middle half of each axis.
    """
    axes = [np.linspace(0.25, 0.75, 5) * (length - 1) for length in shape]
    grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, len(shape))
    to_scene = [pose @ np.linalg.inv(np.asarray(t)) for t, pose in zip(found, poses, strict=True)]
    places = np.array([move(matrix, grid) for matrix in to_scene])

    def distances(centre):
        return np.sqrt(((places - centre) ** 2).sum(-1).mean(-1))

    rough = distances(np.median(places, axis=0))
    return distances(places[rough <= 4 * np.median(rough)].mean(0))  # Failures do not set it.


def noisy_stack(scene, rng, photons, count=40, shift=8, degrees=10):
    """Frames under rigid motion, with Poisson noise of `photons` at the brightest pixel."""
    poses = random_poses(count, scene.shape, rng, shift, degrees)
    frames = render(scene / scene.max(), poses).clip(0)
    return rng.poisson(frames * photons).astype(np.float32), poses


def occluded_set(face, rng, count=100):
    """A face under similarities, lighting ramps and noise; half have a 30 x 30 occluder."""
    poses = random_poses(count, face.shape, rng, shift=6, degrees=12, scale=0.08)
    images = render(face / 255, poses)
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in face.shape), indexing="ij")
    for i, image in enumerate(images):
        if i % 2:
            row, col = rng.integers(0, np.array(face.shape) - 30)
            image[row : row + 30, col : col + 30] = rng.uniform()
        ramp = np.exp(rng.uniform(-0.8, 0.8) * x + rng.uniform(-0.4, 0.4) * y)
        image *= rng.uniform(0.5, 1.2) * ramp
        image += rng.normal(0, 0.02, face.shape)
    return images, poses


def binary_entropy(digits) -> float:
    """The mean over pixels of the binary entropy of the mean image, for values up to 255."""
    p = (digits.mean(0, dtype=float) / 255).clip(1e-12, 1 - 1e-12)
    return float(-(p * np.log2(p) + (1 - p) * np.log2(1 - p)).mean())


def landmark_spread(transforms, landmarks: np.ndarray) -> float:
    """The mean distance of moved landmarks from their median, in % of that between the eyes."""
    points = np.array([move(np.asarray(t), p) for t, p in zip(transforms, landmarks, strict=True)])
    usual = np.median(points, axis=0)
    return (
        100 * np.linalg.norm(points - usual, axis=-1).mean() / np.linalg.norm(usual[0] - usual[1])
    )

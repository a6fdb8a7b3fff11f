"""Planted sets of landmarks, for the tests and the benchmarks."""

from typing import NamedTuple

import numpy as np

import pycongeal as pc


class Planted(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    truth: pc.Transform
    pairs: np.ndarray
    """The rows of the source and of the target that are the same point, by source row."""
    spacing: float
    """The median distance between neighbours in the target, were its points infinitely many."""

    def error(self, found: pc.Transform) -> float:
        """The largest error of a pose at the shared points, in spacings."""
        shared = self.source[self.pairs[:, 0]]
        return np.linalg.norm(found(shared) - self.truth(shared), axis=1).max() / self.spacing


def random_pose(rng: np.random.Generator, dims: int, model: str = "rigid") -> pc.Transform:
    matrix = np.eye(dims + 1)
    if model != "translation":
        turn, triangle = np.linalg.qr(rng.normal(size=(dims, dims)))
        turn *= np.sign(np.diag(triangle))
        turn[:, 0] *= np.linalg.det(turn)
        matrix[:dims, :dims] = turn * (rng.uniform(0.4, 2.5) if model == "similarity" else 1)
    if model != "rotation":
        matrix[:dims, dims] = rng.normal(0, 3, dims)
    return pc.Transform(matrix)


def plant(rng, count, dims=3, *, overlap=1.0, noise=0.0, model="rigid", cropped=False) -> Planted:
    """Two sets of random points in a unit cube, of which a share recur with noise.

    The shared points are scattered among the others or, if `cropped`, fill one end of each set.
    `noise` is the deviation along each axis, in spacings.
    """
    shared = round(overlap * count)
    points = rng.random((2 * count - shared, dims))
    if cropped:
        points[:, 0] = np.sort(points[:, 0]) * (2 - overlap)
    spacing = (np.log(2) / count / (np.pi if dims == 2 else 4 * np.pi / 3)) ** (1 / dims)
    truth, order = random_pose(rng, dims, model), rng.permutation(count)
    target = truth(points[-count:] + rng.normal(0, noise * spacing, (count, dims)))[order]
    pairs = np.column_stack([np.arange(count - shared, count), np.argsort(order)[:shared]])
    scale = np.linalg.norm(truth.matrix[0, :dims])
    return Planted(points[:count], target, truth, pairs, spacing * scale)

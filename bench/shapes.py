"""Made-up scans: each call samples the surface afresh, as a second scan would."""

import numpy as np
from scipy.spatial.transform import Rotation

import pycongeal as pc


def random_pose(rng, dims=3, shift=1.0, degrees=None) -> pc.Transform:
    """A turn, of `degrees` or else uniform, then a shift of length `shift`."""
    if dims == 2:
        turn = pc.Transform.rotation(rng.uniform(0, 360) if degrees is None else degrees)
    else:
        vector = Rotation.random(rng=rng).as_rotvec(degrees=True)
        turn = pc.Transform.rotation(degrees or np.linalg.norm(vector), axis=vector)
    return pc.Transform.translation(shift * sphere(rng, 1, dims)[0]) @ turn


def gap(estimate: pc.Transform, truth: pc.Transform, points) -> float:
    """The root-mean-square distance between where the two put the points."""
    return float(np.sqrt(np.nanmean(np.sum((estimate(points) - truth(points)) ** 2, axis=1))))


def sphere(rng, count, dims=3):
    directions = rng.normal(size=(count, dims))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def blob(rng, count, dims=3, shape=0):
    """A lumpy closed surface, or in 2-D a curve, of radius about 1. `shape` chooses the lumps."""
    lumps = np.random.default_rng(shape)
    waves, phases = lumps.normal(size=(dims, 12)) * 3, lumps.uniform(0, 7, 12)
    directions = sphere(rng, count, dims)
    return directions * (1 + 0.07 * np.sin(directions @ waves + phases).sum(1, keepdims=True))


def terrain(rng, count, low=-1.0, high=1.0, shape=0):
    """Hills of several sizes, over a square."""
    hills = np.random.default_rng(shape)
    waves = sphere(hills, 40, 2).T * np.geomspace(2, 20, 40)
    ground = rng.uniform(low, high, (count, 2))
    heights = np.sin(ground @ waves + hills.uniform(0, 7, 40)) / np.linalg.norm(waves, axis=0)
    return np.c_[ground, 0.08 * heights.sum(1)]


def box(rng, count, sides, corner=0.0):
    """The faces of a box, or in 2-D the sides of a rectangle."""
    sides = np.asarray(sides, float)
    points = rng.uniform(size=(count, len(sides)))
    faces = rng.choice(len(sides), count, p=(1 / sides) / (1 / sides).sum())
    points[np.arange(count), faces] = rng.integers(0, 2, count)
    return points * sides + corner


def room(rng, count, dims=3, shape=0):
    """A box with five smaller ones in it."""
    plan = np.random.default_rng(shape)
    sides = np.array([2.0, 1.5, 0.8])[:dims]
    parts = [box(rng, count // 2, sides)]
    for size in plan.uniform(0.15, 0.4, (5, dims)):
        corner = plan.uniform(0, sides - size) * [1, 1, 0][:dims]
        parts.append(box(rng, count // 10, size, corner))
    return np.concatenate(parts) - sides / 2


def cylinder(rng, count):
    return np.c_[sphere(rng, count, 2), rng.uniform(-2, 2, count)]


def plane(rng, count):
    return np.c_[rng.uniform(-1, 1, (count, 2)), np.zeros(count)]

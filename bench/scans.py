"""Pairs of real scans with known poses, and the errors of an estimate."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import pycongeal as pc
from bench.data import locate


@dataclass(frozen=True)
class Pair:
    source: np.ndarray
    target: np.ndarray
    truth: np.ndarray
    voxel: float
    """What the peers' global methods work best at."""
    degrees: float
    distance: float
    """An estimate within these two of the truth is right."""

    def error(self, matrix: np.ndarray) -> tuple[float, float]:
        """Degrees, and the distance at the source's centroid."""
        turn = Rotation.from_matrix(matrix[:3, :3] @ self.truth[:3, :3].T)
        shift = (matrix - self.truth) @ [*self.source.mean(0), 1]
        return float(np.degrees(turn.magnitude())), float(np.linalg.norm(shift))

    def is_right(self, matrix: np.ndarray) -> bool:
        degrees, distance = self.error(matrix)
        return degrees < self.degrees and distance < self.distance

    def posed(self, seed: int) -> "Pair":
        """With the source turned at random, and shifted by up to its extent on each axis."""
        rng = np.random.default_rng(seed)
        move = np.eye(4)
        move[:3, :3] = Rotation.random(rng=rng).as_matrix()
        move[:3, 3] = rng.uniform(-1, 1, 3) * np.ptp(self.source, axis=0).max()
        source = pc.Transform(move)(self.source)
        return replace(self, source=source, truth=self.truth @ np.linalg.inv(move))

    def start(self, degrees: float, distance: float, seed: int) -> np.ndarray:
        """The truth, spoiled by a turn about the source's centroid and a shift, of these sizes."""
        axis, direction = Rotation.random(2, rng=seed).apply([1, 0, 0])
        off = pc.Transform.rotation(degrees, axis=axis, center=self.source.mean(0))
        return self.truth @ (pc.Transform.translation(distance * direction) @ off).matrix


@cache
def _read(name: str, source: str) -> np.ndarray:
    return pc.io.read_points(locate(f"points/{name}", source)).points


def bunny(source: str, target: str) -> Pair:
    """Range scans of the Stanford bunny, such as "bun045" and "bun000"."""
    origin = "the Stanford 3D Scanning Repository"
    poses = json.loads(locate("points/bunny/poses.json", origin).read_text())
    truth = np.linalg.inv(poses[target]) @ poses[source]
    scans = (_read(f"bunny/{name}.ply", origin) for name in (source, target))
    return Pair(*scans, truth, 0.003, 5, 0.005)


def lidar() -> Pair:
    """Two frames of a spinning LiDAR, each with 5,000 rows of zeros."""
    origin = "github.com/koide3/small_gicp, data"
    truth = np.loadtxt(locate("points/lidar_pair/T_target_source.txt", origin))
    scans = (_read(f"lidar_pair/{name}.ply", origin) for name in ("source", "target"))
    return Pair(*scans, truth, 0.3, 5, 0.6)


def kitchen(source: int, target: int) -> Pair:
    """Fragments of a room, fused from depth images."""
    origin = "3DMatch's 7-scenes-redkitchen"
    truth = np.loadtxt(locate(f"points/redkitchen/T_{target}_{source}.txt", origin))
    scans = (_read(f"redkitchen/cloud_bin_{number}.ply", origin) for number in (source, target))
    return Pair(*scans, truth, 0.05, 15, 0.3)


# By name, with the share of the source that the target covers.
PAIRS = {
    "bunny 045 to 000 (91%)": partial(bunny, "bun045", "bun000"),
    "bunny 090 to 000 (45%)": partial(bunny, "bun090", "bun000"),
    "bunny 180 to 090 (32%)": partial(bunny, "bun180", "bun090"),
    "LiDAR": lidar,
    "kitchen 1 to 0 (81%)": partial(kitchen, 1, 0),
    "kitchen 4 to 0 (52%)": partial(kitchen, 4, 0),
    "kitchen 34 to 21 (22%)": partial(kitchen, 34, 21),
}


class Local(NamedTuple):
    """A pair for ICP, the peers' settings for it, and how far from the truth it starts."""

    pair: Callable[[], Pair]
    voxel: float
    max_distance: float
    epsilon: float
    """The step at which small_gicp stops."""
    offset: float | None
    """With a turn of 5 degrees; None to start from the identity."""

    def starts(self, count: int) -> list[np.ndarray]:
        if self.offset is None:
            return [np.eye(4)]
        return [self.pair().start(5, self.offset, seed) for seed in range(count)]


LOCAL = {
    "LiDAR": Local(lidar, 0.25, 1, 1e-3, None),
    "bunny": Local(partial(bunny, "bun045", "bun000"), 0.001, 0.005, 1e-5, 0.003),
    "kitchen": Local(partial(kitchen, 1, 0), 0.025, 0.1, 1e-4, 0.05),
}


def unrelated() -> list[Pair]:
    """Different things at like sizes, and mirror images. No pose is right."""
    rabbit, room, street = bunny("bun045", "bun000"), kitchen(34, 21), lidar()
    mirror = np.array([1, 1, -1])
    sources = [
        (rabbit.source * 100, street),
        (rabbit.source * 10, room),
        (room.source * 4, street),
        (room.source / 15, rabbit),
        (street.source / 10, room),
        *((pair.source * mirror, pair) for pair in (rabbit, room, street)),
    ]
    return [replace(pair, source=source, distance=0) for source, pair in sources]

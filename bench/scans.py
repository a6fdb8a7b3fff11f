"""Pairs of real scans with known poses, and the errors of an estimate."""

import json
from dataclasses import dataclass, replace
from functools import cache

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

"""Refining a pose that is nearly known."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pycongeal import _core
from pycongeal._options import (
    Progress,
    Rng,
    choice,
    count_of,
    flag,
    number,
    positive,
    seed_of,
    thread_count,
)
from pycongeal._transform import Transform
from pycongeal.points._inputs import MODELS, as_points
from pycongeal.points._result import Registration

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# In the order of the core's enumerations.
SAMPLINGS = ("all", "random", "normals")
MATCHINGS = ("one-way", "two-way")
WEIGHTINGS = ("uniform", "huber", "cauchy")
METRICS = ("point", "plane", "gicp")
MINIMISERS = ("gauss-newton", "levenberg-marquardt")
LOCKS = {"x": 1, "y": 2, "z": 4, "rx": 8, "ry": 16, "rz": 32, "gravity": 24, "planar": 28}


class Target:
    """A target for `icp` that is thinned and indexed once, for many sources.

    It keeps no reference to `points`, and any number of threads may use it at once.

    Parameters
    ----------
    points : array_like, shape (N, 2) or (N, 3)
    voxel_size : float, optional
        As for `icp`. By default the target is kept fine, and each source is matched at the scale
        that suits it.
    workers : int, optional
        Threads to use; by default every CPU that the process may use.
    """

    def __init__(
        self, points: ArrayLike, *, voxel_size: float | None = None, workers: int | None = None
    ) -> None:
        self._prepared = _core.Target(
            as_points(points, "target"), _voxel(voxel_size), thread_count(workers)
        )

    @property
    def voxel_size(self) -> float:
        """The side of the finest voxels; 0 if only duplicates were dropped."""
        return self._prepared.voxel_size()

    def __repr__(self) -> str:
        return f"Target(voxel_size={self.voxel_size:.3g})"


def icp(
    source: ArrayLike,
    target: ArrayLike | Target,
    *,
    init: Transform | None = None,
    metric: str = "gicp",
    model: str = "rigid",
    voxel_size: float | None = None,
    max_distance: float | None = None,
    lock: str | Iterable[str] = (),
    sampling: str = "all",
    samples: int = 2000,
    matching: str = "one-way",
    weighting: str = "cauchy",
    trim: float = 0.0,
    minimiser: str = "gauss-newton",
    coarse_to_fine: bool = True,
    max_iterations: int = 100,
    time_limit: float | None = None,
    rng: Rng = 0,
    workers: int | None = None,
    progress: Progress = None,
) -> Registration:
    """Refine the pose of one point set on another by iterative closest points.

    It needs a start within some 20 degrees and a fifth of the extent. With none, use `register`.

    Parameters
    ----------
    source : array_like, shape (N, 2) or (N, 3)
        Rows that are not finite are ignored.
    target : array_like or Target
    init : Transform, optional
        The start; by default the identity.
    metric : {"gicp", "plane", "point"}
        The error of a pair: between both tangent planes [1]_, to the target's tangent plane [2]_,
        or between the points [3]_.
    model : {"rigid", "similarity", "translation", "rotation"}
        What may change. A rotation is about the origin.
    voxel_size : float, optional
        Both sets are thinned to the means of voxels of this side. By default it comes from the
        data; with 0 only duplicates are dropped.
    max_distance : float, optional
        Pairs farther apart are rejected. By default the limit shrinks with the voxels.
    lock : str or sequence of str
        What keeps its value from `init`: any of "x", "y", "z" (of the source's centre) and "rx",
        "ry", "rz", along the target's axes. "gravity" is rx and ry, and "planar" adds z.
    sampling : {"all", "random", "normals"}
        Which of the thinned source's points are matched: all, or `samples` of them, at random or
        spread over the directions of their normals.
    samples : int
        How many, unless `sampling` is "all".
    matching : {"one-way", "two-way"}
        Whether the target's points also look for partners.
    weighting : {"cauchy", "huber", "uniform"}
        How a pair's weight falls with its error.
    trim : float
        The share of the pairs, the farthest apart, that is rejected at each step.
    minimiser : {"gauss-newton", "levenberg-marquardt"}
        The latter damps a step that raised the error, at about twice the cost.
    coarse_to_fine : bool
        Whether to start on coarser voxels.
    max_iterations : int
        At each level.
    time_limit : float, optional
        In seconds. A run that it ends has the status ``TIME_LIMIT``.
    rng, workers, progress
        As for `register`.

    Returns
    -------
    Registration
        Not `ok` if the sets do not coincide where they meet, or leave part of the pose free.

    References
    ----------
    .. [1] Segal, Haehnel and Thrun, "Generalized-ICP", RSS 2009.
    .. [2] Chen and Medioni, "Object modelling by registration of multiple range images", 1992.
    .. [3] Besl and McKay, "A method for registration of 3-D shapes", PAMI 1992.
    """
    if init is not None and not isinstance(init, Transform):
        raise TypeError(
            f"init must be a Transform, not {type(init).__name__}: wrap a matrix in one"
        )
    locked = 0
    for name in [lock] if isinstance(lock, str) else lock:
        choice("lock", name, list(LOCKS))
        locked |= LOCKS[name]
    fields = _core.icp(
        as_points(source, "source"),
        target._prepared if isinstance(target, Target) else as_points(target, "target"),
        init=None if init is None else init.matrix[None],
        model=choice("model", model, MODELS),
        lock=locked,
        voxel_size=_voxel(voxel_size),
        sampling=choice("sampling", sampling, SAMPLINGS),
        samples=count_of("samples", samples),
        matching=choice("matching", matching, MATCHINGS),
        weighting=choice("weighting", weighting, WEIGHTINGS),
        max_distance=positive("max_distance", max_distance),
        trim=number("trim", trim),
        metric=choice("metric", metric, METRICS),
        minimiser=choice("minimiser", minimiser, MINIMISERS),
        coarse_to_fine=flag("coarse_to_fine", coarse_to_fine),
        max_iterations=count_of("max_iterations", max_iterations),
        time_limit=positive("time_limit", time_limit),
        seed=seed_of(rng),
        workers=thread_count(workers),
        progress=progress,
    )
    return Registration._from_core(fields, model)


def _voxel(size: float | None) -> float | None:
    return None if size is None else number("voxel_size", size)

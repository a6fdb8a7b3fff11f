"""Finding a pose from no start."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from pycongeal import _core
from pycongeal._options import Progress, Rng, choice, count_of, positive, seed_of, thread_count
from pycongeal.points._inputs import METHODS, MODELS, Labels, as_points, label_codes
from pycongeal.points._result import Registration

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def register(
    source: ArrayLike,
    target: ArrayLike,
    *,
    method: str = "auto",
    model: str = "rigid",
    source_labels: Labels = None,
    target_labels: Labels = None,
    tolerance: float | None = None,
    voxel_size: float | None = None,
    size: int | None = None,
    time_limit: float | None = None,
    rng: Rng = 0,
    workers: int | None = None,
    progress: Progress = None,
) -> Registration:
    """Find the pose that lays one point set on another, or report that there is none.

    The sets may overlap in part and start in any pose. They may be scans, which sample one surface
    at different places, or landmarks such as atoms or beads, where the same points recur.

    Parameters
    ----------
    source, target : array_like, shape (N, 2) or (N, 3)
        Rows that are not finite are ignored.
    method : {"auto", "ransac", "clique", "hough", "hashing", "exhaustive"}
        What proposes poses. Each proposal is refined and checked in the same way.
    model : {"rigid", "similarity", "translation", "rotation"}
        What may change. A rotation is about the origin.
    source_labels, target_labels : sequence of hashable, optional
        Only points with equal labels may match.
    tolerance : float, optional
        How far a matched point may lie from its partner once aligned.
    voxel_size : float, optional
        Treat the sets as scans, and search them thinned to voxels of this side.
    size : int, optional
        With ``method="exhaustive"``, find the subset of this size with the least error, in place of
        the largest within `tolerance`.
    time_limit : float, optional
        In seconds. A search that it ends has the status ``TIME_LIMIT``, and the best guess so far.
    rng : int or numpy.random.Generator, optional
        Seeds the sampling; None gives another draw on each call.
    workers : int, optional
        Threads to use; by default every CPU that the process may use.
    progress : callable, optional
        Called with the fraction done.

    Returns
    -------
    Registration
        Not `ok` if the sets agree no better than chance, or fit as well in another pose.

    See Also
    --------
    icp : Refines a pose that is nearly known.
    ransac : Fits a transform to given matches.
    """
    return _search(
        (source, source_labels),
        (target, target_labels),
        model,
        method=choice("method", method, METHODS[:-1]),
        tolerance=positive("tolerance", tolerance),
        voxel_size=positive("voxel_size", voxel_size),
        size=0 if size is None else count_of("size", size),
        instances=0,
        time_limit=positive("time_limit", time_limit),
        seed=seed_of(rng),
        workers=thread_count(workers),
        progress=progress,
    )[0]


def find_instances(
    source: ArrayLike,
    target: ArrayLike,
    *,
    count: int = 10,
    model: str = "rigid",
    source_labels: Labels = None,
    target_labels: Labels = None,
    tolerance: float | None = None,
    voxel_size: float | None = None,
    time_limit: float | None = None,
    rng: Rng = 0,
    workers: int | None = None,
    progress: Progress = None,
) -> list[Registration]:
    """Find up to `count` copies of `source` in `target`, by Hough voting.

    The other parameters are those of `register`.

    Returns
    -------
    list of Registration
        Best first, and empty if there is no copy. All are `ok`, unless the time limit ended the
        search: then the last has the status ``TIME_LIMIT``.
    """
    return _search(
        (source, source_labels),
        (target, target_labels),
        model,
        method=METHODS.index("hough"),
        tolerance=positive("tolerance", tolerance),
        voxel_size=positive("voxel_size", voxel_size),
        size=0,
        instances=count_of("count", count),
        time_limit=positive("time_limit", time_limit),
        seed=seed_of(rng),
        workers=thread_count(workers),
        progress=progress,
    )


def _search(
    source: tuple[ArrayLike, Labels], target: tuple[ArrayLike, Labels], model: str, **options: Any
) -> list[Registration]:
    moving, fixed = as_points(source[0], "source"), as_points(target[0], "target")
    codes: dict[Hashable, int] = {}
    found = _core.register(
        moving,
        fixed,
        source_labels=label_codes(source[1], codes, len(moving), "source_labels"),
        target_labels=label_codes(target[1], codes, len(fixed), "target_labels"),
        model=choice("model", model, MODELS),
        **options,
    )
    return [Registration._from_core(fields, model) for fields in found]

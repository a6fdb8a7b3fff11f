"""Fitting a transform to given matches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pycongeal import _core
from pycongeal._arrays import as_pixels
from pycongeal._options import (
    Progress,
    Rng,
    choice,
    count_of,
    number,
    positive,
    seed_of,
    thread_count,
)
from pycongeal.points._inputs import MODELS, as_points
from pycongeal.points._result import Registration

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# Before "auto", in the order of the core's enumeration.
_ALL_MODELS = (*MODELS, "affine", "homography", "auto")


def ransac(
    source: ArrayLike,
    target: ArrayLike,
    *,
    model: str = "auto",
    threshold: float = 3.0,
    quality: ArrayLike | None = None,
    confidence: float = 0.999,
    max_iterations: int = 100_000,
    time_limit: float | None = None,
    rng: Rng = 0,
    workers: int | None = None,
    progress: Progress = None,
) -> Registration:
    """Fit a transform to matches of which many may be wrong.

    Parameters
    ----------
    source, target : array_like, shape (N, 2) or (N, 3)
        Row i of one matches row i of the other. Rows that are not finite are ignored. The transform
        acts on the columns as given, so points in (x, y) give a matrix in (x, y).
    model : {"auto", "translation", "rotation", "rigid", "similarity", "affine", "homography"}
        By default a homography for 2-D points, and rigid for 3-D. A rotation is about the origin.
        Only an affine map may mirror, so for a homography give both sides the same handedness.
    threshold : float
        How far a moved source point may lie from its target point, in the target's units.
    quality : array_like, shape (N,), optional
        Higher for matches that are more likely right. Extra samples are drawn from the best, which
        finds transforms with too few inliers for `max_iterations`. If it misleads, it costs time.
    confidence : float
        Sampling stops once a better transform would have been drawn with this probability.
    max_iterations : int
        The most random samples to draw. If a share w of the matches is right, about ``7 / w**m``
        are needed, where m is 4 for a homography and 3 for a rigid motion in 3-D.
    time_limit : float, optional
        In seconds. A search that it ends has the status ``TIME_LIMIT``, and the best guess so far.
    rng : int or numpy.random.Generator, optional
        Seeds the sampling; None gives another draw on each call.
    workers : int, optional
        Threads to use on a long search; by default every CPU that the process may use.
    progress : callable, optional
        Called with the fraction done.

    Returns
    -------
    Registration
        Its `correspondences` are the rows (i, i) of the inliers, and `overlap` is their share. The
        status is ``NO_MATCH`` if chance explains them, and ``UNDERCONSTRAINED`` if they are too few
        or too flat to fix the transform. If every match fits, a minimal number is enough.

    See Also
    --------
    register : Finds a pose with no matches given.

    Examples
    --------
    >>> corners = [(0, 0), (0, 100), (100, 100), (100, 0)]
    >>> found = ransac(corners, [(10, 10), (20, 90), (80, 90), (90, 10)])
    >>> found.transform([100, 100]).round(6)
    array([80., 90.])
    """
    moving = as_points(source, "source")
    if model == "auto":
        model = "homography" if moving.shape[1] == 2 else "rigid"
    fields = _core.ransac(
        moving,
        as_points(target, "target"),
        choice("model", model, _ALL_MODELS),
        number("threshold", threshold),
        None if quality is None else as_pixels(quality, "quality"),
        number("confidence", confidence),
        count_of("max_iterations", max_iterations),
        positive("time_limit", time_limit),
        seed_of(rng),
        thread_count(workers),
        progress,
    )
    return Registration._from_core(fields, model)

"""Anchor points: places that look alike in every subject, and unlike their surroundings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pycongeal import _core
from pycongeal._anchor_results import Anchors, Located, grey_stack, sightings
from pycongeal._arrays import Array, ChannelAxis, as_pixels, mask_stack
from pycongeal._items import common_dtype, gather_items, listed
from pycongeal._options import Progress, count_of, number, spacing_matrix, thread_count
from pycongeal._result import CongealResult
from pycongeal._scans.scan import Scan, as_scans
from pycongeal._scans.world import check_comparable, own_mask

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

__all__ = ["Anchors", "Located", "find_anchors"]

_MOST_ANCHORS = 10_000


def find_anchors(
    aligned: Any,
    *,
    count: int = 20,
    window: float | None = None,
    mask: Any = None,
    points: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
    progress: Progress = None,
) -> Anchors:
    """Find places that can be told from their surroundings, and look alike in every item.

    Parameters
    ----------
    aligned : array_like of shape (N, *shape), nibabel images, paths or CongealResult
        Two or more 2-D or 3-D images, already aligned on one grid. Of a `CongealResult`, the items
        that are `ok` are used. Channels are averaged.
    count : int
        The most anchors to return. Where fewer places are good there are fewer, or none.
    window : float, optional
        The width of the ball that describes an anchor, and the least distance between two: in
        millimetres for scans, else in pixels or the units of `spacing`. By default it follows the
        size of the object, and is about 18 mm for a human brain.
    mask : array_like or nibabel image, optional
        True where anchors may lie, on the items' grid. By default that is anywhere in arrays, and
        inside the main body of scans, which for a head is the brain.
    points : array_like of shape (count, ndim), optional
        Put the anchors here, in this order, in place of choosing them. None is dropped, so look at
        their `scores`. `count` and `mask` are then not used.
    spacing : sequence of float, optional
        The size of an array's pixel along each axis. Points stay in index units.
    channel_axis : int, None or "auto"
        The axis of one array that holds channels. By default the last, if its length is 1, 3 or 4.
    workers : int, optional
        Threads to use; by default every CPU that the process may use. The result is the same.
    progress : callable, optional
        Called now and then with the fraction done.

    Returns
    -------
    Anchors
        Their `locate` finds them in a new image.

    Notes
    -----
    Candidates are the places where the mean's structure tensor has the largest least eigenvalue
    for the variance of the pixel stacks. The items' windows around each are then congealed, and
    those that agree best are kept. The items must agree to within 0.45 windows at the start.

    References
    ----------
    E. Learned-Miller, "Data driven image models through continuous joint alignment", IEEE
    Transactions on Pattern Analysis and Machine Intelligence 28(2), 2006.
    """
    threads = thread_count(workers)
    if count_of("count", count) > _MOST_ANCHORS:
        raise ValueError(f"count must be from 1 to {_MOST_ANCHORS}, not {count}")
    used = None
    if isinstance(aligned, CongealResult):
        used, channel_axis, aligned = aligned.ok, aligned.channel_axis, aligned.aligned
        if used.sum() < 2:
            raise ValueError(f"anchors need two aligned items, but {used.sum()} are ok")
    aligned = listed(aligned)

    if scans := as_scans(aligned, threads, "aligned"):
        stacks, placement = _scan_stacks(scans, spacing), scans[0].world_from_index
        masks = [] if mask is None else [own_mask(mask, scans[0], "mask")]
    else:
        given = gather_items(aligned, channel_axis, threads)
        stacks = [grey_stack(stack) for stack in given.stacks]
        placement = spacing_matrix(spacing, given.layout.ndim)
        masks = [] if mask is None else [mask_stack(mask, given.layout.ndim, "mask")]
    ndim = len(placement) - 1
    units = np.ones(ndim) if scans else placement.diagonal()[:-1]
    items = [item[None] for stack in stacks for item in stack]
    members = np.arange(len(items)) if used is None else np.flatnonzero(used)

    model, seen = _core.find_anchors(
        [items[i] for i in members],
        world_from_index=placement[None],
        scanner=bool(scans),
        count=count,
        window=None if window is None else number("window", window),
        mask=masks,
        points=[] if points is None else _positions(points, units),
        workers=threads,
        progress=progress,
    )
    shape = len(items), len(model["scores"])
    places, scores = np.full((*shape, ndim), np.nan), np.zeros(shape)
    found = np.zeros(shape, bool)
    for i, of_item in zip(members, seen, strict=True):
        places[i], scores[i], found[i] = sightings(of_item, units)
    fields = {"units": units, "item_points": places, "item_scores": scores, "item_found": found}
    return Anchors._from_fields(model | fields)


def _positions(points: ArrayLike, units: Array) -> list[list[float]]:
    """Return the option `points` in the core's world, with three coordinates each."""
    given, ndim = as_pixels(points, "points"), len(units)
    if given.shape[1:] != (ndim,) or not 1 <= len(given) <= _MOST_ANCHORS:
        raise ValueError(f"points must be 1 to {_MOST_ANCHORS} rows of {ndim}, not {given.shape}")
    return [[*point, 0.0][:3] for point in given * units]


def _scan_stacks(scans: list[Scan], spacing: ArrayLike | None) -> list[Array]:
    check_comparable(scans, spacing)
    for scan in scans:
        if not scan.grid.matches(scans[0].grid):
            raise ValueError(
                f"{scan.name} is not on the grid of {scans[0].name}; align the scans with congeal, "
                "and pass its result"
            )
    dtype = common_dtype([scan.stack for scan in scans])
    return [scan.stack.astype(dtype, copy=False) for scan in scans]

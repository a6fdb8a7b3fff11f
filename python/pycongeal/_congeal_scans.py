"""`congeal` for scans: world transforms, and nibabel images on the template's grid."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from pycongeal._arrays import Array, ChannelAxis
from pycongeal._deferred import Deferred
from pycongeal._extent import Window, within_extent
from pycongeal._fit import FIT_SHARE, Fit, Fitter
from pycongeal._funnel import Funnel
from pycongeal._grid import Grid
from pycongeal._headers import new_image
from pycongeal._motion import Motion
from pycongeal._options import Fill, Progress, item_index, number, part_of
from pycongeal._result import CongealResult
from pycongeal._scan_fit import ScanSet
from pycongeal._scans import Scan
from pycongeal._stream.batch import Batch
from pycongeal._stream.lazy import mapped
from pycongeal._stream.mover import Mover
from pycongeal._stream.outputs import check_folder, scan_sink
from pycongeal._stream.runner import Runner
from pycongeal._transform import Transform
from pycongeal._world import (
    check_comparable,
    default_model,
    item_names,
    masks_on,
    one_scan,
    placements,
    to_index,
    world_starts,
)


def congeal_scans(
    scans: list[Scan],
    fitter: Fitter,
    *,
    mask: Any,
    item_masks: Any,
    spacing: object,
    reference: Any,
    init: Iterable[Transform] | None,
    shape: Sequence[int] | None,
    extent: str,
    order: int,
    fill: Fill,
    channel_axis: ChannelAxis,
    out: Any,
    progress: Progress,
) -> CongealResult:
    """Do as `congeal` says."""
    names = item_names(scans)
    if len(names) < 2:
        raise ValueError(
            f"{names[0]} is one {'volume' if scans[0].ndim == 3 else 'slice'}, and congeal needs "
            "two or more, or a 4-D time series; to lay one scan over another, use align"
        )
    extra = []
    if isinstance(reference, int | np.integer):
        reference = item_index(reference, len(names))
    elif reference is not None:
        extra, reference = [one_scan(reference, "reference")], len(names)
    check_comparable([*scans, *extra], spacing, channel_axis)
    check_outputs(scans, fill, out)
    masks = masks_on(item_masks, scans, "item_masks")
    fitter = fitter._replace(model=default_model(fitter.model, scans))
    fit, matrices, starts, grid = ScanSet(scans, masks, reference, extra, fitter).fit(
        mask, None if init is None else world_starts(init, scans), part_of(progress, 0, FIT_SHARE)
    )
    if reference is None and mask is None:
        grid = grid.unsheared()
    if shape is not None:
        grid = grid.resized(shape)
    fit = fit._replace(matrices=matrices, starts=starts)
    fit.fields["ordered"] = fitter.ordered

    def result(window: Window | None) -> CongealResult:
        placed = grid.window(*window) if window else grid
        funnel = Funnel._of(fit, placed)
        return scans_result(
            scans, masks, fit, placed, funnel, order, fill, fitter.runner, out, progress
        )

    indices = to_index(matrices, placements(scans), grid)
    return within_extent(extent, [scan.stack for scan in scans], indices, fit.members, result)


def check_outputs(scans: list[Scan], fill: Fill, out: Any) -> None:
    """Refuse before the fit what `scans_result` cannot take."""
    if isinstance(fill, str):
        raise TypeError(f"for scans, fill must be a number, not {fill!r}")
    number("fill", fill)
    check_folder(out, scans)


def scans_result(
    scans: list[Scan],
    masks: list[Array | None],
    fit: Fit,
    grid: Grid,
    funnel: Funnel | None,
    order: int,
    fill: Fill,
    runner: Runner,
    out: Any,
    progress: Progress,
) -> CongealResult:
    """Move the scans by the fit's matrices, which are in the world, and take their means."""
    matrices, sources = fit.matrices, placements(scans)
    series = len(scans) == 1 < len(scans[0].stack)
    indices = fit._replace(
        matrices=to_index(matrices, sources, grid), starts=to_index(fit.starts, sources, grid)
    )
    items = indices.batch([scan.stack for scan in scans], masks)
    mover = Mover(grid.core_shape, order, fill, balanced=len(scans) > 1)
    with scan_sink(out, scans, grid) as sink:
        moved = mover.run(runner, items, sink, part_of(progress, FIT_SHARE, 1))
    fit.flag(runner.unread())
    template: Any = new_image(moved.template, grid)

    def before() -> Array:  # Only a picture needs it, and it would double the resampling.
        return grid.from_stack(moved.before())

    aligned, ends = Batch(moved.aligned), [0, *accumulate(len(scan.stack) for scan in scans)]
    images = tuple(
        scan.moved(aligned.take(np.arange(*span)).stacks[0], grid)
        for scan, span in zip(scans, pairwise(ends), strict=True)
    )
    timed = series or fit.fields.get("ordered")
    return CongealResult(
        transforms=Transform._trusted(matrices, "world"),
        aligned=images[0] if series else images,
        valid=mapped(moved.valid, partial(_in_nibabel_order, grid)),
        template=template,
        before=type(template)(Deferred(before, template.dataobj), grid.affine, template.header),
        channel_axis=None,
        names=item_names(scans),
        funnel=funnel,
        motion=Motion.of(matrices, grid, fit.fields["ok"]) if timed else None,
        **fit.fields,
    )


def _in_nibabel_order(grid: Grid, valid: Array) -> Array:
    images = np.moveaxis(grid.from_stack(valid.view(bool)), -1, 0)
    return images[..., 0] if grid.shape[2] == 1 else images

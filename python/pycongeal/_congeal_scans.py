"""`congeal` for scans: world transforms, and nibabel images on the template's grid."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pycongeal._arrays import ChannelAxis
from pycongeal._extent import Window, within_extent
from pycongeal._fit import FIT_SHARE, Fitter
from pycongeal._funnel import Funnel
from pycongeal._options import Fill, Progress, item_index, part_of
from pycongeal._result import CongealResult
from pycongeal._scan_fit import ScanSet
from pycongeal._scans.scan import Scan
from pycongeal._scans.world import (
    check_comparable,
    default_model,
    item_names,
    masks_on,
    one_scan,
    placements,
    to_index,
    world_starts,
)
from pycongeal._second_pass import check_outputs, scans_result
from pycongeal._transform import Transform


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

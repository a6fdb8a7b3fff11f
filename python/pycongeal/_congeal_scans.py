"""`congeal` for scans: world transforms, and nibabel images on the template's grid."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pycongeal._arrays import Array, ChannelAxis
from pycongeal._deferred import Deferred
from pycongeal._extent import Window, within_extent
from pycongeal._fit import FIT_SHARE, Fit, Fitter, item_index
from pycongeal._funnel import Funnel
from pycongeal._grid import Grid
from pycongeal._headers import new_image
from pycongeal._motion import Motion
from pycongeal._options import Fill, Progress, part_of
from pycongeal._resampler import Resampler, mean_of
from pycongeal._result import CongealResult
from pycongeal._scan_fit import ScanSet
from pycongeal._scans import Scan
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

# Scans are brought to one scale this many voxels at a time, which stay in the cache.
_BLOCK = 1 << 19
# Every so many voxels along each axis tell a scan's brightness well enough.
_BRIGHTNESS_STEP = 4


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
            scans, masks, fit, placed, funnel, order, fill, fitter.workers, progress
        )

    indices = to_index(matrices, placements(scans), grid)
    return within_extent(extent, [scan.stack for scan in scans], indices, fit.members, result)


def scans_result(
    scans: list[Scan],
    masks: list[Array | None],
    fit: Fit,
    grid: Grid,
    funnel: Funnel | None,
    order: int,
    fill: Fill,
    workers: int,
    progress: Progress,
) -> CongealResult:
    """Move the scans by the fit's matrices, which are in the world, and take their means."""
    if isinstance(fill, str):
        raise TypeError(f"for scans, fill must be a number, not {fill!r}")
    matrices, starts, series = fit.matrices, fit.starts, len(scans) == 1 < len(scans[0].stack)
    moved = _Mover(scans, masks, grid, order, fill, workers)
    gains = _gains(scans, fit.members)
    aligned, valid = moved.at(matrices, part_of(progress, FIT_SHARE, 1))
    template: Any = new_image(_mean(aligned, [valid], gains, fit.members, workers), grid)

    def before() -> Array:  # Only a picture needs it, and it would double the resampling.
        return grid.from_stack(_mean(*moved.viewed(starts), gains, fit.members, workers))

    images = tuple(scan.moved(stack, grid) for scan, stack in zip(scans, aligned, strict=True))
    timed = series or fit.fields.get("ordered")
    return CongealResult(
        transforms=Transform._trusted(matrices, "world"),
        aligned=images[0] if series else images,
        valid=_in_nibabel_order(valid.view(bool), grid),
        template=template,
        before=type(template)(Deferred(before, template.dataobj), grid.affine, template.header),
        channel_axis=None,
        names=item_names(scans),
        funnel=funnel,
        motion=Motion.of(matrices, grid, fit.fields["ok"]) if timed else None,
        **fit.fields,
    )


class _Mover(NamedTuple):
    """A `Resampler` for world transforms, and for scans that each keep their own type."""

    scans: list[Scan]
    masks: list[Array | None]
    grid: Grid
    order: int
    fill: float
    workers: int

    def at(self, matrices: Array, progress: Progress = None) -> tuple[list[Array], Array]:
        valid = np.empty((len(matrices), *self.grid.core_shape, 1), np.uint8)
        stacks, end = [], 0
        for scan in self.scans:
            own = slice(end, end := end + len(scan.stack))
            part = part_of(progress, own.start / len(matrices), end / len(matrices))
            indices = to_index(matrices[own], scan.world_from_index, self.grid)
            stacks.append(self._resampler(scan, own).at(indices, part, valid[own])[0])
        return stacks, valid

    def viewed(self, matrices: Array) -> tuple[list[Array], list[Array]]:
        if len(self.scans) > 1:
            stacks, valid = self.at(matrices)
            return stacks, [valid]
        indices = to_index(matrices, self.scans[0].world_from_index, self.grid)
        return self._resampler(self.scans[0], slice(None)).viewed(indices)

    def _resampler(self, scan: Scan, own: slice) -> Resampler:
        shape = self.grid.core_shape
        return Resampler([scan.stack], self.masks[own], shape, self.order, self.fill, self.workers)


def _gains(scans: list[Scan], members: list[int]) -> list[float]:
    """Return what brings each scan to the members' median brightness, so that none outweighs."""
    levels = np.array([_brightness(scan.stack) for scan in scans])
    common = np.median(np.repeat(levels, [len(scan.stack) for scan in scans])[members])
    return [float(common / level) if min(common, level) > 0 else 1.0 for level in levels]


def _brightness(stack: Array) -> float:
    """Return the mean of the voxels above the mean: of the body, however much air is in view."""
    step = _BRIGHTNESS_STEP
    values = stack[len(stack) // 2, ::step, ::step, ::step].astype(np.float64)
    values = np.abs(values[np.isfinite(values)])
    return float(values[values >= min(values.mean(), values.max())].mean()) if values.size else 0.0


def _mean(
    stacks: list[Array], valid: list[Array], gains: list[float], members: list[int], workers: int
) -> Array:
    """Return the mean of the members, each stack times its gain."""
    if len(stacks) == 1:
        return mean_of(stacks, valid, members, workers)
    mean = np.empty(stacks[0][:1].shape, np.result_type(np.float32, *stacks))
    step = max(1, _BLOCK // valid[0][:, 0].size)
    for top in range(0, mean.shape[1], step):
        planes = np.s_[:, top : top + step]
        scaled = [
            np.multiply(stack[planes], gain, dtype=mean.dtype)
            for stack, gain in zip(stacks, gains, strict=True)
        ]
        mean_of(scaled, [valid[0][planes]], members, workers, mean[planes])
    return mean


def _in_nibabel_order(stack: Array, grid: Grid) -> Array:
    images = np.moveaxis(grid.from_stack(stack), -1, 0)
    return images[..., 0] if grid.shape[2] == 1 else images

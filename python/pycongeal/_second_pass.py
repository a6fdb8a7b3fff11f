"""From a fit to a `CongealResult`: the items are moved, written and averaged."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from pycongeal._arrays import Array, Layout
from pycongeal._fit import FIT_SHARE, Fit
from pycongeal._items import (
    ItemSet,
)
from pycongeal._motion import Motion
from pycongeal._options import (
    Fill,
    Progress,
    number,
    part_of,
)
from pycongeal._result import CongealResult
from pycongeal._scans.deferred import Deferred
from pycongeal._scans.grid import Grid
from pycongeal._scans.headers import new_image
from pycongeal._scans.scan import Scan
from pycongeal._scans.world import (
    item_names,
    placements,
    to_index,
)
from pycongeal._stream.batch import Batch
from pycongeal._stream.lazy import mapped
from pycongeal._stream.mover import Mover
from pycongeal._stream.outputs import (
    array_sink,
    check_folder,
    scan_sink,
    written,
)
from pycongeal._stream.runner import Runner
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from pycongeal._funnel import Funnel


def arrays_result(
    given: ItemSet,
    masks: list[Array | None],
    fit: Fit,
    funnel: Funnel | None,
    order: int,
    fill: Fill,
    runner: Runner,
    out: Any,
    progress: Progress,
) -> CongealResult:
    """Move the items as the fit says, and take their means."""
    layout, grid = given.layout, tuple(fit.shape)
    mover = Mover(grid, order, fill, convert=partial(_as_given, layout, given.dtype))
    with array_sink(out, given, grid) as sink:
        moved = mover.run(
            runner, fit.batch(given.stacks, masks), sink, part_of(progress, FIT_SHARE, 1)
        )
    fit.flag(runner.unread())
    return CongealResult(
        transforms=Transform._trusted(fit.matrices, "index"),
        aligned=written(out, mapped(moved.aligned[0], mover.convert)),
        valid=mapped(moved.valid, partial(_as_valid, grid[-layout.ndim :])),
        template=layout.from_stack(moved.template)[0],
        before=layout.from_stack(moved.before())[0],
        channel_axis=layout.channel_axis,
        funnel=funnel,
        **fit.fields,
    )


def _as_given(layout: Layout, dtype: np.dtype[Any], stack: Array) -> Array:
    return layout.from_stack(stack).astype(dtype, copy=False)


def _as_valid(shape: tuple[int, ...], valid: Array) -> Array:
    return valid.view(bool).reshape(len(valid), *shape)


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

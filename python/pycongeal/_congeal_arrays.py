"""`congeal` for arrays and pictures: transforms between indices."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from pycongeal._arrays import Array, ChannelAxis, as_pixels, mask_stack
from pycongeal._channels import Channels, channel_indices, chosen_channels
from pycongeal._drift import Drift
from pycongeal._extent import Window, within_extent
from pycongeal._feature_maps import FeatureMaps, Maps
from pycongeal._fit import FIT_SHARE, Fitter
from pycongeal._funnel import Funnel
from pycongeal._items import (
    Items,
    ItemSet,
    Metadata,
    gather_items,
    init_matrices,
    is_set,
    mask_stacks,
)
from pycongeal._options import (
    Fill,
    Progress,
    fill_value,
    item_index,
    part_of,
    spacing_matrix,
    spatial_shape,
)
from pycongeal._result import CongealResult
from pycongeal._second_pass import arrays_result
from pycongeal._storage import is_path
from pycongeal._stream.outputs import check_array
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def congeal_arrays(
    items: Items,
    fitter: Fitter,
    *,
    maps: FeatureMaps | None,
    channels: Channels,
    mask: Any,
    item_masks: Any,
    spacing: ArrayLike | None,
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
    runner = fitter.runner
    fill_value(fill)
    given = gather_items(items, channel_axis, runner.threads, room=runner.room)
    stacks, count, ndim = given.stacks, given.size, given.layout.ndim
    starts = None if init is None else init_matrices(init, count, ndim)
    masks = [] if item_masks is None else mask_stacks(item_masks, count, ndim, "item_masks")
    if isinstance(reference, int | np.integer):
        reference = item_index(reference, count)
    elif reference is not None and maps is not None:
        raise TypeError("with feature maps, reference must be an index")
    elif reference is not None:  # An image joins the set as a further item.
        stacks, reference = [*stacks, _reference_stack(reference, given)], count
    if channels is not None and maps is not None:
        raise TypeError("feature maps are fitted in place of the items' channels; drop channels")
    if channels is not None and given.layout.channel_axis is None and not is_set(items):
        raise ValueError("channels is given, but the items have none; name their channel_axis")
    stated, every = Metadata.of(items), stacks[0].shape[-1]
    chosen = channel_indices(channels, every, stated.channel_names)
    world, stated = _placement(spacing, stated, ndim)

    run = fitter._replace(model=fitter.model.replace("auto", "affine")).fit
    grid = None if shape is None else (1, *spatial_shape(shape, ndim))[-3:]
    shapes = {stack.shape[1:4] for stack in stacks}
    check_array(
        out, given, grid or (shapes.pop() if extent == "same" and len(shapes) == 1 else None)
    )
    settings: dict[str, Any] = {
        "world_from_index": world[None],
        "mask": None if mask is None else mask_stack(mask, ndim, "mask"),
        "item_masks": masks,
        "reference": reference,
        "init": starts,
        "progress": part_of(progress, 0, FIT_SHARE),
    }
    if maps is None:
        fit = run(chosen_channels(stacks, chosen), count, shape=grid, **settings)
    else:
        fit = Maps(maps, given).fit(run, grid or stacks[0].shape[1:4], **settings)
        fit.funnel["from_maps"] = world
    fit.fields.update(ordered=fitter.ordered, spacing=stated.spacing)
    if len(chosen) < every:
        fit.fields["channels"] = tuple(chosen)
        fit.funnel["fitted_channels"] = np.isin(range(every), chosen)

    def result(window: Window | None) -> CongealResult:
        placed = window.onto(fit) if window else fit
        funnel = Funnel._of(placed, window=window)
        found = arrays_result(given, masks, placed, funnel, order, fill, runner, out, progress)
        if not fitter.ordered:
            return found
        origin = fit.members[0] if reference in (None, count) else reference
        own = given.stacks[bisect([*accumulate(map(len, given.stacks))], origin)].shape[
            4 - ndim : 4
        ]
        return replace(found, drift=Drift._undone_by(fit, origin, own, stated))

    return within_extent(extent, given.stacks, fit.matrices, fit.members, result)


def _placement(spacing: ArrayLike | None, stated: Metadata, ndim: int) -> tuple[Array, Metadata]:
    """Return the map from indices to the fit's world, and the sizes that it stands for."""
    if spacing is not None:
        world = spacing_matrix(spacing, ndim)
        return world, stated._replace(spacing=tuple(world.diagonal()[:-1].tolist()), unit=None)
    if stated.spacing is None or len(stated.spacing) != ndim:  # channel_axis overrules a file.
        return spacing_matrix(None, ndim), stated._replace(spacing=None, unit=None)
    # Only the proportions count, so that max_shift is in pixels whatever a file states.
    return spacing_matrix(np.divide(stated.spacing, stated.spacing[-1]), ndim), stated


def _reference_stack(reference: ArrayLike, given: ItemSet) -> Array:
    if is_path(reference):
        raise TypeError("reference must be an index or an array; read a file with io.read_images")
    image = as_pixels(reference, "reference")
    if image.ndim == given.layout.ndim + (given.layout.channel_axis is not None):
        stack = given.layout.to_stack(image[None])
        if stack.shape[-1] == given.stacks[0].shape[-1]:
            return stack
    raise ValueError(f"reference has shape {image.shape}; it needs the items' axes and channels")

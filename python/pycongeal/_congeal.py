"""Joint alignment of a set of images or volumes."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, ChannelAxis, as_pixels, mask_stack
from pycongeal._items import Items, ItemSet, gather_items, init_matrices, mask_stacks
from pycongeal._options import (
    CRITERIA,
    FEATURES,
    MODELS,
    ORDERS,
    Progress,
    choice,
    part_of,
    spacing_matrix,
    spatial_shape,
    thread_count,
)
from pycongeal._resampler import Resampler
from pycongeal._result import CongealResult
from pycongeal._status import Status
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# The share of the progress bar that the fit takes; resampling takes the rest.
_FIT_SHARE = 0.8
_STATUSES = tuple(Status)


def congeal(
    items: Items,
    *,
    model: str = "auto",
    features: str = "auto",
    criterion: str = "entropy",
    mask: ArrayLike | None = None,
    item_masks: Iterable[ArrayLike | None] | None = None,
    spacing: ArrayLike | None = None,
    reference: int | ArrayLike | None = None,
    init: Iterable[Transform] | None = None,
    shape: Sequence[int] | None = None,
    max_shift: float | None = None,
    max_rotation: float | None = None,
    max_scale: float | None = None,
    order: int = 1,
    fill: float = 0,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
    progress: Progress = None,
) -> CongealResult:
    """Align images or volumes to each other, by minimising the entropy of their pixel stacks.

    Parameters
    ----------
    items : array_like of shape (N, *shape), or a sequence of arrays or paths
        Two or more 2-D or 3-D images, of any sizes. NaN and infinite pixels count as missing.
    model : {"auto", "translation", "rigid", "similarity", "affine", "homography"}
        What may change; "auto" is affine. Homographies are for 2-D images.
    features : {"auto", "intensity", "contrast", "bins"}
        What is compared: grey levels up to a gain and an offset; local contrast, which ignores
        shading; or soft histogram bins, which assume no shape of distribution. "auto" takes
        intensity for two-valued images and where items differ only by noise, else contrast.
    criterion : {"entropy", "variance"}
        Entropy trusts a pixel the more its stack agrees, and discounts outliers. Variance is plain
        least squares.
    mask : array_like, optional
        True where to look, on the template's grid.
    item_masks : sequence of array_like or None, optional
        True where each item is valid, on its own grid. Other pixels are left out of the fit and
        the template.
    spacing : sequence of float, optional
        The size of a pixel along each axis, so that "rigid" means rigid in physical space.
        Transforms stay in index units.
    reference : int or array_like, optional
        The item, or a further image, whose frame and grid the output takes. By default the output
        has the items' mean pose.
    init : sequence of Transform, optional
        A start for each item, towards the template. By default the centres coincide.
    shape : sequence of int, optional
        The template's spatial shape; by default the reference's, or the median of the items'.
    max_shift, max_rotation, max_scale : float, optional
        How far an item may move from its start: at the centre, in pixels or the units of
        `spacing`; in degrees; and as a ratio in any direction, such as 1.2.
    order, fill
        How `aligned` is resampled, as in `warp`.
    channel_axis : int, None or "auto"
        The axis of one item that holds channels. By default the last, if its length is 1, 3 or 4.
    workers : int, optional
        Threads to use; by default every CPU that the process may use. The result is the same.
    progress : callable, optional
        Called now and then with the fraction done.

    Returns
    -------
    CongealResult
        An item that is blank or does not belong is flagged there, and raises nothing.

    Notes
    -----
    Items must overlap by about half or more. Similar but distinct objects, such as the faces of
    different people, must start within a fraction of their size, and want a `mask`.

    References
    ----------
    E. Learned-Miller, "Data driven image models through continuous joint alignment", IEEE
    Transactions on Pattern Analysis and Machine Intelligence 28(2), 2006.
    """
    model = "affine" if model == "auto" else MODELS[choice("model", model, MODELS)]
    choice("order", order, ORDERS)
    threads = thread_count(workers)
    given = gather_items(items, channel_axis, threads)
    count, ndim = given.size, given.layout.ndim

    stacks = given.stacks
    starts = None if init is None else init_matrices(init, count, ndim)
    own_masks = [] if item_masks is None else mask_stacks(item_masks, count, ndim, "item_masks")
    reference_index = None
    if isinstance(reference, int | np.integer):
        if not -count <= reference < count:
            raise ValueError(f"reference={reference} is not the index of one of {count} items")
        reference_index = int(reference) % count
    elif reference is not None:  # An image joins the set as a further item.
        stacks, reference_index = [*stacks, _reference_stack(reference, given)], count
        starts = None if starts is None else np.concatenate([starts, np.eye(ndim + 1)[None]])

    fit = _core.congeal(
        stacks,
        world_from_index=spacing_matrix(spacing, ndim)[None],
        model=MODELS.index(model) - 1,
        features=choice("features", features, FEATURES),
        criterion=choice("criterion", criterion, CRITERIA),
        shape=None if shape is None else (1, *spatial_shape(shape, ndim))[-3:],
        mask=[] if mask is None else [mask_stack(mask, ndim, "mask")],
        item_masks=[*own_masks, None] if own_masks and reference_index == count else own_masks,
        reference=reference_index,
        init=starts,
        bounds=[math.inf if b is None else b for b in (max_shift, max_rotation, max_scale)],
        workers=threads,
        progress=part_of(progress, 0, _FIT_SHARE),
    )

    matrices, starts, grid = fit["transforms"][:count], fit["starts"][:count], fit["shape"]
    status = tuple(_STATUSES[code] for code in fit["status"][:count])
    ok = np.array([one is Status.OK for one in status])
    members = np.flatnonzero(ok if ok.any() else ~ok).tolist()

    moved = Resampler(given, own_masks, grid, order, fill, threads)
    before = moved.mean_at(starts, members)
    aligned, valid = moved.at(matrices, part_of(progress, _FIT_SHARE, 1))
    return CongealResult(
        transforms=Transform._trusted(matrices, "index"),
        aligned=given.layout.from_stack(aligned).astype(given.dtype, copy=False),
        valid=valid.view(bool).reshape(count, *grid[-ndim:]),
        template=moved.mean([aligned], [valid], members),
        before=before,
        entropy=np.array(fit["entropy"]),
        scores=np.array(fit["scores"][:count]),
        ok=ok,
        status=status,
        model=model,
        features=FEATURES[fit["features"]],
        criterion=criterion,
        channel_axis=given.layout.channel_axis,
    )


def _reference_stack(reference: ArrayLike, given: ItemSet) -> Array:
    if isinstance(reference, str | os.PathLike):
        raise TypeError("reference must be an index or an array; read a file with io.read_images")
    image = as_pixels(reference, "reference")
    if image.ndim == given.layout.ndim + (given.layout.channel_axis is not None):
        stack = given.layout.to_stack(image[None])
        if stack.shape[-1] == given.stacks[0].shape[-1]:
            return stack
    raise ValueError(f"reference has shape {image.shape}; it needs the items' axes and channels")

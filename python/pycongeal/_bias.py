"""Removal of smooth bias fields from images and volumes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from pycongeal._arrays import Array, as_pixels, mask_stack
from pycongeal._channels import as_fewer
from pycongeal._items import item_layout, listed, open_items, read_items
from pycongeal._options import Progress, choice, flag, number, spacing_matrix
from pycongeal._scans.scan import Scan, as_scan, as_scans, is_scan
from pycongeal._scans.world import check_comparable, own_mask
from pycongeal._status import Status, are_ok
from pycongeal._storage import is_path
from pycongeal._stream import bias
from pycongeal._stream.lazy import Joined, Stack, any_lazy, mapped
from pycongeal._stream.runner import Runner

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

# In the order of the core's enumerations.
MODES = ("full", "joint")
BASES = ("cosine", "polynomial")

_COLOUR = (
    "the items end in an axis that is colour; convert them to grey or pass each channel as an "
    "image, or if that axis is space, move it first"
)


@dataclass(frozen=True, eq=False, repr=False)
class BiasResult:
    """What `remove_bias` found.

    The images come as they were given: one for one by itself, an array for an array, and otherwise
    a list. Each lies on its input's grid, and is a nibabel image if the input was a scan. If the
    set was streamed, they are worked out when they are read: see `Lazy`.

    Attributes
    ----------
    corrected, fields : float32 images
        Each input is ``corrected * field``. A field is finite and positive everywhere, and is 1
        for an item that is not `ok`.
    masks : bool images
        Where each field was fitted. In a nibabel image they are 0 and 1.
    ok : ndarray of bool
        Whether each item was corrected. Each volume of a time series is an item.
    status : tuple of Status
        If not, why.
    mode, basis : str
        What was used.
    ndim : int
        2 for images, 3 for volumes.
    unread : dict
        By index, why each of some items of a streamed set could not be read. They are flagged.
    """

    corrected: Any
    fields: Any
    masks: Any
    ok: Array
    status: tuple[Status, ...]
    mode: str
    basis: str
    ndim: int
    unread: dict[int, str] = field(default_factory=dict)

    def plot(self) -> Image:
        """Return a picture of some items before and after, beside their fields."""
        from pycongeal._pictures.bias import draw

        return draw(self)

    def __repr__(self) -> str:
        return (
            f"BiasResult({self.ok.sum()} of {len(self.ok)} ok, {self.ndim}-D, "
            f"mode={self.mode!r}, basis={self.basis!r})"
        )


def remove_bias(
    items: Any,
    *,
    mode: str = "full",
    mask: Any = None,
    basis: str = "cosine",
    stiffness: float = 1,
    equalise: bool = False,
    spacing: ArrayLike | None = None,
    memory: float | str | None = None,
    client: Any = None,
    workers: int | None = None,
    progress: Progress = None,
) -> BiasResult:
    """Divide images by the smooth fields that minimise the entropy of their pixel stacks.

    Parameters
    ----------
    items : array_like of shape (N, *shape), a sequence of images, or one image
        Grey 2-D or 3-D images of any sizes: arrays, nibabel images or paths. An array of three
        axes is N slices, so pass one volume as ``[volume]``. Pixels that are not finite and
        positive are left out of the fit. Grey that was saved as colour gives grey results.
    mode : {"full", "joint"}
        "full" makes each tissue uniform within each image. "joint" aligns two or more images and
        makes them agree with each other, so it keeps what they share, be it anatomy or bias.
    mask : image, or a sequence with an image or None for each item, optional
        Nonzero where to fit, on the item's own grid. By default, all but the dark background.
    basis : {"cosine", "polynomial"}
        The functions whose sum is the logarithm of a field.
    stiffness : float
        A factor on the cost of bending. Below 1, a field follows finer detail, anatomy included.
    equalise : bool
        Whether to give the corrected images one median inside their masks: the middle one of
        their own. By default each keeps its scale, its field having a geometric mean of 1 there.
    spacing : sequence of float, optional
        For arrays, the size of a pixel along each axis.
    memory, client
        As in `congeal`.
    workers : int, optional
        Threads to use; by default every CPU that the process may use. The result is the same.
    progress : callable, optional
        Called now and then with the fraction done.

    Returns
    -------
    BiasResult
        An item that is blank, or in "joint" does not belong, is flagged and left as it is.

    Notes
    -----
    "full" assumes a few kinds of material, each of one brightness. It takes a slow change in the
    scene itself for bias, and removes it.

    References
    ----------
    E. Learned-Miller, "Data driven image models through continuous joint alignment", IEEE
    Transactions on Pattern Analysis and Machine Intelligence 28(2), 2006.
    """
    mode_index, basis_index = choice("mode", mode, MODES), choice("basis", basis, BASES)
    runner = Runner(workers, memory, client)
    items = listed(items)
    scans = as_scans(items, workers, room=runner.room)
    if scans:
        check_comparable(scans, spacing)
    given = _Scans(scans) if scans else _Arrays(items, spacing, runner)

    fit = bias.remove_bias(
        runner,
        given.stacks,
        progress,
        world_from_index=given.world_from_index,
        scanner=bool(scans),
        mode=mode_index,
        basis=basis_index,
        stiffness=number("stiffness", stiffness),
        equalise=flag("equalise", equalise),
        masks=_mask_stacks(mask, given),
    )

    def in_kind(stacks: list[Stack]) -> Any:
        if hasattr(items, "shape") and isinstance(given, _Arrays):
            (whole,) = given.shaped(stacks)
            return whole[0] if len(items.shape) == 2 else whole
        images = given.images(stacks)
        return images[0] if is_scan(items) or (is_path(items) and len(images) == 1) else images

    unread = runner.unread()
    status = tuple(
        Status.NO_MATCH if i in unread else Status(s) for i, s in enumerate(fit["status"])
    )
    return BiasResult(
        corrected=in_kind(fit["corrected"]),
        fields=in_kind(fit["fields"]),
        masks=in_kind([mapped(stack, methodcaller("view", bool)) for stack in fit["masks"]]),
        ok=are_ok(status),
        status=status,
        mode=mode,
        basis=basis,
        ndim=given.ndim,
        unread=unread,
    )


class _Scans:
    """nibabel images as the core's stacks, and back."""

    def __init__(self, scans: list[Scan]) -> None:
        self.ndim = scans[0].ndim
        self.stacks = [scan.stack for scan in scans]
        self.world_from_index = np.array([scan.world_from_index for scan in scans])
        self._scans = scans
        #: For each image that is returned, how many items it holds.
        self.lengths = [len(stack) for stack in self.stacks]

    def images(self, stacks: list[Stack]) -> Sequence[Any]:
        return [scan.like(stack) for scan, stack in zip(self._scans, stacks, strict=True)]

    def mask(self, mask: Any, index: int, name: str) -> Array:
        return own_mask(mask, self._scans[index], name)


class _Arrays:
    """Arrays, and files that are not scans, as the core's stacks, and back."""

    def __init__(self, items: Any, spacing: ArrayLike | None, runner: Runner) -> None:
        groups, channel_axis = open_items(items, "auto", runner.threads, "items", runner.room)
        if hasattr(items, "shape") and groups[0].ndim == 2:
            groups = [np.asarray(groups[0])[None]]
        if not sum(map(len, groups)):
            raise ValueError("items is empty")
        shapes = [group.shape[1:] for group in groups for _ in range(len(group))]
        first = shapes[0]
        layout = item_layout(first, channel_axis)
        for index, shape in enumerate(shapes):
            if len(shape) != len(first):
                raise ValueError(f"item {index} has shape {shape}, but item 0 has {first}")
        coloured = layout.channel_axis is not None and first[-1] > 1
        if layout.ndim not in (2, 3):
            shapeless = f"an item of shape {first} is not a 2-D or 3-D image"
            raise ValueError(_COLOUR if coloured else shapeless)
        self.ndim = layout.ndim
        self.stacks = [as_fewer(mapped(group, layout.to_stack), 1, _COLOUR) for group in groups]
        self._shapes = [*map(layout.spatial, shapes)]
        self._group_shapes = [group.shape[1 : -1 if coloured else None] for group in groups]
        self.world_from_index = spacing_matrix(spacing, self.ndim)[None]
        self.lengths = [1] * len(self._shapes)

    def shaped(self, stacks: list[Stack]) -> list[Stack]:
        pairs = zip(stacks, self._group_shapes, strict=True)
        return [mapped(stack, methodcaller("reshape", -1, *shape)) for stack, shape in pairs]

    def images(self, stacks: list[Stack]) -> Sequence[Any]:
        images = Joined(self.shaped(stacks))
        return images if any_lazy(stacks) else list(images)

    def mask(self, mask: Any, index: int, name: str) -> Array:
        if is_path(mask):
            mask = np.squeeze(np.concatenate(read_items(mask, "auto", 1, name).arrays))
        array, shape = as_pixels(mask, name), self._shapes[index]
        if array.shape != shape:
            raise ValueError(f"{name} has shape {array.shape}, but item {index} has {shape}")
        return mask_stack(array, self.ndim, name)


def _mask_stacks(mask: Any, given: _Scans | _Arrays) -> list[Array | None]:
    """Return the option `mask` as a stack of bytes, or None, for each item."""
    if mask is None:
        return []
    count = len(given.lengths)
    several = isinstance(mask, Sequence) and not is_path(mask)
    if isinstance(given, _Arrays) and getattr(mask, "ndim", 0) > given.ndim:
        several = True
    if several and len(mask) != count:
        raise ValueError(f"mask has {len(mask)} masks for {count} items")
    if not several and isinstance(given, _Scans):
        mask = as_scan(mask, "mask") or mask  # It is read once for all.
    stacks: list[Array | None] = []
    for index, length in enumerate(given.lengths):
        one, name = (mask[index], f"mask[{index}]") if several else (mask, "mask")
        if one is not None:
            one = given.mask(one, index, name)  # It checks the mask against this item.
            if index and not several:  # The items share one copy.
                one = stacks[0]
        stacks += [one] * length
    return stacks

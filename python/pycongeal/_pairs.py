"""The sources and the target of `align`, as stacks with the same axes and channels."""

from __future__ import annotations

from typing import Any, NamedTuple

from pycongeal._arrays import Array, ChannelAxis, as_pixels, grey
from pycongeal._items import Groups, item_layout, read_items
from pycongeal._scans.scan import as_scan
from pycongeal._storage import is_path


class Pairs(NamedTuple):
    """Stacks of sources, and a stack that holds the target."""

    sources: list[Array]
    target: Array
    ndim: int


def read_image(image: Any, channel_axis: ChannelAxis, name: str) -> Groups:
    """Read or convert one image or volume."""
    if not is_path(image):
        return Groups([as_pixels(image, name)[None]], channel_axis)
    if as_scan(image, name):
        raise TypeError(f"{name} is a scan but the source is not; pass nibabel images throughout")
    read = read_items(image, channel_axis, 1, name)
    if len(read.arrays) != 1:
        raise ValueError(
            f"{name} must be one image or volume, but {image} holds {len(read.arrays)}; "
            "align_many takes several sources"
        )
    return read


def pair_up(sources: Groups, target: Groups) -> Pairs:
    """Make the images comparable, and refuse those that are not."""
    named = [("target", target.arrays[0], target.channel_axis)]
    named += [("source", group, sources.channel_axis) for group in sources.arrays]
    most = max(group.ndim for _, group, _ in named)
    stacks, ndim = [], None
    for name, group, axis in named:
        shape = group.shape[1:]
        # An image with an axis fewer than its partner is grey, as is one with only two.
        is_grey = len(shape) == 2 if axis == "auto" else group.ndim < most
        layout = item_layout(shape, None if is_grey else axis)
        if layout.ndim not in (2, 3) or 0 in shape:
            raise ValueError(
                f"a {name} of shape {shape} is not an image (rows, cols) or a volume (planes, "
                "rows, cols); if one axis holds channels, name it with channel_axis"
            )
        if layout.ndim != (ndim := ndim or layout.ndim):
            raise ValueError(
                f"a source of shape {shape} is {layout.ndim}-D but the target is {ndim}-D; name "
                "an axis of channels with channel_axis, or give a stack of sources to align_many"
            )
        stacks.append(layout.to_stack(group))
    counts = {stack.shape[-1] for stack in stacks}
    if len(counts) > 1:
        stacks = _common_channels(stacks, counts)
    return Pairs(stacks[1:], stacks[0], layout.ndim)


def _common_channels(stacks: list[Array], counts: set[int]) -> list[Array]:
    if 1 in counts:
        return [grey(stack) for stack in stacks]
    if counts == {3, 4}:
        return [stack[..., :3] for stack in stacks]
    raise ValueError(
        f"source and target must have the same channels, or one be grey, but have {sorted(counts)}"
    )

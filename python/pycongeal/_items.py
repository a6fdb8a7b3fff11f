"""The set that is given to `congeal`, in whichever form, as the core's stacks."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from pycongeal._arrays import Array, ChannelAxis, Layout, as_pixels

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from pycongeal._storage import StrPath

Items: TypeAlias = "ArrayLike | StrPath | Iterable[ArrayLike] | Iterable[StrPath]"

_COLOUR_CHANNELS = (3, 4)


class ItemSet(NamedTuple):
    """Items of one pixel type: a single stack, or a stack for each."""

    stacks: list[Array]
    layout: Layout
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        """The number of items."""
        return sum(map(len, self.stacks))


def gather_items(items: Items, channel_axis: ChannelAxis, workers: int | None) -> ItemSet:
    """Read or convert the items, and refuse what is not a set of like images or volumes."""
    given: Any = items
    if isinstance(given, str | os.PathLike):
        given = [given]
    elif not isinstance(given, Iterable):
        raise TypeError(f"items must be an array, or a list of arrays or paths, not {given!r}")
    elif not hasattr(given, "__len__"):
        given = list(given)
    if isinstance(given, list | tuple) and given and isinstance(given[0], str | os.PathLike):
        from pycongeal.io import read_images

        given = read_images(given, workers=workers)
    # Files say what their axes are.
    io = sys.modules.get("pycongeal.io")
    if io and isinstance(given, io.ImageSet) and channel_axis == "auto":
        channel_axis = given.channel_axis

    if hasattr(given, "shape"):
        groups = [as_pixels(given, "items")]
        count = len(groups[0]) if groups[0].ndim else 0
    else:
        groups = [as_pixels(item, f"item {i}")[None] for i, item in enumerate(given)]
        count = len(groups)
    if count < 2:
        raise ValueError(
            f"congeal needs at least two items, and got {count}; an image or a volume is one item. "
            "To align the planes of a volume, pass its array as the items"
        )
    shapes = [group.shape[1:] for group in groups]
    layout = _layout(shapes, channel_axis, count)
    dtypes = {group.dtype for group in groups}
    dtype = np.result_type(*dtypes) if len(dtypes) > 1 else groups[0].dtype
    return ItemSet([layout.to_stack(g.astype(dtype, copy=False)) for g in groups], layout, dtype)


def _layout(shapes: list[tuple[int, ...]], channel_axis: ChannelAxis, count: int) -> Layout:
    first = shapes[0]
    for i, shape in enumerate(shapes):
        if len(shape) != len(first):
            raise ValueError(
                f"item {i} has shape {shape} but item 0 has {first}; the items must be all images "
                "or all volumes, and all with channels or all without"
            )
    if channel_axis == "auto":
        is_colour = len(first) > 1 and (first[-1] in _COLOUR_CHANNELS or first[-1] == 1)
        channel_axis = -1 if is_colour else None
    if channel_axis is None:
        layout = Layout(len(first), None)
    else:
        layout = Layout.with_channels(channel_axis, first)
    if layout.ndim < 2 or (len(first) == 2 and first[-1] == 2):
        raise ValueError(
            f"items is {count} arrays of shape {first}: one image, signals or point sets, not a "
            "set of images. congeal takes an array (N, rows, cols) or (N, planes, rows, cols), or "
            "a list of images; to move one image, use warp"
        )
    if layout.ndim > 3:
        raise ValueError(
            f"an item of shape {first} has more than 3 axes; name its channels with channel_axis"
        )
    return layout

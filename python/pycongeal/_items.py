"""The images that a call is given, in whichever form, as the core's stacks."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from pycongeal._arrays import Array, ChannelAxis, Layout, mask_stack
from pycongeal._options import thread_count
from pycongeal._storage import is_path
from pycongeal._stream.lazy import Joined, Stack, admitted, converted, mapped, total_bytes
from pycongeal._stream.sources import opened, unmapped
from pycongeal._transform import Space, Transform, matrix_in

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from pycongeal._scans.headers import NibabelImage
    from pycongeal._storage import StrPath

Image: TypeAlias = "ArrayLike | StrPath | NibabelImage"
Items: TypeAlias = "Image | Iterable[Image]"

_CHANNEL_COUNTS = (1, 3, 4)


class Metadata(NamedTuple):
    """What files say of their items; the fields are those of `io.ImageSet`."""

    has_time_axis: bool = False
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    interval: float | None = None
    channel_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, items: object) -> Metadata:
        """Return what `items` state, which is nothing unless they are an `ImageSet`."""
        return cls(*(getattr(items, name) for name in cls._fields)) if is_set(items) else cls()


class ItemSet(NamedTuple):
    """Items of one pixel type: in one stack or several."""

    stacks: list[Stack]
    layout: Layout
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        """The number of items."""
        return sum(map(len, self.stacks))


class Groups(NamedTuple):
    """Items along the first axis of one array, or of an array each, and their channel axis."""

    arrays: list[Stack]
    channel_axis: ChannelAxis


def listed(items: Any) -> Any:
    """Return an iterator as a list, so that it can be looked at twice; anything else as it is."""
    sized = hasattr(items, "__len__") or hasattr(items, "shape")
    return list(items) if isinstance(items, Iterable) and not sized else items


def is_set(items: object) -> bool:
    """Return whether `items` is an `ImageSet`. If `io` has not been imported, it is not."""
    io = sys.modules.get("pycongeal.io")
    return io is not None and isinstance(items, io.ImageSet)


def read_paths(
    items: Any,
    axes: str | None,
    workers: int | None,
    *,
    ordered: bool = False,
    room: float = math.inf,
) -> Any:
    """Return one or more paths as an `ImageSet`, and other items as they are."""
    paths = [items] if is_path(items) else items
    if isinstance(paths, list | tuple) and paths and is_path(paths[0]):
        from pycongeal.io._images import gather, read_files

        return gather(read_files(paths, axes=axes, workers=workers, ordered=ordered, room=room))
    if axes is not None:
        raise TypeError(
            "axes is for the paths of TIFF and .npy files; an array has its items first, and "
            "channel_axis names its channels"
        )
    return items


def read_items(items: Items, channel_axis: ChannelAxis, workers: int | None, name: str) -> Groups:
    """Read or convert the argument `name`, a plural: one array, or else a group for each item."""
    groups, channel_axis = open_items(items, channel_axis, workers, name, math.inf)
    if not hasattr(items, "shape"):
        groups = [item[None] for group in groups for item in group]
    return Groups(groups, channel_axis)


def open_items(
    items: Items, channel_axis: ChannelAxis, workers: int | None, name: str, room: float
) -> Groups:
    """Read or convert the argument `name`, or leave it unread if it is over `room` bytes."""
    if not (isinstance(items, os.PathLike | Iterable) or (hasattr(items, "shape") and items.shape)):
        raise TypeError(f"{name} must be an array, or a list of arrays or paths, not {items!r}")
    given = read_paths(listed(items), None, workers, room=room)
    if is_set(given) and channel_axis == "auto":  # Files say what their axes are.
        channel_axis = given.channel_axis

    if is_set(given) or isinstance(given, Joined):
        stacks = given._stacks if is_set(given) else given.stacks
    elif hasattr(given, "shape"):
        stacks = [opened(given, name)]
    else:
        stacks = [opened(item, f"{name[:-1]} {i}", alone=True) for i, item in enumerate(given)]
    if total_bytes(stacks) > room:
        stacks = [*map(unmapped, stacks)]
    return Groups(admitted(stacks, room, thread_count(workers)), channel_axis)


def item_layout(shape: tuple[int, ...], channel_axis: ChannelAxis) -> Layout:
    """Return the layout of an item of `shape`, whatever number of spatial axes that leaves."""
    if channel_axis == "auto":
        channel_axis = -1 if len(shape) > 1 and shape[-1] in _CHANNEL_COUNTS else None
    if channel_axis is None:
        return Layout(len(shape), None)
    return Layout.with_channels(channel_axis, shape)


def gather_items(
    items: Items,
    channel_axis: ChannelAxis,
    workers: int | None,
    call: str = "congeal",
    name: str = "items",
    fewest: int = 2,
    room: float = math.inf,
) -> ItemSet:
    """Read or convert the items, and refuse what is not a set of like images or volumes."""
    groups, channel_axis = open_items(items, channel_axis, workers, name, room)
    count = sum(map(len, groups))
    if count < fewest:
        least = f"two {name}" if fewest > 1 else f"one {name[:-1]}"
        raise ValueError(
            f"{call} needs at least {least}, and got {count}; an image or a volume is one "
            f"{name[:-1]}. To take the planes of a volume as the {name}, pass its array, or "
            "read its file with the axes named, such as axes='TYX'"
        )
    shapes = [group.shape[1:] for group in groups]
    layout = _layout(shapes, channel_axis, count, call)
    dtype = common_dtype(groups)
    return ItemSet([mapped(converted(g, dtype), layout.to_stack) for g in groups], layout, dtype)


def common_dtype(stacks: list[Stack]) -> np.dtype[Any]:
    """Return the type in which a set is aligned."""
    dtypes = {stack.dtype for stack in stacks}
    return np.result_type(*dtypes) if len(dtypes) > 1 else np.dtype(stacks[0].dtype)


def _layout(
    shapes: list[tuple[int, ...]], channel_axis: ChannelAxis, count: int, call: str
) -> Layout:
    first = shapes[0]
    for i, shape in enumerate(shapes):
        if len(shape) != len(first):
            raise ValueError(
                f"item {i} has shape {shape} but item 0 has {first}; the items must be all images "
                "or all volumes, and all with channels or all without"
            )
    layout = item_layout(first, channel_axis)
    if layout.ndim < 2 or (len(first) == 2 and first[-1] == 2):
        raise ValueError(
            f"items is {count} arrays of shape {first}: one image, signals or point sets, not a "
            f"set of images. {call} takes an array (N, rows, cols) or (N, planes, rows, cols), or "
            "a list of images; to align two, use align, for signals congeal_signals, or for point "
            "sets points.register"
        )
    if layout.ndim > 3:
        raise ValueError(
            f"an item of shape {first} has more than 3 axes; name its channels with channel_axis"
        )
    return layout


def indexed_names(files: Iterable[tuple[str, int]]) -> tuple[str, ...]:
    """Name the items of files, given each one's name and count: a.png, b.tif[0], b.tif[1]."""
    return tuple(
        f"{name}[{index}]" if count > 1 else name for name, count in files for index in range(count)
    )


def init_matrices(
    init: Iterable[Transform], count: int, ndim: int, space: Space = "index"
) -> Array:
    """Return the option `init`, a Transform for each of `count` items, as a stack of matrices."""
    if isinstance(init, Transform):
        raise TypeError("init must be a sequence, with a Transform for each item")
    matrices = [matrix_in(space, start, f"init[{i}]") for i, start in enumerate(init)]
    if len(matrices) != count or any(len(matrix) != ndim + 1 for matrix in matrices):
        raise ValueError(f"init must be {count} transforms in {ndim}-D, one for each item")
    return np.array(matrices)


def mask_stacks(
    masks: Iterable[ArrayLike | None], count: int, ndim: int, name: str
) -> list[Array | None]:
    """Return the option `name`, a mask or None for each of `count` items, as stacks."""
    stacks = [
        None if mask is None else mask_stack(mask, ndim, f"{name}[{i}]")
        for i, mask in enumerate(masks)
    ]
    if len(stacks) != count:
        raise ValueError(f"{name} has {len(stacks)} masks for {count} items")
    return stacks

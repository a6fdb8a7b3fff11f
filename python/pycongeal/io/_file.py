"""What every format's reader returns, and the passage between a file's axes and items."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

BLACK_AND_WHITE = np.array([[0], [255]], np.uint8)

# Time, then the two letters that tifffile gives to an axis that the file does not label.
_ITEM_AXES = "TIQ"
# An item's own axes, in the order that the library wants. S is colour, C any other channels.
_INNER_AXES = "ZYXCS"


class UnsupportedFileError(ValueError):
    """The file is sound, but cannot be read as it is; the message says what to do."""


class Layout:
    """Turns an array with lettered axes into items of shape ([Z,] Y, X[, channels]), and back."""

    def __init__(self, shape: Sequence[int], axes: str) -> None:
        found = f"axes {axes} and shape {tuple(shape)}"
        if len(axes) != len(shape):
            raise UnsupportedFileError(f"{found} do not match; give one letter per axis")
        if 0 in shape:
            raise UnsupportedFileError(f"it is empty, with shape {tuple(shape)}")
        # An axis of length 1 has no meaning, so it is set aside with the axis that counts items.
        roles = [a if n > 1 or a in "YX" else "-" for a, n in zip(axes, shape, strict=True)]
        self._order = sorted(range(len(roles)), key=lambda i: _INNER_AXES.find(roles[i]))
        outer = [roles[i] for i in self._order if roles[i] not in _INNER_AXES]
        self._outer_shape = [1 if role == "-" else -1 for role in outer]
        self.item_axis = "".join(outer).replace("-", "")
        self.inner_axes = "".join(roles[i] for i in self._order[len(outer) :])
        self.spatial_axes = self.inner_axes.rstrip("CS")
        self.channel_axis = self.inner_axes[len(self.spatial_axes) :]
        self.axes = axes
        if (
            self.item_axis not in ("", *_ITEM_AXES)
            or self.spatial_axes not in ("YX", "ZYX")
            or len(self.channel_axis) > 1
        ):
            raise UnsupportedFileError(
                f"{found} do not say what one image is; name the axes with --axes (axes= in "
                "Python), such as TZYX for volumes or TCYX for images with channels"
            )

    def split(self, array: Array) -> list[Array]:
        moved = array.transpose(self._order)
        return list(moved.reshape(-1, *moved.shape[len(self._outer_shape) :]))

    def join(self, items: Sequence[Array]) -> Array:
        stack = np.stack(items) if len(items) > 1 else items[0]
        return stack.reshape(*self._outer_shape, *items[0].shape).transpose(np.argsort(self._order))


@dataclass(frozen=True)
class ImageFile:
    """The items of one file as they are stored, and the means to write others like them."""

    path: Path
    layout: Layout
    items: Sequence[Array]
    #: Writes items to a path, with this file's format, depth and metadata.
    write: Callable[[Path, Sequence[Array]], None]
    #: (entries, channels) colours, if the items are indices and must not be interpolated.
    palette: Array | None = None


def upright(array: Array, orientation: int, row_axis: int = 0) -> Array:
    """Turn pixels as an EXIF or TIFF orientation tag tells a viewer to."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(row_axis, row_axis + 1)
    if orientation in (3, 4, 7, 8):
        array = np.flip(array, row_axis)
    if orientation in (2, 3, 6, 7):
        array = np.flip(array, row_axis + 1)
    return array

"""What every format's reader returns, and the passage between a file's axes and items."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pycongeal._arrays import Array
from pycongeal._stream.lazy import Joined, Lazy, Stack

BLACK_AND_WHITE = np.array([[0], [255]], np.uint8)

# Time, then the two letters that tifffile gives to an axis that the file does not label.
_ITEM_AXES = "TIQ"
# An item's own axes, in the order that the library wants. S is colour, C any other channels.
_INNER_AXES = "ZYXCS"


class UnsupportedFileError(ValueError):
    """The file is sound, but cannot be read as it is; the message says what to do."""


class Calibration(NamedTuple):
    """What a file states beside its pixels."""

    #: The size of a voxel, by the letter of each axis that has one.
    sizes: Mapping[str, float] = {}
    unit: str | None = None
    #: Seconds from one frame to the next.
    interval: float | None = None
    channel_names: tuple[str, ...] = ()


class FileLayout:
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
        # Channels that are each in colour, as OME allows, make one axis.
        inner = [shape[i] for i in self._order[len(outer) :]]
        self._channel_shape = inner[len(self.spatial_axes) :]
        self.axes, self._shape = axes, shape
        #: Which axis counts the items, if there are several.
        self.item_place = next((i for i, role in enumerate(roles) if role in _ITEM_AXES), None)
        self._axes_before = len("".join(roles[: self.item_place]).replace("-", ""))
        if (
            self.item_axis not in ("", *_ITEM_AXES)
            or self.spatial_axes not in ("YX", "ZYX")
            or self.channel_axis not in ("", "C", "S", "CS")
        ):
            raise UnsupportedFileError(
                f"{found} do not say what one image is; name the axes with --axes (axes= in "
                "Python), such as TZYX for volumes or TCYX for images with channels"
            )

    def without_channels(self) -> FileLayout:
        """Return the layout of a grey file that is otherwise like this one."""
        kept = [i for i, axis in enumerate(self.axes) if axis not in self.channel_axis]
        return FileLayout([self._shape[i] for i in kept], "".join(self.axes[i] for i in kept))

    def split(self, array: Array) -> Array:
        """Return a stack of the items of an array, or of several such along a first axis."""
        lead = array.ndim - len(self._order)
        moved = array.transpose(*range(lead), *(lead + axis for axis in self._order))
        shape = moved.shape[lead + len(self._outer_shape) :]
        if self.channel_axis == "CS":
            shape = (*shape[:-2], shape[-2] * shape[-1])
        return moved.reshape(-1, *shape)

    def join(self, items: Sequence[Array] | Array) -> Array:
        stack: Any = items
        if not isinstance(stack, np.ndarray):
            stack = np.stack(stack) if len(items) > 1 else items[0]
        shape = items[0].shape
        if self.channel_axis == "CS":
            shape = (*shape[:-1], *self._channel_shape)
        return np.reshape(stack, (*self._outer_shape, *shape)).transpose(np.argsort(self._order))

    def pages(self, items: Lazy, ndim: int, folder: Path) -> Iterator[Array]:
        """Yield in order the parts of what `join` would make that have its last `ndim` axes."""
        in_order = not self._axes_before and (self.item_place or 0) < len(self.axes) - ndim
        for piece in items.pieces() if in_order else _spooled(items, folder):
            array = self.join(piece)
            for index in np.ndindex(array.shape[:-ndim]):
                yield np.ascontiguousarray(array[index])


def _spooled(items: Lazy, folder: Path) -> Iterator[Array]:
    """Yield all the items as one array, which lies in a temporary file."""
    import tempfile

    with tempfile.TemporaryFile(dir=folder) as file:
        for piece in items.pieces():
            file.write(np.ascontiguousarray(piece).data)
        file.flush()
        yield np.memmap(file, items.dtype, "r", shape=items.shape)


@dataclass(frozen=True)
class ImageFile:
    """The items of one file as they are stored, and the means to write others like them."""

    path: Path
    layout: FileLayout
    #: One, unless the items differ in shape.
    stacks: list[Stack]
    #: Writes items to a path, with this file's format, depth and metadata. Lazy ones are read once.
    write: Callable[[Path, Sequence[Array] | Lazy], None]
    #: (entries, channels) colours, if the items are indices and must not be interpolated.
    palette: Array | None = None
    calibration: Calibration = field(default_factory=Calibration)

    @cached_property
    def items(self) -> Joined:
        return Joined(self.stacks)


def upright(array: Array, orientation: int, row_axis: int = 0) -> Array:
    """Turn pixels as an EXIF or TIFF orientation tag tells a viewer to."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(row_axis, row_axis + 1)
    if orientation in (3, 4, 7, 8):
        array = np.flip(array, row_axis)
    if orientation in (2, 3, 6, 7):
        array = np.flip(array, row_axis + 1)
    return array


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises on a bad file into a ValueError that names the file."""
    try:
        yield
    except (MemoryError, PermissionError, FileNotFoundError, ImportError):
        raise
    except UnsupportedFileError as error:
        raise ValueError(f"{path}: {error}") from None
    except Exception as error:
        raise ValueError(f"{path}: damaged or truncated ({error})") from error

"""Users' arrays in the core's layout: stacks of shape (count, planes, rows, cols, channels)."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
ChannelAxis: TypeAlias = int | Literal["auto"] | None

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601
_BLOCK_PIXELS, _BLOCK_COLUMNS = 1 << 14, 32


def as_pixels(image: ArrayLike, name: str) -> Array:
    """Return `image` as an array of real numbers; the masked entries of a masked array are NaN."""
    if hasattr(image, "dataobj"):
        raise TypeError(
            f"{name} is a scan, which lies in world millimetres, but goes with arrays, which have "
            "only indices; pass nibabel images throughout, or numpy.asarray(image.dataobj)"
        )
    array = np.asarray(image)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        kind = array.dtype if array.ndim else type(image).__name__
        raise TypeError(f"{name} must be an array of real numbers of up to 64 bits, not {kind}")
    if getattr(image, "mask", np.False_).any():
        return np.where(image.mask, np.float32("nan"), array)  # type: ignore[union-attr]
    return array


def core_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the type in which the core handles pixels of `dtype`."""
    return np.dtype({"?": np.uint8, "e": np.float32}.get(dtype.char, dtype.newbyteorder("=")))


def grey(stack: Array) -> Array:
    """Return the luma of colour, with or without alpha, and the mean of any other channels."""
    if stack.shape[-1] == 1:
        return stack
    kind = np.result_type(stack.dtype, np.float32)
    with np.errstate(invalid="ignore"):  # Infinite pixels are missing, and NaN is as good.
        if stack.shape[-1] in (3, 4):
            return np.asarray(sum(stack[..., [c]] * kind.type(w) for c, w in enumerate(_LUMA)))
        return np.asarray(stack.mean(-1, kind, keepdims=True))


def _is_transposed(stack: Array) -> bool:
    """Whether reading along rows would touch a cache line for each pixel, as in Fortran order."""
    return abs(stack.strides[3]) >= 64 and stack.shape[3] > 1 and stack.size > _BLOCK_PIXELS


def _by_rows(stack: Array) -> Array:
    """Return a copy in C order, made in blocks that stay in cache."""
    packed = np.empty(stack.shape, core_dtype(stack.dtype))
    # The block is whole along the axis that is adjacent in memory, and short along the others.
    axes = sorted(range(3), key=lambda axis: (stack.shape[axis] == 1, abs(stack.strides[axis])))
    source, target = (array.transpose(*axes[::-1], 3, 4) for array in (stack, packed))
    step = max(_BLOCK_PIXELS // (source.shape[2] * _BLOCK_COLUMNS), 1)
    spans = range(0, source.shape[1], step), range(0, source.shape[3], _BLOCK_COLUMNS)
    for k, i, j in itertools.product(range(len(source)), *spans):
        block = k, slice(i, i + step), slice(None), slice(j, j + _BLOCK_COLUMNS)
        target[block] = source[block]
    return packed


class Layout(NamedTuple):
    """What the axes of one image are."""

    ndim: int
    channel_axis: int | None

    @classmethod
    def with_channels(cls, axis: int, shape: tuple[int, ...]) -> Layout:
        """Return the layout of an image of `shape` whose channels lie along `axis`."""
        if not isinstance(axis, int | np.integer) or not -len(shape) <= axis < len(shape):
            raise ValueError(
                f"channel_axis must be 'auto', None or an axis of an image of shape {shape}, "
                f"not {axis!r}"
            )
        return cls(len(shape) - 1, int(axis) % len(shape))

    def spatial(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return an image's shape without its channels."""
        return tuple(length for axis, length in enumerate(shape) if axis != self.channel_axis)

    def to_stack(self, images: Array) -> Array:
        """Return images along a first axis as a stack, without a copy if the core can read them."""
        if self.channel_axis is None:
            images = images[..., None]
        elif self.channel_axis != self.ndim:
            images = np.moveaxis(images, self.channel_axis + 1, -1)
        stack = images[:, None] if self.ndim == 2 else images
        if _is_transposed(stack):
            return _by_rows(stack)
        return stack.astype(core_dtype(stack.dtype), copy=not stack.flags.aligned)

    def from_stack(self, stack: Array) -> Array:
        """Undo the change of axes that `to_stack` makes."""
        images = stack[:, 0] if self.ndim == 2 else stack
        if self.channel_axis is None:
            return images[..., 0]
        return np.moveaxis(images, -1, self.channel_axis + 1)


def as_marks(mask: Array) -> Array:
    """Return packed bytes that are 1 where `mask` is neither 0 nor NaN."""
    marks = mask if mask.dtype == bool else (mask != 0) & (mask == mask)
    return np.ascontiguousarray(marks).view(np.uint8)


def mask_stack(mask: ArrayLike, ndim: int, name: str) -> Array:
    """Return one mask as a stack of bytes."""
    array = as_pixels(mask, name)
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} axes and no channels, not shape {array.shape}")
    return Layout(ndim, None).to_stack(as_marks(array)[None])

"""Resample an image under a transform."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, ChannelAxis, Layout, as_pixels
from pycongeal._options import ORDERS, Progress, choice, spatial_shape, thread_count
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def warp(
    image: ArrayLike,
    transform: Transform,
    *,
    like: ArrayLike | None = None,
    shape: Sequence[int] | None = None,
    order: int = 1,
    fill: float = 0,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> Array:
    """Move an image or a volume as `transform` moves points.

    Parameters
    ----------
    image : array_like
        2-D or 3-D as the transform is, with or without channels, of any real type.
    transform : Transform
        From the image's indices to the output's.
    like : array_like, optional
        An image whose spatial shape the output takes. By default it keeps the input's.
    shape : sequence of int, optional
        The output's spatial shape, in place of `like`.
    order : {0, 1, 3}
        Nearest (for label maps), linear, or cubic (Catmull-Rom, kept within the image's range).
    fill : float
        The value of pixels that come from beyond the image, which ends half a pixel past its
        outermost centres.
    channel_axis : int, None or "auto"
        The axis of channels. By default, the last if the image has one more than the transform.
    workers : int, optional
        Threads to use; by default every CPU that the process may use.

    Returns
    -------
    ndarray
        Of the input's type. Integers are rounded, and never wrap.

    Notes
    -----
    Nothing is smoothed, so shrinking an image by much aliases it. An output pixel that draws on a
    NaN is NaN.
    """
    pixels = as_pixels(image, "image")
    matrix = index_matrix(transform, "transform")
    layout = _layout(pixels.shape, transform.ndim, channel_axis, "image")
    if like is not None:
        if shape is not None:
            raise ValueError("give like or shape, not both")
        shape = np.shape(like)
        if len(shape) != layout.ndim:
            shape = _layout(shape, layout.ndim, channel_axis, "like").spatial(shape)
    lengths = layout.spatial(pixels.shape) if shape is None else spatial_shape(shape, layout.ndim)
    stack = warp_stacks(
        [layout.to_stack(pixels[None])], matrix[None], lengths, order, fill, workers
    )
    warped: Array = layout.from_stack(stack)[0].astype(pixels.dtype, copy=False)
    return warped


def warp_stacks(
    stacks: list[Array],
    matrices: Array,
    shape: Sequence[int],
    order: int,
    fill: float,
    workers: int | None,
    valid: Array | None = None,
    progress: Progress = None,
) -> Array:
    """Return the images of `stacks` warped into one stack, and mark in `valid` what is in view."""
    interpolation = choice("order", order, ORDERS)
    out = np.empty((len(matrices), *(1, *shape)[-3:], stacks[0].shape[-1]), stacks[0].dtype)
    _core.warp(stacks, matrices, out, valid, interpolation, fill, thread_count(workers), progress)
    return out


def index_matrix(transform: Transform, name: str) -> Array:
    """Return the matrix of a transform that is to act on an array's indices."""
    if not isinstance(transform, Transform):
        raise TypeError(
            f"{name} must be a Transform, not {type(transform).__name__}; make one with "
            "Transform(matrix) from (row, col) order, or Transform.from_opencv(matrix) from (x, y)"
        )
    if transform.space == "world":
        raise ValueError(f"{name} is in world space, but an array has only indices")
    return transform.matrix


def _layout(shape: tuple[int, ...], ndim: int, channel_axis: ChannelAxis, name: str) -> Layout:
    if channel_axis == "auto":
        # Any other last axis may as well be the columns of a volume.
        has_channels = len(shape) == ndim + 1 and (ndim == 3 or shape[-1] <= 4)
        channel_axis = -1 if has_channels else None
    if channel_axis is None:
        layout = Layout(len(shape), None)
    else:
        layout = Layout.with_channels(channel_axis, shape)
    if layout.ndim != ndim:
        raise ValueError(
            f"the transform is {ndim}-D, but {name} has shape {shape}; "
            "if one axis holds channels, name it with channel_axis"
        )
    return layout

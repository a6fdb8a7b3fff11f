"""Resample an image under a transform."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pycongeal._arrays import Array, ChannelAxis, Layout, as_pixels
from pycongeal._options import spatial_shape
from pycongeal._resampler import warp_stacks
from pycongeal._scans.grid import Grid
from pycongeal._scans.headers import NibabelImage
from pycongeal._scans.scan import Scan, as_scan, is_scan
from pycongeal._scans.world import check_comparable, header_of, to_index
from pycongeal._storage import is_path
from pycongeal._transform import Transform, matrix_in

if TYPE_CHECKING:
    from pycongeal._items import Image


def warp(
    image: Image,
    transform: Transform | Sequence[Transform],
    *,
    like: Image | None = None,
    shape: Sequence[int] | None = None,
    order: int = 1,
    fill: float = 0,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> Any:
    """Move an image or a volume as `transform` moves points.

    Parameters
    ----------
    image : array_like, nibabel image, or path of a NIfTI or MGZ file
        2-D or 3-D as the transform is, with or without channels, of any real type. A 4-D scan is
        moved volume by volume.
    transform : Transform
        From the image's indices to the output's; for a scan, from world to world in RAS
        millimetres. A 4-D scan may have a list, with one for each volume.
    like : array_like, nibabel image or path, optional
        An image whose spatial shape, or for a scan whose grid, the output takes. By default it
        keeps the input's.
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
    ndarray or nibabel image
        Of the input's type. Integers are rounded, and never wrap.

    Notes
    -----
    Nothing is smoothed, so shrinking an image by much aliases it. An output pixel that draws on a
    NaN is NaN.
    """
    if like is not None and shape is not None:
        raise ValueError("give like or shape, not both")
    if scan := as_scan(image, "image"):
        check_comparable([scan], None, channel_axis)
        grid = scan.grid if like is None else Grid.of(header_of(like, "like"), "like")
        grid = grid if shape is None else grid.resized(shape)
        return move_scan(scan, transform, grid, order, fill, workers)
    if is_scan(like) or is_path(like):
        raise TypeError("like must be an array, since image is one; or pass two nibabel images")
    return _warp_array(image, transform, like, shape, order, fill, channel_axis, workers)


def _warp_array(
    image: Any,
    transform: Any,
    like: Any,
    shape: Sequence[int] | None,
    order: int,
    fill: float,
    channel_axis: ChannelAxis,
    workers: int | None,
) -> Array:
    pixels = as_pixels(image, "image")
    matrix = matrix_in("index", transform, "transform")
    layout = _layout(pixels.shape, transform.ndim, channel_axis, "image")
    if like is not None:
        shape = np.shape(like)
        if len(shape) != layout.ndim:
            shape = _layout(shape, layout.ndim, channel_axis, "like").spatial(shape)
    lengths = layout.spatial(pixels.shape) if shape is None else spatial_shape(shape, layout.ndim)
    stack = warp_stacks(
        [layout.to_stack(pixels[None])], matrix[None], lengths, order, fill, workers
    )
    warped: Array = layout.from_stack(stack)[0].astype(pixels.dtype, copy=False)
    return warped


def move_scan(
    scan: Scan,
    transform: Transform | Iterable[Transform],
    grid: Grid,
    order: int,
    fill: float,
    workers: int | None,
) -> NibabelImage:
    """Return a scan on `grid`, moved by one world transform or by one for each volume."""
    each = isinstance(transform, list | tuple) and all(isinstance(t, Transform) for t in transform)
    given: Any = transform if each else [transform] * len(scan.stack)
    if len(given) != len(scan.stack):
        raise ValueError(
            f"{len(given)} transforms for the {len(scan.stack)} volume(s) of {scan.name}"
        )
    matrices = np.array([matrix_in("world", one, "transform") for one in given])
    ndim = given[0].ndim
    if ndim < max(scan.ndim, grid.ndim):
        raise ValueError(f"the transform is 2-D, but {scan.name} or the output's grid is a volume")
    # To a 3-D transform, a slice is a volume one voxel thick.
    own, grid = scan.grid._replace(ndim=ndim), grid._replace(ndim=ndim)
    stack = own.to_stack(scan.grid.from_stack(np.asarray(scan.stack)))
    indices = to_index(matrices, own.world_from_index, grid)
    return scan.moved(warp_stacks([stack], indices, grid.core_shape, order, fill, workers), grid)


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

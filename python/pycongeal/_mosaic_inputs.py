"""The images of a mosaic, and where a stage put them."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from pycongeal._arrays import Array, ChannelAxis, Layout, as_pixels
from pycongeal._items import Items, common_dtype, item_layout, listed, read_items, read_paths
from pycongeal._options import choice

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

#: The orders in which a stage may visit a grid, from its top left tile.
PATHS = ("rows", "columns", "snake", "column-snake")


class Pictures(NamedTuple):
    """2-D images of one pixel type and number of channels, each a stack of one."""

    stacks: list[Array]
    layout: Layout
    dtype: np.dtype[Any]
    names: tuple[str, ...]

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        """The rows and columns of each."""
        return tuple(stack.shape[2:4] for stack in self.stacks)


def gather_pictures(images: Items, channel_axis: ChannelAxis, workers: int | None) -> Pictures:
    """Read or convert the images, and refuse what cannot make a mosaic."""
    given = read_paths(listed(images), None, workers)
    groups, channel_axis = read_items(given, channel_axis, workers, "images")
    arrays = [group[i : i + 1] for group in groups for i in range(len(group))]
    if len(arrays) < 2:
        raise ValueError(f"a mosaic needs at least two images, and got {len(arrays)}")
    names = getattr(given, "names", None) or tuple(map(str, range(len(arrays))))
    shapes = [array.shape[1:] for array in arrays]
    layout = item_layout(shapes[0], channel_axis)
    if layout.ndim < 2:
        raise ValueError(
            f"images is {len(arrays)} arrays of shape {shapes[0]}: one image, not a set of them; "
            "pass an array (N, rows, cols), or a list of images or paths"
        )
    if layout.ndim > 2:
        raise ValueError(
            f"image {names[0]} has shape {shapes[0]}, a volume, but a mosaic is of 2-D images; "
            "pass a plane or a projection of each, or name an axis of channels with channel_axis"
        )
    axis = layout.channel_axis
    for name, shape in zip(names, shapes, strict=True):
        if len(shape) != len(shapes[0]) or (axis is not None and shape[axis] != shapes[0][axis]):
            raise ValueError(
                f"image {name} has shape {shape} but image {names[0]} has {shapes[0]}; "
                "convert them to the same channels"
            )
    dtype = common_dtype(arrays)
    stacks = [layout.to_stack(array.astype(dtype, copy=False)) for array in arrays]
    return Pictures(stacks, layout, dtype, names)


def has_alpha(stacks: list[Array], alpha: bool | Literal["auto"]) -> bool:
    """Return whether the last channel is opacity: by default, if it is mostly 0 or opaque."""
    channels, dtype = stacks[0].shape[-1], stacks[0].dtype
    if choice("alpha", alpha, ("auto", False, True)):
        if alpha and channels == 1:
            raise ValueError("alpha=True needs images with two or more channels")
        return bool(alpha)
    if channels not in (2, 4):
        return False
    last = np.concatenate([stack[..., ::7, ::7, -1].ravel() for stack in stacks])
    opaque = (1, 255) if dtype.kind == "f" else (np.iinfo(dtype).max,)
    return bool(2 * np.isin(last, opaque).sum() > np.count_nonzero(last))


def stage_positions(
    pictures: Pictures,
    positions: ArrayLike | None,
    grid: tuple[int, int] | None,
    overlap: float | tuple[float, float] | None,
    path: str,
) -> Array | None:
    """Return each image's rough (row, col), as given or as a grid implies; None if neither is."""
    count = len(pictures.stacks)
    if grid is not None:
        if positions is not None:
            raise ValueError("give positions or grid, not both")
        return _grid_positions(count, pictures.shapes[0], grid, overlap, path)
    if overlap is not None or path != PATHS[0]:
        raise ValueError("overlap and path describe a grid; give its rows and columns too")
    if positions is None:
        return None
    given = as_pixels(positions, "positions").astype(float)
    if given.shape != (count, 2) or not np.isfinite(given).all():
        raise ValueError(
            f"positions must be a finite (row, col) in pixels for each of the {count} images, "
            f"not an array of shape {given.shape}"
        )
    return given


def _grid_positions(
    count: int,
    tile: tuple[int, ...],
    grid: tuple[int, int],
    overlap: float | tuple[float, float] | None,
    path: str,
) -> Array:
    snake, by_columns = divmod(choice("path", path, PATHS), 2)
    if np.shape(grid) != (2,) or min(grid) < 1 or grid[0] * grid[1] != count:
        raise ValueError(f"grid must be (rows, cols) that hold the {count} images, not {grid}")
    shares = np.asarray(np.nan if overlap is None else overlap, float)
    if shares.shape not in ((), (2,)) or not ((shares >= 0) & (shares < 1)).all():
        raise ValueError(
            "a grid needs overlap, the share of a tile that its neighbour covers: from 0 to below "
            f"1, such as 0.15, not {overlap}"
        )
    length = operator.index(grid[0] if by_columns else grid[1])
    line, place = np.divmod(np.arange(count), length)
    if snake:
        place = np.where(line % 2, length - 1 - place, place)
    steps = np.column_stack((place, line) if by_columns else (line, place))
    return np.asarray(steps * (1 - shares) * tile)

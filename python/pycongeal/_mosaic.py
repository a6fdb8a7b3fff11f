"""One picture from overlapping photographs or tiles."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, ChannelAxis
from pycongeal._items import Items
from pycongeal._mosaic_inputs import gather_pictures, has_alpha, stage_positions
from pycongeal._mosaic_result import MosaicLayout, MosaicResult
from pycongeal._options import MODELS, ORDERS, Progress, choice, item_index, part_of, thread_count
from pycongeal._status import Status
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def mosaic(
    images: Items,
    *,
    model: str = "homography",
    positions: ArrayLike | None = None,
    grid: tuple[int, int] | None = None,
    overlap: float | tuple[float, float] | None = None,
    path: str = "rows",
    reference: int | None = None,
    compensate: bool = True,
    order: int = 1,
    fill: float = 0,
    alpha: bool | Literal["auto"] = "auto",
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
    progress: Progress = None,
) -> MosaicResult:
    """Join overlapping images, given in any order, into one picture on a plane.

    Parameters
    ----------
    images : array_like of shape (N, rows, cols), a sequence of arrays or paths, or a folder
        Two or more 2-D images of any sizes, grey or with channels. NaN pixels count as missing.
        Files are turned upright as their EXIF tags say.
    model : {"translation", "rigid", "similarity", "affine", "homography"}
        Translation suits a microscope's tiles, and homography photographs.
    positions : array_like of shape (N, 2), optional
        Roughly where each image's first pixel lies, as (row, col) in pixels from any origin. A tile
        with nothing to match then stays at its position, flagged.
    grid : (rows, cols), optional
        In place of `positions`, for tiles of one size that were taken on a grid.
    overlap : float or (down, across)
        With `grid`, the share of a tile that its neighbour covers, such as 0.15.
    path : {"rows", "columns", "snake", "column-snake"}
        With `grid`, the order of the tiles from the top left. A snake turns back on every other
        row, or column.
    reference : int, optional
        The image whose plane and scale the mosaic takes. By default, one in the middle.
    compensate : bool
        Whether to measure each image's gain and their shared vignetting in the overlaps, and divide
        those out. If False, values change only where images overlap.
    order : {0, 1, 3}
        Nearest, linear or cubic interpolation.
    fill : float
        The value of pixels that no image covers.
    alpha : bool or "auto"
        Whether the last channel is opacity, so that pixels are missing where it is 0. "auto" takes
        the last of 2 or 4 channels so if most of it that is not 0 is fully opaque.
    channel_axis, workers, progress
        As in `congeal`.

    Returns
    -------
    MosaicResult
        Of the largest group of images that overlap. The others are flagged and left out.

    Raises
    ------
    ValueError
        If the view is too wide for a plane.

    Notes
    -----
    Seams run where the images agree, which hides things that moved and slight parallax. Lens
    distortion is not corrected.
    """
    family = choice("model", model, MODELS[1:])
    choice("order", order, ORDERS)
    pictures = gather_pictures(images, channel_axis, workers)
    alpha = has_alpha(pictures.stacks, alpha)
    found = _core.lay_out(
        [_visible(stack) for stack in pictures.stacks] if alpha else pictures.stacks,
        model=family,
        reference=None if reference is None else item_index(reference, len(pictures.stacks)),
        positions=stage_positions(pictures, positions, grid, overlap, path),
        workers=thread_count(workers),
        progress=part_of(progress, 0, 0.6),
    )
    placed = np.array(found["placed"], bool)
    placed[found["reference"]] = True  # If no two images overlap, it stands alone.
    layout = MosaicLayout(
        shape=found["shape"],
        item_shapes=pictures.shapes,
        transforms=Transform._trusted(found["transforms"], "index"),
        status=tuple(map(Status, found["status"])),
        placed=placed,
        groups=np.array(found["groups"]),
        scores=np.array(found["scores"]),
        reference=found["reference"],
        model=model,
    )
    rest = part_of(progress, 0.6, 1)
    return layout._blend(pictures, compensate, order, fill, alpha, workers, rest)


def _visible(stack: Array) -> Array:
    """Return a stack without its alpha, and NaN where that is 0."""
    colour, opacity = stack[..., :-1], stack[..., -1:]
    return colour if opacity.all() else np.where(opacity, colour, np.float32("nan"))

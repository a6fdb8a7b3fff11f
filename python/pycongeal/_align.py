"""Alignment of one image or volume, or of many, to a target."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pycongeal import _core
from pycongeal._align_result import AlignResult
from pycongeal._arrays import Array, ChannelAxis, mask_stack
from pycongeal._items import Items, init_matrices, item_layout, mask_stacks, read_items
from pycongeal._options import METHODS, MODELS, Progress, choice, spacing_matrix, thread_count
from pycongeal._pairs import Image, Pairs, pair_up, read_image
from pycongeal._status import Status
from pycongeal._transform import Transform
from pycongeal._warp import index_matrix

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from pycongeal._storage import StrPath


def align(
    source: Image,
    target: Image,
    *,
    model: str = "auto",
    method: str = "auto",
    init: Transform | None = None,
    source_mask: ArrayLike | None = None,
    target_mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    weights: StrPath | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> AlignResult:
    """Find the transform that lays `source` over `target`, and check it.

    Parameters
    ----------
    source, target : array_like or path
        Two images or two volumes, of any sizes, which may differ by a gain and an offset. NaN and
        infinite pixels count as missing. Colour against grey is compared in grey.
    model : {"auto", "translation", "rigid", "similarity", "affine", "homography"}
        What may change; "auto" is a homography in 2-D and affine in 3-D.
    method : {"auto", "lk", "clkn"}
        Lucas-Kanade on pixels; or, in 2-D, on learned features at the coarse levels. "auto" starts
        cheaply, and searches harder only while the fit fails its check.
    init : Transform, optional
        A start, from the source's indices to the target's. By default the centres coincide.
    source_mask, target_mask : array_like, optional
        True where each image is valid, on its own grid.
    spacing : sequence of float, optional
        The size of a pixel of both images along each axis, so that "rigid" means rigid in physical
        space. The transform stays in index units.
    weights : path, optional
        A network written by ``pycongeal train``, in place of the built-in one.
    channel_axis : int, None or "auto"
        The axis that holds channels. By default the last of three or more, if its length is 1, 3
        or 4.
    workers : int, optional
        Threads to use; by default every CPU that the process may use. The result is the same.

    Returns
    -------
    AlignResult
        A pair that is blank, striped or unrelated is flagged there, and raises nothing.

    Notes
    -----
    The images must show one scene in the same modality. Large turns and changes of scale need
    an `init`.

    References
    ----------
    C.-H. Chang, C.-N. Chou and E. Y. Chang, "CLKN: Cascaded Lucas-Kanade networks for image
    alignment", IEEE Conference on Computer Vision and Pattern Recognition, 2017.
    """
    pairs = pair_up(
        read_image(source, channel_axis, "source"), read_image(target, channel_axis, "target")
    )
    starts = None if init is None else _one_start(init, pairs.ndim)
    masks = [] if source_mask is None else [mask_stack(source_mask, pairs.ndim, "source_mask")]
    return _run(pairs, model, method, starts, masks, target_mask, spacing, weights, workers)[0]


def align_many(
    sources: Items,
    target: Image,
    *,
    model: str = "auto",
    method: str = "auto",
    init: Transform | Iterable[Transform] | None = None,
    source_mask: ArrayLike | Iterable[ArrayLike | None] | None = None,
    target_mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    weights: StrPath | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
    progress: Progress = None,
) -> list[AlignResult]:
    """Align each source to one target, as `align` would, but in parallel and preparing it once.

    Parameters
    ----------
    sources : array_like of shape (N, *shape), or a sequence of arrays or paths
        Images or volumes of any sizes. If one of them or the target is grey, all are compared in
        grey.
    target : array_like or path
    init : Transform or sequence of Transform, optional
        One start for all the sources, or one for each.
    source_mask : ndarray, or sequence of array_like or None, optional
        One mask for all the sources, or one for each.
    model, method, target_mask, spacing, weights, channel_axis, workers
        As in `align`.
    progress : callable, optional
        Called now and then with the fraction done.

    Returns
    -------
    list of AlignResult
        One for each source, in order.
    """
    given = read_items(sources, channel_axis, workers, "sources")
    if not (count := sum(map(len, given.arrays))):
        raise ValueError("sources is empty")
    first = given.arrays[0].shape[1:]
    if hasattr(sources, "shape") and item_layout(first, given.channel_axis).ndim < 2:
        raise ValueError(f"sources of shape {(count, *first)} is one image, not several; use align")
    pairs = pair_up(given, read_image(target, channel_axis, "target"))
    starts = _starts(init, count, pairs.ndim)
    masks = _masks(source_mask, count, pairs.ndim)
    return _run(
        pairs, model, method, starts, masks, target_mask, spacing, weights, workers, progress
    )


def _run(
    pairs: Pairs,
    model: str,
    method: str,
    starts: Array | None,
    source_masks: Sequence[Array | None],
    target_mask: ArrayLike | None,
    spacing: ArrayLike | None,
    weights: StrPath | None,
    workers: int | None,
    progress: Progress = None,
) -> list[AlignResult]:
    sources, target, ndim = pairs
    if model == "auto":
        model = "homography" if ndim == 2 else "affine"
    if method == "clkn" and ndim == 3:
        raise ValueError("method 'clkn' is for 2-D images; for volumes use 'lk'")
    if weights is not None and (method == "lk" or ndim == 3):
        raise ValueError("weights are of use only in 2-D, with method 'auto' or 'clkn'")
    fits = _core.align(
        sources,
        [target],
        world_from_index=spacing_matrix(spacing, ndim)[None],
        model=choice("model", model, MODELS) - 1,
        method=choice("method", method, METHODS),
        init=starts,
        source_masks=source_masks,
        target_mask=[] if target_mask is None else [mask_stack(target_mask, ndim, "target_mask")],
        network=None if weights is None else _network(weights),
        workers=thread_count(workers),
        progress=progress,
    )
    return [
        AlignResult(Status(status), score, _transform(matrix), model, METHODS[finder])
        for matrix, status, score, finder in fits
    ]


def _one_start(init: Transform, ndim: int) -> Array:
    matrix = index_matrix(init, "init")
    if init.ndim != ndim:
        raise ValueError(f"init is {init.ndim}-D but the images are {ndim}-D")
    return matrix[None]


def _starts(init: Any, count: int, ndim: int) -> Array | None:
    if init is None:
        return None
    if isinstance(init, Iterable):
        return init_matrices(init, count, ndim)
    return _one_start(init, ndim).repeat(count, axis=0)


def _masks(mask: Any, count: int, ndim: int) -> Sequence[Array | None]:
    if mask is None:
        return []
    if isinstance(mask, Iterable) and getattr(mask, "ndim", ndim + 1) > ndim:
        return mask_stacks(mask, count, ndim, "source_mask")
    return [mask_stack(mask, ndim, "source_mask")] * count


def _network(path: StrPath) -> tuple[Any, ...]:
    from pycongeal._weights import load_weights

    return tuple(load_weights(path))


def _transform(matrix: Array | None) -> Transform | None:
    return None if matrix is None else Transform._trusted(matrix[None], "index")[0]

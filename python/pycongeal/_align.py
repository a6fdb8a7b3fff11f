"""Alignment of one image or volume, or of many, to a target."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pycongeal._align_result import AlignResult
from pycongeal._aligner import Aligner
from pycongeal._arrays import ChannelAxis
from pycongeal._items import Image, Items, item_layout, listed, read_items
from pycongeal._options import Progress
from pycongeal._pairs import pair_up, read_image
from pycongeal._scans.scan import as_scan, as_scans
from pycongeal._scans.world import one_scan
from pycongeal._transform import Transform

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
    source_mask: Image | None = None,
    target_mask: Image | None = None,
    spacing: ArrayLike | None = None,
    weights: StrPath | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
) -> AlignResult:
    """Find the transform that lays `source` over `target`, and check it.

    Parameters
    ----------
    source, target : array_like, nibabel image or path
        Two images or two volumes, of any sizes, which may differ by a gain and an offset. NaN and
        infinite pixels count as missing. Colour against grey is compared in grey. Scans (nibabel
        images, NIfTI or MGZ files) are aligned in world millimetres, whatever their grids.
    model : {"auto", "translation", "rigid", "similarity", "affine", "homography"}
        What may change; "auto" is a homography in 2-D and affine in 3-D or for scans.
    method : {"auto", "lk", "clkn", "features"}
        Lucas-Kanade on pixels; or, in 2-D, on learned features at the coarse levels; or, in 2-D,
        keypoints and RANSAC before it, which take no `init`. "auto" starts cheaply, and searches
        harder only while the fit fails its check.
    init : Transform, optional
        A start, from the source's indices to the target's. By default the centres coincide. For
        scans it is in world space, and by default is searched for.
    source_mask, target_mask : array_like or nibabel image, optional
        True where each image is valid, on its own grid. An image is placed by its header.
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
    The images must show one scene in the same modality. In volumes other than scans, large turns
    and changes of scale need an `init`.

    References
    ----------
    C.-H. Chang, C.-N. Chou and E. Y. Chang, "CLKN: Cascaded Lucas-Kanade networks for image
    alignment", IEEE Conference on Computer Vision and Pattern Recognition, 2017.
    """
    aligner = Aligner(model, method, spacing, weights, channel_axis, workers)
    if isinstance(init, Iterable):
        raise TypeError(
            f"init must be a Transform, not {type(init).__name__}; use Transform(matrix)"
        )
    masks = None if source_mask is None else [source_mask]
    if scan := as_scan(source, "source"):
        only = one_scan(scan, "source", "use align_many, or congeal to correct its motion")
        return aligner.scans([only], target, init, masks, target_mask)[0]
    pairs = pair_up(
        read_image(source, channel_axis, "source"), read_image(target, channel_axis, "target")
    )
    return aligner.arrays(pairs, init, masks, target_mask)[0]


def align_many(
    sources: Items,
    target: Image,
    *,
    model: str = "auto",
    method: str = "auto",
    init: Transform | Iterable[Transform] | None = None,
    source_mask: Image | Iterable[Image | None] | None = None,
    target_mask: Image | None = None,
    spacing: ArrayLike | None = None,
    weights: StrPath | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
    progress: Progress = None,
) -> list[AlignResult]:
    """Align each source to one target, as `align` would, but in parallel and preparing it once.

    Parameters
    ----------
    sources : array_like of shape (N, *shape), or a sequence of arrays, nibabel images or paths
        Images or volumes of any sizes. If one of them or the target is grey, all are compared in
        grey. Each volume of a 4-D scan is a source, and "auto" is then rigid.
    target : array_like, nibabel image or path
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
    aligner = Aligner(model, method, spacing, weights, channel_axis, workers, progress)
    sources = listed(sources)
    if scans := as_scans(sources, workers, "sources"):
        return aligner.scans(scans, target, init, source_mask, target_mask)
    given = read_items(sources, channel_axis, workers, "sources")
    if not (count := sum(map(len, given.arrays))):
        raise ValueError("sources is empty")
    first = given.arrays[0].shape[1:]
    if hasattr(sources, "shape") and item_layout(first, given.channel_axis).ndim < 2:
        raise ValueError(f"sources of shape {(count, *first)} is one image, not several; use align")
    pairs = pair_up(given, read_image(target, channel_axis, "target"))
    return aligner.arrays(pairs, init, source_mask, target_mask)

"""Joint alignment of a set of images or volumes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pycongeal._arrays import ChannelAxis
from pycongeal._channels import Channels
from pycongeal._congeal_arrays import congeal_arrays
from pycongeal._congeal_scans import congeal_scans
from pycongeal._feature_maps import FeatureMaps
from pycongeal._fit import Fitter
from pycongeal._items import (
    Image,
    Items,
    Metadata,
    listed,
    read_paths,
)
from pycongeal._options import (
    EXTENTS,
    MODELS,
    ORDERS,
    Fill,
    Progress,
    choice,
)
from pycongeal._result import CongealResult
from pycongeal._scans.scan import as_scans
from pycongeal._stream.outputs import check_apart
from pycongeal._stream.runner import Runner
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def congeal(
    items: Items,
    *,
    model: str = "auto",
    ordered: bool | None = None,
    lock: str | Iterable[str] = (),
    channels: Channels = None,
    features: str | FeatureMaps = "auto",
    clusters: int = 16,
    criterion: str = "entropy",
    mask: Image | None = None,
    item_masks: Iterable[Image | None] | None = None,
    spacing: ArrayLike | None = None,
    reference: int | Image | None = None,
    init: Iterable[Transform] | None = None,
    shape: Sequence[int] | None = None,
    extent: str = "same",
    max_shift: float | None = None,
    max_rotation: float | None = None,
    max_scale: float | None = None,
    order: int = 1,
    fill: Fill = 0,
    channel_axis: ChannelAxis = "auto",
    axes: str | None = None,
    out: Any = None,
    memory: float | str | None = None,
    client: Any = None,
    workers: int | None = None,
    progress: Progress = None,
) -> CongealResult:
    """Align images or volumes to each other, by minimising the entropy of their pixel stacks.

    Parameters
    ----------
    items : array_like of shape (N, *shape), or a sequence of arrays, nibabel images or paths
        Two or more 2-D or 3-D images, of any sizes. NaN and infinite pixels count as missing.
        Scans (nibabel images, NIfTI or MGZ files, or a folder of those) are aligned in world
        millimetres, whatever their grids. A 4-D scan is a time series, and each volume an item.
        In an ImageJ or OME hyperstack, T counts the items, and Z and C belong to each.
        Memory maps and zarr, HDF5 and Dask arrays are read as they are needed.
    model : {"auto", "translation", "rigid", "similarity", "affine", "homography"}
        What may change; "auto" is affine, or rigid if `ordered` or for a file with a time axis.
        Homographies are for 2-D.
    ordered : bool, optional
        Whether the items are a series, in which neighbours are alike: a time-lapse or serial
        sections. It may then drift beyond the field of view. By default it is true for one file
        with a time axis. If it is True, the planes of a lone volume's file are the items.
    lock : str or sequence of str
        What may not change, though the model has it: "shift", "rotation" or "shear", each also
        with "_x", "_y" or "_z" for one axis; "scale", "stretch" or "perspective". x is along
        columns, y rows and z planes, so "rotation_z" is the turn in the plane.
    channels : int, str or a sequence of them, optional
        The channels that drive the fit, by index from 0, or by the name that a file gives them; by
        default all. Every channel moves.
    features : {"auto", "intensity", "contrast", "bins", "orientation", "sift", "given"}, or maps
        What is compared: grey levels up to a gain and an offset; local contrast, which ignores
        shading; or soft histogram bins, which assume no shape of distribution. "auto" takes
        intensity for two-valued images and where items differ only by noise, else contrast.
        For distinct objects of one kind, such as faces: the directions of edges, or clusters of
        SIFT-like descriptors. "given" takes the items' channels as they are. Your own maps, one
        for each item, or a function that makes an item's, are fitted in place of the items. A map
        covers its item, at any resolution, and has its channels first or last.
    clusters : int
        For "sift", from 2 to 64.
    criterion : {"entropy", "variance"}
        Entropy trusts a pixel the more its stack agrees, and discounts outliers. Variance is plain
        least squares.
    mask : array_like or nibabel image, optional
        True where to look, on the template's grid. An image is placed by its header, and without
        a `reference` its grid becomes the template's.
    item_masks : sequence of array_like, nibabel image or None, optional
        True where each item is valid, on its own grid. Other pixels are left out of the fit and
        the template.
    spacing : sequence of float, optional
        The size of a pixel along each axis, so that "rigid" means rigid in physical space.
        Transforms stay in index units. By default it is what ImageJ or OME files state. Scans have
        theirs in their headers.
    reference : int, array_like, or for scans a nibabel image or path, optional
        The item, or a further image, whose frame and grid the output takes. By default the output
        has the items' mean pose.
    init : sequence of Transform, optional
        A start for each item, towards the template. By default the centres coincide. For scans it
        is in world space, and by default is searched for.
    shape : sequence of int, optional
        The template's spatial shape; by default the reference's, or the median of the items'. The
        grid of scans is cropped or padded to it.
    extent : {"same", "union", "common"}
        The output's field of view: the template's; one that holds every `ok` item; or the largest
        box that they all cover. Transforms and the funnel lead to that grid.
    max_shift, max_rotation, max_scale : float, optional
        How far an item may move from its start: at the centre, in pixels or the units of a
        `spacing` that is given; in degrees; and as a ratio in any direction, such as 1.2. Where a
        file states the spacing, a shift is measured in widths of a pixel.
    order, fill
        How `aligned` is resampled, as in `warp`. For arrays, `fill` may be "template": that leaves
        no false edges, as is best before recognition or PCA.
    channel_axis : int, None or "auto"
        The axis of one item that holds channels. By default the last, if its length is 1, 3 or 4.
    axes : str, optional
        For paths of TIFF and .npy files, a letter for each of their axes, such as "TZYX", as in
        `io.read_images`.
    out : array or path, optional
        Where the aligned items are written as they are made: a zarr array, HDF5 dataset or memory
        map of their shape, or the name of an .npy file. For scans, a folder.
    memory : int or str, optional
        About how many bytes of pixels to hold, such as "2GB"; by default an eighth of the machine's
        memory. Files and array-likes of over half of that are streamed, and read twice.
    client : dask.distributed.Client, optional
        A cluster to do the work. Its workers read the items, so they must see the same files.
    workers : int, optional
        Threads to use; by default every CPU that the process may use. The result is the same.
    progress : callable, optional
        Called now and then with the fraction done.

    Returns
    -------
    CongealResult
        An item that is blank or does not belong is flagged there, and raises nothing.

    Raises
    ------
    ValueError
        Also if there is no common extent, or the union is over 100 times the size of an item. The
        error's attribute ``result`` then holds the fit, with ``extent="same"``.

    Notes
    -----
    Items, or in a series neighbours, must overlap by about half or more. Similar but distinct
    objects, such as the faces of different people, must start within a fraction of their size,
    and want a `mask`.

    References
    ----------
    E. Learned-Miller, "Data driven image models through continuous joint alignment", IEEE
    Transactions on Pattern Analysis and Machine Intelligence 28(2), 2006.
    """
    choice("model", model, MODELS)
    choice("order", order, ORDERS)
    choice("ordered", ordered, (None, True, False))
    if choice("extent", extent, EXTENTS) and shape is not None:
        raise ValueError(f"give shape or extent={extent!r}, not both")
    bounds = max_shift, max_rotation, max_scale
    maps = None if isinstance(features, str) else features
    kind = features if isinstance(features, str) else "given"
    items, runner = listed(items), Runner(workers, memory, client, writes=out is not None)
    given, scans = items, as_scans(items, workers, room=runner.room)
    if scans and (maps is not None or channels is not None or axes is not None):
        raise TypeError("feature maps, channels and axes go with arrays, and the items are scans")
    if scans:
        timed = len(scans) == 1 < len(scans[0].stack)
    else:
        items = read_paths(items, axes, workers, ordered=bool(ordered), room=runner.room)
        timed = Metadata.of(items).has_time_axis
    ordered = timed if ordered is None else bool(ordered)
    if model == "auto" and (ordered or timed):
        model = "rigid"
    lock = lock if isinstance(lock, str) else tuple(lock)
    fitter = Fitter(model, kind, clusters, criterion, bounds, runner, ordered, lock)
    options: dict[str, Any] = {
        "mask": mask,
        "item_masks": item_masks,
        "spacing": spacing,
        "reference": reference,
        "init": init,
        "shape": shape,
        "extent": extent,
        "order": order,
        "fill": fill,
        "channel_axis": channel_axis,
        "out": out,
        "progress": progress,
    }
    if scans:
        return congeal_scans(scans, fitter, **options)
    check_apart(out, given)
    return congeal_arrays(items, fitter, maps=maps, channels=channels, **options)

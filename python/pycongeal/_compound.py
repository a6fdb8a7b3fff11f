"""One clean image from repeated frames."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, ChannelAxis
from pycongeal._items import Items, gather_items, listed
from pycongeal._options import (
    MODELS,
    Progress,
    choice,
    count_of,
    flag,
    item_index,
    number,
    spacing_matrix,
    thread_count,
)
from pycongeal._scans.scan import Scan, as_scans
from pycongeal._scans.world import check_comparable, placements, to_world
from pycongeal._status import Status, are_ok
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

#: In the order of the core's enumeration.
METHODS = ("spectral", "independence", "mean")


@dataclass(frozen=True, eq=False, repr=False)
class CompoundResult:
    """What `compound` made, and what it did with each frame.

    Attributes
    ----------
    image : ndarray of float, or nibabel image
        The result; NaN where every frame is missing.
    noise : ndarray of float, or nibabel image
        The standard deviation of the noise in the mean of the frames, before any filtering.
    transforms : tuple of Transform
        From each frame to the result: the identity for one that has not moved.
    ok : ndarray of bool
        Whether each frame's alignment was checked and holds. The others are left out, unless
        none holds: then all are taken as they lie.
    status : tuple of Status
        If not, why.
    weights : ndarray
        Each frame's share of the mean; 0 if it was left out, or repeats another.
    gains : ndarray
        The relative gain of each frame that has a share, which was divided out.
    rejected : ndarray
        The share of each frame's pixels that were left out as outliers.
    method : str
        As asked for.
    model : str or None
        The richest model by which a frame was moved; None if none was.
    speckle : bool
        Whether the noise was taken to multiply the signal.
    reference : int
        The frame whose grid the result has.
    channel_axis : int or None
        The axis of `image` that holds channels.
    """

    image: Any
    noise: Any
    transforms: tuple[Transform, ...]
    ok: Array
    status: tuple[Status, ...]
    weights: Array
    gains: Array
    rejected: Array
    method: str
    model: str | None
    speckle: bool
    reference: int
    channel_axis: int | None
    #: The frames and the result, as stacks, for `plot`.
    _stacks: tuple[list[Array], Array]

    def plot(self) -> Image:
        """Return a picture of one frame, the plain mean and the result."""
        from pycongeal._pictures.compound import frame_mean_result

        return frame_mean_result(*self._stacks, self.reference, self.method)

    def __repr__(self) -> str:
        return (
            f"CompoundResult({np.count_nonzero(self.weights)} of {len(self.ok)} frames, "
            f"shape={self.image.shape}, method={self.method!r}, model={self.model!r})"
        )


def compound(
    frames: Items,
    *,
    method: str = "spectral",
    align: str | None = "auto",
    reference: int | None = None,
    reject: bool = True,
    speckle: bool | Literal["auto"] = "auto",
    smoothness: float | None = None,
    independence: float | None = None,
    window: int | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
    progress: Progress = None,
) -> CompoundResult:
    """Make one clean image of two or more noisy frames of a scene.

    The frames' differences measure their noise, so no noise level is asked for. Frames may differ
    in position, gain and noise.

    Parameters
    ----------
    frames : array_like of shape (N, *shape), or a sequence of arrays, nibabel images or paths
        2-D or 3-D images, grey or with channels. NaN and infinite pixels count as missing.
    method : {"spectral", "independence", "mean"}
        "spectral" keeps each frequency, at each place, as far as it exceeds the noise there.
        "independence" smooths until the frames' residuals would begin to correlate. "mean" does no
        spatial filtering, and suits photometry and faint texture.
    align : "auto", None or a model of `congeal`
        How the frames may have moved. "auto" takes the simplest motion that fits, from none to a
        homography in 2-D or an affine map in 3-D. A frame that has not moved is not resampled.
    reference : int, optional
        The frame whose pose and grid the result takes. By default it has the frames' mean pose, or
        one that most of them share.
    reject : bool
        Whether to leave out hot pixels, and things that are in one frame only.
    speckle : bool or "auto"
        Whether the noise multiplies the signal, so that it is best filtered on a log scale. Frames
        that are on a log scale already, as scanners display them, need no such treatment.
    smoothness, independence : float, optional
        For "independence", the weights of those terms, the data's being 1; by default 2 and 100.
        An `independence` of 0 gives the plain maximum a posteriori estimate.
    window : int, optional
        For "independence", the side of the window in which residuals are compared: odd, from 3 to
        25. By default 15 in an image and 7 in a volume.
    spacing, channel_axis, workers, progress
        As in `congeal`.

    Returns
    -------
    CompoundResult

    Notes
    -----
    Noise that the frames share, such as a sensor's fixed pattern, is kept as signal. "spectral"
    flattens texture that is fainter than the noise.
    """
    tuning: dict[str, Any] = {
        "smoothness": None if smoothness is None else number("smoothness", smoothness),
        "independence": None if independence is None else number("independence", independence),
        "window": None if window is None else count_of("window", window),
    }
    named = [name for name, value in tuning.items() if value is not None]
    if named and method != "independence":
        raise ValueError(f"{' and '.join(named)} can be set only for method='independence'")
    model = choice("align", align, (None, *MODELS)) - 2
    settings: dict[str, Any] = {
        "method": choice("method", method, METHODS),
        "align": align is not None,
        "model": model if model >= 0 else None,
        "reject": flag("reject", reject),
        "speckle": (None, False, True)[choice("speckle", speckle, ("auto", False, True))],
        "workers": thread_count(workers),
    }

    frames = listed(frames)
    if scans := as_scans(frames, workers, "frames"):
        _check_scans(scans, align, spacing)
        stacks, worlds = [s.stack for s in scans], np.array([s.world_from_index for s in scans])
    else:
        given = gather_items(frames, channel_axis, workers, "compound", "frames")
        stacks, worlds = given.stacks, spacing_matrix(spacing, given.layout.ndim)[None]
    if reference is not None:
        reference = item_index(reference, sum(map(len, stacks)))
    found = _core.compound(
        stacks,
        world_from_index=worlds,
        reference=reference,
        progress=progress,
        **tuning,
        **settings,
    )

    dtype = np.result_type(np.float32, *(stack.dtype for stack in stacks))
    image, noise = found["image"], found["noise"]
    if (found["scale"], found["offset"]) != (1, 0):
        scale = np.float64(found["scale"])
        with np.errstate(over="ignore"):  # The noise beside a marker such as 3e38 may pass that.
            image, noise = image * scale + found["offset"], (noise * scale).astype(dtype)
    image, noise = image.astype(dtype, copy=False), noise.astype(dtype, copy=False)
    if scans:
        owners = [scan for scan in scans for _ in scan.stack]
        target = owners[found["reference"]]
        images = [target.like(image), target.like(noise)]
        matrices = to_world(found["transforms"], placements(scans), target.world_from_index)
        transforms = Transform._trusted(matrices, "world")
    else:
        images = [given.layout.from_stack(stack)[0] for stack in (image, noise)]
        transforms = Transform._trusted(found["transforms"], "index")
    status = tuple(map(Status, found["status"]))
    return CompoundResult(
        image=images[0],
        noise=images[1],
        transforms=transforms,
        ok=are_ok(status),
        status=status,
        weights=np.array(found["weights"]),
        gains=np.array(found["gains"]),
        rejected=np.array(found["rejected"]),
        method=method,
        model=(None, *MODELS[1:])[found["model"] + 1],
        speckle=found["speckle"],
        reference=found["reference"],
        channel_axis=None if scans else given.layout.channel_axis,
        _stacks=(stacks, image),
    )


def _check_scans(scans: list[Scan], align: str | None, spacing: ArrayLike | None) -> None:
    check_comparable(scans, spacing)
    for scan in scans:
        if align is None and not scan.grid.matches(scans[0].grid):
            raise ValueError(
                f"{scan.name} and {scans[0].name} are on different grids, so they must be "
                "aligned; leave align at its default"
            )

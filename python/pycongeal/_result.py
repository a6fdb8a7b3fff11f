"""What `congeal` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pycongeal._arrays import Array
from pycongeal._drift import Drift
from pycongeal._motion import Motion
from pycongeal._status import Status
from pycongeal._stream.lazy import mapped
from pycongeal._stream.sources import opened
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from PIL.Image import Image

    from pycongeal._funnel import Funnel


@dataclass(frozen=True, eq=False, repr=False)
class CongealResult:
    """What `congeal` found. Every item keeps its place, whatever its status.

    Attributes
    ----------
    transforms : tuple of Transform
        From each item's indices to the template's, or for scans from its world to the template's
        in RAS millimetres; a best guess where `ok` is False.
    aligned : ndarray, or nibabel images
        The items on the template's grid, in the input's type. For scans, a tuple with an image for
        each; for a lone time series, one 4-D image. If the set was streamed it is `Lazy`, as
        are the voxels of scans; with `out`, it is that array.
    valid : ndarray of bool or Lazy, shape (N, *grid)
        Where each aligned item is in view.
    template : ndarray of float, or nibabel image
        The mean of the aligned items that are `ok` (of all, if none is); 0 where none is in view.
        Scans are first brought to one brightness, the median of theirs.
    before : ndarray of float, or nibabel image
        The mean of the same items at their starting poses. For scans it is worked out, from the
        inputs, when its voxels are first read.
    entropy : ndarray
        The mean entropy of the pixel stacks, in bits, at each sweep. It need not fall at every one.
    scores : ndarray
        Each item's correlation, in fine detail, with the mean of the others; at most 1.
        From `congeal_with`, the scorer's.
    ok : ndarray of bool
        Whether each item's fit was checked and holds.
    status : tuple of Status
        If not, why.
    model, features, criterion : str
        What was used, with "auto" resolved.
    channel_axis : int or None
        The axis of an item, and of the template, that holds channels.
    names : tuple of str
        For scans, what each item is called: its file's name, if it has one.
    funnel : Funnel or None
        The run's models, through which new items can be aligned; None if all items were blank,
        and from `congeal_with`.
    motion : Motion or None
        For a series of scans, the translations, rotations and framewise displacement.
    ordered : bool
        Whether the items were fitted as a series.
    drift : Drift or None
        For a series of arrays, the shifts and rotations over time, as a table and a plot.
    extent : str
        Which field of view the template's grid is: "same", "union" or "common".
    spacing : tuple of float, or None
        For arrays, the size of a pixel that the fit used: as given, or as the files state it.
    channels : tuple of int, or None
        The channels that drove the fit, if only some did.
    unread : dict
        By index, why each of some items of a streamed set could not be read. They are flagged.
    """

    transforms: tuple[Transform, ...]
    aligned: Any
    valid: Array
    template: Any
    before: Any
    entropy: Array
    scores: Array
    ok: Array
    status: tuple[Status, ...]
    model: str
    features: str
    criterion: str
    channel_axis: int | None
    names: tuple[str, ...] = ()
    motion: Motion | None = None
    funnel: Funnel | None = None
    ordered: bool = False
    drift: Drift | None = None
    extent: str = "same"
    spacing: tuple[float, ...] | None = None
    channels: tuple[int, ...] | None = None
    unread: dict[int, str] = field(default_factory=dict)

    def plot(self) -> Image:
        """Return a picture of the mean before and after, above some of the aligned items."""
        if not isinstance(self.template, np.ndarray):
            from pycongeal._pictures.scans import means_and_items

            return means_and_items(self)
        from pycongeal._pictures.images import before_after

        before, template, aligned = self.before, self.template, self.aligned
        if (axis := self.channel_axis) is not None:
            before, template = np.moveaxis(before, axis, -1), np.moveaxis(template, axis, -1)
            aligned = mapped(opened(aligned, "aligned"), lambda a: np.moveaxis(a, axis + 1, -1))
        channels = None if axis is None else -1
        return before_after(before, template, aligned, self.ok, channel_axis=channels)

    def __repr__(self) -> str:
        return (
            f"CongealResult({self.ok.sum()} of {len(self.ok)} ok, shape={self.template.shape}, "
            f"model={self.model!r}, features={self.features!r})"
        )

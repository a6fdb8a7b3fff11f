"""What `congeal` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pycongeal._arrays import Array
from pycongeal._status import Status
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True, eq=False, repr=False)
class CongealResult:
    """What `congeal` found. Every item keeps its place, whatever its status.

    Attributes
    ----------
    transforms : tuple of Transform
        From each item's indices to the template's; a best guess where `ok` is False.
    aligned : ndarray
        The items on the template's grid, in the input's type.
    valid : ndarray of bool, shape (N, *grid)
        Where each aligned item is in view.
    template : ndarray of float
        The mean of the aligned items that are `ok` (of all, if none is); 0 where none is in view.
    before : ndarray of float
        The mean of the same items at their starting poses.
    entropy : ndarray
        The mean entropy of the pixel stacks, in bits, at each sweep. It need not fall at every one.
    scores : ndarray
        Each item's correlation, in fine detail, with the mean of the others; at most 1.
    ok : ndarray of bool
        Whether each item's fit was checked and holds.
    status : tuple of Status
        If not, why.
    model, features, criterion : str
        What was used, with "auto" resolved.
    channel_axis : int or None
        The axis of an item, and of the template, that holds channels.
    """

    transforms: tuple[Transform, ...]
    aligned: Array
    valid: Array
    template: Array
    before: Array
    entropy: Array
    scores: Array
    ok: Array
    status: tuple[Status, ...]
    model: str
    features: str
    criterion: str
    channel_axis: int | None

    def plot(self) -> Image:
        """Return a picture of the mean before and after, above some of the aligned items."""
        from pycongeal._picture import before_after

        before, template, aligned = self.before, self.template, self.aligned
        if (axis := self.channel_axis) is not None:
            before, template = np.moveaxis(before, axis, -1), np.moveaxis(template, axis, -1)
            aligned = np.moveaxis(aligned, axis + 1, -1)
        channels = None if axis is None else -1
        return before_after(before, template, aligned, self.ok, channel_axis=channels)

    def __repr__(self) -> str:
        return (
            f"CongealResult({self.ok.sum()} of {len(self.ok)} ok, shape={self.template.shape}, "
            f"model={self.model!r}, features={self.features!r})"
        )

"""A mosaic's layout, and the picture that it makes of a set of images."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, ChannelAxis
from pycongeal._items import Items
from pycongeal._mosaic_inputs import Pictures, gather_pictures, has_alpha
from pycongeal._options import ORDERS, Progress, choice, flag, number, spatial_shape, thread_count
from pycongeal._status import Status, are_ok
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True, eq=False, repr=False)
class MosaicLayout:
    """Where the images of a mosaic lie. `MosaicResult` describes the fields."""

    shape: tuple[int, ...]
    item_shapes: tuple[tuple[int, ...], ...]
    transforms: tuple[Transform, ...]
    status: tuple[Status, ...]
    placed: Array
    groups: Array
    scores: Array
    reference: int
    model: str

    @property
    def ok(self) -> Array:
        """Whether each image's place was checked and holds."""
        return are_ok(self.status)

    def apply(
        self,
        images: Items,
        *,
        compensate: bool = True,
        order: int = 1,
        fill: float = 0,
        alpha: bool | Literal["auto"] = "auto",
        channel_axis: ChannelAxis = "auto",
        workers: int | None = None,
        progress: Progress = None,
    ) -> MosaicResult:
        """Make a mosaic of other images in the same places: another channel, or later frames.

        Gains, vignetting and seams are found anew.

        Parameters
        ----------
        images : array_like of shape (N, rows, cols), a sequence of arrays or paths, or a folder
            As many as before, in the same order and of the same sizes; of any type and channels.
        compensate, order, fill, alpha, channel_axis, workers, progress
            As in `mosaic`.

        Returns
        -------
        MosaicResult
        """
        pictures = gather_pictures(images, channel_axis, workers)
        if len(pictures.shapes) != len(self.item_shapes):
            raise ValueError(
                f"the mosaic was laid out for {len(self.item_shapes)} images, not "
                f"{len(pictures.shapes)}; pass one for each, those that were left out included"
            )
        for name, shape, own in zip(pictures.names, pictures.shapes, self.item_shapes, strict=True):
            if shape != own:
                raise ValueError(f"image {name} has shape {shape}, but its transform is for {own}")
        alpha = has_alpha(pictures.stacks, alpha)
        return self._blend(pictures, compensate, order, fill, alpha, workers, progress)

    def _blend(
        self,
        pictures: Pictures,
        compensate: bool,
        order: int,
        fill: float,
        alpha: bool,
        workers: int | None,
        progress: Progress,
    ) -> MosaicResult:
        first, used = pictures.stacks[0], np.flatnonzero(self.placed)
        out = np.empty((1, 1, *spatial_shape(self.shape, 2), first.shape[-1]), first.dtype)
        valid = np.empty(self.shape, bool)
        gains = np.ones((len(self.placed), first.shape[-1]))
        gains[used], vignetting = _core.blend(
            [pictures.stacks[i] for i in used],
            np.array([self.transforms[i].matrix for i in used]),
            out,
            valid,
            compensate=flag("compensate", compensate),
            alpha=alpha,
            order=choice("order", order, ORDERS),
            fill=number("fill", fill),
            workers=thread_count(workers),
            progress=progress,
        )
        if alpha and fill != 0:
            out[0, 0, ~valid, -1] = 0
        axis = pictures.layout.channel_axis
        return MosaicResult(
            **{name: getattr(self, name) for name in MosaicLayout.__dataclass_fields__},
            image=pictures.layout.from_stack(out)[0].astype(pictures.dtype, copy=False),
            valid=valid,
            gains=gains[:, 0] if axis is None else gains,
            vignetting=vignetting,
            names=pictures.names,
            alpha=alpha,
            channel_axis=axis,
        )


@dataclass(frozen=True, eq=False, repr=False)
class MosaicResult(MosaicLayout):
    """What `mosaic` made, and where it put each image.

    Attributes
    ----------
    image : ndarray
        The mosaic, with the images' pixel type and channels.
    valid : ndarray of bool
        Where some image covers it. The other pixels hold `fill`.
    shape : tuple of int
        Its rows and columns.
    transforms : tuple of Transform
        From each image to the mosaic's pixels; the identity for one that is not placed.
    ok : ndarray of bool
        Whether each image's place was checked and holds.
    status : tuple of Status
        If not, why.
    placed : ndarray of bool
        Whether each image is in the mosaic: it is ok, or it stays where the stage had it. If
        no two images overlap, the mosaic is the reference alone, flagged.
    groups : ndarray of int
        Images that overlap, directly or through others, share a number. The mosaic is of group 0,
        the largest. An image that overlaps none has -1.
    scores : ndarray
        Each image's mean correlation, in fine detail, with those that it overlaps.
    gains : ndarray of shape (N,) or (N, channels)
        Each image's relative exposure, which was divided out.
    vignetting : float
        The light at an image's corners, as a share of that at its centre; that loss was divided
        out too. It is 1 unless the images have one size and their overlaps clearly show less.
    reference : int
        The image whose plane and scale the mosaic has.
    names : tuple of str
        The images' file names, or else their numbers.
    item_shapes : tuple of tuple of int
        The rows and columns of each.
    model : str
        As asked for.
    alpha : bool
        Whether the last channel was taken as opacity.
    channel_axis : int or None
        The axis of `image` that holds channels.
    """

    image: Array
    valid: Array
    gains: Array
    vignetting: float
    names: tuple[str, ...]
    alpha: bool
    channel_axis: int | None

    def plot(self) -> Image:
        """Return the mosaic with each image's outline and number; flagged ones are red."""
        from pycongeal._pictures.mosaic import outlined

        return outlined(self)

    def __repr__(self) -> str:
        groups = f", {self.groups.max() + 1} separate groups" * int(self.groups.max() > 0)
        return (
            f"MosaicResult({np.count_nonzero(self.ok)} of {len(self.status)} images ok{groups}, "
            f"shape={self.image.shape}, model={self.model!r})"
        )

"""What `find_anchors` returns, and what its `locate` does."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, ChannelAxis
from pycongeal._items import item_layout, read_items
from pycongeal._options import Progress, spacing_matrix, thread_count
from pycongeal._scans.scan import as_scan
from pycongeal._scans.world import check_comparable
from pycongeal._status import Checked, Status
from pycongeal._storage import StrPath, is_path, load_npz, save_npz
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

_MOST_BYTES = 2**32
_WHAT_TO_LOCATE = {
    True: "scans, so this must be one too; wrap an array as nibabel.Nifti1Image(array, affine)",
    False: "arrays, so this must be one too, with the same order of axes",
}


@dataclass(frozen=True, eq=False, repr=False)
class Located(Checked):
    """Where `Anchors.locate` found the anchors in one image.

    Attributes
    ----------
    points : ndarray, shape (count, ndim)
        In the image's own coordinates. An anchor that was not found is where `best_guess` puts it,
        or NaN if there is none.
    found : ndarray of bool, shape (count,)
        Whether each anchor was seen there. None is, in an image that does not match.
    scores : ndarray, shape (count,)
        The correlation, in fine detail, of the image with each anchor's window.
    status : Status
        Whether enough anchors were found to trust `transform`, and if not, why.
    best_guess : Transform or None
        The estimate, whatever the status; None if there is none.
    """

    points: Array
    found: Array
    scores: Array
    status: Status
    best_guess: Transform | None

    def _failure(self) -> str:
        return (
            f"{self.status.name}: {self.found.sum()} of {len(self.found)} anchors were found, too "
            "few to fix a transform"
        )

    def __repr__(self) -> str:
        return f"Located({self.status.name}, {self.found.sum()} of {len(self.found)} found)"


@dataclass(frozen=True, eq=False, repr=False)
class Anchors:
    """What `find_anchors` found, best first. Points are RAS millimetres for scans, else indices.

    Attributes
    ----------
    points : ndarray, shape (count, ndim)
        The anchors, in the frame of the aligned items.
    scores : ndarray, shape (count,)
        The mean correlation, in fine detail, of an item's congealed window with the others'.
    window : float
        The width of the windows, in millimetres or the units of `spacing`.
    item_points : ndarray, shape (N, count, ndim)
        Where each anchor lies in each aligned item; `points` where it was not found, and NaN in an
        item that `congeal` flagged.
    item_found, item_scores : ndarray, shape (N, count)
        Whether it was found there, and how well it matches.
    """

    points: Array
    scores: Array
    window: float
    item_points: Array
    item_found: Array
    item_scores: Array
    _fields: dict[str, Any]

    @classmethod
    def _from_fields(cls, given: dict[str, Any]) -> Anchors:
        """Wrap the core's dictionary, with `units` (of `points`, in its world) and `item_*`."""
        fields = {name: np.asarray(value) for name, value in given.items()}
        units, count = fields["units"], len(fields["scores"])
        ndim = len(units)
        items = (*fields["item_found"].shape[:1], count)
        # The kinds of number that each field may hold, and its shape.
        forms: dict[str, tuple[str, tuple[int, ...]]] = {
            "units": ("f", (ndim,)),
            "side": ("i", ()),
            "scanner": ("b", ()),
            "shape": ("i", (3,)),
            "grids": ("f", (2, ndim + 1, ndim + 1)),
            "mean": ("f", (*fields["mean"].shape, 0, 0, 0)[:3]),
            "windows": ("f", (fields["windows"].size,)),
            "points": ("f", (count, 3) if count else (0,)),
            "scores": ("f", (count,)),
            "item_points": ("f", (*items, ndim)),
            "item_scores": ("f", items),
            "item_found": ("b", items),
        }
        for name, (kind, shape) in forms.items():
            field = fields[name]
            too_large = kind == "i" == field.dtype.kind and (field != field.astype(np.int32)).any()
            if (field.dtype.kind, field.shape) != (kind, shape) or too_large:
                raise ValueError(f"damaged: {name} is {field.dtype} of shape {field.shape}")
        return cls(
            points=fields["points"].reshape(count, 3)[:, :ndim] / units,
            scores=fields["scores"].copy(),
            window=float(fields["side"] * np.linalg.norm(fields["grids"][0, :ndim, 0])),
            item_points=fields["item_points"],
            item_found=fields["item_found"],
            item_scores=fields["item_scores"],
            _fields=fields,
        )

    def locate(
        self,
        item: Any,
        *,
        spacing: ArrayLike | None = None,
        channel_axis: ChannelAxis = "auto",
        workers: int | None = None,
        progress: Progress = None,
    ) -> Located:
        """Find the anchors in a new image, of any grid, pose, intensity scale and shading.

        Parameters
        ----------
        item : nibabel image, array_like or path
            One scan if the anchors came from scans, else one image. NaN pixels are missing.
        spacing : sequence of float, optional
            The size of an array's pixel along each axis; by default that of the aligned items.
        channel_axis, workers, progress
            As in `find_anchors`.

        Returns
        -------
        Located
            An image that is blank or shows something else is not `ok`, and raises nothing.
        """
        threads, units, scanner = thread_count(workers), self._fields["units"], self._of_scans
        scan = as_scan(item, "item")
        if scanner != (scan is not None):
            raise TypeError(f"item: these anchors come from {_WHAT_TO_LOCATE[scanner]}")
        if scan is None:
            groups = read_items(item if is_path(item) else [item], channel_axis, threads, "items")
            layout = item_layout(groups.arrays[0].shape[1:], groups.channel_axis)
            if layout.ndim != len(units):
                raise ValueError(f"item is {layout.ndim}-D but the anchors are {len(units)}-D")
            stacks = [grey_stack(layout.to_stack(group)) for group in groups.arrays]
            placement = spacing_matrix(units if spacing is None else spacing, len(units))
            own_units = placement.diagonal()[:-1]
        else:
            check_comparable([scan], spacing)
            stacks, placement, own_units = [scan.stack], scan.world_from_index, units
        if (images := sum(map(len, stacks))) > 1:
            raise ValueError(f"item holds {images} images; locate takes one at a time")

        code, matrix, seen = _core.locate_anchors(
            self._fields,
            stacks,
            world_from_index=placement[None],
            workers=threads,
            progress=progress,
        )
        guess = None
        if matrix is not None:
            matrix = matrix * [*own_units, 1] / np.array([*units, 1])[:, None]
            (guess,) = Transform._trusted(matrix[None], "world" if scanner else "index")
        points, scores, found = sightings(seen, own_units)
        return Located(points, found, scores, Status(code), guess)

    def save(self, path: StrPath) -> None:
        """Write an NPZ file, with all that `locate` needs: the mean of the items is part of it."""
        save_npz(path, self._fields)

    @classmethod
    def load(cls, path: StrPath) -> Anchors:
        """Read a file that `save` wrote."""
        return load_npz(path, cls._from_fields, max_bytes=_MOST_BYTES)

    def plot(self) -> Image:
        """Return a picture of the items' mean: three slices through each anchor, or one image."""
        from pycongeal._pictures.anchors import marked_slices

        points = self.points * self._fields["units"]
        mean, placement = self._fields["mean"], self._fields["grids"][1]
        return marked_slices(mean, placement, points, self.scores, self.window, self._of_scans)

    @property
    def _of_scans(self) -> bool:
        return bool(self._fields["scanner"])

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        scores = f", scores {self.scores[-1]:.2f} to {self.scores[0]:.2f}" if len(self) else ""
        return f"Anchors({len(self)} in {self.points.shape[1]}-D, window={self.window:.3g}{scores})"


def grey_stack(stack: Array) -> Array:
    """Return a stack with its channels averaged."""
    return stack if stack.shape[-1] == 1 else stack.mean(-1, np.float32, keepdims=True)


def sightings(seen: tuple[Any, Any, Any], units: Array) -> tuple[Array, Array, Array]:
    """Return the core's points, in `units`, with their scores and whether each was found."""
    points, scores, found = seen
    points = np.reshape(points, (-1, 3))[:, : len(units)] / units
    return points, np.array(scores, float), np.array(found, bool)

"""How the scene moved during a series of images or volumes."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pycongeal._arrays import Array
from pycongeal._motion import euler_angles
from pycongeal._status import Status
from pycongeal._storage import StrPath, replacing

if TYPE_CHECKING:
    from PIL.Image import Image

    from pycongeal._fit import Fit
    from pycongeal._items import Metadata


@dataclass(frozen=True, eq=False, repr=False)
class Drift:
    """Where the scene is in each frame, relative to one frame. It does not depend on `extent`.

    x is along columns, y along rows and z along planes.

    Attributes
    ----------
    origin : int
        The frame that has no drift: the `reference` item, or else the first that is `ok`.
    shifts : ndarray of shape (N, ndim)
        How far the point at that frame's centre has moved, in pixels and in index order.
    rotations : ndarray of shape (N, 1) or (N, 3)
        Degrees about z, and in 3-D about y and x, in that order, in physical space and signed as
        in `Transform.rotation`. Of a model beyond rigid, this is the nearest rotation.
    scales : ndarray of shape (N,)
        How much the scene has grown, as a ratio of lengths.
    times : ndarray of shape (N,), or None
        Seconds since the first frame, if the file states an interval.
    spacing, unit
        The size of a pixel, if known, and the unit of a size that a file states.
    model, scores, ok, status
        As in the result.
    """

    origin: int
    shifts: Array
    rotations: Array
    scales: Array
    times: Array | None
    spacing: tuple[float, ...] | None
    unit: str | None
    model: str
    scores: Array
    ok: Array
    status: tuple[Status, ...]

    @classmethod
    def _undone_by(cls, fit: Fit, origin: int, shape: tuple[int, ...], stated: Metadata) -> Drift:
        """Return the drift that a fit undoes. `shape` is that of the frame `origin`."""
        ndim, centre = len(shape), (np.array(shape) - 1) / 2
        poses = np.linalg.inv(fit.matrices) @ fit.matrices[origin]
        poses /= (poses[:, -1] @ [*centre, 1])[:, None, None]
        places = poses[:, :-1] @ [*centre, 1]
        # The derivative at the centre, which for a homography is not the matrix's own corner.
        slopes = poses[:, :-1, :-1] - places[..., None] * poses[:, -1:, :-1]
        sizes = np.array(stated.spacing or [1.0] * ndim)
        solid = np.tile(np.eye(3), (len(poses), 1, 1))
        solid[:, -ndim:, -ndim:] = sizes[:, None] * slopes / sizes
        angles, ok = euler_angles(solid)[:, : 3 if ndim == 3 else 1], fit.fields["ok"]
        angles[ok] = np.unwrap(angles[ok], axis=0)
        return cls(
            origin,
            places - centre,
            np.degrees(angles),
            np.abs(np.linalg.det(slopes)) ** (1 / ndim),
            None if stated.interval is None else stated.interval * np.arange(len(poses)),
            stated.spacing,
            stated.unit,
            *(fit.fields[name] for name in ("model", "scores", "ok", "status")),
        )

    @property
    def table(self) -> dict[str, Array]:
        """Named columns with a row for each frame, as ``pandas.DataFrame`` takes them."""
        table: dict[str, Array] = {"frame": np.arange(len(self.ok))}
        if self.times is not None:
            table["time_s"] = self.times
        table |= {f"shift_{axis}_px": v for axis, v in by_axis(self.shifts).items()}
        if self.spacing is not None:
            shifts = by_axis(self.shifts * self.spacing).items()
            table |= {f"shift_{axis}_{self.unit or 'scaled'}": v for axis, v in shifts}
        if self.model != "translation":
            table |= {f"rotation_{axis}_deg": v for axis, v in by_axis(self.rotations).items()}
        if self.model not in ("translation", "rigid"):
            table["scale"] = self.scales
        status = np.array([one.name for one in self.status])
        return table | {"score": self.scores, "ok": self.ok, "status": status}

    def save(self, path: StrPath) -> None:
        """Write `table` as CSV. A flagged frame has its best guess."""
        table = self.table
        columns: list[Any] = [
            (column.round(6) + 0 if column.dtype.kind == "f" else column).tolist()
            for column in table.values()
        ]
        with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as out:
            csv.writer(out, lineterminator="\n").writerows([table, *zip(*columns, strict=True)])

    def plot(self) -> Image:
        """Return a picture of the drift and the scores over time, with flagged frames marked."""
        from pycongeal._pictures.motion import drift_curves

        return drift_curves(self)

    def __repr__(self) -> str:
        farthest = np.linalg.norm(self.shifts[self.ok], axis=1).max(initial=0)
        return f"Drift({len(self.ok)} frames, up to {farthest:.2f} px from frame {self.origin})"


def by_axis(values: Array) -> dict[str, Array]:
    """Name columns that are in index order, x first. A lone column is a rotation about z."""
    return dict(zip("xyz" if values.shape[1] > 1 else "z", values.T[::-1], strict=False))

"""How a head moved during a time series."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pycongeal._arrays import Array
from pycongeal._scans.grid import Grid, nearest_orthogonal
from pycongeal._storage import StrPath, replacing

if TYPE_CHECKING:
    from PIL.Image import Image

# About the distance from the centre of a head to the cortex.
_HEAD_RADIUS = 50.0
_COLUMNS = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z", "framewise_displacement")


@dataclass(frozen=True, eq=False, repr=False)
class Motion:
    """Where the head is in each volume, relative to the template: its transform's inverse.

    The template's point ``p`` is at ``Rz @ Ry @ Rx @ (p - center) + center + translation``, so the
    turn about x comes first. Axes are the world's: right, anterior and superior. Of a model
    beyond rigid, this is the nearest rigid motion.

    Attributes
    ----------
    translations : ndarray of shape (N, 3)
        Millimetres along x, y and z.
    rotations : ndarray of shape (N, 3)
        Radians about x, y and z, right-handed.
    center : ndarray of shape (3,)
        The middle of the template's field of view, in RAS millimetres.
    ok : ndarray of bool, optional
        False for a flagged volume, whose motion is a best guess, and is not plotted.

    References
    ----------
    J. D. Power, K. A. Barnes, A. Z. Snyder, B. L. Schlaggar and S. E. Petersen, "Spurious but
    systematic correlations in functional connectivity MRI networks arise from subject motion",
    NeuroImage 59(3), 2012.
    """

    translations: Array
    rotations: Array
    center: Array
    ok: Array | None = None

    @classmethod
    def of(cls, matrices: Array, grid: Grid, ok: Array | None = None) -> Motion:
        """Return the motion that world transforms onto `grid` undo."""
        poses = np.linalg.inv(grid.in_3d(matrices, grid))[:, :3]
        center = grid.affine @ [*(np.array(grid.shape) - 1) / 2, 1]
        return cls(poses @ center - center[:3], euler_angles(poses[..., :3]), center[:3], ok)

    @property
    def framewise_displacement(self) -> Array:
        """Millimetres moved since the volume before, with turns as arcs at 50 mm; 0 at first."""
        path = np.hstack([self.translations, _HEAD_RADIUS * np.unwrap(self.rotations, axis=0)])
        return np.asarray(np.abs(np.diff(path, axis=0, prepend=path[:1])).sum(axis=1))

    @property
    def table(self) -> dict[str, Array]:
        """The seven columns, under the names that fMRIPrep gives them."""
        columns = *self.translations.T, *self.rotations.T, self.framewise_displacement
        return dict(zip(_COLUMNS, columns, strict=True))

    def save(self, path: StrPath) -> None:
        """Write `table` with tabs. The first displacement is n/a, as in fMRIPrep's files."""
        rows = [[f"{v:.8f}" for v in row] for row in zip(*self.table.values(), strict=True)]
        rows[0][-1] = "n/a"
        with replacing(path) as temporary:
            text = "".join("\t".join(row) + "\n" for row in (_COLUMNS, *rows))
            temporary.write_text(text, "ascii", newline="\n")

    def plot(self) -> Image:
        """Return a picture of the translations, rotations and displacement over time."""
        from pycongeal._pictures.motion import motion_curves

        return motion_curves(self)

    def __repr__(self) -> str:
        steps = self.framewise_displacement[1:]
        return (
            f"Motion({len(steps) + 1} volumes, framewise displacement mean {steps.mean():.3f} mm, "
            f"largest {steps.max():.3f} mm)"
        )


def euler_angles(matrices: Array) -> Array:
    """Return the radians about each axis, in turn, of the rotations nearest to 3x3 matrices."""
    turns = nearest_orthogonal(matrices)
    angles = [
        np.arctan2(turns[:, 2, 1], turns[:, 2, 2]),
        np.arctan2(-turns[:, 2, 0], np.hypot(turns[:, 2, 1], turns[:, 2, 2])),
        np.arctan2(turns[:, 1, 0], turns[:, 0, 0]),
    ]
    return np.column_stack(angles)

"""The joint fit of scans, and the grid that its template lies on."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pycongeal._arrays import Array
from pycongeal._fit import Fit, Fitter
from pycongeal._options import Progress, part_of
from pycongeal._scans.grid import ALIGNED, Grid
from pycongeal._scans.scan import Scan, as_scan
from pycongeal._scans.world import (
    item_grids,
    placements,
    read_mask,
    regrid_mask,
    to_index,
    to_world,
)

# Starts that carry the scans farther than this share of their grid call for a new one.
_MAX_DRIFT = 0.25


class WorldFit(NamedTuple):
    """A fit, its transforms and their starts in the world, and the template's grid."""

    fit: Fit
    matrices: Array
    starts: Array
    grid: Grid


class ScanSet(NamedTuple):
    """Scans, and how to fit them. `reference` is an item's index; one past them, `extra`."""

    scans: list[Scan]
    item_masks: list[Array | None]
    reference: int | None
    extra: list[Scan]
    fitter: Fitter

    def fit(self, mask: Any, starts: Array | None, progress: Progress) -> WorldFit:
        """Fit within `mask`, an image or an array on the template's grid, from world `starts`."""
        grid = self._known_grid(starts)
        if grid is None and starts is not None:
            grid = self._holding(starts)
        if mask is None:
            return self._run(grid, None, starts, progress)
        mask = as_scan(mask, "mask") or mask
        first = None
        if grid is None:  # The mask lies in the template's world, which only a fit can find.
            first = self._run(None, None, None, part_of(progress, 0, 0.5))
            grid, starts, progress = first.grid, first.matrices, part_of(progress, 0.5, 1)
        inside, own = read_mask(mask, grid, "mask")
        frame = grid if first is None else self._holding(first.matrices)
        found = self._run(frame, regrid_mask(inside, own, frame, "mask"), starts, progress)
        return found._replace(
            starts=(first or found).starts, grid=own if self.reference is None else grid
        )

    def _known_grid(self, starts: Array | None) -> Grid | None:
        """Return the reference's grid, or the one that the scans share and stay within."""
        if self.reference is not None:
            every = [*self.scans, *self.extra]
            return [scan.grid for scan in every for _ in range(len(scan.stack))][self.reference]
        grid = self.scans[0].grid
        if not all(scan.grid.matches(grid) for scan in self.scans):
            return None
        if starts is not None:
            middle = (np.array(grid.core_shape[-grid.ndim :]) - 1) / 2
            moved = to_index(starts.mean(axis=0), grid.world_from_index, grid) @ [*middle, 1]
            if (np.abs(moved[:-1] - middle) > _MAX_DRIFT * (2 * middle + 1)).any():
                return None
        return grid

    def _holding(self, matrices: Array) -> Grid:
        """Return the first scan's grid, made to hold the ellipsoid in each moved field of view."""
        grid, ndim = self.scans[0].grid, self.scans[0].ndim
        moves = to_index(matrices, placements(self.scans), grid)[:, :-1]
        halves = np.array([one.core_shape[-ndim:] for one in item_grids(self.scans)]) / 2
        centres = np.einsum("nij,nj->ni", moves[..., :-1], halves - 0.5) + moves[..., -1]
        reach = np.linalg.norm(moves[..., :-1] * halves[:, None], axis=2) - 0.5
        low, high = (centres - reach).min(axis=0).round(), (centres + reach).max(axis=0).round()
        if np.prod(high - low + 1) >= 2**31:
            raise ValueError("init leaves the scans far apart; it must map each to the template")
        return grid.window(low, (high - low + 1).astype(int).tolist())._replace(code=ALIGNED)

    def _run(
        self, frame: Grid | None, mask: Array | None, starts: Array | None, progress: Progress
    ) -> WorldFit:
        every, sources = [*self.scans, *self.extra], placements(self.scans)
        grids = np.array([scan.world_from_index for scan in every])
        init = None
        if frame is not None and starts is not None:
            init = to_index(starts, sources, frame)
            if self.reference is None:  # The core takes its frame from the first item.
                grids[0] = frame.world_from_index
        fit = self.fitter.fit(
            [scan.stack for scan in every],
            len(sources),
            world_from_index=grids,
            shape=None if frame is None or init is None else frame.core_shape,
            mask=mask,
            item_masks=self.item_masks,
            reference=self.reference,
            init=init,
            progress=progress,
            scanner=True,
        )
        matrices, starts = (to_world(m, sources, fit.world_from_index) for m in fit[:2])
        if init is None and all(scan.grid.matches(every[0].grid) for scan in every):
            starts[:] = np.eye(starts.shape[1])  # On one grid, "before" is as they were scanned.
        if frame is None:
            frame = every[0].grid.placed(fit.shape, fit.world_from_index)._replace(code=ALIGNED)
        return WorldFit(fit, matrices, starts, frame)

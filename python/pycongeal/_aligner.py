"""The core's pairwise fit, for arrays and for scans."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pycongeal import _core
from pycongeal._align_result import AlignResult
from pycongeal._arrays import Array, ChannelAxis, mask_stack
from pycongeal._items import init_matrices, mask_stacks
from pycongeal._options import METHODS, MODELS, Progress, choice, spacing_matrix, thread_count
from pycongeal._pairs import Pairs
from pycongeal._scans.scan import Scan
from pycongeal._scans.world import (
    check_comparable,
    default_model,
    mask_on,
    masks_on,
    one_scan,
    placements,
    to_index,
    to_world,
)
from pycongeal._status import Status
from pycongeal._storage import StrPath, is_path
from pycongeal._transform import Space, Transform, matrix_in

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Aligner(NamedTuple):
    """The options of `align_many`. A start or a source mask is one for all, or one for each."""

    model: str
    method: str
    spacing: ArrayLike | None
    weights: StrPath | None
    channel_axis: ChannelAxis
    workers: int | None
    progress: Progress = None

    def arrays(
        self, pairs: Pairs, init: Any, source_mask: Any, target_mask: Any
    ) -> list[AlignResult]:
        count, ndim = sum(map(len, pairs.sources)), pairs.ndim
        masks: Sequence[Array | None] = []
        if _is_several(source_mask, ndim):
            masks = mask_stacks(source_mask, count, ndim, "source_mask")
        elif source_mask is not None:
            masks = [mask_stack(source_mask, ndim, "source_mask")] * count
        default = "homography" if ndim == 2 else "affine"
        return self._run(
            pairs,
            default if self.model == "auto" else self.model,
            spacing_matrix(self.spacing, ndim)[None],
            _starts(init, count, ndim, "index"),
            masks,
            [] if target_mask is None else [mask_stack(target_mask, ndim, "target_mask")],
        )

    def scans(
        self, sources: list[Scan], target: Any, init: Any, source_mask: Any, target_mask: Any
    ) -> list[AlignResult]:
        fixed = one_scan(target, "target")
        check_comparable([*sources, fixed], self.spacing, self.channel_axis)
        places = placements(sources)
        starts = _starts(init, len(places), fixed.ndim, "world")
        if source_mask is not None and not _is_several(source_mask, fixed.ndim):
            source_mask = [source_mask] * len(places)
        return self._run(
            Pairs([scan.stack for scan in sources], fixed.stack, fixed.ndim),
            default_model(self.model, sources),
            np.array([scan.world_from_index for scan in (*sources, fixed)]),
            None if starts is None else to_index(starts, places, fixed.grid),
            masks_on(source_mask, sources, "source_mask"),
            [] if target_mask is None else [mask_on(target_mask, fixed.grid, "target_mask")],
            places,
        )

    def _run(
        self,
        pairs: Pairs,
        model: str,
        grids: Array,
        starts: Array | None,
        source_masks: Sequence[Array | None],
        target_mask: list[Array],
        places: Array | None = None,
    ) -> list[AlignResult]:
        """Fit; given `places`, each source's map to a scanner's world, answer in that world."""
        if self.method == "clkn" and pairs.ndim == 3:
            raise ValueError("method 'clkn' is for 2-D images; for volumes use 'lk'")
        if self.weights is not None and (self.method in ("lk", "features") or pairs.ndim == 3):
            raise ValueError("weights are of use only in 2-D, with method 'auto' or 'clkn'")
        fits = _core.align(
            pairs.sources,
            [pairs.target],
            world_from_index=grids,
            model=choice("model", model, MODELS) - 1,
            method=choice("method", self.method, METHODS),
            init=starts,
            source_masks=source_masks,
            target_mask=target_mask,
            network=None if self.weights is None else _network(self.weights),
            scanner=places is not None,
            workers=thread_count(self.workers),
            progress=self.progress,
        )

        def transform(index: int, matrix: Array | None) -> Transform | None:
            if matrix is None:
                return None
            if places is None:
                return Transform._trusted(matrix[None], "index")[0]
            return Transform._trusted(to_world(matrix[None], places[index], grids[-1]), "world")[0]

        return [
            AlignResult(Status(status), score, transform(index, matrix), model, METHODS[finder])
            for index, (matrix, status, score, finder) in enumerate(fits)
        ]


def _starts(init: Any, count: int, ndim: int, space: Space) -> Array | None:
    if init is None:
        return None
    if isinstance(init, Iterable):
        return init_matrices(init, count, ndim, space)
    matrix = matrix_in(space, init, "init")
    if init.ndim != ndim:
        raise ValueError(f"init is {init.ndim}-D but the images are {ndim}-D")
    return matrix[None].repeat(count, axis=0)


def _is_several(mask: Any, ndim: int) -> bool:
    is_sequence = isinstance(mask, Iterable) and not is_path(mask)
    return is_sequence and getattr(mask, "ndim", ndim + 1) > ndim


def _network(path: StrPath) -> tuple[Any, ...]:
    from pycongeal._weights import load_weights

    return tuple(load_weights(path))

"""The core's fits, a part of the set at a time. Its calls on a whole set take the same steps."""

from __future__ import annotations

import math
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal._batch import Batch, Faults, check_read
from pycongeal._lazy import Lazy
from pycongeal._options import Progress, part_of
from pycongeal._runner import Runner


def congeal(
    runner: Runner, items: Batch, options: dict[str, Any], faults: Faults, progress: Progress
) -> dict[str, Any]:
    """Return what `_core.congeal` does. `items` hold the options that are given for each."""
    here: dict[str, Any] = {"workers": runner.threads, "progress": None}
    if runner.is_at_hand(items):
        return _core.congeal(items.stacks, **options | _own(items) | here | {"progress": progress})

    count, ordered = len(items), options["ordered"]
    here |= options | {"item_masks": [], "init": None, "world_from_index": items.worlds[:1]}
    largest = max((stack.shape[1:4] for stack in items.stacks), key=math.prod)
    chosen, planned = _core.plan_parts(count, largest, **here)
    sample, rest = items.take(chosen), sum(map(len, planned))
    if ordered and sample.nbytes <= runner.room:  # The parts of a series hold these frames too.
        for stack in sample.stacks:
            if isinstance(stack, Lazy):
                stack.keep()

    share = len(sample) / (len(sample) + rest)
    task = partial(_fit_sample, options, count)
    (lead,) = runner.map_loaded(task, [sample], len(sample), faults, part_of(progress, 0, share))
    check_read(faults, len(sample))
    parts = []
    if rest:
        batches = map(items.take, planned)
        if not ordered:
            batches = runner.chunks(items.take(np.concatenate(planned)))  # type: ignore[assignment]
        shared = runner.share((lead, options))
        parts = runner.map_loaded(_fit_part, batches, rest, faults, part_of(progress, share, 1), shared)
    return _core.join_parts(lead, parts, **here)


def align_to_funnel(
    runner: Runner, items: Batch, funnel: dict[str, Array], faults: Faults, progress: Progress
) -> dict[str, Any]:
    """Return what `_core.align_to_funnel` does."""
    batches, shared = runner.chunks(items), runner.share(funnel)
    parts = runner.map_loaded(_funnelled, batches, len(items), faults, progress, shared)
    check_read(faults, len(items))
    for name in "transforms", "starts", "scores":
        parts[0][name] = np.concatenate([part[name] for part in parts])
    return parts[0] | {"status": [*chain.from_iterable(part["status"] for part in parts)]}


def _own(batch: Batch) -> Any:
    return {"world_from_index": batch.worlds, **batch.each}


def _fit_sample(options: Any, count: int, batch: Batch, **execution: Any) -> dict[str, Any]:
    indices = batch.indices.tolist()
    return _core.fit_sample(batch.stacks, indices, count, **options | _own(batch) | execution)


def _fit_part(batch: Batch, shared: Any, **execution: Any) -> dict[str, Any]:
    lead, options = shared
    indices = batch.indices.tolist()
    return _core.fit_part(batch.stacks, indices, lead, **options | _own(batch) | execution)


def _funnelled(batch: Batch, funnel: dict[str, Array], **execution: Any) -> dict[str, Any]:
    return _core.align_to_funnel(batch.stacks, funnel, **_own(batch), **execution)

"""The core's fits, a part of the set at a time. Its calls on a whole set take the same steps."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal._options import Progress, part_of
from pycongeal._stream.batch import Batch
from pycongeal._stream.lazy import Joined, Stack, stand_in, total_bytes
from pycongeal._stream.runner import Runner


def congeal(runner: Runner, stacks: list[Stack], progress: Progress, **options: Any) -> Any:
    """Do as `_core.congeal` does."""
    if runner.is_at_hand(stacks):
        return _core.congeal(stacks, workers=runner.threads, progress=progress, **options)
    items = _items(stacks, options)
    here: Any = options | {"world_from_index": items.worlds[:1], "item_masks": [], "init": None}
    here |= {"workers": runner.threads, "progress": None}
    largest = max((stack.shape[1:4] for stack in stacks), key=math.prod)
    chosen, planned = _core.plan_parts(len(items), largest, **here)

    sample, rest = items.take(chosen), sum(map(len, planned))
    is_series = rest == len(items)  # Its parts hold the sample too, and may not be regrouped.
    if is_series and total_bytes(sample.stacks) <= runner.room:
        items = items.holding(sample.load(runner.faults, runner.threads))
        sample = items.take(chosen)
    share = len(sample) / (len(sample) + rest)
    step = partial(_fit_sample, options, len(items))
    (lead,) = runner.map(step, [sample], len(sample), part_of(progress, 0, share))
    runner.check_read(len(sample))

    parts = []
    if rest:
        batches: Iterable[Batch] = map(items.take, planned)
        if not is_series:
            batches = runner.chunks(items.take(np.concatenate(planned)))
        shared = runner.share((lead, options))
        parts = runner.map(_fit_part, batches, rest, part_of(progress, share, 1), shared)
    return _core.join_parts(lead, parts, **here)


def align_to_funnel(
    runner: Runner, stacks: list[Stack], funnel: dict[str, Array], progress: Progress, **given: Any
) -> Any:
    """Do as `_core.align_to_funnel` does."""
    if runner.is_at_hand(stacks):
        here: dict[str, Any] = {"workers": runner.threads, "progress": progress}
        return _core.align_to_funnel(stacks, funnel, **here, **given)
    items = _items(stacks, given)
    parts = runner.map(_funnelled, runner.chunks(items), len(items), progress, runner.share(funnel))
    runner.check_read(len(items))
    for name in "transforms", "starts", "scores":
        parts[0][name] = np.concatenate([part[name] for part in parts])
    return parts[0] | {"status": [*chain.from_iterable(part["status"] for part in parts)]}


def _items(stacks: list[Stack], options: dict[str, Any]) -> Batch:
    """Return the items, with the options that are given for each, which `options` loses."""
    each = {name: options.pop(name) for name in ("item_masks", "init")}
    # The core would find this only on reaching the item's part.
    pairs = zip(each["item_masks"], Joined([*map(stand_in, stacks)]), strict=False)
    for index, (mask, item) in enumerate(pairs):
        if mask is not None and mask.shape[1:4] != item.shape[:3]:
            raise ValueError(f"item_masks[{index}] must have the shape of its item")
    return Batch.placed(stacks, options.pop("world_from_index"), **each)


def _fit_sample(options: Any, count: int, batch: Batch, **execution: Any) -> Any:
    indices = batch.indices.tolist()
    return _core.fit_sample(batch.stacks, indices, count, **options, **batch.keywords, **execution)


def _fit_part(batch: Batch, shared: Any, **execution: Any) -> Any:
    (lead, options), indices = shared, batch.indices.tolist()
    return _core.fit_part(batch.stacks, indices, lead, **options, **batch.keywords, **execution)


def _funnelled(batch: Batch, funnel: dict[str, Array], **execution: Any) -> Any:
    return _core.align_to_funnel(batch.stacks, funnel, **batch.keywords, **execution)

"""`remove_bias` a part of the set at a time. The core's call on a whole set takes the same steps."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal._batch import Batch, Faults, check_read
from pycongeal._lazy import Lazy, stand_in
from pycongeal._options import Progress, part_of
from pycongeal._runner import Runner

#: What is made of each item.
KINDS = {"corrected": np.float32, "fields": np.float32, "masks": np.uint8}


def fit_lazily(
    runner: Runner, items: Batch, options: dict[str, Any], faults: Faults, progress: Progress
) -> dict[str, Any]:
    """Return what `_core.remove_bias` does, with lazy stacks. `items` hold the `masks`."""

    def each(step: str, batch: Batch, start: float, end: float) -> list[bytes]:
        task, own = partial(_on_items, step, options), part_of(progress, start, end)
        parts = runner.map_loaded(task, runner.chunks(batch), len(batch), faults, own)
        check_read(faults, len(batch))
        return [one for part in parts for one in part]

    def together(step: str, start: float, end: float, *data: list[bytes]) -> list[bytes]:
        task = partial(_on_set, step, options | {"world_from_index": items.worlds[:1], "masks": []})
        (found,) = runner.map(task, [data], len(data), part_of(progress, start, end))
        return found

    if options["mode"]:
        places = together("place_for_bias", 0.3, 0.5, each("copy_for_bias", items, 0, 0.3))
        probes = each("probe_bias", replace(items, each=items.each | {"places": places}), 0.5, 0.8)
        fields = together("fit_bias_jointly", 0.8, 1, probes, places)
    else:
        fields = each("fit_bias", items, 0, 1)
    fields, status = _core.finish_bias(fields, options["equalise"])

    items = replace(items, each=items.each | {"fields": fields})
    found: dict[str, Any] = {"status": status, **{kind: [] for kind in KINDS}}
    end = 0
    for stack in items.stacks:
        own = items.take(range(end, end := end + len(stack)))
        for kind, dtype in KINDS.items():
            read = partial(_divided, own, kind, options, dict(faults), runner.threads)
            found[kind].append(Lazy(read, stack.shape, np.dtype(dtype)))
    return found


def _on_items(step: str, options: dict[str, Any], batch: Batch, **execution: Any) -> Any:
    data = [batch.each["places"]] if "places" in batch.each else []
    return getattr(_core, step)(batch.stacks, *data, **_keywords(batch, options), **execution)


def _on_set(step: str, options: dict[str, Any], data: Any, **execution: Any) -> list[bytes]:
    found: list[bytes] = getattr(_core, step)(*data, **options, **execution)
    return found


def _divided(
    items: Batch, kind: str, options: dict[str, Any], faults: Faults, workers: int, rows: Array
) -> Array:
    part = items.take(rows)
    (stack,) = part.stacks if kind == "fields" else part.load_again(faults, workers).stacks
    keywords = _keywords(part, options) | {"workers": workers, "progress": None}
    return _core.divide_bias([stand_in(stack)], part.each["fields"], kind, **keywords)[0]


def _keywords(batch: Batch, options: dict[str, Any]) -> dict[str, Any]:
    return options | {"world_from_index": batch.worlds, "masks": batch.each["masks"]}

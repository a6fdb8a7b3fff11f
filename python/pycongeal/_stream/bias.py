"""`remove_bias` a part of the set at a time. The core takes the same steps on a whole set."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal._options import Progress, part_of
from pycongeal._stream.batch import Batch, Faults
from pycongeal._stream.lazy import Lazy, Stack, stand_in
from pycongeal._stream.runner import Runner, Task

#: What is made of each pixel.
_KINDS: dict[str, np.dtype[Any]] = {
    "corrected": np.dtype("f4"),
    "fields": np.dtype("f4"),
    "masks": np.dtype("u1"),
}


def remove_bias(runner: Runner, stacks: list[Stack], progress: Progress, **options: Any) -> Any:
    """Do as `_core.remove_bias` does, but return lazy stacks if they are not to be held."""
    size = sum(stack.size for stack in stacks) * sum(kind.itemsize for kind in _KINDS.values())
    held = runner.holds(stacks, size)
    if held and runner.is_at_hand(stacks):
        return _core.remove_bias(stacks, workers=runner.threads, progress=progress, **options)
    items = Batch.placed(stacks, options.pop("world_from_index"), masks=options.pop("masks"))
    fields, status = _core.finish_bias(_fit(runner, items, options, progress), options["equalise"])

    items, end = replace(items, each=items.each | {"fields": fields}), 0
    found: dict[str, Any] = {"status": status, **{kind: [] for kind in _KINDS}}
    for stack in stacks:
        own = items.take(np.arange(end, end := end + len(stack)))
        for kind, dtype in _KINDS.items():
            read = partial(_divided, own, kind, options, runner.faults, runner.threads)
            lazy = Lazy(read, stack.shape, dtype)
            found[kind].append(np.asarray(lazy) if held else lazy)
    return found


def _fit(runner: Runner, items: Batch, options: dict[str, Any], progress: Progress) -> list[bytes]:
    """Return each item's field, in a few hundred numbers."""

    def each(step: str, batch: Batch, start: float, end: float) -> list[bytes]:
        call, own = partial(_on_items, step, options), part_of(progress, start, end)
        parts = runner.map(call, runner.chunks(batch), len(batch), own)
        runner.check_read(len(batch))
        return [*chain.from_iterable(parts)]

    def together(step: str, start: float, end: float, *data: list[bytes]) -> list[bytes]:
        whole: Any = options | {"world_from_index": items.worlds[:1], "masks": []}
        task = Task(partial(getattr(_core, step), *data, **whole), 1)
        found: list[bytes] = next(runner.run([task], 1, part_of(progress, start, end), here=True))
        return found

    if not options["mode"]:
        return each("fit_bias", items, 0, 1)
    places = together("place_for_bias", 0.3, 0.5, each("copy_for_bias", items, 0, 0.3))
    probes = each("probe_bias", replace(items, each=items.each | {"places": places}), 0.5, 0.8)
    return together("fit_bias_jointly", 0.8, 1, probes, places)


def _on_items(step: str, options: dict[str, Any], batch: Batch, **execution: Any) -> Any:
    return getattr(_core, step)(batch.stacks, **options, **batch.keywords, **execution)


def _divided(
    items: Batch, kind: str, options: dict[str, Any], faults: Faults, workers: int, rows: Array
) -> Array:
    part = items.take(rows)
    if kind == "fields":  # They do not depend on the pixels.
        part = replace(part, stacks=[*map(stand_in, part.stacks)])
    execution = {"kind": kind, "workers": workers, "progress": None}
    made = _on_items("divide_bias", options, part.load_again(faults, workers), **execution)
    return np.asarray(np.concatenate(made) if len(made) > 1 else made[0])

"""What a benchmark case is, and how it is measured."""

import ctypes
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# Contenders take turns for about this long, and at least twice, so that a slow spell of the
# machine falls on all of them.
SECONDS = 2.0
# A run longer than this evens those out by itself, and is made once.
SLOW = 4.0


@dataclass
class Case:
    """One task. The first contender is ours, and speed is given relative to it."""

    name: str
    inputs: Callable[[], Sequence[Any]]
    contenders: dict[str, Callable[[Any, int], Any]]
    """Each takes one input and a thread count."""
    quality: Callable[[Sequence[Any], list[Any]], str]
    """Of a contender's outputs for all the inputs."""
    timed: int = 3
    """How many of the inputs are timed."""


@dataclass
class Row:
    contender: str
    quality: str
    megabytes: float
    milliseconds: list[float]


def status_megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def peak_megabytes(call: Callable[[], Any]) -> float:
    """How far resident memory rises during a call, its result included. Linux only."""
    if not Path("/proc/self/clear_refs").exists():
        return np.nan
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status_megabytes("VmRSS")
    _result = call()
    return status_megabytes("VmHWM") - before


def milliseconds(calls: Sequence[Callable], inputs: Sequence[Any], threads: int) -> np.ndarray:
    """For each call, the mean over inputs of its best time."""
    best = np.full((len(calls), len(inputs)), np.inf)
    deadline, rounds = time.perf_counter() + SECONDS, 0
    while rounds < 2 or time.perf_counter() < deadline:
        rounds += 1
        for c, call in enumerate(calls):
            for i, one in enumerate(inputs):
                if SLOW < best[c, i] < np.inf:
                    continue
                start = time.perf_counter()
                call(one, threads)
                best[c, i] = min(best[c, i], time.perf_counter() - start)
    return 1e3 * best.mean(1)


def measure(case: Case, thread_counts: Sequence[int]) -> list[Row]:
    inputs, calls = case.inputs(), list(case.contenders.values())
    rows, slow = [], {}
    for c, (name, call) in enumerate(case.contenders.items()):
        outputs, start = [], time.perf_counter()
        megabytes = peak_megabytes(lambda call=call, kept=outputs: kept.append(call(inputs[0], 1)))
        if (seconds := time.perf_counter() - start) > SLOW and len(inputs) == 1:
            slow[c] = 1e3 * seconds
        outputs += [call(one, 1) for one in inputs[1:]]
        rows.append(Row(name, case.quality(inputs, outputs), megabytes, []))
    for threads in thread_counts:
        known = slow if threads == 1 else {}
        left = [c for c in range(len(calls)) if c not in known]
        times = milliseconds([calls[c] for c in left], inputs[: case.timed], threads)
        for c, spent in (known | dict(zip(left, times, strict=True))).items():
            rows[c].milliseconds.append(spent)
    return rows

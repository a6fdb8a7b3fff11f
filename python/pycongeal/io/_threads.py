"""Run a job per file, on threads where that is faster."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pycongeal._options import Progress

T = TypeVar("T")
R = TypeVar("R")

# Codecs release the GIL, but on smaller files the time goes to Python and threads only contend.
_MIN_MEAN_BYTES = 16_384


def map_files(
    job: Callable[[T], R], files: Sequence[T], *, size: int, workers: int, progress: Progress
) -> list[R]:
    """Return `job` of each file, in order; `size` is the number of bytes in all."""

    def collect(results: Iterable[R]) -> list[R]:
        done = []
        for result in results:
            done.append(result)
            if progress:
                progress(len(done) / len(files))
        return done

    if min(workers, len(files)) == 1 or size < _MIN_MEAN_BYTES * len(files):
        return collect(map(job, files))
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers)
    try:
        return collect(pool.map(job, files))
    finally:
        pool.shutdown(cancel_futures=True)

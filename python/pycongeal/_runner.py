"""Where the work on a set is done, here or on Dask's workers, and how much of it is held."""

from __future__ import annotations

import math
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from typing import Any, TypeVar

from pycongeal._batch import Batch, Faults
from pycongeal._lazy import Lazy, any_lazy
from pycongeal._memory import machine_bytes, parse_size
from pycongeal._options import Progress, part_of, thread_count

T = TypeVar("T")

# By default, the share of the machine's memory that is filled from files, which can be read again,
# and the share that the results of arrays may take, which the caller chose to hold.
_FILE_SHARE, _ARRAY_SHARE = 1 / 16, 1 / 2
# For each thread. Larger chunks are no faster.
_CHUNK_BYTES = 1 << 26
# About what the core holds for an item, however small.
_ITEM_BYTES = 1024
# So many tasks for each of the cluster's threads are under way at once.
_TASKS_AHEAD = 3


class Runner:
    """The options `workers`, `memory` and `client`."""

    def __init__(
        self, workers: int | None = None, memory: float | str | None = None, client: Any = None
    ) -> None:
        if client is not None and not hasattr(client, "nthreads"):
            raise TypeError(f"client must be a dask.distributed.Client, not {client!r}")
        self.client = client
        self.threads = thread_count(workers)
        self._workers = workers
        self._given = None if memory is None else parse_size(memory)
        self._budget = self._given or _FILE_SHARE * machine_bytes()
        #: Inputs of up to this size are read once and kept. Workers read their own.
        self.room = self._budget / 2 if client is None else 0
        #: The size of the items that are read at once, with what is made of them.
        self.chunk = min(self._budget / 4, _CHUNK_BYTES * self.threads)

    def keeps(self, outputs: int, stacks: list[Any], read: bool) -> bool:
        """Return whether outputs of this size are held, for `stacks` that were `read` from files."""
        held = sum(stack.nbytes for stack in stacks if not isinstance(stack, Lazy))
        if read or any_lazy(stacks):
            return outputs + held <= self._budget
        return outputs <= (self._given or _ARRAY_SHARE * machine_bytes())

    def is_at_hand(self, batch: Batch) -> bool:
        """Return whether the core can be given all the items in one call."""
        return self.client is None and not any_lazy(batch.stacks)

    def here(self) -> Runner:
        """Return this runner without its cluster."""
        return self if self.client is None else Runner(self._workers, self._given)

    @property
    def slots(self) -> int:
        """How many tasks run at once."""
        return 1 if self.client is None else max(1, sum(self.client.nthreads().values()))

    def share(self, value: Any) -> Any:
        """Return what stands for `value` as the `shared` of `map`, so that it travels once."""
        return value if self.client is None else self._submit(partial(_same, value))

    def map(
        self,
        task: Callable[..., T],
        batches: Iterable[Sized],
        count: int,
        progress: Progress,
        *shared: Any,
    ) -> Iterator[T]:
        """Yield ``task(batch, *shared, workers=, progress=)`` for batches of `count` items in all.

        A task has no effect that harms when it is repeated, so Dask runs a lost one again.
        """
        done, pending = 0, deque[tuple[Any, int]]()
        if self.client is None:
            for batch in batches:
                own = part_of(progress, done / count, (done := done + len(batch)) / count)
                yield task(batch, *shared, workers=self.threads, progress=own)
            return

        def oldest() -> T:
            result: T = pending[0][0].result()
            end = pending.popleft()[1]
            if progress:
                progress(end / count)
            return result

        threads = list(self.client.nthreads().values()) or [1]
        try:
            for batch in batches:
                # A task that has the cluster to itself takes all the threads of its worker.
                workers = self._workers or (min(threads) if len(batch) == count else 1)
                call = partial(task, batch, workers=workers, progress=None)
                pending.append((self._submit(call, *shared), done := done + len(batch)))
                if len(pending) >= _TASKS_AHEAD * sum(threads):
                    yield oldest()
                    threads = list(self.client.nthreads().values()) or [1]
            while pending:
                yield oldest()
        finally:
            for future, _ in pending:
                future.cancel()

    def map_loaded(
        self,
        task: Callable[..., T],
        batches: Iterable[Batch],
        count: int,
        faults: Faults,
        progress: Progress,
        *shared: Any,
    ) -> list[T]:
        """As `map`, with each batch read for its task, and what cannot be added to `faults`."""
        results = []
        for result, found in self.map(partial(_loaded, task), batches, count, progress, *shared):
            results.append(result)
            faults |= found
        return results

    def chunks(self, batch: Batch) -> Iterator[Batch]:
        """Yield the items in runs that fit the budget, and are enough to keep a cluster busy."""
        if self.is_at_hand(batch):
            return iter([batch])
        whole = batch.nbytes + _ITEM_BYTES * len(batch)
        share = math.inf if self.client is None else whole / (_TASKS_AHEAD * self.slots)
        return batch.split(min(self.chunk, share), _ITEM_BYTES)

    def _submit(self, call: Callable[..., Any], *shared: Any) -> Any:
        with warnings.catch_warnings():
            # What is scattered, as Dask would advise, is lost for good with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(call, *shared, pure=False)


def _same(value: T) -> T:
    return value


def _loaded(
    task: Callable[..., T], batch: Batch, *shared: Any, workers: int, progress: Progress
) -> tuple[T, Faults]:
    faults: Faults = {}
    return task(batch.load(faults, workers), *shared, workers=workers, progress=progress), faults

"""Where the work on a set is done, here or on Dask's workers, and how much of it is held."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

from pycongeal._options import Progress, part_of, thread_count
from pycongeal._stream.batch import Batch, Faults
from pycongeal._stream.lazy import Stack, any_lazy, total_bytes
from pycongeal._stream.memory import machine_bytes, parse_size

T = TypeVar("T")

# By default, the share of the machine's memory that is filled from files, which can be read again,
# and the share that a set in memory and its result may take, as the caller chose to hold it.
_FILE_SHARE, _ARRAY_SHARE = 1 / 8, 1 / 2
# If the result is written as it is made, a larger budget saves only a second reading.
_WRITING_BYTES = 10**9
# For each thread. Larger chunks are no faster.
_CHUNK_BYTES = 1 << 26
# About what the core holds for an item, however small.
_ITEM_BYTES = 1024
# So many tasks for each of a cluster's threads are under way at once.
_TASKS_AHEAD = 4


class UnreadWarning(UserWarning):
    """Some items could not be read once the work had begun."""


class Task(NamedTuple):
    """A call that takes `workers=` and `progress=`, and does no harm if it is repeated."""

    call: Callable[..., Any]
    #: How many items it deals with.
    items: int


class Runner:
    """The options `workers`, `memory` and `client` of a call, which perhaps `writes` as it goes."""

    def __init__(
        self,
        workers: int | None = None,
        memory: float | str | None = None,
        client: Any = None,
        *,
        writes: bool = False,
    ) -> None:
        if client is not None and not hasattr(client, "nthreads"):
            raise TypeError(f"client must be a dask.distributed.Client, not {client!r}")
        self.client = client
        self.threads, self._workers = thread_count(workers), workers
        if memory is None:
            self.budget, self._most = _FILE_SHARE * machine_bytes(), _ARRAY_SHARE * machine_bytes()
            self.budget = min(self.budget, _WRITING_BYTES) if writes else self.budget
        else:
            self.budget = self._most = parse_size(memory)
        #: Inputs of up to this size are read once and kept. Workers read their own.
        self.room = self.budget / 2 if client is None else 0
        self.faults: Faults = {}

    def holds(self, stacks: list[Stack], outputs: int) -> bool:
        """Return whether outputs of this size are made at once, and held."""
        return not any_lazy(stacks) and total_bytes(stacks) + outputs <= self._most

    def is_at_hand(self, stacks: list[Stack]) -> bool:
        """Return whether the core can be given all the items in one call."""
        return self.client is None and not any_lazy(stacks)

    @property
    def slots(self) -> int:
        """How many tasks run at once."""
        return 1 if self.client is None else sum(self._cluster_threads())

    def chunks(self, batch: Batch) -> Iterator[Batch]:
        """Yield the items in runs that fit the budget, and are enough to keep a cluster busy."""
        size = min(self.budget / 4, _CHUNK_BYTES * (self.threads if self.client is None else 1))
        if self.client is not None:
            whole = total_bytes(batch.stacks) + _ITEM_BYTES * len(batch)
            size = min(size, whole / (2 * _TASKS_AHEAD * self.slots))
        return batch.split(size, _ITEM_BYTES)

    def share(self, value: Any) -> Any:
        """Return what stands for `value` among the `shared` of `run`, so that it travels once."""
        return value if self.client is None else self._submit(partial(_same, value))

    def run(
        self,
        tasks: Iterable[Task],
        count: int,
        progress: Progress,
        *shared: Any,
        here: bool = False,
    ) -> Iterator[Any]:
        """Yield in order ``call(*shared)`` of tasks that deal with `count` items in all."""
        if self.client is not None and not here:
            yield from self._run_on_cluster(tasks, count, progress, shared)
            return
        done = 0
        for call, items in tasks:
            own = part_of(progress, done / count, (done := done + items) / count)
            yield call(*shared, workers=self.threads, progress=own)

    def map(
        self,
        step: Callable[..., T],
        batches: Iterable[Batch],
        count: int,
        progress: Progress,
        *shared: Any,
    ) -> list[T]:
        """Return ``step(batch, *shared)`` of each batch once it is read, and note the faults."""
        tasks = (Task(partial(_on_loaded, step, batch), len(batch)) for batch in batches)
        results = []
        for result, faults in self.run(tasks, count, progress, *shared):
            results.append(result)
            self.faults |= faults
        return results

    def check_read(self, count: int) -> None:
        """Refuse to go on if none of the `count` items that were tried could be read."""
        if len(self.faults) == count:
            where = "" if self.client is None else "; the workers must see the same files"
            raise ValueError(f"no item could be read: {self.faults[min(self.faults)]}{where}")

    def unread(self) -> Faults:
        """Return the faults, with a warning if there are any."""
        faults = dict(sorted(self.faults.items()))
        if faults:
            first = "item {}: {}".format(*next(iter(faults.items())))
            message = f"{len(faults)} item(s) could not be read, and are flagged; {first}"
            warnings.warn(message, UnreadWarning, stacklevel=2)
        return faults

    def _run_on_cluster(
        self, tasks: Iterable[Task], count: int, progress: Progress, shared: tuple[Any, ...]
    ) -> Iterator[Any]:
        done, pending = 0, deque[tuple[Any, int]]()

        def oldest() -> Any:
            result = pending[0][0].result()  # Dask runs a task again if its worker is lost.
            end = pending.popleft()[1]
            if progress:
                progress(end / count)
            return result

        threads = self._cluster_threads()
        try:
            for call, items in tasks:
                # A task that has the cluster to itself takes all the threads of its worker.
                workers = self._workers or (min(threads) if items == count else 1)
                future = self._submit(partial(call, workers=workers, progress=None), *shared)
                pending.append((future, done := done + items))
                if len(pending) >= _TASKS_AHEAD * sum(threads):
                    yield oldest()
                    threads = self._cluster_threads()  # Workers come and go.
            while pending:
                yield oldest()
        finally:
            for future, _ in pending:
                future.release()

    def _cluster_threads(self) -> list[int]:
        return list(self.client.nthreads().values()) or [1]

    def _submit(self, call: Callable[..., Any], *shared: Any) -> Any:
        with warnings.catch_warnings():
            # What is scattered, as Dask would advise, is lost for good with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(call, *shared, pure=False)


def _same(value: T) -> T:
    return value


def _on_loaded(
    step: Callable[..., T], batch: Batch, *shared: Any, workers: int, progress: Progress
) -> tuple[T, Faults]:
    faults: Faults = {}
    return step(batch.load(faults, workers), *shared, workers=workers, progress=progress), faults

"""What the verbs that stream share: ``--memory`` and ``--scheduler``."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from pycongeal._stream.runner import Runner, UnreadWarning

# A scheduler that is up answers at once.
_CONNECT_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser, *, scheduler: bool = True) -> None:
    add = parser.add_argument_group("large sets").add_argument
    add("--memory", metavar="SIZE", help="about how much of the set to hold, such as 4GB")
    if scheduler:
        add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster: tcp://HOST:8786")


@contextmanager
def running(options: argparse.Namespace) -> Iterator[Runner]:
    """Yield how the verb is to run, with any cluster connected."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore", UnreadWarning)  # The report names the files.
        client = options.scheduler and stack.enter_context(_connected(options.scheduler))
        yield Runner(options.workers, options.memory, client or None, writes=True)


def settings(runner: Runner) -> dict[str, Any]:
    """Return the options that make a call of the library run that way."""
    return {"memory": runner.budget, "client": runner.client}


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            '--scheduler needs Dask; in a clone of pycongeal, run pip install ".[dask]"'
        ) from None
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"no Dask scheduler answers at {address} ({error})") from None
    with client:
        try:
            yield client
        except (CancelledError, dask.KilledWorker, dask.comm.CommClosedError) as error:
            raise OSError(
                f"the cluster at {address} failed; nothing was written ({error})"
            ) from None

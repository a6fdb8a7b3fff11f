"""What a verb tells its user: progress and notes on stderr, the outcome on stdout."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pycongeal._options import Progress


class Exit(IntEnum):
    DONE = 0
    NO_ALIGNMENT = 1
    BAD_INPUT = 2
    SOME_FLAGGED = 3
    INTERRUPTED = 130

    @classmethod
    def of(cls, good: int, total: int) -> Exit:
        """Return the status for a set of which `good` items are OK."""
        return cls.DONE if good == total else cls.SOME_FLAGGED if good else cls.NO_ALIGNMENT


class Console:
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._notes: list[str] = []

    def note(self, *notes: str) -> None:
        """Keep remarks for the end, so that a failure is one line."""
        self._notes += notes

    @contextmanager
    def progress(self, title: str) -> Iterator[Progress]:
        """Yield a callback that draws a bar, or None if stderr is not a terminal."""
        if not sys.stderr.isatty():
            yield None
            return
        from tqdm import tqdm

        layout = "{desc:8} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        with tqdm(desc=title, total=1000, bar_format=layout, leave=False) as bar:
            yield lambda fraction: bar.update(round(1000 * fraction) - bar.n)

    def finish(self, status: Exit, summary: str, /, **fields: object) -> Exit:
        for note in self._notes:
            print(f"note: {note}", file=sys.stderr)
        if self._as_json:
            print(json.dumps({"exit_status": status, **fields, "notes": self._notes}))
        else:  # A file's name need not be valid in the terminal's encoding.
            encoding = sys.stdout.encoding or "utf-8"
            print(summary.encode(encoding, "backslashreplace").decode(encoding))
        return status

    def fail(self, message: str, status: Exit) -> int:
        message = " ".join(message.splitlines())
        print(f"pycongeal: error: {message}", file=sys.stderr)
        if self._as_json:
            print(json.dumps({"exit_status": status, "error": message}))
        return int(status)

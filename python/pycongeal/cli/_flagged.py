"""The items that a verb flags, for its summary and its JSON."""

from __future__ import annotations

from collections.abc import Iterable

from pycongeal._status import Status
from pycongeal.io._paths import abridge


def flagged_items(names: Iterable[str], status: Iterable[Status | str]) -> dict[str, str]:
    """Return the name of each item that is not OK, with that of its status."""
    words = (one if isinstance(one, str) else one.name for one in status)
    return {name: word for name, word in zip(names, words, strict=True) if word != "OK"}


def flagged_line(heading: str, flagged: dict[str, str]) -> str:
    """Return a further line for a summary, if any item is flagged."""
    listed = abridge([f"{name} ({why})" for name, why in flagged.items()], 10)
    return f"\n{heading}: {listed}" if flagged else ""

"""Which saved transform belongs to which input."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pycongeal.io._paths import abridge, without_suffix


def name_lookup(names: Sequence[str]) -> dict[str, int]:
    """Index items by their names and, where that is unambiguous, by those less the extension."""
    stems = [without_suffix(name) for name in names]
    counts = Counter(stems)
    by_stem = {stem: index for index, stem in enumerate(stems) if counts[stem] == 1}
    return by_stem | {name: index for index, name in enumerate(names)}


def find_item(text: str, names: Sequence[str]) -> int | None:
    """Return the item that `text` means: a whole number is an index, anything else a name."""
    if text.isdecimal():
        return int(text) if int(text) < len(names) else None
    return name_lookup(names).get(text)


def required_item(text: str, names: Sequence[str], option: str = "--item") -> int:
    """Return the item that an option means."""
    if (index := find_item(text, names)) is None:
        raise ValueError(
            f"{option} {text} is not a number from 0 to {len(names) - 1} or one of {abridge(names)}"
        )
    return index


def find_reference(text: str | None, names: Sequence[str]) -> int | Path | None:
    """Return the item or the file that --reference means."""
    if text is None:
        return None
    if (index := find_item(text, names)) is not None:
        return index
    if not Path(text).is_file():
        raise ValueError(
            f"--reference {text} is not a file, an item's name, or a number from 0 to "
            f"{len(names) - 1}"
        )
    return Path(text)


def pair(inputs: Sequence[str], items: Sequence[str], what: str) -> list[int]:
    """Return an item's index for each input: by name if all names agree, else by position."""
    if len(inputs) != len(items):
        raise ValueError(
            f"{len(inputs)} input(s) ({abridge(inputs)}) but {len(items)} {what} "
            f"({abridge(items)}); there must be one for each"
        )
    lookup = name_lookup(items)
    found = [lookup.get(name, lookup.get(without_suffix(name), -1)) for name in inputs]
    positions = list(range(len(items)))
    if sorted(found) == positions:
        return found
    for position, index in enumerate(found):
        if index not in (-1, position):
            raise ValueError(
                f"only some inputs are named like the {what}, and by position {inputs[position]} "
                f"would go with {items[position]}; make all of the names agree, or none"
            )
    return positions

"""Which subject a label map, a mask or another scan belongs to."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pycongeal._scans.grid import Grid
from pycongeal._scans.scan import Scan
from pycongeal.io import TransformSet
from pycongeal.io._paths import abridge, without_suffix


class Subject(NamedTuple):
    """A scan that was fitted: its name, its grid, and the places of its volumes among the items."""

    name: str
    grid: Grid | None
    items: range

    @classmethod
    def all_of(cls, saved: TransformSet) -> list[Subject]:
        files = [re.sub(r"\[\d+\]$", "", name) for name in saved.names]
        runs = [[*run] for _, run in groupby(range(len(files)), files.__getitem__)]
        grids = saved.item_grids or [None] * len(files)
        return [cls(files[run[0]], grids[run[0]], range(run[0], run[-1] + 1)) for run in runs]

    def items_for(self, scan: Scan) -> list[int]:
        """Return the item whose transform each volume of `scan` takes."""
        if len(self.items) not in (1, len(scan.stack)):
            raise ValueError(
                f"{scan.name} has {len(scan.stack)} volume(s) but {self.name} had "
                f"{len(self.items)}; choose one volume's transform with --item"
            )
        return [*self.items] * (len(scan.stack) // len(self.items))


def owner_of(scan: Scan, subjects: Sequence[Subject]) -> int | None:
    """Return the subject that a scan is named after, or failing that shares its grid with."""
    on_grid = [i for i, one in enumerate(subjects) if one.grid and one.grid.matches(scan.grid)]
    named = _named(scan.name, [one.name for one in subjects])
    found = named if len(named) == 1 else [i for i in on_grid if i in named or not named]
    return found[0] if len(found) == 1 else None


def owners_of(scans: Sequence[Scan], subjects: Sequence[Subject], what: str) -> list[int]:
    """Return the subject of each scan: the only one, else by `owner_of`, else by position."""
    if len(subjects) == 1:
        return [0] * len(scans)
    owners = [owner_of(scan, subjects) for scan in scans]
    if None not in owners:
        return [owner for owner in owners if owner is not None]
    if len(scans) == len(subjects) and all(o in (None, i) for i, o in enumerate(owners)):
        return [*range(len(scans))]
    raise ValueError(
        f"neither the name nor the grid of {scans[owners.index(None)].name} tells which of the "
        f"{len(subjects)} {what} ({abridge([one.name for one in subjects])}) it goes with; name "
        "it after its subject, or give one for each in the same order"
    )


def _named(name: str, names: Sequence[str]) -> list[int]:
    """Return the names whose own words, those that not all of them have, are in `name` in order."""
    if name in names:
        return [names.index(name)]
    words, every = _words(name), [*map(_words, names)]
    shared = set.intersection(*map(set, every))
    own = [[word for word in one if word not in shared] for one in every]
    lengths = [len(one) if _is_subsequence(one, words) else 0 for one in own]
    return [place for place, length in enumerate(lengths) if length == max(lengths) > 0]


def _words(name: str) -> list[str]:
    # In sub-01_ses-02, a number is nothing without its key.
    return re.findall(r"[a-z]+-\d+|[^\W_]+", without_suffix(name).casefold())


def _is_subsequence(part: list[str], whole: list[str]) -> bool:
    rest = iter(whole)
    return all(word in rest for word in part)

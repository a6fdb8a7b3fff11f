"""Signals in a text table: a column for each trial, and perhaps one of times."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pycongeal._arrays import Array
from pycongeal.io._file import UnsupportedFileError, naming_faults
from pycongeal.io._paths import abridge
from pycongeal.io._text_cells import (
    MISSING,
    as_float,
    decimal_mark,
    is_number,
    table_bytes,
    write_rows,
)
from pycongeal.io._text_layout import COMMENT_MARKS, find_layout, lines_of, split_lines

SUFFIXES = (".csv", ".tsv", ".txt")

_UNITS = r"(?:s|secs?|seconds?|[muµ]s(?:ec)?|min|minutes?|h|hours?|days?|years?)"
_TIME = re.compile(
    rf"(?:t|times?|timestamp|age|latency|{_UNITS})(?:[ _./-]*(?:{_UNITS}|\(.*\)|\[.*\]))?", re.I
)
# Steps that differ by less than this share were only rounded.
_EVEN = 0.2
_CHOOSE = "say which column holds the times with --time-column, or pass --time-column none"


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    decimal_mark: str = "."

    def write(self, path: Path, rows: Sequence[Sequence[object]]) -> None:
        """Write text and numbers; NaN is an empty cell."""
        write_rows(path, [[self._cell(value) for value in row] for row in rows], self.delimiter)

    def _cell(self, value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        if not math.isfinite(value):
            return "nan" * (self.delimiter == " ")
        return f"{value:.15g}".replace(".", self.decimal_mark)


@dataclass(frozen=True)
class TrialTable:
    dialect: Dialect
    #: Every column's name, or nothing; and its values, of shape (columns, samples).
    header: list[str]
    values: Array
    #: The columns that are trials. The others hold times or count the rows.
    columns: list[int]
    times: Array | None

    @property
    def names(self) -> list[str]:
        """Each trial's heading, or else its number."""
        header = self.header or [""] * len(self.values)
        return [header[column] or str(i) for i, column in enumerate(self.columns)]

    def write(self, path: Path, trials: Array, names: Sequence[str] | None = None) -> None:
        """Write the table with other `trials` in place of its first ones, and without the rest."""
        replaced = self.columns[: len(trials)]
        values, header = self.values.copy(), dict(enumerate(self.header))
        values[replaced] = trials
        header |= zip(replaced, names or (), strict=False)
        kept = sorted({*range(len(values))} - {*self.columns[len(trials) :]})
        above = [[header[column] for column in kept]] if self.header else []
        self.dialect.write(path, above + values[kept].T.tolist())


def read_trial_table(path: Path, time_column: str | None = None) -> TrialTable:
    """Read a table. `time_column` is a name, a number from 0 or "none"; by default it is found."""
    data = path.read_bytes()
    with naming_faults(path):
        dialect, header, values = _parse(table_bytes(data))
        time, counters = _find_times(header or [""] * len(values), values, time_column)
    columns = [i for i in range(len(values)) if i != time and i not in counters]
    return TrialTable(dialect, header, values, columns, None if time is None else values[time])


def _parse(data: bytes) -> tuple[Dialect, list[str], Array]:
    layout = find_layout(data)
    lines = enumerate(split_lines(lines_of(data), layout.delimiter), 1)
    rows = [(number, row) for number, row in lines if any(row)]
    # Rows of mostly missing values can look like a title, and a header of numbers like a row.
    start = sum(number <= len(layout.above) for number, _ in rows)
    while start > 0 and _could_be_data(rows[start - 1][1]):
        start -= 1
    if not any(_fits(row, len(rows[start][1])) for _, row in rows[:start]):
        start += _is_header(rows[start][1])
    above = [row for _, row in rows[:start]]
    body = [(number, row) for number, row in rows[start:] if not _is_remark(row)]
    width = max((i + 1 for _, row in body for i, cell in enumerate(row) if cell), default=0)
    # Of names and units, the names are those that differ.
    fitting = [row for row in above if _fits(row, width)]
    header = max(reversed(fitting), key=lambda row: len({*row} - {""}), default=[])
    if not header and above and len(above[-1]) == len(body[0][1]) < width:
        header = above[-1]
    width = len(header) or max((len(row) for _, row in body[:1]), default=0)

    sample = (row for _, row in body[: len(layout.sample)])
    mark = decimal_mark(sample, range(width), layout.delimiter)
    values = np.full((width, len(body)), np.nan)
    remarks = _worded_columns([row for _, row in body], width)
    for place, (number, row) in enumerate(body):
        if any(row[width:]) or (layout.delimiter == " " and len(row) < width):
            raise UnsupportedFileError(
                f"line {number} has {len(row)} cells, not {width}; look for a missing value, a "
                "decimal comma or a missing quote"
            )
        cells = [as_float("" if i in remarks else c, mark) for i, c in enumerate(row[:width])]
        if None in cells:
            column = cells.index(None)
            raise UnsupportedFileError(
                f"line {number}, column {column + 1} is {row[column][:40]!r}; each column must be "
                f"a trial or the times, in plain numbers such as 1234{mark}5"
            )
        values[: len(cells), place] = cells
    used = [i for i in range(width) if (header and header[i]) or not np.isnan(values[i]).all()]
    used = [i for i in used if i not in remarks]
    return Dialect(layout.delimiter, mark), [header[i] for i in used if header], values[used]


def _fits(row: list[str], width: int) -> bool:
    """Whether a row could name so many columns, unlike a title."""
    return len(row) >= width and sum(map(bool, row)) > width / 2


def _is_data(row: list[str]) -> bool:
    return all(is_number(cell) or cell.casefold() in MISSING for cell in row)


def _could_be_data(row: list[str]) -> bool:
    """Whether it is numbers and gaps, or mostly numbers after a cell such as #REF!."""
    if len(row) < 2 or not _is_data(row[1:]):
        return False
    return _is_data(row[:1]) or 2 * sum(map(is_number, row)) > len(row)


def _worded_columns(rows: list[list[str]], width: int) -> set[int]:
    """Return the columns of labels or comments, which have words and no digit."""
    columns = ([row[i] for row in rows if i < len(row)] for i in range(width))
    return {
        i
        for i, cells in enumerate(columns)
        if not any(re.search(r"\d", cell) for cell in cells) and not _is_data(cells)
    }


def _is_remark(row: list[str]) -> bool:
    return row[0].startswith(COMMENT_MARKS) and not any(map(is_number, row[1:]))


def _is_header(row: list[str]) -> bool:
    """Whether a row that is mostly numbers names the trials: after a word, or as 0, 1, 2."""
    counted = [cell for cell in row if cell]
    counts = ([str(first + i) for i in range(len(counted))] for first in (0, 1))
    return not _is_data(row[:1]) or (len(counted) > 2 and counted in counts)


def _find_times(names: list[str], values: Array, chosen: str | None) -> tuple[int | None, set[int]]:
    """Return the column of times, and any others that only count the rows."""
    if chosen == "none":
        return None, set()
    steps = np.diff(np.where(np.isfinite(values), values, np.nan))
    rising = [i for i, step in enumerate(steps) if step.size and (step > 0).all()]
    even = [i for i in rising if np.ptp(steps[i]) <= _EVEN * steps[i].mean()]
    # If most columns rise steadily, that is what the trials do.
    even = even if len(even) <= 2 else []
    if chosen is None:
        named = [i for i, name in enumerate(names) if _TIME.fullmatch(name)]
    else:
        named = [i for i, name in enumerate(names) if name.casefold() == chosen.casefold()]
        named = named or [i for i in range(len(names)) if str(i) == chosen]
        if not named:
            raise UnsupportedFileError(
                f"--time-column {chosen} is not a column's name, or a number from 0 to "
                f"{len(names) - 1}"
            )
    if len(named) > 1:
        raise UnsupportedFileError(
            f"{abridge([names[i] for i in named])} could all be the times; {_CHOOSE}"
        )
    if named and named[0] not in rising:
        place = int(np.argmin(np.append(steps[named[0]] > 0, False)))
        pair = " is followed by ".join(f"{time:g}" for time in values[named[0], place : place + 2])
        raise UnsupportedFileError(
            f"the times in column {named[0] + 1} must increase, with none missing, but {pair}"
        )
    if named or even:
        return (named or even)[-1], {*even}
    if rising[:1] == [0] and (not names[0] or 2 * len(rising) < len(names)):
        raise UnsupportedFileError(f"the first column could be the times or a trial; {_CHOOSE}")
    return None, set()

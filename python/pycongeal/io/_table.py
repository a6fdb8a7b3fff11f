"""Tables of points in CSV files, written back with only their coordinates changed."""

from __future__ import annotations

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import numpy as np

from pycongeal._arrays import Array
from pycongeal.io._file import naming_faults
from pycongeal.io._text_cells import MISSING, NUMBER, as_float, decimal_mark, decoded, write_rows

SUFFIXES = (".csv", ".tsv")

# Each is in index order; a 2-D table has the last two.
_COORDINATE_NAMES = (("plane", "row", "col"), ("plane", "row", "column"), ("z", "y", "x"))


@dataclass(frozen=True)
class PointTable:
    """Every cell of a table as text, and where in it the points are."""

    path: Path
    rows: list[list[str]]
    delimiter: str
    #: The lower-case column names.
    header: list[str]
    #: The columns that hold the coordinates, in index order.
    columns: list[int]
    #: The rows that hold a point.
    records: list[int]

    def cells(self, column: int) -> list[str]:
        """One column's text for each point."""
        return [_cell(self.rows[record], column) for record in self.records]

    def points(self) -> Array:
        """The coordinates, of shape (points, ndim)."""
        mark = self._decimal_mark()
        points = np.empty((len(self.records), len(self.columns)))
        for axis, column in enumerate(self.columns):
            for place, text in enumerate(self.cells(column)):
                value = as_float(text, mark) if NUMBER.fullmatch(text) else None
                if value is None or not math.isfinite(value):
                    raise ValueError(
                        f"{self.path}, row {self.records[place] + 1}: {self.header[column]} is "
                        f"{text!r}; write a plain number such as 1234{mark}5"
                    )
                points[place, axis] = value
        return points

    def write(self, path: Path, points: Array) -> None:
        """Write the table with `points` in place of its own."""
        mark = self._decimal_mark()
        rows = [list(row) for row in self.rows]
        for record, point in zip(self.records, points.tolist(), strict=True):
            for column, value in zip(self.columns, point, strict=True):
                rows[record][column] = repr(value).replace(".", mark)
        write_rows(path, rows, self.delimiter)

    def _decimal_mark(self) -> str:
        rows = zip(*map(self.cells, self.columns), strict=True)
        with naming_faults(self.path):
            return decimal_mark(rows, range(len(self.columns)), self.delimiter)


def read_table(path: Path, ndim: int, names: Sequence[str] | None = None) -> PointTable:
    """Read a table whose header has the coordinate columns `names`, or the usual ones."""
    data = path.read_bytes()
    with naming_faults(path):
        text = decoded(data)
    choices = [[name.casefold() for name in names]] if names else _usual_names(ndim)
    for delimiter in ",;\t":
        try:
            rows = list(
                csv.reader(StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
            )
        except csv.Error as error:
            raise ValueError(f"{path}: not a CSV table ({error})") from None
        for start, row in enumerate(rows):
            header = [cell.strip().casefold() for cell in row]
            if found := [choice for choice in choices if set(choice) <= set(header)]:
                if len(found) > 1 or any(header.count(name) > 1 for name in found[0]):
                    raise ValueError(
                        f"{path}: more than one set of columns could be the coordinates; "
                        "rename some, or choose with --columns"
                    )
                columns = [header.index(name) for name in found[0]]
                records = _records(path, rows, start, columns)
                return PointTable(path, rows, delimiter, header, columns, records)
    if not text.strip():
        raise ValueError(f"{path}: the file is empty")
    wanted = " or ".join(",".join(choice) for choice in choices)
    raise ValueError(
        f"{path}: no header with the columns {wanted}, separated by commas, semicolons or tabs; "
        "add one, or name the columns with --columns"
    )


def _usual_names(ndim: int) -> list[list[str]]:
    return [list(names[-ndim:]) for names in _COORDINATE_NAMES]


def _records(path: Path, rows: list[list[str]], start: int, columns: list[int]) -> list[int]:
    records = []
    for index, row in enumerate(rows[start + 1 :], start + 1):
        if any(cell.strip() for cell in row[len(rows[start]) :]):
            raise ValueError(
                f"{path}, row {index + 1}: more cells than the header has; "
                "look for a decimal comma or a missing quote"
            )
        if any(_cell(row, column).casefold() not in {*MISSING, "nan"} for column in columns):
            records.append(index)
    return records


def _cell(row: list[str], column: int) -> str:
    return row[column].strip() if column < len(row) else ""

"""Points in text files, as scanners, spreadsheets and people write them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import filterfalse, islice, zip_longest

import numpy as np

from pycongeal._arrays import Array
from pycongeal.io import _columns
from pycongeal.io._file import UnsupportedFileError
from pycongeal.io._point_set import PointSet
from pycongeal.io._text_cells import MISSING, as_float, decimal_mark, is_number, table_bytes
from pycongeal.io._text_layout import (
    COMMENT_MARKS,
    TextLayout,
    find_axes,
    find_layout,
    lines_of,
    split_lines,
)
from pycongeal.io._text_writer import PTS_NAMES, TextRest, write

__all__ = ["read", "write"]

_INTEGER = re.compile(r"[+-]?\d{1,18}")
# Leading zeros, and more digits than a number holds, mark an identifier.
_IDENTIFIER = re.compile(r"0\d+|\d{19,}")
# Normals that were written with three decimals are this close to unit length.
_UNIT_LENGTH = 2e-3


def read(data: bytes, suffix: str, columns: Sequence[str | int] | None = None) -> PointSet:
    data = table_bytes(data)
    layout = find_layout(data)
    axes = find_axes(layout, columns)
    mark = decimal_mark(layout.sample, axes, layout.delimiter)
    values = _read_regular(data, layout, axes, mark) or _read_any(data, layout, axes, mark)
    if layout.count_line is not None:
        claimed = re.sub(r"\D", "", layout.above[layout.count_line])
        _columns.require_held(int(claimed), len(values[0]))
    names = _column_names(layout, axes, values, suffix)
    table = {name: column for name, column in zip(names, values, strict=True) if name}
    rest = TextRest(suffix, layout, mark, [*table], [names[axis] for axis in axes])
    return _columns.from_columns(table, rest, rest.axes)


def _kind(cells: Sequence[str]) -> type:
    """Return the type of an attribute that has these cells."""
    given = [cell for cell in set(cells) if cell.casefold() not in MISSING]
    if not given or not all(map(is_number, given)) or any(map(_IDENTIFIER.fullmatch, given)):
        return object
    return np.int64 if all(map(_INTEGER.fullmatch, set(cells))) else np.float64


def _idle_lines(layout: TextLayout, axes: list[int]) -> re.Pattern[str]:
    """Match the lines that hold no point: empty rows, remarks, and the counts of further scans."""
    delimiter = re.escape(layout.delimiter)
    # If the first column is a name, that may start like a remark, as #12 does.
    remark = f"(?:{'|'.join(COMMENT_MARKS)})" + ("" if 0 in axes else f"(?!.*{delimiter}\\s*-?\\d)")
    count = [] if layout.count_line is None else [r"\d+\s*$"]
    return re.compile("|".join([rf"[\s{delimiter}]*$", rf"\s*{remark}", *count]))


def _read_regular(data: bytes, layout: TextLayout, axes: list[int], mark: str) -> list[Array]:
    """Read at numpy's speed; return nothing unless every row is like those of the sample."""
    sample = list(zip_longest(*layout.sample, fillvalue=""))
    kinds = [np.float64 if i in axes else _kind(cells) for i, cells in enumerate(sample)]
    if len(kinds) != len(layout.names) or (mark == "," and layout.delimiter == ","):
        return []
    if mark == ",":
        if any(kind is object and any(cells) for kind, cells in zip(kinds, sample, strict=True)):
            return []
        # Swapped, so that a stray full stop is still an error.
        data = data.translate(bytes.maketrans(b".,", b"?."))
    delimiter = None if layout.delimiter == " " else layout.delimiter
    # Looking at each line first adds half to the time, so it is the second try.
    for is_idle in (None, _idle_lines(layout, axes).match):
        body: Iterator[str] = islice(lines_of(data), len(layout.above), None)
        with suppress(ValueError):
            rows = filterfalse(is_idle, body) if is_idle else body
            dtype = [("", kind) for kind in kinds]
            records = np.loadtxt(rows, dtype, None, delimiter, ndmin=1, quotechar='"')
            columns = _columns.fields_of(records).values()
            return [np.strings.strip(v.astype(str)) if v.dtype == object else v for v in columns]
    return []


def _read_any(data: bytes, layout: TextLayout, axes: list[int], mark: str) -> list[Array]:
    """Read cell by cell, past gaps, and name the line of any fault."""
    width, rows, numbers = len(layout.names), [], []
    least = width if layout.delimiter == " " else max(axes) + 1
    body = islice(lines_of(data), len(layout.above), None)
    idle = _idle_lines(layout, axes)
    kept = ("" if idle.match(line) else line for line in body)
    for number, row in enumerate(split_lines(kept, layout.delimiter), len(layout.above) + 1):
        if not any(row):
            continue
        if len(row) < least or any(row[width:]):
            raise UnsupportedFileError(
                f"line {number} has {len(row)} cells, not {width}; look for a missing value, a "
                "decimal comma or a missing quote"
            )
        rows.append(row[:width] + [""] * (width - len(row)))
        numbers.append(number)
    columns = []
    for place, cells in enumerate(zip(*rows, strict=True)):
        kind = np.float64 if place in axes else _kind(cells)
        if kind is np.float64:
            values = [as_float(cell, mark) for cell in cells]
            if None in values and place in axes:
                row_place = values.index(None)
                raise UnsupportedFileError(
                    f"line {numbers[row_place]}: {layout.names[place] or 'a coordinate'} is "
                    f"{cells[row_place][:40]!r}; write a plain number such as 1234{mark}5"
                )
            columns.append(np.array(cells if None in values else values))
        else:
            columns.append(np.array(cells, str if kind is object else kind))
    return columns


def _column_names(
    layout: TextLayout, axes: list[int], values: list[Array], suffix: str
) -> list[str]:
    """Name each column once; an empty one that the header does not name gets no name."""
    names = list(layout.names)
    after = list(range(max(axes) + 1, len(names)))
    if layout.header_line is None:
        for places in (after[:3], after[-3:]):
            if len(places) == 3 and _are_normals([values[i] for i in places]):
                names[places[0] : places[0] + 3] = "nx", "ny", "nz"
                after = [i for i in after if i not in places]
                break
        if suffix == ".pts":
            for place, name in zip(after, PTS_NAMES.get(len(after), []), strict=False):
                names[place] = name
    for place, (name, column) in enumerate(zip(names, values, strict=True)):
        if name in names[:place] or not name:
            blank = column.dtype.kind == "U" and not np.strings.str_len(column).any()
            names[place] = "" if blank else f"column{place}"
    return names


def _are_normals(columns: list[Array]) -> bool:
    if any(column.dtype.kind not in "if" for column in columns):
        return False
    lengths = np.linalg.norm(np.column_stack(columns), axis=1)
    known = lengths[lengths > 0]
    return len(known) > 0 and bool((np.abs(known - 1) < _UNIT_LENGTH).all())

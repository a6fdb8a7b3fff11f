"""Text and numbers in tables, as spreadsheets write and read them."""

from __future__ import annotations

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pycongeal.io._file import UnsupportedFileError

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
MISSING = frozenset(("", "na", "n/a", "#n/a", "null", "none"))
_NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.IGNORECASE)
_SUMMARY = re.compile(rb"(?:\n\W*(?:totals?|sum|mean|average)\b.*)+\s*\Z", re.IGNORECASE)
# So many bytes at the end of a file hold any such rows.
_TAIL = 512
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def decoded(data: bytes) -> str:
    """Return a file's text, which may be in UTF-8, UTF-16 or UTF-32."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise UnsupportedFileError('not UTF-8 or UTF-16 text; save it as "CSV UTF-8"') from None


def table_bytes(data: bytes) -> bytes:
    """Return a file in UTF-8, without a spreadsheet's last rows of totals, which look like data."""
    data = decoded(data).encode()
    found = _SUMMARY.search(data, max(0, len(data) - _TAIL))
    return data[: found.start()] if found else data


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _NOT_FINITE.fullmatch(cell))


def decimal_mark(rows: Iterable[Sequence[str]], columns: Sequence[int], delimiter: str) -> str:
    """Return the mark that most numbers in these columns have."""
    cells = [row[i] for row in rows for i in columns if i < len(row) and is_number(row[i])]
    commas = [cell for cell in cells if "," in cell]
    if len(commas) <= sum("." in cell for cell in cells):
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        return "," if not commas and delimiter == ";" and "." not in "".join(cells) else "."
    doubtful = delimiter == "," or (delimiter != ";" and len(commas) < len(cells))
    if doubtful and all(map(_THOUSANDS.fullmatch, commas)):
        raise UnsupportedFileError(
            f"the comma in {commas[0]} may mark decimals or thousands; write plain numbers such "
            "as 1234.5"
        )
    return ","


def as_float(cell: str, mark: str) -> float | None:
    try:
        return float(cell if mark == "." else cell.replace(".", "?").replace(",", "."))
    except ValueError:
        return math.nan if cell.casefold() in MISSING else None


def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = cell.strip()
    formula = len(text) > 1 and text[0] in "=+-@" and not NUMBER.fullmatch(text)
    return "'" + cell if formula else cell


def write_rows(path: Path, rows: Sequence[Sequence[str]], delimiter: str = ",") -> None:
    """Write a table that a spreadsheet opens with its text intact."""
    # Excel needs the byte-order mark to read anything but ASCII.
    encoding = "utf-8" if all(cell.isascii() for row in rows for cell in row) else "utf-8-sig"
    # A file's name, as a cell, need not be valid Unicode.
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(map(as_text, row) for row in rows)

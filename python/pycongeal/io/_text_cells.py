"""The numbers in a text table, as spreadsheets write them."""

from __future__ import annotations

import math
import re

from pycongeal.io._file import UnsupportedFileError
from pycongeal.io._text_layout import TextLayout, is_number

MISSING = frozenset(("", "na", "n/a", "#n/a", "null", "none"))
_SUMMARY = re.compile(rb"(?:\n\W*(?:totals?|sum|mean|average)\b.*)+\s*\Z", re.IGNORECASE)
# So many bytes at the end of a file hold any such rows.
_TAIL = 512
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def without_summary(data: bytes) -> bytes:
    """Drop a spreadsheet's last rows of totals, which would pass for data."""
    found = _SUMMARY.search(data, max(0, len(data) - _TAIL))
    return data[: found.start()] if found else data


def decimal_mark(layout: TextLayout, axes: list[int]) -> str:
    cells = [row[i] for row in layout.sample for i in axes if i < len(row) and is_number(row[i])]
    commas = [cell for cell in cells if "," in cell]
    if len(commas) <= sum("." in cell for cell in cells):
        return "," if not commas and layout.delimiter == ";" and "." not in "".join(cells) else "."
    if (
        layout.delimiter != ";"
        and len(commas) < len(cells)
        and all(map(_THOUSANDS.fullmatch, commas))
    ):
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

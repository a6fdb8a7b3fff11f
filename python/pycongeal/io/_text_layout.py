"""How a text file of points is laid out: its separator, titles, header and coordinate columns."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from itertools import islice

from pycongeal.io._file import UnsupportedFileError
from pycongeal.io._paths import abridge
from pycongeal.io._text_cells import is_number

COMMENT_MARKS = ("#", "//", "%")
# A space stands for any run of blanks. Of two that split the rows equally well, the first is taken.
_DELIMITERS = ";\t|, "
# So many lines from the start, and as many from all over the file, show its layout.
_SAMPLE = 100
# The points must start within this many lines.
_HEAD = 2000
_LINE = re.compile(rb"[\r\n]([^\r\n]+)")
_NUMBERS = re.compile(r"[-+.\deE]+([,;\s]+[-+.\deE]+)+")
_UNIT = re.compile(r"\s*(\(.*\)|\[.*\]|[_ /](m|[kcmnuµμ]m|ft|px))$")
_WORD = r"(?:pos|position|coord|coordinate|point|location|centroid|center|centre)s?"
_AXIS = re.compile(rf"(?:{_WORD}[ ._:-]?)?([xyz])(?:[ ._-]?{_WORD})?")
# Surveyors' and ParaView's names, which serve for an axis that has no column of its own name.
_OTHER_NAMES = (
    ("easting", "east", "points:0"),
    ("northing", "north", "points:1"),
    ("elevation", "elev", "height", "altitude", "points:2"),
)


@dataclass(frozen=True)
class TextLayout:
    delimiter: str
    #: The lines above the points, and the place among them of the header and of a count of points.
    above: list[str]
    header_line: int | None
    count_line: int | None
    #: The header's name for each column, or "".
    names: list[str]
    #: The cells of some of the rows.
    sample: list[list[str]]


def split_lines(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def lines_of(data: bytes) -> Iterator[str]:
    return TextIOWrapper(BytesIO(data), "utf-8")


def find_layout(data: bytes) -> TextLayout:
    """Find the separator that splits the lines best, and then where the rows of numbers start."""
    lines = [line.rstrip("\n") for line in islice(lines_of(data), _HEAD)]
    head = list(islice((i for i, line in enumerate(lines) if line.strip(_DELIMITERS)), _SAMPLE))
    if len(lines) == _HEAD:
        spread = (_LINE.search(data, len(data) * step // _SAMPLE) for step in range(1, _SAMPLE))
        lines += [found[1].decode() for found in spread if found]
    places = [*head, *range(_HEAD, len(lines))]
    places = [i for i in places if not lines[i].lstrip().startswith(COMMENT_MARKS)]
    splits = {d: {i: _cells(lines[i], d) for i in places} for d in _DELIMITERS}
    delimiter = max(splits, key=lambda d: sum(map(_merit, splits[d].values())))
    rows = [row for row in splits[delimiter].values() if sum(map(is_number, row)) >= 2]
    if not rows:
        raise UnsupportedFileError(
            "no rows of two or more plain numbers, such as 1234.5, separated by blanks, commas, "
            "semicolons or tabs"
        )
    width, words = Counter((len(r), _words(r)) for r in reversed(rows)).most_common(1)[0][0]
    start = next(i for i, row in splits[delimiter].items() if _is_row(row, width, words))
    header_line, names = _header(lines, start, delimiter, width)
    if header_line is not None:  # Below it, even a damaged row is a row. Units have no digits.
        below = (i for i in places if i > header_line and re.search(r"\d", lines[i]))
        start = min(start, next((i for i in below if not lines[i].strip().isdecimal()), start))
    counts = (i for i in head[:2] if i < start and lines[i].strip(_DELIMITERS).isdecimal())
    sample = [row for i, row in splits[delimiter].items() if i >= start and any(row)]
    names = names or [""] * max(width, *(len(row) for row in sample if delimiter not in ", "), 0)
    return TextLayout(delimiter, [*lines[:start]], header_line, next(counts, None), names, sample)


def _cells(line: str, delimiter: str) -> list[str]:
    return next(split_lines([line[: csv.field_size_limit()]], delimiter))


def _words(row: list[str]) -> int:
    return sum(bool(cell) and not is_number(cell) for cell in row)


def _merit(row: list[str]) -> int:
    """Rate a way to split a line: it should give numbers, and no cells that are several numbers."""
    unsplit = "".join(cell for cell in row if _NUMBERS.fullmatch(cell) and not is_number(cell))
    if sum(map(is_number, row)) < 2 or ";" in unsplit:
        return 0
    return 1 if unsplit else 2


def _is_row(row: list[str], width: int, words: int) -> bool:
    """Tell a row, even a damaged one, from a title, which has more words among its numbers."""
    numbers = [cell for cell in row if is_number(cell)]
    if len(numbers) >= 2:
        return _words(row) <= words + (len(row) == width)
    return len(row) == width == words + 2 and any(not cell.isdecimal() for cell in numbers)


def _header(
    lines: Sequence[str], start: int, delimiter: str, width: int
) -> tuple[int | None, list[str]]:
    """Return the last line that names x and y or else, if it fits, the one above the rows."""
    filled = [i for i in range(start) if lines[i].strip(_DELIMITERS)][-_SAMPLE:]
    for place in reversed(filled):
        line = re.sub(r"^\s*(#+|//|%) *", "", lines[place])
        for separator in (delimiter, ",", " "):
            # In a header split at blanks, a unit is not a column.
            names = _cells(
                re.sub(r" +(?=[(\[])", "", line) if separator == " " else line, separator
            )
            remark = line != lines[place] or separator != delimiter
            if named_axes(names) and (len(names) == width or not remark):
                return place, names
    for place in filled[-1:]:
        names = _cells(lines[place], delimiter)
        remark = lines[place].lstrip().startswith(COMMENT_MARKS)
        if len(names) == width and _words(names) >= max(2, width - 1) and not remark:
            return place, names
    return None, []


def named_axes(names: Sequence[str]) -> list[list[int]]:
    """Return the columns that are named as x, as y and, if any are, as z."""
    plain = [_UNIT.sub("", name.casefold()) for name in names]
    letters = [match[1] if (match := _AXIS.fullmatch(name)) else "" for name in plain]
    found = [
        [i for i, name in enumerate(plain) if name == axis]
        or [i for i, letter in enumerate(letters) if letter == axis]
        or [i for i, name in enumerate(plain) if name in others]
        for axis, others in zip("xyz", _OTHER_NAMES, strict=True)
    ]
    # Beside x and y, a height is as likely to be an object's size as its place.
    if found[0] and letters[found[0][0]] and [plain[i] for i in found[2]] == ["height"]:
        found[2] = [] if "width" in plain else found[2]
    return [columns for columns in found if columns] if found[0] and found[1] else []


def find_axes(layout: TextLayout, columns: Sequence[str | int] | None) -> list[int]:
    """Return the columns that hold the coordinates."""
    if columns is not None:
        return _chosen_axes(layout.names, columns)
    choose = "choose with --columns (columns= in Python)"
    if named := named_axes(layout.names):
        if any(len(found) > 1 for found in named):
            twins = next([layout.names[i] for i in found] for found in named if len(found) > 1)
            raise UnsupportedFileError(f"{abridge(twins)} could be the same coordinate; {choose}")
        return [found[0] for found in named]
    votes = Counter(i for row in layout.sample for i, cell in enumerate(row) if is_number(cell))
    numeric = sorted(i for i in votes if 2 * votes[i] >= max(votes.values()))
    if layout.header_line is not None and len(numeric) > 3:
        raise UnsupportedFileError(f"the header ({abridge(layout.names, 8)}) has no x, y; {choose}")
    first = [row[numeric[0]] for row in layout.sample[: _SAMPLE // 2] if len(row) > numeric[0]]
    if len(numeric) > 2 and _counts_rows(first):
        raise UnsupportedFileError(
            f"the first numbers ({abridge(first)}) may be x or may count the rows; add a header "
            f"with x, y and z, or {choose}"
        )
    return [i for i in numeric[:3] if i < len(layout.names)]


def _counts_rows(cells: Sequence[str]) -> bool:
    """Whether whole numbers go up by one, for longer than coordinates do by chance."""
    if len(cells) < 4 or not all(map(str.isdecimal, cells)):
        return False
    return all(int(cell) == int(cells[0]) + step for step, cell in enumerate(cells))


def _chosen_axes(names: Sequence[str], columns: Sequence[str | int]) -> list[int]:
    places: dict[str | int, int] = {i: i for i in range(len(names))}
    places |= {name.casefold(): i for i, name in enumerate(names) if name}
    axes = [places.get(c.casefold() if isinstance(c, str) else c, -1) for c in columns]
    if len(axes) not in (2, 3) or len({*axes} - {-1}) < len(axes):
        known = f"{abridge(names, 8)} or " if any(names) else ""
        raise UnsupportedFileError(
            f"the columns must be two or three of {known}the numbers 0 to {len(names) - 1}, "
            f"not {abridge([*columns], 8)}"
        )
    return axes

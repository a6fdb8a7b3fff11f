"""Points as text: in the layout of the file that they came from, or in a plain one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import BinaryIO

from pycongeal.io import _columns
from pycongeal.io._point_set import PointSet
from pycongeal.io._text_cells import as_text
from pycongeal.io._text_layout import TextLayout, split_lines

# What follows x, y and z in a PTS file, by the number of such columns.
PTS_NAMES = {
    1: ["intensity"],
    3: ["red", "green", "blue"],
    4: ["intensity", "red", "green", "blue"],
}


@dataclass(frozen=True)
class TextRest:
    suffix: str
    layout: TextLayout
    mark: str
    #: The names of all columns in the file's order, and of those that hold the coordinates.
    names: list[str]
    axes: list[str]


def write(stream: BinaryIO, cloud: PointSet, suffix: str) -> None:
    rest = cloud._rest(TextRest)
    same = rest and (rest.suffix, len(rest.axes)) == (suffix, cloud.points.shape[1])
    if rest and same and {*cloud.attributes} == {*rest.names} - {*rest.axes}:
        table = cloud.attributes | dict(zip(rest.axes, cloud.points.T, strict=True))
        table, delimiter, mark = {n: table[n] for n in rest.names}, rest.layout.delimiter, rest.mark
        above = [_defused(line, delimiter) for line in rest.layout.above]
        if rest.layout.count_line is not None:
            above[rest.layout.count_line] = str(len(cloud))
        if rest.layout.header_line is not None and len(table) != len(rest.layout.names):
            above[rest.layout.header_line] = delimiter.join(_cell(n, delimiter) for n in table)
    else:
        table = _columns.coordinates(cloud.points) | _columns.flat_attributes(cloud)
        delimiter, mark = {".csv": ",", ".tsv": "\t"}.get(suffix, " "), "."
        above = _new_header([*table], delimiter, suffix) + [str(len(cloud))] * (suffix == ".pts")
    # With decimal commas between commas, every number would need quotes.
    mark = "." if delimiter == "," else mark
    lines = _columns.as_lines(
        [*table.values()], delimiter, mark=mark, quote=lambda text: _cell(text, delimiter)
    )
    texts = [
        *above,
        *(t for v in table.values() if v.dtype.kind in "UO" for t in map(str, v.tolist())),
    ]
    # Excel needs the byte-order mark to read anything but ASCII.
    stream.write(b"" if all(map(str.isascii, texts)) else "\ufeff".encode())
    stream.writelines(f"{line}\n".encode() for line in above)
    stream.writelines(lines)


def _new_header(names: list[str], delimiter: str, suffix: str) -> list[str]:
    line = delimiter.join(_cell(name, delimiter) for name in names)
    if delimiter != " ":
        return [line]
    implied = ["x", "y", "z", *(PTS_NAMES.get(len(names) - 3, []) if suffix == ".pts" else [])]
    return [] if names in (implied, ["x", "y"]) else [f"# {line}"]


def _cell(text: str, delimiter: str) -> str:
    text = as_text(" ".join(text.splitlines()))
    blank = delimiter == " " and (not text or "\t" in text)
    if blank or delimiter in text or '"' in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def _defused(line: str, delimiter: str) -> str:
    """Return a line as it is, unless a spreadsheet would run a part of it."""
    cells = next(split_lines([line], delimiter))
    if all(as_text(cell) == cell for cell in cells):
        return line
    return delimiter.join(_cell(cell, delimiter) for cell in cells)

"""PLY files. The vertices are decoded; every other element is checked and kept as it is stored."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from pycongeal._arrays import Array
from pycongeal.io import _columns
from pycongeal.io._columns import fields_of, require_held
from pycongeal.io._file import UnsupportedFileError
from pycongeal.io._point_set import PointSet

_NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
_NAMES |= {"f4": "float", "f8": "double"}
_TYPES = {name: code for code, name in _NAMES.items()}
_TYPES |= {np.dtype(code).name: code for code in (*_NAMES, "i8", "u8")}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


class _Property(NamedTuple):
    name: str
    dtype: np.dtype[np.generic]
    #: The type of a list's length; None for a single value.
    length: np.dtype[np.generic] | None


@dataclass
class _Element:
    name: str
    count: int
    header: list[str]
    properties: list[_Property] = field(default_factory=list)
    #: The records as the file has them; empty for the vertices.
    stored: bytes = b""


@dataclass(frozen=True)
class _Rest:
    encoding: str
    comments: list[str]
    elements: list[_Element]


def read(data: bytes, suffix: str) -> PointSet:
    end = re.search(rb"[\r\n]end_header[ \t]*(\r?\n|$)", data)
    if not data.removeprefix(b"\xef\xbb\xbf").startswith(b"ply") or not end:
        raise ValueError("no header from ply to end_header")
    rest = _parse_header(data[: end.start()])
    text = _columns.filled_lines(data[end.end() :]) if rest.encoding == "ascii" else None
    place, vertices = end.end() if text is None else 0, None
    for element in rest.elements:
        start, wanted = place, element.name == "vertex"
        if text is None:
            columns, place = _read_binary(element, data, start)
            element.stored = b"" if wanted else data[start:place]
        else:
            require_held(element.count, len(text) - start, f"{element.name} rows")
            lines = text[start : (place := start + element.count)]
            columns = _read_ascii(element, lines) if wanted else {}
            element.stored = b"" if wanted else "\n".join([*lines, ""]).encode("latin-1")
        vertices = columns if wanted else vertices
    if vertices is None:
        raise UnsupportedFileError("it has no vertex element")
    return _columns.from_columns(vertices, rest)


def _parse_header(header: bytes) -> _Rest:
    encoding, comments = "", []
    elements: list[_Element] = []

    def dtype(name: str) -> np.dtype[np.generic]:
        return np.dtype(_BYTE_ORDERS[encoding] + _TYPES[name])

    for line in (raw.decode("latin-1") for raw in header.splitlines()[1:]):
        match line.split():
            case ["format", name, _] if name in _BYTE_ORDERS:
                encoding = name
            case ["element", name, count] if encoding and count.isdecimal():
                elements.append(_Element(name, int(count), [line]))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].properties.append(_Property(name, dtype(kind), None))
                elements[-1].header.append(line)
            case ["property", "list", size, kind, name] if elements and {size, kind} <= {*_TYPES}:
                elements[-1].properties.append(_Property(name, dtype(kind), dtype(size)))
                elements[-1].header.append(line)
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"the header has the line {line[:80]!r}")
            case [_, *_]:
                comments.append(line)
    return _Rest(encoding, comments, [e for e in elements if e.properties])


def _read_ascii(element: _Element, lines: list[str]) -> dict[str, Array]:
    if all(p.length is None for p in element.properties):
        return fields_of(_columns.parse_lines(lines, [p[:2] for p in element.properties]))
    rows = []
    for words in (iter(line.split()) for line in lines):
        rows.append([
            float(next(words)) if length is None else [next(words) for _ in range(int(next(words)))]
            for _, _, length in element.properties
        ])  # fmt: skip
    return _transposed(element, rows)


def _read_binary(element: _Element, data: bytes, start: int) -> tuple[dict[str, Array], int]:
    """Return an element's columns (those of lists only for vertices), and where it ends."""
    least = sum((p.dtype if p.length is None else p.length).itemsize for p in element.properties)
    require_held(element.count, (len(data) - start) // least, f"{element.name} rows")
    lists = [p.name for p in element.properties if p.length is not None]
    if not lists:
        records = np.frombuffer(data, [p[:2] for p in element.properties], element.count, start)
        return fields_of(records), start + records.nbytes
    if element.name != "vertex" and element.count:
        # Most meshes have faces of one size, and then the first tells where they all lie.
        layout: list[tuple[object, ...]] = []
        for p, first in zip(element.properties, _walk(element, data, start, 1)[0][0], strict=True):
            layout += [] if p.length is None else [(f"{p.name} length", p.length)]
            layout.append((p.name, p.dtype, np.shape(first)))
        if element.count * np.dtype(layout).itemsize <= len(data) - start:
            records = np.frombuffer(data, layout, element.count, start)
            if all((records[f"{n} length"] == records[n].shape[1]).all() for n in lists):
                return {}, start + records.nbytes
    rows, end = _walk(element, data, start, element.count)
    return _transposed(element, rows) if element.name == "vertex" else {}, end


def _walk(element: _Element, data: bytes, place: int, count: int) -> tuple[list[list[Any]], int]:
    """Decode records one by one, as lists of varying length demand."""

    def take(dtype: np.dtype[np.generic], number: int = 1) -> tuple[int, ...]:
        nonlocal place
        order = dtype.byteorder.replace("|", "=")
        values = struct.unpack_from(f"{order}{number}{dtype.char.replace('l', 'q')}", data, place)
        place += number * dtype.itemsize
        return values

    rows: list[list[Any]] = [
        [take(t)[0] if n is None else take(t, take(n)[0]) for _, t, n in element.properties]
        for _ in range(count)
    ]
    return rows, place


def _transposed(element: _Element, rows: list[list[Any]]) -> dict[str, Array]:
    """Return columns; a list property becomes an array of arrays."""
    columns = {}
    for place, (name, dtype, length) in enumerate(element.properties):
        values = (row[place] for row in rows)
        if length is None:
            columns[name] = np.fromiter(values, "f8" if name in ("x", "y", "z") else dtype)
        else:
            columns[name] = np.fromiter((np.array(v, dtype.str[1:]) for v in values), object)
    return columns


def write(stream: BinaryIO, cloud: PointSet, suffix: str) -> None:
    rest = cloud._rest(_Rest) or _Rest("binary_little_endian", [], [])
    attributes = _columns.flat_attributes(cloud)
    lists = {n: v for n, v in attributes.items() if len(v) and isinstance(v[0], np.ndarray)}
    single = {n: v for n, v in attributes.items() if n not in lists}
    columns = _columns.coordinates(_columns.narrowed(cloud.points))
    columns |= {n: _storable(v) for n, v in _columns.numeric_attributes(single, "PLY").items()}
    kinds = {name: _storable(np.concatenate(list(v))).dtype for name, v in lists.items()}

    vertex = _Element("vertex", len(cloud), [f"element vertex {len(cloud)}"])
    vertex.header += [f"property {_NAMES[v.dtype.str[1:]]} {n}" for n, v in columns.items()]
    vertex.header += [f"property list uint {_NAMES[t.str[1:]]} {n}" for n, t in kinds.items()]
    whole = rest.elements and cloud._whole
    elements = [vertex if e.name == "vertex" else e for e in rest.elements] if whole else [vertex]
    header = ["ply", f"format {rest.encoding} 1.0", *rest.comments]
    header += [line for element in elements for line in element.header]
    stream.write("\n".join([*header, "end_header\n"]).encode("latin-1"))
    for element in elements:
        if element is vertex:
            ragged = [[row.astype(kinds[name]) for row in rows] for name, rows in lists.items()]
            _write_vertices(stream, columns, ragged, rest.encoding)
        stream.write(element.stored)


def _write_vertices(
    stream: BinaryIO, columns: dict[str, Array], lists: list[list[Array]], encoding: str
) -> None:
    if encoding == "ascii":
        # Coordinates are read back as doubles, so even float32 ones need all of their digits.
        values = [v.astype("f8") if n in ("x", "y", "z") else v for n, v in columns.items()]
        values += [np.array([" ".join(map(str, [len(v), *v])) for v in rows]) for rows in lists]
        stream.writelines(_columns.as_lines(values))
        return
    order = _BYTE_ORDERS[encoding]
    records = _columns.as_records(columns, order)
    if not lists:
        stream.write(records.data)
        return
    for record, *rows in zip(records, *lists, strict=True):
        stream.write(record.tobytes())
        for row in rows:
            stream.write(struct.pack(order + "I", len(row)))
            stream.write(row.astype(order + row.dtype.str[1:]).tobytes())


def _storable(values: Array) -> Array:
    """PLY has no 64-bit integers."""
    if values.dtype.str[1:] in _NAMES:
        return values
    narrow = values.astype(np.int32)
    return narrow if np.array_equal(narrow, values) else values.astype(np.float64)

"""The passage between a point set and the named columns that most formats store."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal.io._file import UnsupportedFileError
from pycongeal.io._paths import abridge
from pycongeal.io._point_set import NORMAL_TABLES, Origin, PointSet

# Rows are turned into text this many at a time, which bounds the memory that it takes.
_ROWS_AT_ONCE = 1 << 16


def fields_of(records: Array) -> dict[str, Array]:
    return {name: records[name] for name in records.dtype.names or ()}


def as_records(columns: Mapping[str, Array], order: str = "<") -> Array:
    """Pack columns into one structured array, with the byte order `order`."""
    layout = [(n, v.dtype.newbyteorder(order), v.shape[1:]) for n, v in columns.items()]  # type: ignore[arg-type]
    records = np.empty(len(next(iter(columns.values()))), layout)
    for name, values in columns.items():
        records[name] = values
    return records


def from_columns(columns: Mapping[str, Array], rest: object, axes: Sequence[str] = ()) -> PointSet:
    """Make a set whose coordinates are the columns `axes`, by default x, y and any z."""
    if not axes:
        names = {name.casefold(): name for name in columns}
        if not {"x", "y"} <= names.keys():
            raise UnsupportedFileError(f"it has no x and y, only {abridge([*columns], 8)}")
        axes = [names[axis] for axis in "xyz" if axis in names]
    points = np.empty((len(columns[axes[0]]), len(axes)))
    with np.errstate(invalid="ignore"):  # Some sensors mark missing points with signalling NaNs.
        for axis, name in enumerate(axes):
            points[:, axis] = columns[name]
    attributes = {
        name: values.astype(values.dtype.newbyteorder("="))
        for name, values in columns.items()
        if name not in axes
    }
    return PointSet(points, attributes, Origin(rest, len(points)))


def coordinates(points: Array) -> dict[str, Array]:
    return dict(zip("xyz", points.T, strict=False))


def in_space(points: Array) -> Array:
    """Put 2-D points on the plane z = 0, for a format that has only 3-D ones."""
    return np.pad(points, ((0, 0), (0, 3 - points.shape[1])))


def narrowed(points: Array, error: float = 0) -> Array:
    """Return `points` as float32 if that moves none by more than `error`."""
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = points.astype(np.float32)
        return points if (np.abs(narrow - points) > error).any() else narrow


def flat_attributes(cloud: PointSet, normal: str = "n{}") -> dict[str, Array]:
    """Return the attributes with one value a point; the components of normals follow `normal`."""
    columns = {}
    for name, values in cloud.attributes.items():
        if name.casefold() in coordinates(cloud.points):
            name += "_attribute"
        if values.ndim == 1:
            columns[name] = values
        elif name in NORMAL_TABLES and values.shape == cloud.points.shape:
            columns |= {normal.format(axis): part for axis, part in coordinates(values).items()}
        else:
            columns |= {f"{name}_{i}": v for i, v in enumerate(values.reshape(len(values), -1).T)}
    return columns


def numeric_attributes(columns: Mapping[str, Array], format_name: str) -> dict[str, Array]:
    """Return the columns that a binary format can hold, in types and under names that it has."""
    kept: dict[str, Array] = {}
    for name, values in columns.items():
        if values.dtype.kind in "biuf":
            word = re.sub(r"[^!-~]+", "_", name) or "_"
            while word in kept:
                word += "_"
            stored = {"?": "u1", "e": "f4"}.get(values.dtype.char, values.dtype.str[1:])
            kept[word] = values.astype(stored, copy=False)
    warn_left_out([n for n, v in columns.items() if v.dtype.kind not in "biuf"], format_name)
    return kept


def warn_left_out(what: Collection[str], format_name: str) -> None:
    if what:
        warnings.warn(
            f"left out, as {format_name} cannot hold: {abridge([*what], 12)}", stacklevel=2
        )


def as_lines(
    columns: Sequence[Array],
    delimiter: str = " ",
    *,
    mark: str = ".",
    quote: Callable[[str], str] = str,
) -> Iterator[bytes]:
    """Yield the rows as UTF-8 text, in blocks, with numbers that read back exactly."""

    def cells(values: Array) -> Array | list[str]:
        if np.can_cast(values.dtype, np.int64):
            return values.astype(np.int64)
        if values.dtype.char in "efd":
            return values.astype(np.float32 if values.dtype.char == "f" else np.float64)
        texts = values.astype(str).tolist()
        if values.dtype.kind in "uf":
            return [text.replace(".", mark) for text in texts]
        return list(map(quote, texts))

    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        block = [cells(values[start : start + _ROWS_AT_ONCE]) for values in columns]
        yield _core.text_rows(block, delimiter, mark)


def filled_lines(data: bytes) -> list[str]:
    return list(filter(str.strip, data.decode("latin-1").splitlines()))


def parse_lines(lines: Sequence[str], fields: Sequence[tuple[str, np.dtype[np.generic]]]) -> Array:
    """Parse rows of numbers. Coordinates keep every digit, whatever type the header gives them."""
    layout = [(name, "f8" if name.lower() in ("x", "y", "z") else kind) for name, kind in fields]
    return np.loadtxt(lines, layout, comments=None, ndmin=1) if lines else np.empty(0, layout)


def require_held(claimed: int, held: int, what: str = "points") -> None:
    if not 0 <= claimed <= held:
        raise ValueError(f"its header claims {claimed} {what}, but it holds at most {held}")

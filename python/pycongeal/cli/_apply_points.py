"""``pycongeal apply`` on point files, and on tables and arrays of places in images."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from pycongeal._arrays import Array
from pycongeal.cli._console import Console
from pycongeal.cli._matching import name_lookup
from pycongeal.cli._moves import Moves
from pycongeal.io import _npy, _points, _table
from pycongeal.io._file import naming_faults
from pycongeal.io._paths import abridge, distinct_names

# The columns that can tie a row to an item, in order of preference. Only the first takes numbers.
_ITEM_COLUMNS = ("item", "file", "name")


def move_point_files(
    folder: Path, paths: list[Path], moves: Moves, options: argparse.Namespace, console: Console
) -> int:
    if not paths:
        raise ValueError(f"no point files in {abridge(options.inputs)}")
    names = distinct_names(paths)
    columns = options.columns and [int(c) if c.isdecimal() else c for c in options.columns]
    count = 0
    with console.progress("moving") as progress:
        for place, index in enumerate(moves.indices_for(names)):
            cloud = _points.read_any(paths[place], columns)
            if (ndim := cloud.points.shape[1]) != moves.ndim:
                raise ValueError(
                    f"the transforms are {moves.ndim}-D but {paths[place]} is {ndim}-D"
                )
            (folder / names[place]).parent.mkdir(parents=True, exist_ok=True)
            _points.write_points(
                folder / names[place], cloud.transformed(moves.take(index).transform)
            )
            count += len(cloud)
            if progress:
                progress((place + 1) / len(paths))
    return count


def holds_points(path: Path, ndim: int, axes: str | None) -> bool:
    if path.suffix.lower() != ".npy" or axes:
        return path.suffix.lower() in (*_table.SUFFIXES, ".txt")
    with naming_faults(path):
        shape = _npy.load(path).shape
    return len(shape) <= 3 and shape[-1:] == (ndim,)


def move_points(folder: Path, paths: list[Path], moves: Moves, options: argparse.Namespace) -> int:
    if options.columns and len(options.columns) != moves.ndim:
        raise ValueError(f"--columns takes {moves.ndim} names for {moves.ndim}-D transforms")
    names = distinct_names(paths)
    count = 0
    for place, (name, path) in enumerate(zip(names, paths, strict=True)):
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        table = None
        if path.suffix.lower() == ".npy":
            points = _npy.load(path).astype(np.float64)
            owners = _array_owners(path, points, moves)
        else:
            table = _table.read_table(path, moves.ndim, options.columns)
            points, owners = table.points(), _table_owners(table, moves)
        if owners is not None:
            for owner in np.unique(owners):
                points[owners == owner] = moves.take(owner).transform(points[owners == owner])
        elif len(moves.moves) in (1, len(paths)):
            points = moves.take(moves.indices_for(names)[place]).transform(points)
        else:
            raise ValueError(
                f"{path} does not say which of the {len(moves.moves)} items each point is on; "
                "add an item column (in an .npy, a first axis), give one file per item, or --item"
            )
        (table.write if table else _npy.save)(target, points)
        count += points.size // moves.ndim
    return count


def _array_owners(path: Path, points: Array, moves: Moves) -> Array | None:
    """An array of shape (items, points, ndim) has a block of points for each item."""
    if points.ndim < 3 or len(moves.moves) == 1:
        return None
    if len(points) != len(moves.moves):
        raise ValueError(
            f"{path} has points for {len(points)} items but there are {len(moves.moves)} transforms"
        )
    return np.arange(len(points))


def _table_owners(table: _table.PointTable, moves: Moves) -> Array | None:
    """A table ties each row to an item in a column of numbers or names."""
    column = next((name for name in _ITEM_COLUMNS if name in table.header), None)
    if column is None or len(moves.moves) == 1:
        return None
    lookup = name_lookup(moves.names)
    if column == "item":
        lookup = {key: index for key, index in lookup.items() if not key.isdecimal()}
        lookup |= {f"{i}{end}": i for i in range(len(moves.moves)) for end in ("", ".0")}
    owners = []
    for record, text in zip(table.records, table.cells(table.header.index(column)), strict=True):
        if (owner := lookup.get(text, lookup.get(text.removeprefix("'")))) is None:
            numbers = f"a number from 0 to {len(moves.moves) - 1} or " * (column == "item")
            raise ValueError(
                f"{table.path}, row {record + 1}: {column} is {text!r}, which is not {numbers}"
                f"one of {abridge(moves.names)}"
            )
        owners.append(owner)
    return np.array(owners, np.intp)

"""``pycongeal apply``: put saved transforms on other images, or on points."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pycongeal._arrays import Array
from pycongeal._stream.runner import Runner
from pycongeal._transform import Transform
from pycongeal.cli import _apply_scans, _images, _large, _scan_set
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._matching import name_lookup, pair, required_item
from pycongeal.cli._output import OutputFolder
from pycongeal.io import _npy, _points, _table, _transforms
from pycongeal.io._file import ImageFile, naming_faults
from pycongeal.io._images import SUFFIXES, item_names, read_files
from pycongeal.io._paths import abridge, distinct_names, find_files, format_suffix, natural_key

SUMMARY = "put saved transforms on other images, scans, label maps, points or point files"

# The columns that can tie a row to an item, in order of preference. Only the first takes numbers.
_ITEM_COLUMNS = ("item", "file", "name")
# An integer image with no more values than this may well be a label map.
_FEW_VALUES = 32
_TAKEN_AS_PIXELS = (
    "the transform does not say its space, and was applied in index order (y before x); if it "
    "came from point sets, pass --space world"
)


@dataclass(frozen=True)
class _Move:
    """A transform in the direction asked for, with the grids that it joins if they are known."""

    transform: Transform
    name: str
    status: str = "OK"
    source_shape: tuple[int, ...] | None = None
    target_shape: tuple[int, ...] | None = None


@dataclass
class _Moves:
    """Hands out the moves, and remembers which of those handed out had been flagged."""

    moves: list[_Move]
    flagged: dict[str, str] = field(default_factory=dict)

    @property
    def ndim(self) -> int:
        return self.moves[0].transform.ndim

    @property
    def names(self) -> list[str]:
        return [move.name for move in self.moves]

    def take(self, index: int) -> _Move:
        move = self.moves[index]
        if move.status != "OK":
            self.flagged[move.name] = move.status
        return move

    def indices_for(self, inputs: Sequence[str]) -> list[int]:
        return [0] * len(inputs) if len(self.moves) == 1 else pair(inputs, self.names, "transforms")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "transforms",
        metavar="TRANSFORMS",
        type=Path,
        help="a transforms.json, the folder that holds it, or one transform: ours, ITK's or FSL's",
    )
    add("inputs", metavar="INPUT", type=Path, nargs="+", help="images, tables or point files")
    add("--inverse", action="store_true", help="map from the template back to each item")
    add("--item", help="use this item's transform, by number or name, for every input")
    add("--labels", dest="order", action="store_const", const=0, help="as --order 0")
    add("--like", metavar="SCAN", type=Path, help="for scans, the output's grid; flirt's -ref")
    add("--columns", metavar="NAME", nargs="+", help="a table's [PLANE] ROW COL, or X Y [Z]")
    add(
        "--space",
        choices=("index", "world"),
        help="for a transform that does not say: pixels, or x, y, z",
    )
    _images.add_arguments(parser)
    _large.add_arguments(parser, scheduler=False)
    parser.set_defaults(order=None)  # A scan that is a label map is then not blended.


def run(options: argparse.Namespace, console: Console) -> Exit:
    output = OutputFolder(options.output, force=options.force)
    if scans := _scan_set.find(options.inputs):
        output.protect(filter(None, [*scans, options.like, _transforms.locate(options.transforms)]))
        with output.staging() as folder:
            count, flagged = _apply_scans.move(folder, scans, options, console)
        return _report(count, "images", flagged, options.output, console)
    if options.like:
        raise ValueError("--like is for NIfTI and MGZ scans; for other images, pass --shape")
    options.order = 1 if options.order is None else options.order
    moves = _Moves(_read_moves(options))
    inputs = sorted(options.inputs, key=natural_key)
    space = _space(moves, inputs, options)
    if space == "world":
        paths = find_files(inputs, _points.SUFFIXES)[0]
    else:
        # A folder of images may hold a stray table, so tables count only where there is no image.
        paths = find_files(inputs, SUFFIXES)[0] or find_files(inputs, _table.SUFFIXES)[0]
    output.protect([*paths, _transforms.locate(options.transforms)])
    pixels = paths if space != "world" else []
    kinds = {_holds_points(path, moves.ndim, options.axes): path for path in pixels}
    if len(kinds) > 1:
        raise ValueError(f"{kinds[True]} holds points but {kinds[False]} does not; run them apart")

    with output.staging() as folder:
        if space == "world":
            unit, count = "points", _move_point_files(folder, paths, moves, options, console)
        elif True in kinds:
            unit, count = "points", _move_points(folder, paths, moves, options)
            if space is None and paths[0].suffix.lower() != ".npy":
                console.note(_TAKEN_AS_PIXELS)
        else:
            unit, count = "images", _move_images(folder, inputs, moves, options, console)
    return _report(count, unit, moves.flagged, options.output, console)


def _report(count: int, unit: str, flagged: dict[str, str], output: Path, console: Console) -> Exit:
    summary = f"Moved {count} {unit if count != 1 else unit[:-1]} into {output}"
    if flagged:
        summary += f"\nMoved by the best guess for a flagged item: {abridge([*flagged], 10)}"
    status = Exit.SOME_FLAGGED if flagged else Exit.DONE
    return console.finish(status, summary, output=str(output), **{unit: count}, flagged=flagged)


def _read_moves(options: argparse.Namespace) -> list[_Move]:
    bare = options.transforms.suffix.lower() == ".txt"
    saved = (_transforms.read_pose if bare else _transforms.read_set_or_single)(options.transforms)
    if isinstance(saved, Transform):
        moves = [_Move(saved, options.transforms.name)]
    else:
        fields = saved.transforms, saved.names, saved.status, saved.item_shapes
        moves = [_Move(*item, saved.shape) for item in zip(*fields, strict=True)]
    if options.item is not None:
        moves = [moves[required_item(options.item, [move.name for move in moves])]]
    if options.inverse:
        moves = [
            _Move(m.transform.inverse, m.name, m.status, m.target_shape, m.source_shape)
            for m in moves
        ]
    return moves


def _space(moves: _Moves, inputs: list[Path], options: argparse.Namespace) -> str | None:
    """Return what the coordinates measure, as far as the transforms or the inputs' formats tell."""
    stated = moves.moves[0].transform.space
    if stated and options.space not in (None, stated):
        raise ValueError(f"--space is {options.space}, but the transforms are in {stated} space")
    space: str | None = stated or options.space
    # In a folder, text may be anything, and an image outweighs a stray point file.
    only_points = {*_points.SUFFIXES} - {*SUFFIXES, *_table.SUFFIXES}
    found = find_files(inputs, SUFFIXES)[0] or find_files(inputs, only_points - {".txt"})[0]
    clouds = [path for path in found if format_suffix(path) in only_points]
    if clouds and space == "index":
        raise ValueError(f"{clouds[0]} is a point file, but the transforms are for pixels")
    return "world" if clouds else space


def _move_point_files(
    folder: Path, paths: list[Path], moves: _Moves, options: argparse.Namespace, console: Console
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


def _holds_points(path: Path, ndim: int, axes: str | None) -> bool:
    if path.suffix.lower() != ".npy" or axes:
        return path.suffix.lower() in _table.SUFFIXES
    with naming_faults(path):
        shape = _npy.load(path).shape
    return len(shape) <= 3 and shape[-1:] == (ndim,)


def _move_images(
    folder: Path, inputs: list[Path], moves: _Moves, options: argparse.Namespace, console: Console
) -> int:
    room = Runner(memory=options.memory, writes=True).room
    sections = moves.ndim == 2 and len(moves.moves) > 1
    with console.progress("reading") as progress:
        read = read_files(
            inputs,
            axes=options.axes,
            workers=options.workers,
            progress=progress,
            ordered=sections,
            room=room,
        )
    console.note(*read.notes)
    first = next(iter(read.files.values()))
    if len(first.layout.spatial_axes) != moves.ndim:
        raise ValueError(
            f"the transforms are {moves.ndim}-D but {first.path} was read with axes "
            f"{first.layout.axes}; if that is wrong, pass --axes"
        )
    if options.order and first.palette is None and _may_be_labels(first.items[0]):
        console.note(f"{first.path} has few values; if they are labels, pass --labels")
    names = item_names(read.files)
    chosen = [moves.take(index) for index in moves.indices_for(names)]

    def moved(index: int, file: ImageFile, item: Array) -> Array:
        move, shape = chosen[index], item.shape[: moves.ndim]
        if move.source_shape not in (None, shape):
            raise ValueError(
                f"{names[index]} has shape {shape}, but the transform of {move.name} is for "
                f"{move.source_shape}"
            )
        shape = options.shape or move.target_shape or shape
        return _images.warp_stored(file, item, move.transform, shape, options)

    _images.write_files(folder, read.files, moved, options.workers, console)
    return len(names)


def _may_be_labels(item: Array) -> bool:
    sample = item.flat[:: max(1, item.size // 10_007)]
    return item.dtype.kind in "iu" and 1 < len(np.unique(sample)) <= _FEW_VALUES


def _move_points(
    folder: Path, paths: list[Path], moves: _Moves, options: argparse.Namespace
) -> int:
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


def _array_owners(path: Path, points: Array, moves: _Moves) -> Array | None:
    """An array of shape (items, points, ndim) has a block of points for each item."""
    if points.ndim < 3 or len(moves.moves) == 1:
        return None
    if len(points) != len(moves.moves):
        raise ValueError(
            f"{path} has points for {len(points)} items but there are {len(moves.moves)} transforms"
        )
    return np.arange(len(points))


def _table_owners(table: _table.PointTable, moves: _Moves) -> Array | None:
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

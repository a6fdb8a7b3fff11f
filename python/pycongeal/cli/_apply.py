"""``pycongeal apply``: put saved transforms on other images, or on points."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from pycongeal._arrays import Array
from pycongeal._stream.runner import Runner
from pycongeal.cli import _apply_scans, _images, _large, _scan_set
from pycongeal.cli._apply_points import holds_points, move_point_files, move_points
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._moves import Moves, read_moves
from pycongeal.cli._output import OutputFolder
from pycongeal.io import _points, _table, _transforms
from pycongeal.io._file import ImageFile
from pycongeal.io._images import SUFFIXES, item_names, read_files
from pycongeal.io._paths import abridge, find_files, format_suffix, natural_key

# An integer image with no more values than this may well be a label map.
_FEW_VALUES = 32
_TAKEN_AS_PIXELS = (
    "the transform does not say its space, and was applied in index order (y before x); if it "
    "came from point sets, pass --space world"
)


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
    moves = Moves(read_moves(options))
    inputs = sorted(options.inputs, key=natural_key)
    space = _space(moves, inputs, options)
    if space == "world":
        paths = find_files(inputs, _points.SUFFIXES)[0]
    else:
        # A folder of images may hold a stray table, so tables count only where there is no image.
        paths = find_files(inputs, SUFFIXES)[0] or find_files(inputs, _table.SUFFIXES)[0]
    output.protect([*paths, _transforms.locate(options.transforms)])
    pixels = paths if space != "world" else []
    kinds = {holds_points(path, moves.ndim, options.axes): path for path in pixels}
    if len(kinds) > 1:
        raise ValueError(f"{kinds[True]} holds points but {kinds[False]} does not; run them apart")

    with output.staging() as folder:
        if space == "world":
            unit, count = "points", move_point_files(folder, paths, moves, options, console)
        elif True in kinds:
            unit, count = "points", move_points(folder, paths, moves, options)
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


def _space(moves: Moves, inputs: list[Path], options: argparse.Namespace) -> str | None:
    """Return what the coordinates measure, as far as the transforms or the inputs' formats tell."""
    stated = moves.moves[0].transform.space
    if stated and options.space not in (None, stated):
        raise ValueError(f"--space is {options.space}, but the transforms are in {stated} space")
    space: str | None = stated or options.space
    # In a folder, text may be anything, and an image outweighs a stray point file.
    only_points = {*_points.SUFFIXES} - {*SUFFIXES, *_table.SUFFIXES}
    if space == "index":  # A spreadsheet saves "Unicode text" under this name.
        only_points.remove(".txt")
    found = find_files(inputs, SUFFIXES)[0] or find_files(inputs, only_points - {".txt"})[0]
    clouds = [path for path in found if format_suffix(path) in only_points]
    if clouds and space == "index":
        raise ValueError(f"{clouds[0]} is a point file, but the transforms are for pixels")
    return "world" if clouds else space


def _move_images(
    folder: Path, inputs: list[Path], moves: Moves, options: argparse.Namespace, console: Console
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

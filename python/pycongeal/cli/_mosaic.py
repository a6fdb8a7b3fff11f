"""``pycongeal mosaic``: join overlapping photographs or tiles into one picture."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import pycongeal as pc
from pycongeal._mosaic_inputs import PATHS
from pycongeal._options import MODELS
from pycongeal.cli import _images, _mosaic_files
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._flagged import flagged_items
from pycongeal.cli._matching import required_item
from pycongeal.cli._output import OutputFolder
from pycongeal.io import ImageSet, _transforms
from pycongeal.io._paths import abridge

_LAYOUT_OPTIONS = ("model", "reference", "overlap", "path")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", metavar="INPUT", type=Path, nargs="+", help="images, stacks or folders")
    add(
        "--model",
        choices=MODELS[1:],
        help="default homography, or translation with --positions or --grid",
    )
    add("--reference", metavar="IMAGE", help="number or name of the image that fixes the plane")
    add(
        "--no-compensate", dest="compensate", action="store_false", help="keep gains and vignetting"
    )
    group = parser.add_argument_group("where the images lie, if that is known")
    add = group.add_mutually_exclusive_group().add_argument
    add("--transforms", metavar="RESULT", type=Path, help="as in an earlier mosaic")
    add("--positions", metavar="FILE", type=Path, help="a CSV table with x,y or row,col columns")
    add("--grid", metavar=("ROWS", "COLS"), type=int, nargs=2, help="tiles taken on a grid")
    add = group.add_argument
    add("--columns", metavar=("Y", "X"), nargs=2, help="the table's columns, if named otherwise")
    add(
        "--pixel-size",
        metavar="SIZE",
        type=float,
        nargs="+",
        help="in the table's units: one, or Y X; negative for an axis that runs backwards",
    )
    add("--overlap", metavar="SHARE", type=float, nargs="+", help="of a grid's tiles, such as 0.15")
    add("--path", choices=PATHS, help="the order of a grid's tiles (default rows)")
    _images.add_arguments(parser, shape=False)
    parser.set_defaults(spacing=None)


def run(options: argparse.Namespace, console: Console) -> Exit:
    if options.transforms and (named := [n for n in _LAYOUT_OPTIONS if getattr(options, n)]):
        raise ValueError(f"--transforms fixes the layout, so --{named[0]} cannot be set")
    if (options.columns or options.pixel_size) and not options.positions:
        raise ValueError("--columns and --pixel-size describe the table of --positions")
    output = OutputFolder(options.output, force=options.force)
    files, images = _images.read_set(options, console)
    first = next(iter(files.values()))
    _images.check_several(files, images, "a mosaic")
    if images.spatial_ndim == 3:
        raise ValueError(
            f"{first.path} is a volume (axes {first.layout.axes}), but a mosaic is of 2-D images; "
            "if its planes are channels, pass --axes CYX"
        )
    earlier = options.transforms and _transforms.locate(options.transforms)
    output.protect(filter(None, [*(f.path for f in files.values()), options.positions, earlier]))

    settings = {name: getattr(options, name) for name in ("compensate", "order", "fill", "workers")}
    if first.layout.channel_axis == "C":
        settings["alpha"] = False
    with console.progress("joining") as progress:
        if earlier:
            layout = _mosaic_files.read_layout(earlier, images.names)
            result = layout.apply(images, progress=progress, **settings)
        else:
            result = pc.mosaic(images, progress=progress, **settings, **_layout(images, options))

    like = [file for file in files.values() for _ in file.items][result.reference]
    with output.staging() as folder:
        name = _mosaic_files.write_picture(folder, result, like)
        _mosaic_files.write_layout(folder / _transforms.FILE_NAME, result, images)
        result.plot().save(folder / "before_after.png", compress_level=1)
    return _report(console, result, options.output, name)


def _layout(images: ImageSet, options: argparse.Namespace) -> dict[str, Any]:
    """Return the options of `pycongeal.mosaic` that decide where the images go."""
    staged = options.positions or options.grid
    settings = {
        "model": options.model or ("translation" if staged else "homography"),
        "grid": options.grid,
        "overlap": options.overlap and np.squeeze(options.overlap),
        "path": options.path or PATHS[0],
    }
    if options.positions:
        sizes = np.array(options.pixel_size or [1])
        if len(sizes) > 2 or not (np.isfinite(sizes) & (sizes != 0)).all():
            raise ValueError("--pixel-size takes one or two sizes that are not 0")
        table = _mosaic_files.read_positions(options.positions, options.columns, images.names)
        settings["positions"] = table / sizes
    if options.reference is not None:
        settings["reference"] = required_item(options.reference, images.names, "--reference")
    return settings


def _report(console: Console, result: pc.MosaicResult, output: Path, file: str) -> Exit:
    def named(chosen: Any) -> list[str]:
        return [result.names[i] for i in np.flatnonzero(chosen)]

    ok, placed, (rows, cols) = result.ok, result.placed, result.shape
    groups = [named(result.groups == group) for group in range(result.groups.max() + 1)]
    apart = [named(~placed & (result.groups == group)) for group in range(1, len(groups))]
    lines = [
        f"Joined {placed.sum()} of {len(ok)} images (model {result.model}) into {output / file}, "
        f"{cols} x {rows} pixels"
    ]
    status = Exit.DONE if ok.all() else Exit.SOME_FLAGGED
    if ok.sum() < 2:
        status = Exit.NO_ALIGNMENT
        lines.append("No two images were found to overlap")
    kept = "at the position given" if placed.sum() > 1 else "alone"
    remarks = [
        (f"Flagged, and kept {kept}", named(placed & ~ok)),
        ("Left out, as part of no mosaic", named(~placed & (result.groups <= 0))),
        *(("Left out, as a separate group that makes a mosaic of its own", one) for one in apart),
    ]
    lines += [f"{remark}: {abridge(names, 10)}" for remark, names in remarks if names]
    return console.finish(
        status,
        "\n".join(lines),
        output=str(output),
        file=file,
        shape=result.shape,
        items=len(ok),
        placed=int(placed.sum()),
        flagged=flagged_items(result.names, result.status),
        left_out=named(~placed),
        groups=groups,
        model=result.model,
        reference=result.names[result.reference],
    )

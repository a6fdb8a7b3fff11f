"""``pycongeal compound``: make one clean image of repeated frames."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pycongeal as pc
from pycongeal._compound import METHODS
from pycongeal._options import MODELS
from pycongeal._scans.grid import Grid
from pycongeal.cli import _images, _scan_set
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._flagged import flagged_items, flagged_line
from pycongeal.cli._matching import required_item
from pycongeal.cli._output import OutputFolder
from pycongeal.io import _nifti, _transforms
from pycongeal.io._paths import abridge

# Options that `pycongeal.compound` takes just as they were typed.
_PASSED_ON = ("method", "reject", "smoothness", "independence", "window", "spacing", "workers")
_SPECKLE = {"auto": "auto", "yes": True, "no": False}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", metavar="INPUT", type=Path, nargs="+", help="images, stacks, scans or folders")
    add("--method", choices=METHODS, default="spectral", help="mean does no spatial filtering")
    add("--align", choices=("none", *MODELS), default="auto", help="how the frames may have moved")
    add("--reference", metavar="FRAME", help="number or name of the frame that fixes the pose")
    add("--no-reject", dest="reject", action="store_false", help="keep what only one frame shows")
    add("--speckle", choices=_SPECKLE, default="auto", help="whether noise multiplies the signal")
    add("--axes", help="a letter per axis of TIFF and .npy inputs, such as TYX or TZYX")
    add("--spacing", metavar="SIZE", type=float, nargs="+", help="pixel size, except for scans")
    add = parser.add_argument_group("--method independence").add_argument
    add("--smoothness", metavar="WEIGHT", type=float, help="default 2")
    add("--independence", metavar="WEIGHT", type=float, help="default 100; 0 for plain MAP")
    add("--window", metavar="PIXELS", type=int, help="default 15, or 7 in volumes")
    parser.set_defaults(fit_labels=False)


def run(options: argparse.Namespace, console: Console) -> Exit:
    output = OutputFolder(options.output, force=options.force)
    if paths := _scan_set.find(options.inputs):
        given = _scan_set.ScanInputs(paths, options, console)
        output.protect(given.paths)
        result = _compound(given.scans, given.names, options, console)
        grid = Grid.of(result.image, "the result")
        saved = given.describe(grid, result.transforms, result.status, result.weights)
    else:
        files, images = _images.read_set(options, console)
        _images.check_several(files, images, "compounding")
        output.protect(file.path for file in files.values())
        result = _compound(images, images.names, options, console)
        saved = _images.describe(images, result.image.shape, result, result.weights)

    chosen = {"method": result.method, "model": result.model or "none", "speckle": result.speckle}
    with output.staging() as folder:
        for name, image in {"compound": result.image, "noise": result.noise}.items():
            if paths:
                _nifti.save(folder / f"{name}.nii.gz", image)
            else:
                _images.write_floats(folder / name, image, images, files, shown=name == "compound")
        _transforms.write_transforms(folder / _transforms.FILE_NAME, saved, chosen)
        result.plot().save(folder / "before_after.png", compress_level=1)
    return _report(console, result, saved.names, chosen, options.output)


def _compound(
    frames: Any, names: Sequence[str], options: argparse.Namespace, console: Console
) -> pc.CompoundResult:
    settings = {name: getattr(options, name) for name in _PASSED_ON}
    settings["align"] = None if options.align == "none" else options.align
    settings["speckle"] = _SPECKLE[options.speckle]
    if options.reference is not None:
        settings["reference"] = required_item(options.reference, names, "--reference")
    with console.progress("fusing") as progress:
        return pc.compound(frames, progress=progress, **settings)


def _report(
    console: Console,
    result: pc.CompoundResult,
    names: Sequence[str],
    chosen: dict[str, Any],
    output: Path,
) -> Exit:
    flagged = flagged_items(names, result.status)
    used = int((result.weights > 0).sum())
    summary = (
        f"Compounded {used} of {len(names)} frames (method {result.method}, motion "
        f"{chosen['model']}{', speckle' * result.speckle}) into {output}"
    )
    repeats = [name for i, name in enumerate(names) if result.ok[i] and result.weights[i] == 0]
    if repeats:
        summary += f"\nLeft out, as repeats of others: {abridge(repeats, 10)}"
    status = Exit.of(len(names) - len(flagged), len(names))
    if not result.ok.any():
        summary += "\nNo frame could be aligned, so all were taken as they lie"
        summary += "; if they have not moved, pass --align none"
    else:
        summary += flagged_line("Flagged, and left out", flagged)
    fields = {"items": len(names), "used": used, "flagged": flagged, "repeats": repeats}
    return console.finish(status, summary, output=str(output), **fields, **chosen)

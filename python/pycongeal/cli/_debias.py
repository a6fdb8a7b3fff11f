"""``pycongeal debias``: remove smooth bias fields from images or scans."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pycongeal as pc
from pycongeal._bias import BASES, MODES
from pycongeal._options import thread_count
from pycongeal._scans import read_scans, split_labels
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._matching import pair
from pycongeal.cli._output import OutputFolder
from pycongeal.cli._settings import SettingFiles
from pycongeal.io._file import Array, ImageFile
from pycongeal.io._images import gather, read_files
from pycongeal.io._nifti import find_scans
from pycongeal.io._paths import abridge, distinct_names, natural_key
from pycongeal.io._threads import map_files

SUMMARY = "remove smooth bias fields from images or MR scans"

# Options that `pycongeal.remove_bias` takes just as they were typed.
_PASSED_ON = ("mode", "basis", "stiffness", "equalise", "spacing", "workers")


class _Inputs(NamedTuple):
    items: Sequence[Any]
    #: For each item, a volume of a series being one.
    names: Sequence[str]
    mask: Any
    #: Every file that was read.
    paths: list[Path]
    #: For each file to write: its name, the images of a result that it holds, and how to save them.
    files: list[tuple[str, slice, Callable[[Path, Sequence[Any]], None]]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", metavar="INPUT", type=Path, nargs="+", help="scans, images, or folders of either")
    add(
        "--mode",
        choices=MODES,
        default="full",
        help="full (default) removes all bias; joint keeps whatever the inputs share",
    )
    add("--mask", metavar="PATH", type=Path, nargs="+", help="where to fit: one, or one per input")
    add("--basis", choices=BASES, default="cosine", help="what a log field is a sum of")
    add("--stiffness", metavar="FACTOR", type=float, default=1, help="above 1, smoother fields")
    add("--equalise", action="store_true", help="give the outputs one intensity scale")
    add("--axes", help="a letter per axis of TIFF and .npy inputs, such as TYX or ZYX")
    add("--spacing", metavar="SIZE", type=float, nargs="+", help="pixel size, except for scans")


def run(options: argparse.Namespace, console: Console) -> Exit:
    from pycongeal._bias_picture import draw

    output = OutputFolder(options.output, force=options.force)
    paths = sorted(options.inputs, key=natural_key)
    scans = find_scans(paths)
    given = _read_scans(scans, options, console) if scans else _read_images(paths, options, console)
    output.protect(given.paths)

    with console.progress("fitting") as progress:
        settings = {name: getattr(options, name) for name in _PASSED_ON}
        result = pc.remove_bias(given.items, mask=given.mask, progress=progress, **settings)

    with output.staging() as folder, console.progress("writing") as progress:
        jobs = []
        for kind in ("corrected", "fields"):
            for name, part, save in given.files:
                (folder / kind / name).parent.mkdir(parents=True, exist_ok=True)
                jobs.append(partial(save, folder / kind / name, getattr(result, kind)[part]))
        size, threads = sum(p.stat().st_size for p in given.paths), thread_count(options.workers)
        map_files(lambda job: job(), jobs, size=size, workers=threads, progress=progress)
        draw(result, given.names).save(folder / "before_after.png", compress_level=1)
    return _report(console, result, given.names, options.output)


def _read_scans(paths: list[Path], options: argparse.Namespace, console: Console) -> _Inputs:
    if options.axes:
        raise ValueError("--axes is for TIFF and .npy files; scans say what their axes are")
    with console.progress("reading") as progress:
        scans = read_scans(paths, options.workers, progress=progress)
    if any(path.is_dir() for path in options.inputs):
        kept, labels = split_labels(scans)
        if labels:
            console.note(f"skipped, as label maps: {abridge([scan.name for scan in labels])}")
        paths, scans = [p for p, scan in zip(paths, scans, strict=True) if scan in kept], kept
    files = distinct_names(paths)
    names = [
        f"{name}[{index}]" if len(scan.stack) > 1 else name
        for name, scan in zip(files, scans, strict=True)
        for index in range(len(scan.stack))
    ]
    masks = find_scans(sorted(options.mask or [], key=natural_key))
    if options.mask and not masks:
        raise ValueError(f"--mask {abridge(options.mask)} must be scans, as the inputs are")
    mask: Any = masks[0] if masks else None
    if len(masks) > 1:
        mask = [masks[index] for index in pair(files, distinct_names(masks), "masks")]
    written = [(name, slice(i, i + 1), _save_scan) for i, name in enumerate(files)]
    return _Inputs(scans, names, mask, [*paths, *masks], [*written])


def _save_scan(path: Path, images: Sequence[Any]) -> None:
    images[0].to_filename(path)


def _read_images(paths: list[Path], options: argparse.Namespace, console: Console) -> _Inputs:
    with console.progress("reading") as progress:
        stored = read_files(paths, axes=options.axes, workers=options.workers, progress=progress)
    images = gather(stored)
    console.note(*images.notes)
    settings = SettingFiles(images, options, shared=True)
    mask = options.mask and settings.item_masks(options.mask)
    read = [*(file.path for file in stored.files.values()), *settings.paths]
    given, start = _Inputs(images, images.names, mask, read, []), 0
    for name, file in stored.files.items():
        part = slice(start, start := start + len(file.items))
        suffix = file.path.suffix.lower()
        if suffix == ".npy":
            given.files.append((name, part, file.write))
        else:  # No other format holds floats.
            called = name if suffix in (".tif", ".tiff") else f"{name}.tif"
            given.files.append((called, part, partial(_save_tiff, file)))
    return given


def _save_tiff(file: ImageFile, path: Path, images: Sequence[Array]) -> None:
    from tifffile import TiffWriter

    alike = len({image.shape for image in images}) == 1
    with TiffWriter(path) as writer:
        for part in [images] if alike else [[image] for image in images]:
            metadata = {"axes": file.layout.axes}
            writer.write(file.layout.join(part), photometric="minisblack", metadata=metadata)


def _report(console: Console, result: pc.BiasResult, names: Sequence[str], output: Path) -> Exit:
    flagged = {names[i]: result.status[i].name for i, ok in enumerate(result.ok) if not ok}
    total, done = len(names), len(names) - len(flagged)
    summary = f"Corrected {done} of {total} items (mode {result.mode}) into {output}"
    if flagged:
        listed = [f"{name} ({status})" for name, status in flagged.items()]
        summary += f"\nFlagged, and left as they were: {abridge(listed, 10)}"
    status = Exit.DONE if not flagged else Exit.SOME_FLAGGED if done else Exit.NO_ALIGNMENT
    fields = {"items": total, "corrected": done, "flagged": flagged}
    return console.finish(
        status, summary, output=str(output), **fields, mode=result.mode, basis=result.basis
    )

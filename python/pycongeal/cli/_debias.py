"""``pycongeal debias``: remove smooth bias fields from images or scans."""

from __future__ import annotations

import argparse
import operator
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pycongeal as pc
from pycongeal._bias import BASES, MODES
from pycongeal._items import indexed_names
from pycongeal._options import Progress
from pycongeal._scans.scan import read_scans, split_labels
from pycongeal._stream.lazy import Joined
from pycongeal._stream.runner import Runner, Task
from pycongeal.cli import _large
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._flagged import flagged_items, flagged_line
from pycongeal.cli._images import note_unread
from pycongeal.cli._matching import pair
from pycongeal.cli._output import OutputFolder
from pycongeal.cli._settings import SettingFiles
from pycongeal.io import _nifti, _npy
from pycongeal.io._images import gather, read_files
from pycongeal.io._nifti import find_scans
from pycongeal.io._paths import abridge, distinct_names, natural_key
from pycongeal.io._threads import map_files

# Options that `pycongeal.remove_bias` takes just as they were typed.
_PASSED_ON = ("mode", "basis", "stiffness", "equalise", "spacing", "workers")
_KINDS = ("corrected", "fields")
# The files are written in so many shares for each of a cluster's threads.
_SHARES = 8


class _Inputs(NamedTuple):
    items: Sequence[Any]
    #: For each item, a volume of a series being one.
    names: Sequence[str]
    mask: Any
    #: Every file that was read.
    paths: list[Path]
    #: For each file to write: its name, how many items and which of a result's images it holds,
    #: and how to save them.
    files: list[tuple[str, int, slice, Callable[[Path, Any], None]]]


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
    _large.add_arguments(parser)


def run(options: argparse.Namespace, console: Console) -> Exit:
    from pycongeal._pictures.bias import draw

    output = OutputFolder(options.output, force=options.force)
    paths = sorted(options.inputs, key=natural_key)
    scans = find_scans(paths)
    with _large.running(options) as runner:
        read = _read_scans if scans else _read_images
        given = read(scans or paths, runner.room, options, console)
        output.protect(given.paths)
        names = [f"{kind}/{file[0]}" for kind in _KINDS for file in given.files]
        output.expect(names, given.paths)
        settings = {name: getattr(options, name) for name in _PASSED_ON} | _large.settings(runner)
        with output.staging() as folder:
            with console.progress("fitting") as progress:
                result = pc.remove_bias(given.items, mask=given.mask, progress=progress, **settings)
            with console.progress("writing") as progress:
                _write(folder, result, given, runner, progress)
            draw(result, given.names).save(folder / "before_after.png", compress_level=1)
    note_unread(console, result.unread)
    return _report(console, result, given.names, options.output)


def _write(
    folder: Path, result: pc.BiasResult, given: _Inputs, runner: Runner, progress: Progress
) -> None:
    """Write each file that could be read. If the images are lazy, whoever writes one makes it."""
    jobs, end = [], 0
    for name, count, part, save in given.files:
        items = range(end, end := end + count)
        if all(index in result.unread for index in items):
            continue
        for kind in _KINDS:
            (folder / kind / name).parent.mkdir(parents=True, exist_ok=True)
            jobs.append(
                partial(save, folder / kind / name, _images_in(getattr(result, kind), part))
            )
    size = sum(path.stat().st_size for path in given.paths) // len(given.paths)
    step = len(jobs) if runner.client is None else -(-len(jobs) // (_SHARES * runner.slots))
    shares = [jobs[start : start + step] for start in range(0, len(jobs), step)]
    tasks = [Task(partial(_do, share, size), len(share)) for share in shares]
    for _ in runner.run(tasks, len(jobs), progress):
        pass


def _images_in(images: Any, part: slice) -> Any:
    if not isinstance(images, Joined):
        return images[part]
    stacks = images.between(part.start, part.stop)
    return stacks[0] if len(stacks) == 1 else Joined(stacks)


def _do(jobs: Sequence[Callable[[], None]], size: int, **execution: Any) -> None:
    map_files(operator.call, jobs, size=size * len(jobs), **execution)


def _read_scans(
    paths: list[Path], room: float, options: argparse.Namespace, console: Console
) -> _Inputs:
    if options.axes:
        raise ValueError("--axes is for TIFF and .npy files; scans say what their axes are")
    with console.progress("reading") as progress:
        scans = read_scans(paths, options.workers, progress=progress, room=room)
    if any(path.is_dir() for path in options.inputs):
        kept, labels = split_labels(scans)
        if labels:
            console.note(f"skipped, as label maps: {abridge([scan.name for scan in labels])}")
        paths, scans = (
            [p for p, scan in zip(paths, scans, strict=True) if not (labels and scan.is_labels)],
            kept,
        )
    files = distinct_names(paths)
    names = indexed_names(zip(files, (len(scan.stack) for scan in scans), strict=True))
    masks = find_scans(sorted(options.mask or [], key=natural_key))
    if options.mask and not masks:
        raise ValueError(f"--mask {abridge(options.mask)} must be scans, as the inputs are")
    mask: Any = masks[0] if masks else None
    if len(masks) > 1:
        mask = [masks[index] for index in pair(files, distinct_names(masks), "masks")]
    written = [
        (name, len(scans[i].stack), slice(i, i + 1), _save_scan) for i, name in enumerate(files)
    ]
    return _Inputs(scans, names, mask, [*paths, *masks], [*written])


def _save_scan(path: Path, images: Sequence[Any]) -> None:
    _nifti.save(path, images[0])


def _read_images(
    paths: list[Path], room: float, options: argparse.Namespace, console: Console
) -> _Inputs:
    from pycongeal.io._tiff import float_writer

    with console.progress("reading") as progress:
        stored = read_files(
            paths, axes=options.axes, workers=options.workers, progress=progress, room=room
        )
    images = gather(stored)
    console.note(*images.notes)
    settings = SettingFiles(images, options, shared=True)
    mask = options.mask and settings.item_masks(options.mask)
    read = [*(file.path for file in stored.files.values()), *settings.paths]
    given, start = _Inputs(images, images.names, mask, read, []), 0
    for name, file in stored.files.items():
        part = slice(start, start := start + len(file.items))
        suffix, layout = file.path.suffix.lower(), file.layout.without_channels()
        if suffix == ".npy":
            given.files.append((name, len(file.items), part, partial(_npy.write, layout)))
        else:  # No other format holds floats.
            called = name if suffix in (".tif", ".tiff") else f"{name}.tif"
            given.files.append((called, len(file.items), part, float_writer(layout)))
    return given


def _report(console: Console, result: pc.BiasResult, names: Sequence[str], output: Path) -> Exit:
    flagged = flagged_items(names, result.status)
    total, done = len(names), len(names) - len(flagged)
    summary = f"Corrected {done} of {total} items (mode {result.mode}) into {output}"
    summary += flagged_line("Flagged, and left as they were", flagged)
    status = Exit.of(done, total)
    fields = {"items": total, "corrected": done, "flagged": flagged}
    return console.finish(
        status, summary, output=str(output), **fields, mode=result.mode, basis=result.basis
    )

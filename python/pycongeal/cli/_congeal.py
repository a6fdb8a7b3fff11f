"""``pycongeal congeal``: align a set of images with one another."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pycongeal as pc
from pycongeal._arrays import Array
from pycongeal._items import common_dtype
from pycongeal._options import CRITERIA, EXTENTS, FEATURES, MODELS
from pycongeal._stream.sinks import Files, OutputFile, Sink
from pycongeal.cli import _images, _large, _scan_set, _scan_verbs
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._matching import find_reference
from pycongeal.cli._output import OutputFolder
from pycongeal.cli._settings import SettingFiles
from pycongeal.io import ImageSet, _transforms
from pycongeal.io._file import ImageFile

# Options that `pycongeal.congeal` takes just as they were typed.
_PASSED_ON = (
    *("model", "features", "clusters", "criterion", "spacing", "shape"),
    *("ordered", "lock", "channels", "extent"),
    *("max_shift", "max_rotation", "max_scale", "order", "fill", "workers"),
)
_IN_NO_ORDER = "the pages were taken as a set in no order; for a time-lapse, pass --ordered"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        metavar="INPUT",
        type=Path,
        nargs="+",
        help="folders, image files, multi-page TIFFs, .npy files, or NIfTI or MGZ scans",
    )
    add = parser.add_argument_group("fit").add_argument
    add("--model", choices=MODELS, default="auto", help="auto: affine, or rigid for a time series")
    add(
        "--ordered",
        action=argparse.BooleanOptionalAction,
        help="the items are a time-lapse or serial sections (default: if one file has a time axis)",
    )
    add("--lock", metavar="NAME", nargs="+", default=(), help="hold fixed: rotation, shift_z, ...")
    add("--channels", metavar="C", type=_channel, nargs="+", help="fit these, from 0 or by name")
    add("--extent", choices=EXTENTS, default="same", help="the output's field of view")
    add("--features", choices=FEATURES, default="auto", help="what is compared at a pixel")
    add("--clusters", metavar="N", type=int, default=16, help="for --features sift")
    add("--criterion", choices=CRITERIA, default="entropy", help="how a pixel stack is scored")
    add("--reference", metavar="REF", help="item number, item name or image that fixes the frame")
    add("--init", metavar="TRANSFORMS", type=Path, help="start from an earlier result")
    add("--mask", metavar="IMAGE", type=Path, help="where to look, in the template's frame")
    add("--item-masks", metavar="PATH", type=Path, nargs="+", help="each item's valid pixels")
    add(
        "--spacing",
        metavar="SIZE",
        type=float,
        nargs="+",
        help="pixel sizes, in place of the file's",
    )
    add("--max-shift", metavar="PIXELS", type=float, help="in the units of --spacing; mm for scans")
    add("--max-rotation", metavar="DEGREES", type=float, help="largest turn of an item")
    add("--max-scale", metavar="RATIO", type=float, help="largest change of size, such as 1.2")
    _images.add_arguments(parser)
    _scan_set.add_arguments(parser)
    _large.add_arguments(parser)


def _channel(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


def run(options: argparse.Namespace, console: Console) -> Exit:
    output = OutputFolder(options.output, force=options.force)
    with _large.running(options) as runner:
        typed = {name: getattr(options, name) for name in _PASSED_ON} | _large.settings(runner)
        if scans := _scan_set.find(options.inputs):
            return _scan_verbs.congeal(output, scans, typed, runner.room, options, console)
        ordered = bool(options.ordered)
        files, images = _images.read_set(options, console, ordered=ordered, room=runner.room)
        _images.check_several(files, images, "congealing")
        given = SettingFiles(images, options)
        settings = _read_settings(options, images, given) | typed
        output.protect([*(file.path for file in files.values()), *given.paths])

        def align(out: Sink) -> pc.CongealResult:
            axis = images.channel_axis
            result = _images.congeal(images, console, channel_axis=axis, out=out, **settings)
            pages = [file.layout.item_axis for file in files.values()] in (["I"], ["Q"])
            if pages and options.ordered is None and not result.ok.all():
                console.note(_IN_NO_ORDER)
            return result

        return write(output, align, files, images, options, console)


def write(
    output: OutputFolder,
    align: Callable[[Sink], pc.CongealResult],
    files: dict[str, ImageFile],
    images: ImageSet,
    options: argparse.Namespace,
    console: Console,
) -> Exit:
    """Congeal or funnel the images, writing them as they are moved, and report the result."""
    _images.expect(output, {name: file.path for name, file in files.items()}, options)
    direct = _as_compared(files, images)

    def moved(index: int, file: ImageFile, item: Array) -> Array:
        return _images.warp_stored(file, item, saved.transforms[index], saved.shape, options)

    with output.staging() as folder:
        aligned = folder / "aligned"
        outputs = [
            OutputFile(aligned / name, len(file.items), file.write if name in direct else None)
            for name, file in files.items()
        ]
        result = align(Files.of(outputs))
        saved = _images.describe(images, result.template.shape, result, result.scores)
        owners = [name for name, file in files.items() for _ in range(len(file.items))]
        done = direct | {owners[index] for index in result.unread}
        _images.write_files(aligned, files, moved, options.workers, console, skip=done)
        _write_overview(folder, result, images, files)
        _images.write_funnel(folder, result, options)
        if result.drift:
            result.drift.save(folder / "drift.csv")
            result.drift.plot().save(folder / "drift.png", compress_level=1)
        record = {
            **_images.choices(result),
            "spacing": result.spacing,
            "unit": images.unit if result.spacing and not options.spacing else None,
            "channels": result.channels,
        }
        _transforms.write_transforms(folder / _transforms.FILE_NAME, saved, record)
    return _images.report_set(console, result, saved, options)


def _as_compared(files: dict[str, ImageFile], images: ImageSet) -> set[str]:
    """Return the files whose items are compared just as they are stored."""
    same = {*map(id, images._stacks)}
    dtype = common_dtype(images._stacks)
    return {
        name
        for name, file in files.items()
        if all(id(stack) in same and stack.dtype == dtype for stack in file.stacks)
    }


def _read_settings(
    options: argparse.Namespace, images: ImageSet, given: SettingFiles
) -> dict[str, Any]:
    """Read the options that name files."""
    reference = find_reference(options.reference, images.names)
    return {
        "reference": given.image(reference) if isinstance(reference, Path) else reference,
        "mask": options.mask and given.mask(options.mask),
        "item_masks": options.item_masks and given.item_masks(options.item_masks),
        "init": options.init and given.starts(options.init),
    }


def _write_overview(
    folder: Path, result: pc.CongealResult, images: ImageSet, files: dict[str, ImageFile]
) -> None:
    """Write the template and the before/after picture."""
    from pycongeal._pictures.images import before_after

    template, channels = result.template, result.template.ndim > images.spatial_ndim
    _images.write_floats(folder / "template", template, images, files, shown=True)
    picture = before_after(
        result.before,
        template,
        result.aligned,
        result.ok,
        channel_axis=-1 if channels else None,
        originals=lambda index: (result.aligned if index in result.unread else images)[index],
    )
    picture.save(folder / "before_after.png", compress_level=1)

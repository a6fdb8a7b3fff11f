"""What the verbs that move images share: their options, reading, writing and reporting."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Container
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

import pycongeal as pc
from pycongeal._arrays import Array
from pycongeal._extent import ExtentError
from pycongeal._options import thread_count
from pycongeal._stream.lazy import Lazy, stand_in, total_bytes
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._flagged import flagged_items, flagged_line
from pycongeal.cli._output import OutputFolder
from pycongeal.io import ImageSet, TransformSet, _npy, _transforms
from pycongeal.io._file import ImageFile
from pycongeal.io._images import gather, read_files
from pycongeal.io._paths import abridge, natural_key
from pycongeal.io._threads import map_files

FUNNEL_FILE = "funnel.npz"


def add_arguments(parser: argparse.ArgumentParser, *, shape: bool = True) -> None:
    add = parser.add_argument_group("images").add_argument
    add(
        "--axes",
        help="a letter per axis of TIFF and .npy inputs, such as TYX or TZYX: "
        "T counts items, Z Y X are space, C is channels",
    )
    if shape:
        add("--shape", metavar="N", type=int, nargs="+", help="output size: [PLANES] ROWS COLS")
    add(
        "--order",
        type=int,
        choices=(0, 1, 3),
        default=1,
        help="interpolation: 0 nearest, 1 linear (default), 3 cubic",
    )
    add("--fill", metavar="VALUE", type=float, default=0, help="for pixels out of view (default 0)")


def read_set(
    options: argparse.Namespace, console: Console, *, ordered: bool = False, room: float = math.inf
) -> tuple[dict[str, ImageFile], ImageSet]:
    """Read the inputs of a fit, as they are stored and as they are compared."""
    with console.progress("reading") as progress:
        inputs = sorted(options.inputs, key=natural_key)
        read = read_files(
            inputs,
            axes=options.axes,
            workers=options.workers,
            progress=progress,
            ordered=ordered,
            room=room,
        )
    images = gather(read)
    console.note(*images.notes)
    known = (
        options.spacing
        or options.verb == "funnel"
        or (options.verb == "congeal" and images.spacing)
    )
    if images.spatial_ndim == 3 and not known:
        console.note("voxels are taken as cubes; if they are not, pass --spacing")
    return read.files, images


def warp_stored(
    file: ImageFile,
    item: Array,
    transform: pc.Transform,
    shape: tuple[int, ...],
    options: argparse.Namespace,
) -> Array:
    """Move one of a file's items; palette indices are never blended."""
    order = options.order if file.palette is None else 0
    axis = -1 if item.ndim > transform.ndim else None
    moved: Array = pc.warp(
        item,
        transform,
        shape=shape,
        order=order,
        fill=options.fill,
        channel_axis=axis,
        workers=options.workers,
    )
    return moved


def expect(output: OutputFolder, files: dict[str, Path], options: argparse.Namespace) -> None:
    """Refuse before the fit an output folder that cannot take these files, once aligned."""
    as_large = options.verb == "congeal" and options.extent != "common"
    as_large = as_large and not (options.shape or options.reference or options.mask)
    names = [_transforms.FILE_NAME, *(f"aligned/{name}" for name in files)]
    output.expect(names, files.values() if as_large else ())


def write_files(
    folder: Path,
    files: dict[str, ImageFile],
    moved: Callable[[int, ImageFile, Array], Array],
    workers: int | None,
    console: Console,
    skip: Container[str] = (),
) -> None:
    """Write each file into `folder`, with `moved(index in the set, file, item)` for each item."""
    starts = accumulate((len(file.items) for file in files.values()), initial=0)
    jobs = [job for job in zip(files, files.values(), starts, strict=False) if job[0] not in skip]
    if not jobs:
        return
    for parent in {(folder / job[0]).parent for job in jobs}:
        parent.mkdir(parents=True, exist_ok=True)

    def write(job: tuple[str, ImageFile, int]) -> None:
        name, file, start = job
        stack = file.stacks[0]
        if not (isinstance(stack, Lazy) and len(stack) > 1):
            file.write(
                folder / name, [moved(i, file, one) for i, one in enumerate(file.items, start)]
            )
            return

        def read(rows: Array) -> Array:
            items = zip(rows.tolist(), stack.part(rows), strict=True)
            return np.array([moved(start + row, file, item) for row, item in items])

        like = moved(start, file, stack[0])
        file.write(folder / name, Lazy(read, (len(stack), *like.shape), like.dtype))

    size = sum(total_bytes(job[1].stacks) for job in jobs)
    with console.progress("writing") as progress:
        map_files(write, jobs, size=size, workers=thread_count(workers), progress=progress)


def write_floats(
    stem: Path, image: Array, images: ImageSet, files: dict[str, ImageFile], *, shown: bool = False
) -> None:
    """Write an image made from the set; if `shown`, and the set is of 8-bit pictures, a PNG too."""
    paths = [file.path for file in files.values()]
    if all(path.suffix.lower() == ".npy" for path in paths):
        _npy.save(stem.with_suffix(".npy"), image)
        return
    from PIL import Image

    from pycongeal.io import _tiff

    like = paths[0] if paths[0].suffix.lower() in (".tif", ".tiff") else None
    channels = image.ndim > images.spatial_ndim
    _tiff.write_plain(stem.with_suffix(".tif"), image.astype("f4"), channels=channels, like=like)
    pictures = all(file.layout.inner_axes in ("YX", "YXS") for file in files.values())
    if (
        shown
        and pictures
        and image.shape[2:] <= (4,)
        and all(s.dtype == np.uint8 for s in images._stacks)
    ):
        levels = np.nan_to_num(image).clip(0, 255).round().astype(np.uint8)
        Image.fromarray(levels).save(stem.with_suffix(".png"), compress_level=1)


def choices(result: pc.CongealResult) -> dict[str, Any]:
    """Return what a run used, for the summary and for transforms.json."""
    names = ["model", "features", "criterion", "ordered"] + ["extent"] * (result.extent != "same")
    return {name: getattr(result, name) for name in names}


def congeal(items: Any, console: Console, **settings: Any) -> pc.CongealResult:
    """Call `pycongeal.congeal`. An extent that does not exist does not cost the fit."""
    try:
        with console.progress("aligning") as progress:
            return pc.congeal(items, progress=progress, **settings)
    except ExtentError as error:
        console.note(f"written with --extent same, as {error}")
        return error.result


def report_set(
    console: Console, result: pc.CongealResult, saved: TransformSet, options: argparse.Namespace
) -> Exit:
    """Tell how congealing or a funnel went."""
    fate, short = "left out of the template", result.extent != options.extent
    note_unread(console, result.unread)
    return report(console, saved, choices(result), options.output, fate, short=short)


def note_unread(console: Console, unread: dict[int, str]) -> None:
    if unread:
        causes = abridge([*dict.fromkeys(unread.values())], 10)
        console.note(
            f"{len(unread)} item(s) could not be read, and are left out or blank: {causes}"
        )


def write_funnel(folder: Path, result: pc.CongealResult, options: argparse.Namespace) -> None:
    if options.verb == "congeal" and result.funnel is not None:
        result.funnel.save(folder / FUNNEL_FILE)


def describe(images: ImageSet, shape: tuple[int, ...], result: Any, scores: Array) -> TransformSet:
    """Return a result's transforms and statuses, onto a grid that starts with `shape`."""
    return TransformSet(
        shape=shape[: images.spatial_ndim],
        names=images.names,
        item_shapes=tuple(
            item.shape[: images.spatial_ndim] for s in images._stacks for item in stand_in(s)
        ),
        transforms=result.transforms,
        ok=tuple(result.ok.tolist()),
        status=tuple(status.name for status in result.status),
        scores=tuple(scores.tolist()),
    )


def check_several(files: dict[str, ImageFile], images: ImageSet, job: str) -> None:
    if len(images) > 1:
        return
    (file,) = files.values()
    kind = "volume" if images.spatial_ndim == 3 else "image"
    axes, cure = file.layout.axes, f"{job} needs two or more"
    if axes[0] in "ZCS":
        cure += f"; if its first axis counts frames or sections, pass --axes T{axes[1:]}"
    raise ValueError(f"{file.path} is one {kind} (axes {axes}), and {cure}")


def report(
    console: Console,
    saved: TransformSet,
    chosen: dict[str, Any],
    output: Path,
    fate: str,
    *,
    short: bool = False,
) -> Exit:
    """Tell how a fit went; `fate` says what became of flagged items.

    `short` means that the result is not all that was asked for.
    """
    flagged = flagged_items(saved.names, saved.status)
    total, aligned = len(saved.names), len(saved.names) - len(flagged)
    how = ", ".join(
        key if value is True else f"{key} {value}" for key, value in chosen.items() if value
    )
    summary = f"Aligned {aligned} of {total} items ({how}) into {output}"
    summary += flagged_line(f"Flagged, and {fate}", flagged)
    status = Exit.SOME_FLAGGED if short and aligned else Exit.of(aligned, total)
    return console.finish(
        status, summary, output=str(output), items=total, aligned=aligned, flagged=flagged, **chosen
    )

"""``pycongeal align``: align one image, or many, to a target."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import pycongeal as pc
from pycongeal._arrays import Array
from pycongeal._options import METHODS, MODELS
from pycongeal.cli import _images, _scan_set, _scan_verbs
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._output import OutputFolder
from pycongeal.cli._settings import SettingFiles
from pycongeal.io import ImageSet, TransformSet, _transforms, read_images
from pycongeal.io._file import ImageFile

# Options that `pycongeal.align_many` takes just as they were typed.
_PASSED_ON = ("model", "method", "spacing", "weights", "workers")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", metavar="SOURCE", type=Path, nargs="+", help="images, scans or folders to move")
    add("target", metavar="TARGET", type=Path, help="the image or volume that stays put")
    add = parser.add_argument_group("fit").add_argument
    add("--model", choices=MODELS, default="auto", help="auto: homography, or in 3-D affine")
    finders = "lk: pixels; clkn: learned features; features: keypoints"
    add("--method", choices=METHODS, default="auto", help=finders)
    add("--init", metavar="TRANSFORMS", type=Path, help="start from one transform, or one each")
    add("--source-mask", metavar="PATH", type=Path, nargs="+", help="valid pixels of the sources")
    add("--target-mask", metavar="IMAGE", type=Path, help="valid pixels of the target")
    add("--spacing", metavar="SIZE", type=float, nargs="+", help="pixel size along each axis")
    add("--weights", metavar="FILE", type=Path, help="a network from pycongeal train")
    _images.add_arguments(parser)
    _scan_set.add_arguments(parser)


def run(options: argparse.Namespace, console: Console) -> Exit:
    typed = {name: getattr(options, name) for name in _PASSED_ON}
    if scans := _scan_set.find(options.inputs):
        return _scan_verbs.align(scans, typed, options, console)
    output = OutputFolder(options.output, force=options.force)
    files, sources = _images.read_set(options, console)
    ndim = sources.spatial_ndim
    target = _read_target(options, ndim)
    given = SettingFiles(sources, options, shared=True)
    init = options.init and given.starts(options.init)
    source_mask = options.source_mask and given.item_masks(options.source_mask)
    target_mask = options.target_mask and given.mask(options.target_mask)
    paths = [*(file.path for file in files.values()), *given.paths, options.target, options.weights]
    output.protect(filter(None, paths))

    with console.progress("aligning") as progress:
        results = pc.align_many(
            sources[:],
            target,
            init=init,
            source_mask=source_mask,
            target_mask=target_mask,
            channel_axis=-1 if max(sources[0].ndim, target.ndim) > ndim else None,
            progress=progress,
            **typed,
        )

    shapes = tuple(item.shape[:ndim] for item in sources)
    grid = target.shape[:ndim]
    starts = init or [pc.Transform.translation(np.subtract(grid, shape) / 2) for shape in shapes]
    starts = [pc.Transform(start.matrix, space="index") for start in starts]
    saved = TransformSet(
        shape=tuple(options.shape or grid),
        names=sources.names,
        item_shapes=shapes,
        transforms=tuple(r.best_guess or start for r, start in zip(results, starts, strict=True)),
        ok=tuple(result.ok for result in results),
        status=tuple(result.status.name for result in results),
        scores=tuple(result.score for result in results),
    )
    methods = sorted({result.method for result in results})
    chosen = {"model": results[0].model, "method": " and ".join(methods)}

    def moved(index: int, file: ImageFile, item: Array) -> Array:
        return _images.warp_stored(file, item, saved.transforms[index], saved.shape, options)

    with output.staging() as folder:
        _images.write_files(folder / "aligned", files, moved, options.workers, console)
        _write_picture(folder, sources, target, starts, saved, options.workers)
        record = {**chosen, "spacing": options.spacing and tuple(options.spacing)}
        _transforms.write_transforms(folder / _transforms.FILE_NAME, saved, record)
    return _images.report(console, saved, chosen, options.output, "written at their best guess")


def _read_target(options: argparse.Namespace, ndim: int) -> Array:
    # The target is laid out like one of the sources' items.
    axes = options.axes and options.axes.upper().replace("T", "")
    found = read_images(options.target, axes=axes, workers=options.workers)
    if len(found) > 1:
        raise ValueError(
            f"the last path is the target, but {options.target} holds {len(found)} items; "
            "if they are the planes of a volume, pass --axes ZYX"
        )
    if found.spatial_ndim != ndim:
        raise ValueError(
            f"the sources are {ndim}-D but {options.target} is {found.spatial_ndim}-D; "
            "if that is wrong, pass --axes"
        )
    return found[0]


def _write_picture(
    folder: Path,
    sources: ImageSet,
    target: Array,
    starts: Sequence[pc.Transform],
    saved: TransformSet,
    workers: int | None,
) -> None:
    from pycongeal._pictures.images import overlays

    ndim = sources.spatial_ndim

    def views(index: int) -> list[Array]:
        source = sources[index].astype(np.float32)
        axis = -1 if source.ndim > ndim else None
        shape = target.shape[:ndim]
        return [
            pc.warp(source, pose, shape=shape, fill=np.nan, channel_axis=axis, workers=workers)
            for pose in (starts[index], saved.transforms[index])
        ]

    picture = overlays(target, views, ndim, saved.names, saved.status)
    picture.save(folder / "before_after.png", compress_level=1)

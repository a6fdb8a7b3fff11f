"""``pycongeal congeal``: align a set of images with one another."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import pycongeal as pc
from pycongeal._options import CRITERIA, FEATURES, MODELS
from pycongeal.cli import _images
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._matching import find_item, pair
from pycongeal.cli._output import OutputFolder
from pycongeal.io import ImageSet, TransformSet, _npy, _transforms, read_images, read_transforms
from pycongeal.io._file import Array, ImageFile
from pycongeal.io._images import SUFFIXES, gather, read_files
from pycongeal.io._paths import abridge, find_files, natural_key

SUMMARY = "align a set of images or volumes with one another"

# Options that `pycongeal.congeal` takes just as they were typed.
_PASSED_ON = (
    *("model", "features", "criterion", "spacing", "shape"),
    *("max_shift", "max_rotation", "max_scale", "order", "fill", "workers"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        metavar="INPUT",
        type=Path,
        nargs="+",
        help="folders of images, image files, multi-page TIFFs or .npy files",
    )
    add = parser.add_argument_group("fit").add_argument
    add("--model", choices=MODELS, default="auto", help="what may change (auto: affine)")
    add("--features", choices=FEATURES, default="auto", help="what is compared at a pixel")
    add("--criterion", choices=CRITERIA, default="entropy", help="how a pixel stack is scored")
    add("--reference", metavar="REF", help="item number, item name or image that fixes the frame")
    add("--init", metavar="TRANSFORMS", type=Path, help="start from an earlier result")
    add("--mask", metavar="IMAGE", type=Path, help="where to look, in the template's frame")
    add("--item-masks", metavar="PATH", type=Path, nargs="+", help="each item's valid pixels")
    add("--spacing", metavar="SIZE", type=float, nargs="+", help="pixel size along each axis")
    add("--max-shift", metavar="PIXELS", type=float, help="in the units of --spacing, if given")
    add("--max-rotation", metavar="DEGREES", type=float, help="largest turn of an item")
    add("--max-scale", metavar="RATIO", type=float, help="largest change of size, such as 1.2")
    _images.add_arguments(parser)


def run(options: argparse.Namespace, console: Console) -> Exit:
    output = OutputFolder(options.output, force=options.force)
    with console.progress("reading") as progress:
        inputs = sorted(options.inputs, key=natural_key)
        read = read_files(inputs, axes=options.axes, workers=options.workers, progress=progress)
    files, images = read.files, gather(read)
    _check_several(files, images)
    console.note(*images.notes)
    if images.spatial_ndim == 3 and not options.spacing:
        console.note("voxels are taken as cubes; if they are not, pass --spacing")
    settings, setting_paths = _read_settings(options, images)
    output.protect([*(file.path for file in files.values()), *setting_paths])

    with console.progress("aligning") as progress:
        settings |= {name: getattr(options, name) for name in _PASSED_ON}
        result = pc.congeal(images, channel_axis=images.channel_axis, progress=progress, **settings)

    saved = TransformSet(
        shape=result.template.shape[: images.spatial_ndim],
        names=images.names,
        item_shapes=tuple(item.shape[: images.spatial_ndim] for item in images),
        transforms=result.transforms,
        ok=tuple(result.ok.tolist()),
        status=tuple(status.name for status in result.status),
        scores=tuple(result.scores.tolist()),
    )
    chosen = {"model": result.model, "features": result.features, "criterion": result.criterion}

    def moved(index: int, file: ImageFile, item: Array) -> Array:
        if item is images[index] and item.dtype == result.aligned.dtype:
            return np.asarray(result.aligned[index])
        return _images.warp_stored(file, item, saved.transforms[index], saved.shape, options)

    with output.staging() as folder:
        _images.write_files(folder / "aligned", files, moved, options.workers, console)
        _write_overview(folder, result, images, files)
        record = {**chosen, "spacing": options.spacing and tuple(options.spacing)}
        _transforms.write_transforms(folder / _transforms.FILE_NAME, saved, record)
    return _report(console, saved, chosen, options.output)


def _check_several(files: dict[str, ImageFile], images: ImageSet) -> None:
    if len(images) > 1:
        return
    (file,) = files.values()
    kind = "volume" if images.spatial_ndim == 3 else "image"
    axes, cure = file.layout.axes, "congealing needs two or more"
    if axes[0] in "ZCS":
        cure += f"; if its first axis counts frames, pass --axes T{axes[1:]}"
    raise ValueError(f"{file.path} is one {kind} (axes {axes}), and {cure}")


def _read_settings(
    options: argparse.Namespace, images: ImageSet
) -> tuple[dict[str, Any], list[Path]]:
    """Read the options that name files; return their values and the files."""
    settings: dict[str, Any] = {}
    paths: list[Path] = []
    if options.reference is not None:
        settings["reference"] = find_item(options.reference, images.names)
        if settings["reference"] is None:
            paths.append(Path(options.reference))
            if not paths[-1].is_file():
                raise ValueError(
                    f"--reference {options.reference} is not a file, an item's name, or a number "
                    f"from 0 to {len(images) - 1}"
                )
            settings["reference"] = _read_one(paths[-1])
    if options.mask:
        paths.append(options.mask)
        settings["mask"] = _as_mask(_read_one(options.mask), images.spatial_ndim)
    if options.item_masks:
        found, _ = find_files(sorted(options.item_masks, key=natural_key), SUFFIXES)
        paths += found
        # The masks are laid out like the items, less any channels.
        axes = options.axes and options.axes.upper().replace("C", "").replace("S", "")
        masks = read_images(found, axes=axes, workers=options.workers)
        order = pair(images.names, masks.names, "masks")
        settings["item_masks"] = [_as_mask(masks[index], images.spatial_ndim) for index in order]
    if options.init:
        paths.append(_transforms.locate(options.init))
        start = read_transforms(options.init)
        order = pair(images.names, start.names, "transforms")
        settings["init"] = [start.transforms[index] for index in order]
    return settings, paths


def _read_one(path: Path) -> Array:
    """Read an image, or a volume whose planes the file may list as pages."""
    images = read_images(path)
    return images[0] if len(images) == 1 else np.stack(images)


def _as_mask(image: Array, ndim: int) -> Array:
    """Valid is whatever is neither black nor transparent."""
    lit = np.asarray(image != 0)
    if image.ndim == ndim:
        return lit
    if image.shape[-1] in (2, 4):
        return np.asarray(lit[..., :-1].any(axis=-1) & lit[..., -1])
    return np.asarray(lit.any(axis=-1))


def _write_overview(
    folder: Path, result: pc.CongealResult, images: ImageSet, files: dict[str, ImageFile]
) -> None:
    """Write the template and the before/after picture."""
    from PIL import Image

    from pycongeal._picture import before_after

    template, channels = result.template, result.template.ndim > images.spatial_ndim
    if all(file.path.suffix.lower() == ".npy" for file in files.values()):
        _npy.save(folder / "template.npy", template)
    else:
        from pycongeal.io import _tiff

        _tiff.write_plain(folder / "template.tif", template.astype(np.float32), channels=channels)
        is_picture = all(file.layout.inner_axes in ("YX", "YXS") for file in files.values())
        if is_picture and result.aligned.dtype == np.uint8 and template.shape[2:] <= (4,):
            Image.fromarray(template.round().astype(np.uint8)).save(folder / "template.png")
    picture = before_after(
        result.before,
        template,
        result.aligned,
        result.ok,
        channel_axis=-1 if channels else None,
        originals=images,
    )
    picture.save(folder / "before_after.png", compress_level=1)


def _report(console: Console, saved: TransformSet, chosen: dict[str, str], output: Path) -> Exit:
    flagged = {saved.names[i]: saved.status[i] for i, ok in enumerate(saved.ok) if not ok}
    total, aligned = len(saved.names), len(saved.names) - len(flagged)
    how = ", ".join(f"{key} {value}" for key, value in chosen.items())
    summary = f"Aligned {aligned} of {total} items ({how}) into {output}"
    if flagged:
        listed = [f"{name} ({status})" for name, status in flagged.items()]
        summary += f"\nFlagged, and left out of the template: {abridge(listed, 10)}"
    status = Exit.DONE if not flagged else Exit.SOME_FLAGGED if aligned else Exit.NO_ALIGNMENT
    return console.finish(
        status, summary, output=str(output), items=total, aligned=aligned, flagged=flagged, **chosen
    )

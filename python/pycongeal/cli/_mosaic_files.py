"""The files of a mosaic: stage positions, its layout and its picture."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from pycongeal._arrays import Array
from pycongeal._mosaic_result import MosaicLayout, MosaicResult
from pycongeal._status import Status
from pycongeal._storage import load_json
from pycongeal.cli._images import describe
from pycongeal.cli._matching import name_lookup, pair
from pycongeal.io import ImageSet, _npy, _table, _transforms
from pycongeal.io._file import ImageFile
from pycongeal.io._paths import abridge, without_suffix
from pycongeal.io._text_cells import NUMBER

# The formats of one picture, and the longest side that each can hold.
_LONGEST = {".png": 2**31 - 1, ".jpg": 65_500, ".jpeg": 65_500, ".webp": 16_383}
_LONGEST |= dict.fromkeys((".bmp", ".pgm", ".ppm"), 2**15 - 1)
_NAME_COLUMNS = {"file", "filename", "file name", "name"}


def read_positions(path: Path, columns: Sequence[str] | None, names: Sequence[str]) -> Array:
    """Return each image's row of a table: by name if a column names the files, else in order."""
    table = _table.read_table(path, 2, columns)
    points = table.points()
    for column, title in enumerate(table.header):
        cells = table.cells(column)
        # Plain numbers are more likely to count the rows than to name files.
        if title not in _NAME_COLUMNS and all(map(NUMBER.fullmatch, cells)):
            continue
        lookup = name_lookup([PureWindowsPath(cell).name for cell in cells]) | name_lookup(cells)
        rows = [lookup.get(name, lookup.get(without_suffix(name), -1)) for name in names]
        if min(rows) >= 0:
            return points[rows]
        if max(rows) >= 0 or title in _NAME_COLUMNS:
            absent = [name for name, row in zip(names, rows, strict=True) if row < 0]
            raise ValueError(f"{path}: the column {title!r} gives no position to {abridge(absent)}")
    if len(points) != len(names):
        raise ValueError(
            f"{path} has {len(points)} positions for {len(names)} images; give one for each, or "
            "add a column of file names"
        )
    return points


def write_layout(path: Path, result: MosaicResult, images: ImageSet) -> None:
    """Write transforms.json, with what `read_layout` needs besides."""
    fields = {
        "reference": result.reference,
        "placed": result.placed.tolist(),
        "groups": result.groups.tolist(),
        "gains": result.gains.tolist(),
        "vignetting": result.vignetting,
    }
    saved = describe(images, result.shape, result, result.scores)
    _transforms.write_transforms(path, saved, {"model": result.model, "mosaic": fields})


def read_layout(path: Path, names: Sequence[str]) -> MosaicLayout:
    """Read an earlier mosaic's layout, in the order of the images called `names`."""
    saved = _transforms.read_transforms(path)
    order = pair(names, saved.names, "transforms")

    def parse(fields: dict[str, Any]) -> MosaicLayout:
        if "mosaic" not in fields:
            raise ValueError("not the result of pycongeal mosaic")
        own = fields["mosaic"]
        if not len(own["placed"]) == len(own["groups"]) == len(order) or not any(own["placed"]):
            raise ValueError("its mosaic does not match its items")
        return MosaicLayout(
            shape=saved.shape,
            item_shapes=tuple(saved.item_shapes[i] for i in order),
            transforms=tuple(saved.transforms[i] for i in order),
            status=tuple(Status[saved.status[i]] for i in order),
            placed=np.array(own["placed"], bool)[order],
            groups=np.array(own["groups"], int)[order],
            scores=np.array(saved.scores)[order],
            reference=order.index(own["reference"]),
            model=fields["model"],
        )

    return load_json(path, parse)


def write_picture(folder: Path, result: MosaicResult, like: ImageFile) -> str:
    """Write the mask, and the mosaic as `like` is stored or else as TIFF. Return its name."""
    from PIL import Image

    from pycongeal.io import _tiff

    Image.fromarray(result.valid).save(folder / "mask.png", compress_level=1)
    image, stored, suffix = result.image, like.items[0], like.path.suffix.lower()
    path = folder / f"mosaic{suffix}"
    alike = like.palette is None and (stored.dtype, stored.shape[2:]) == (
        image.dtype,
        image.shape[2:],
    )
    if suffix == ".npy":
        _npy.save(path, image)
    elif alike and max(result.shape) <= _LONGEST.get(suffix, 0):
        like.write(path, [image])
    else:
        path, calibrated = folder / "mosaic.tif", like.path if suffix in (".tif", ".tiff") else None
        _tiff.write_plain(path, image, channels=image.ndim > 2, like=calibrated)
    return path.name

"""TIFF: single pictures, plain stacks of pages, and ImageJ and OME files with lettered axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage

from pycongeal._arrays import Array
from pycongeal._stream.lazy import Lazy, converted, stand_in
from pycongeal.io import _calibration
from pycongeal.io._file import BLACK_AND_WHITE, Calibration, FileLayout, ImageFile
from pycongeal.io._tiff_pixels import Pixels

# What the offsets of a classic TIFF reach, less room for headers; and a page's share of those.
_CLASSIC_BYTES, _PAGE_BYTES = 2**32 - 2**25, 1024
# LZW makes noise half as large again.
_WORST_COMPRESSION = 1.5

# Any other scheme is lossy or cannot be encoded, and gives way to Deflate.
_KEPT_COMPRESSIONS = (
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.PACKBITS,
    COMPRESSION.LZMA,
    COMPRESSION.ZSTD,
)
_KEPT_TEXT_TAGS = ("DocumentName", "Make", "Model", "DateTime", "Artist", "Copyright")
# tifffile derives these from the array.
_IMAGEJ_SHAPE_KEYS = ("ImageJ", "images", "channels", "slices", "frames", "hyperstack")


def read(path: Path, axes: str | None, workers: int, room: float) -> ImageFile:
    with TiffFile(path) as tiff:
        pixels, page = Pixels.of(tiff), tiff.pages.first
        layout, stacks = pixels.items(axes, workers, room)
        if pixels.series is not None:
            header = _series_header(tiff, pixels.axes)
        else:
            header = {"metadata": None, "ome": False, "description": _description(page)}
        options, palette = _page_options(page), _palette(page)
        calibration = _stated(tiff, header, options)
    write = _Writer(layout, stacks[0].dtype, len(page.axes), options, header, workers)
    if write.dtype.kind == "b":
        stacks = [converted(stack, np.uint8) for stack in stacks]
    return ImageFile(path, layout, stacks, write, palette, calibration)


def float_writer(layout: FileLayout) -> _Writer:
    """Return what writes grey items as floats, with a file's axes."""
    options = {"photometric": "minisblack", "compression": COMPRESSION.NONE}
    return _Writer(layout, np.dtype("f4"), 2, options, {"metadata": {"axes": layout.axes}}, 1)


@dataclass(frozen=True)
class _Writer:
    layout: FileLayout
    dtype: np.dtype[Any]
    page_ndim: int
    #: tifffile's arguments for each page, and for the file.
    options: dict[str, Any]
    header: dict[str, Any]
    workers: int

    def __call__(self, path: Path, items: Sequence[Array] | Lazy) -> None:
        layout, dtype, header = self.layout, self.dtype, self.header
        shapes = (
            [items.shape[1:]] * len(items) if isinstance(items, Lazy) else [*map(np.shape, items)]
        )
        ndim, counts = len(layout.spatial_axes), [*map(math.prod, shapes)]
        pages = sum(n // math.prod(s[ndim - 2 : ndim]) for n, s in zip(counts, shapes, strict=True))
        sized = _for_size(
            self.options, sum(counts) * dtype.itemsize, pages, imagej="imagej" in header
        )
        if len(set(shapes)) > 1:
            with tifffile.TiffWriter(path, ome=False, bigtiff="bigtiff" in sized) as writer:
                for item in items:
                    writer.write(layout.join([item]).astype(dtype), metadata=None, **self.options)
            return
        data: Any
        if isinstance(items, Lazy):
            data = layout.pages(converted(items, dtype), self.page_ndim, path.parent)
            sized = sized | {"shape": layout.join(stand_in(items)).shape, "dtype": dtype}
        else:
            data = layout.join(items).astype(dtype, copy=False)
        tifffile.imwrite(path, data, maxworkers=self.workers, **sized, **header)


def write_plain(path: Path, image: Array, *, channels: bool, like: Path | None = None) -> None:
    """Write one image or volume of floats, with the calibration of the TIFF file `like`."""
    axes = "ZYX"[channels - image.ndim :]
    colour = channels and image.shape[-1] in (3, 4)
    header: dict[str, Any] = {"metadata": {}}
    if like is not None:
        with TiffFile(like) as tiff:
            options = _page_options(tiff.pages.first)
            header |= {key: value for key, value in options.items() if "resolution" in key}
            if (kind := tiff.series[0].kind) in ("ome", "imagej"):
                header |= _series_header(tiff, axes)
                colour &= kind == "ome" and tiff.pages.first.samplesperpixel > 1
            colour &= "C" not in tiff.series[0].axes
    if colour:
        axes += "S"
    elif channels:
        image, axes = np.moveaxis(image, -1, -3), axes.replace("YX", "CYX")
    header["metadata"] = {**header["metadata"], "axes": axes}
    for key in "Labels", "Plane":  # These have an entry for each page of the input.
        header["metadata"].pop(key, None)
    if len(header["metadata"].get("Channel", ())) != (image.shape[-3] if "C" in axes else 1):
        header["metadata"].pop("Channel", None)
    tifffile.imwrite(path, image, photometric="rgb" if colour else "minisblack", **header)


def _for_size(options: dict[str, Any], size: int, pages: int, *, imagej: bool) -> dict[str, Any]:
    """Return `options`, changed if the file might pass the 4 GB of a classic TIFF."""
    growth = 1 if options["compression"] == COMPRESSION.NONE else _WORST_COMPRESSION
    if growth * size + pages * _PAGE_BYTES <= _CLASSIC_BYTES:
        return options
    if imagej:  # It reads no BigTIFF. Its own way is one page, with the rest of the pixels behind.
        return options | {"truncate": True, "compression": None, "predictor": False}
    return options | {"bigtiff": True}


def _stated(tiff: TiffFile, header: dict[str, Any], options: dict[str, Any]) -> Calibration:
    if header["ome"]:
        return _calibration.from_ome(header["metadata"])
    if not tiff.is_imagej:  # The resolution of a plain TIFF is for printing.
        return Calibration()
    resolution = options.get("resolution", [(1, 1)] * 2)
    return _calibration.from_imagej(tiff.imagej_metadata or {}, resolution, tiff.series[0].axes)


def _palette(page: TiffPage) -> Array | None:
    if page.bitspersample == 1:
        return BLACK_AND_WHITE[:: -1 if page.photometric == PHOTOMETRIC.MINISWHITE else 1]
    # ImageJ's colour map is a way to display intensities, which can be interpolated.
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or page.is_imagej:
        return None
    colours = page.colormap.T
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)


def _page_options(page: TiffPage) -> dict[str, Any]:
    """The arguments with which tifffile writes pages like this one."""
    kept = page.compression in _KEPT_COMPRESSIONS
    decoded_to_rgb = page.photometric == PHOTOMETRIC.YCBCR and not kept
    texts = [tag for tag in page.tags if tag.name in _KEPT_TEXT_TAGS]
    options: dict[str, Any] = {
        "photometric": "rgb" if decoded_to_rgb else page.photometric,
        "compression": page.compression if kept else COMPRESSION.ADOBE_DEFLATE,
        "predictor": page.predictor > 1 and page.compression != COMPRESSION.NONE,
        "iccprofile": page.iccprofile,
        "extratags": [(tag.code, "s", 0, str(tag.value).encode(), True) for tag in texts],
    }
    if page.samplesperpixel > 1:
        options.update(planarconfig=page.planarconfig, extrasamples=page.extrasamples or None)
    resolution = [page.tags.valueof(name, (0, 0)) for name in ("XResolution", "YResolution")]
    if all(all(fraction) for fraction in resolution):
        options.update(resolution=resolution, resolutionunit=page.resolutionunit)
    if page.colormap is not None:  # 4-bit indices are written with 8 bits.
        missing = max(0, 256 - page.colormap.shape[1])
        options["colormap"] = np.pad(page.colormap, ((0, 0), (0, missing)))
    return options


def _description(page: TiffPage) -> bytes | None:
    """The free text of a page; what describes a shape would be wrong for the output."""
    generated = page.is_ome or page.description in (
        page.shaped_description,
        page.imagej_description,
    )
    return None if generated else page.description.encode() or None


def _series_header(tiff: TiffFile, axes: str) -> dict[str, Any]:
    """The arguments with which tifffile writes this file's axes and calibration."""
    kind = tiff.series[0].kind
    if kind == "ome":
        return {"ome": True, "metadata": {**_ome_calibration(tiff), "axes": axes}}
    if kind == "imagej":
        fields = (tiff.imagej_metadata or {}).items()
        metadata = {key: value for key, value in fields if key not in _IMAGEJ_SHAPE_KEYS}
        # Old files spell the µ of a unit as a raw byte; tifffile writes only ImageJ's escape.
        for key in metadata.keys() - {"Info"}:
            if isinstance(value := metadata[key], str):
                metadata[key] = "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in value)
        return {"imagej": True, "ome": False, "metadata": {**metadata, "axes": axes}}
    if kind == "shaped":
        fields = (tiff.shaped_metadata or ({},))[0].items()
        metadata = {key: value for key, value in fields if key not in ("shape", "truncated")}
        return {"ome": False, "metadata": metadata, "description": _description(tiff.pages.first)}
    return {"ome": False, "metadata": {"axes": axes}}


def _ome_calibration(tiff: TiffFile) -> dict[str, Any]:
    pixels = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image/{*}Pixels")[0]
    fields: dict[str, Any] = {
        key: value
        for key, value in pixels.items()
        if key.startswith(("PhysicalSize", "TimeIncrement"))
    }
    if channels := pixels.findall("{*}Channel"):
        fields["Channel"] = [
            {key: value for key, value in channel.items() if key not in ("ID", "SamplesPerPixel")}
            for channel in channels
        ]
    # Times and stage positions, in the order of the pages; tifffile numbers them anew.
    order = [f"The{axis}" for axis in pixels.get("DimensionOrder", "")[:1:-1]]
    planes = sorted(pixels.findall("{*}Plane"), key=lambda p: [int(p.get(k, 0)) for k in order])
    if len(planes) == len(tiff.series[0]):
        fields["Plane"] = [{k: v for k, v in p.items() if k not in order} for p in planes]
    return fields

"""TIFF: single pictures, plain stacks of pages, and ImageJ and OME files with lettered axes."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage

from pycongeal.io import _calibration
from pycongeal.io._file import (
    BLACK_AND_WHITE,
    Array,
    Calibration,
    ImageFile,
    Layout,
    UnsupportedFileError,
    upright,
)

MAX_BYTES = 32 * 2**30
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


def read(path: Path, axes: str | None, workers: int) -> ImageFile:
    with TiffFile(path) as tiff:
        _check_page_chain(tiff)
        page = tiff.pages.first
        if _is_one_array(tiff):
            blocks, stated = _read_series(tiff, workers)
            header = _series_header(tiff, stated)
        else:
            blocks, stated = _read_pages(tiff, workers)
            header = {"metadata": None, "ome": False, "description": _description(page)}
        options, palette = _page_options(page), _palette(page)
        calibration = _stated(tiff, header, options)
        orientation = page.tags.valueof("Orientation", 1)

    dtype = blocks[0].dtype
    blocks = [upright(block, orientation, stated.index("Y")) for block in blocks]
    layout = Layout(blocks[0].shape, axes or stated)

    def write(target: Path, items: Sequence[Array]) -> None:
        ndim = len(layout.spatial_axes)
        pages = sum(item.size // math.prod(item.shape[ndim - 2 : ndim]) for item in items)
        size = sum(item.nbytes for item in items)
        sized = _for_size(options, size, pages, imagej="imagej" in header)
        if len({item.shape for item in items}) == 1:
            array = layout.join(items).astype(dtype, copy=False)
            tifffile.imwrite(target, array, maxworkers=workers, **sized, **header)
            return
        with tifffile.TiffWriter(target, ome=False, bigtiff="bigtiff" in sized) as writer:
            for item in items:
                writer.write(layout.join([item]).astype(dtype), metadata=None, **options)

    stored = [block.astype(np.uint8) if dtype.kind == "b" else block for block in blocks]
    items = [item for block in stored for item in layout.split(block)]
    return ImageFile(path, layout, items, write, palette, calibration)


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


def _check_page_chain(tiff: TiffFile) -> None:
    """tifffile returns what pages it can reach; a whole file ends its chain with a zero."""
    if len(tiff.pages) and (link := tiff.pages.next_page_offset):
        tiff.filehandle.seek(link)
        if tiff.filehandle.read(tiff.tiff.offsetsize) == struct.pack(tiff.tiff.offsetformat, 0):
            return
    raise EOFError(f"the list of pages breaks off after {len(tiff.pages)}")


def _check_size(page: TiffPage, size: int) -> None:
    if size > MAX_BYTES:
        raise UnsupportedFileError(
            f"it claims {size / 2**30:,.0f} GiB of pixels, over the limit of {MAX_BYTES >> 30} GiB"
        )
    # tifffile would fill missing strips with zeros.
    if len(page.dataoffsets) < math.prod(page.chunked):
        raise EOFError("a page claims more pixels than it holds")
    if page.compression == COMPRESSION.NONE and page.size // 8 > page.parent.filehandle.size:
        raise EOFError("a page claims more pixels than the file holds")
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > (
        page.parent.filehandle.size
    ):
        raise EOFError("a page's pixels lie beyond the end of the file")


def _is_one_array(tiff: TiffFile) -> bool:
    """Whether metadata makes one array of the pages, rather than each being a picture."""
    # The OME header of a one-page file may describe its siblings too.
    if tiff.is_ome and len(tiff.pages) == 1 and "FileName=" in (tiff.ome_metadata or ""):
        return False
    series = tiff.series
    if all(s.kind in ("generic", "uniform") for s in series):
        if (listed := (tiff.imagej_metadata or {}).get("images", 0)) > len(tiff.pages):
            raise EOFError(f"its ImageJ header lists {listed} images, more than it holds")
        return False
    if all(s.kind == "shaped" and s.axes == s.keyframe.axes for s in series):
        return len(series) == 1
    if sum(not s.keyframe.is_reduced for s in series) > 1 or series[0].is_multifile:
        raise UnsupportedFileError(
            "it holds several series, or part of one; export one series to a file of its own"
        )
    return True


def _read_series(tiff: TiffFile, workers: int) -> tuple[list[Array], str]:
    series = tiff.series[0]
    _check_size(series.keyframe, series.nbytes)
    if series.dataoffset is None:
        if any(page is None for page in series):
            raise EOFError("pages that its header lists are missing")
        _check_size(tiff.pages[-1].aspage(), series.nbytes)
    return [series.asarray(maxworkers=workers).reshape(series.shape)], series.axes


def _read_pages(tiff: TiffFile, workers: int) -> tuple[list[Array], str]:
    pages = [page.aspage() for page in tiff.pages]
    pages = pages[:1] + [page for page in pages[1:] if not (page.is_reduced or page.is_mask)]
    if len({(page.dtype, page.axes, page.photometric) for page in pages}) > 1:
        raise UnsupportedFileError(
            "its pages differ in type or colour; save them as separate files"
        )
    size = sum(page.nbytes for page in pages)
    for page in pages:
        _check_size(page, size)
    if len(pages) == 1:
        return [pages[0].asarray(maxworkers=workers)], pages[0].axes
    blocks = [page.asarray(maxworkers=workers)[None] for page in pages]
    if len({block.shape for block in blocks}) == 1:
        blocks = [np.concatenate(blocks)]
    return blocks, "I" + pages[0].axes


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

"""PNG, JPEG and the other formats that hold one picture."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import (
    ExifTags,
    Image,
    ImageMode,
    ImageOps,
    JpegImagePlugin,
    PngImagePlugin,
    UnidentifiedImageError,
)

from pycongeal._arrays import Array
from pycongeal._stream.lazy import Lazy, Stack
from pycongeal.io._file import (
    BLACK_AND_WHITE,
    FileLayout,
    ImageFile,
    UnsupportedFileError,
    naming_faults,
    upright,
)

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP")
# A PNG opens with its signature and IHDR chunk, which holds the depth and the colour type.
_PNG_HEADER_SIZE, _PNG_DEPTH, _PNG_COLOUR_TYPE = 33, 24, 25
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
# By the colour type.
_PNG_CHANNELS = {2: 3, 4: 2, 6: 4}
_DECODED_MODES = {"1": "L", "I": "I;16", "CMYK": "RGB"}
# The orientations that swap rows and columns.
_TURNED = (5, 6, 7, 8)
# On photos this is several times faster than zlib's default, for files a little larger.
_PNG_LEVEL = 1


def read(path: Path, room: float) -> ImageFile:
    """Read a picture, or if it is over `room` bytes, all but its pixels."""
    small = path.stat().st_size <= room
    data = path.read_bytes() if small else _head(path)
    image = _open(data)
    deep, kind = _is_deep(image, data), (image.mode, image.size)
    shape, dtype = _form(image, data)
    stack: Stack
    if small and math.prod(shape) * dtype.itemsize <= room:
        stack = _decode(image, data)[None]
    else:
        if small and image.format == "PNG":
            image = _open(_head(path))
        if _orientation(image) in _TURNED:
            shape = (shape[1], shape[0], *shape[2:])
        stack = Lazy(partial(_read_again, path.absolute(), kind), (1, *shape), dtype)
    mode, options = image.mode, _save_options(image)
    if mode == "P" and isinstance(stack, Lazy):  # Pillow decodes a picture to tell its palette.
        image = _open(path.read_bytes())
    entries = image.getpalette() if mode == "P" else None

    def write(target: Path, items: Sequence[Array] | Lazy) -> None:
        (item,) = items
        if deep:
            target.write_bytes(_encode_deep_png(item, options))
            return
        output = Image.fromarray(item.astype(bool) if mode == "1" else item)
        if entries:
            output.putpalette(entries)
        output.save(target, **options)

    layout = FileLayout(stack.shape[1:], "YXS"[: len(shape)])
    palette = BLACK_AND_WHITE if mode == "1" else _palette(image) if mode == "P" else None
    return ImageFile(path, layout, [stack], write, palette)


def _is_deep(image: Image.Image, data: bytes) -> bool:
    """Pillow narrows 16-bit PNGs to 8 bits unless they are plain grey."""
    return image.format == "PNG" and data[_PNG_DEPTH] == 16 and data[_PNG_COLOUR_TYPE] != 0


def _form(image: Image.Image, data: bytes) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Return the shape and type that `_decode` gives, before it turns the picture."""
    mode = ImageMode.getmode(_DECODED_MODES.get(image.mode, image.mode))
    channels, dtype = len(mode.bands), np.dtype(mode.typestr)
    if _is_deep(image, data):
        channels, dtype = _PNG_CHANNELS[data[_PNG_COLOUR_TYPE]], np.dtype(np.uint16)
    return (image.height, image.width, channels)[: 2 + (channels > 1)], dtype


def _decode(image: Image.Image, data: bytes) -> Array:
    shape, dtype = _form(image, data)
    image.load()
    if _is_deep(image, data):
        import imagecodecs

        # libpng turns a colour key into an alpha channel.
        pixels = imagecodecs.png_decode(data)[..., : shape[-1]]
    else:
        pixels = np.asarray(image.convert("RGB") if image.mode == "CMYK" else image)
    return upright(pixels.astype(dtype, copy=False), _orientation(image))


def _read_again(path: Path, kind: tuple[str, tuple[int, int]], _rows: Array) -> Array:
    with naming_faults(path):
        image = _open(data := path.read_bytes())
        if (image.mode, image.size) != kind:
            raise UnsupportedFileError("it has changed since its header was read")
        return _decode(image, data)[None]


def _orientation(image: Image.Image) -> int:
    # The method of PNG files would decode them.
    return int(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))


def _head(path: Path) -> bytes:
    """Return a file, or of a PNG all but the pixels, with what follows them moved before them."""
    with path.open("rb") as file:
        if (signature := file.read(len(_PNG_SIGNATURE))) != _PNG_SIGNATURE:
            return signature + file.read()
        chunks, size = [signature], path.stat().st_size
        while (start := file.read(8))[4:] != b"IEND":
            if len(start) < 8:
                raise EOFError("it breaks off before its end")
            length = int.from_bytes(start[:4], "big") + 4  # A checksum follows.
            if start[4:] == b"IDAT":
                file.seek(length, os.SEEK_CUR)
            else:
                chunks.append(start + file.read(min(length, size)))
        return b"".join([*chunks, bytes(4), b"IDAT"])


def _open(data: bytes) -> Image.Image:
    try:
        image = Image.open(BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        raise UnsupportedFileError("damaged, or not the image that its name suggests") from None
    except Image.DecompressionBombError:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise UnsupportedFileError(f"it claims more than the limit of {limit:,} pixels") from None
    # The further frames of an MPO, a camera's JPEG, are previews and gain maps.
    if image.format != "MPO" and getattr(image, "is_animated", False):
        raise UnsupportedFileError("it is an animation; save its frames as a multi-page TIFF")
    if image.format == "PPM" and image.mode == "RGB":
        decoder = image.tile[0].args  # (mode, largest value), unless that value is 255
        if isinstance(decoder, tuple) and decoder[-1] > 255:
            raise UnsupportedFileError("16-bit colour PPM is not read; save it as PNG or TIFF")
    return image


def _palette(image: Image.Image) -> Array:
    ramp = image.crop((0, 0, 256, 1))
    ramp.frombytes(bytes(range(256)))
    return np.asarray(ramp.convert("RGBA" if image.has_transparency_data else "RGB")).squeeze(0)


def _save_options(image: Image.Image) -> dict[str, Any]:
    info = image.info
    if _orientation(image) != 1:  # The output is upright, so Pillow is to take the tag out.
        dot = Image.new("L", (1, 1))
        dot.info = dict(info)
        ImageOps.exif_transpose(dot, in_place=True)
        info = dot.info
    kept = ("dpi", "exif", "icc_profile", "transparency", "comment", "xmp")
    options: dict[str, Any] = {key: info[key] for key in kept if info.get(key) is not None}
    if image.mode == "CMYK":
        options["icc_profile"] = None
    options["format"] = image.format
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        sampling = JpegImagePlugin.get_sampling(image)
        options.update(format="JPEG", qtables=image.quantization, subsampling=sampling)
    elif isinstance(image, PngImagePlugin.PngImageFile):
        chunks = PngImagePlugin.PngInfo()
        for key, text in info.items():
            if isinstance(key, str) and isinstance(text, str):
                chunks.add_text(key, text)
        if "gamma" in image.info:
            chunks.add(b"gAMA", round(image.info["gamma"] * 100_000).to_bytes(4, "big"))
        options.update(pnginfo=chunks, compress_level=_PNG_LEVEL)
    elif image.format == "GIF":
        options.update(optimize=False)  # Optimising renumbers the palette.
    elif image.format == "WEBP":
        options.update(lossless=True, exact=True)
    return options


def _encode_deep_png(pixels: Array, options: dict[str, Any]) -> bytes:
    """Splice the metadata chunks that Pillow would write into the PNG that libpng writes."""
    import imagecodecs

    stream = BytesIO()
    Image.new("RGB", (1, 1)).save(stream, **options)
    carrier = stream.getvalue()
    chunks = carrier[_PNG_HEADER_SIZE : carrier.rindex(b"IDAT") - 4]
    png = bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=_PNG_LEVEL))
    return png[:_PNG_HEADER_SIZE] + chunks + png[_PNG_HEADER_SIZE:]

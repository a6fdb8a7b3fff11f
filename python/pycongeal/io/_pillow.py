"""PNG, JPEG and the other formats that hold one picture."""

from __future__ import annotations

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin, PngImagePlugin, UnidentifiedImageError

from pycongeal.io._file import (
    BLACK_AND_WHITE,
    Array,
    ImageFile,
    Layout,
    UnsupportedFileError,
    upright,
)

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP")
# A PNG opens with its signature and IHDR chunk, which holds the depth and the colour type.
_PNG_HEADER_SIZE, _PNG_DEPTH, _PNG_COLOUR_TYPE = 33, 24, 25
# On photos this is several times faster than zlib's default, for files a little larger.
_PNG_LEVEL = 1


def read(path: Path) -> ImageFile:
    data = path.read_bytes()
    image = _open(data)
    # Pillow narrows 16-bit PNGs to 8 bits unless they are plain grey.
    deep = image.format == "PNG" and data[_PNG_DEPTH] == 16 and data[_PNG_COLOUR_TYPE] != 0
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    ImageOps.exif_transpose(image, in_place=True)
    options = _save_options(image)
    if image.mode == "CMYK":
        image, options["icc_profile"] = image.convert("RGB"), None
    mode, entries = image.mode, image.getpalette()

    if deep:
        import imagecodecs

        pixels = upright(imagecodecs.png_decode(data), orientation)
        if data[_PNG_COLOUR_TYPE] == 2:  # libpng turns a colour key into an alpha channel.
            pixels = pixels[..., :3]
    else:
        pixels = np.asarray(image)
        pixels = pixels.astype({"1": np.uint8, "I": np.uint16}.get(mode, pixels.dtype), copy=False)

    def write(target: Path, items: Sequence[Array]) -> None:
        (item,) = items
        if deep:
            target.write_bytes(_encode_deep_png(item, options))
            return
        output = Image.fromarray(item.astype(bool) if mode == "1" else item)
        if mode == "P" and entries:
            output.putpalette(entries)
        output.save(target, **options)

    layout = Layout(pixels.shape, "YXS"[: pixels.ndim])
    palette = BLACK_AND_WHITE if mode == "1" else _palette(image) if mode == "P" else None
    return ImageFile(path, layout, [pixels], write, palette)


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
    kept = ("dpi", "exif", "icc_profile", "transparency", "comment", "xmp")
    options: dict[str, Any] = {
        key: image.info[key] for key in kept if image.info.get(key) is not None
    }
    options["format"] = image.format
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        sampling = JpegImagePlugin.get_sampling(image)
        options.update(format="JPEG", qtables=image.quantization, subsampling=sampling)
    elif isinstance(image, PngImagePlugin.PngImageFile):
        chunks = PngImagePlugin.PngInfo()
        for key in image.text:  # `info` has the text with any orientation taken out.
            if isinstance(text := image.info.get(key), str):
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

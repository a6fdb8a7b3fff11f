import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

from pycongeal.io import read_images
from pycongeal.io._images import read_files


def noise(*shape, dtype=np.uint8):
    top = 1000 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
    return np.random.default_rng(shape).integers(0, top, shape).astype(dtype)


def rewrite(path, change=lambda item: item, **options):
    """Write a file's own items as the command line would, and return the new path."""
    (file,) = read_files(path, **options).files.values()
    target = path.with_name("new-" + path.name)
    file.write(target, [change(item) for item in file.items])
    return target


def exif(orientation):
    tags = Image.Exif()
    tags.update({0x0112: orientation, 0x013B: "Ada"})
    return tags


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def test_folder_is_in_natural_order_without_strays(tmp_path):
    for value, name in enumerate(["f1.png", "F2.PNG", "f10.bmp", "é 1.Tif"]):
        Image.new("L", (5, 4), value).save(tmp_path / name)
    (tmp_path / "._f1.png").write_bytes(b"resource fork")
    (tmp_path / "notes.txt").write_text("text")
    images = read_images(tmp_path)
    assert images.names == ("f1.png", "F2.PNG", "f10.bmp", "é 1.Tif")
    assert [image[0, 0] for image in images] == [0, 1, 2, 3]
    assert (images.channel_axis, images.spatial_ndim) == (None, 2)
    assert images.notes == ("skipped, as not images: ._f1.png, notes.txt",)


def test_lists_keep_their_order_and_names_stay_distinct(tmp_path):
    paths = [tmp_path / "b" / "x.png", tmp_path / "a" / "x.png"]
    for value, path in enumerate(paths):
        path.parent.mkdir()
        Image.new("L", (5, 4), value).save(path)
    images = read_images(map(str, paths))
    assert images.names == ("b/x.png", "a/x.png")
    assert [image[0, 0] for image in images] == [0, 1]
    with pytest.raises(ValueError, match="twice"):
        read_images([paths[0], paths[0]])


def test_threads_keep_the_order(tmp_path):
    stack, fractions = noise(6, 150, 160), []
    for index, image in enumerate(stack):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
    assert_array_equal(read_images(tmp_path, workers=3, progress=fractions.append), stack)
    assert_allclose(fractions, np.arange(1, 7) / 6)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
def test_png_keeps_every_bit(tmp_path, dtype, channels):
    pixels, path = noise(6, 9, *channels, dtype=dtype), tmp_path / "a.png"
    path.write_bytes(imagecodecs.png_encode(pixels))
    images = read_images(path)
    assert_array_equal(images[0], pixels, strict=True)
    assert images.channel_axis == (-1 if channels else None)
    assert_array_equal(imagecodecs.png_decode(rewrite(path).read_bytes()), pixels, strict=True)


@pytest.mark.parametrize("name", ["a.bmp", "a.ppm", "a.webp", "a.pgm"])
def test_other_lossless_formats(tmp_path, name):
    pixels = noise(6, 9, dtype=np.uint16) if name == "a.pgm" else noise(6, 9, 3)
    path = tmp_path / name
    cv2.imwrite(str(path), pixels[..., ::-1] if pixels.ndim == 3 else pixels)
    assert_array_equal(read_images(path)[0], pixels, strict=True)
    assert_array_equal(read_images(rewrite(path))[0], pixels, strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.bmp", "a.tif"])
def test_palette_is_looked_up_but_written_as_indices(tmp_path, name):
    indices, colours = noise(6, 9) % 3 * 2, noise(5, 3)
    image = Image.fromarray(indices)
    image.putpalette(colours.tobytes())
    image.save(tmp_path / name, optimize=False)
    assert_array_equal(read_images(tmp_path / name)[0], colours[indices])
    with Image.open(rewrite(tmp_path / name)) as written:
        assert_array_equal(written, indices)
        assert_array_equal(written.convert("RGB"), colours[indices])


@pytest.mark.parametrize(
    ("name", "options"), [("a.png", {}), ("a.pbm", {}), ("a.tif", {"compression": "group4"})]
)
def test_one_bit(tmp_path, name, options):
    bits = noise(6, 9) > 127
    Image.fromarray(bits).save(tmp_path / name, **options)
    assert_array_equal(read_images(tmp_path / name)[0], bits * np.uint8(255), strict=True)
    with Image.open(rewrite(tmp_path / name)) as written:
        assert_array_equal(written, bits, strict=True)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(tmp_path, orientation):
    pixels = noise(6, 9, 3)
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif(orientation))
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[(0x0112, "H", 1, orientation)])
    deep = imagecodecs.png_encode(pixels.astype(np.uint16))
    tag = png_chunk(b"eXIf", exif(orientation).tobytes()[6:])
    (tmp_path / "deep.png").write_bytes(deep[:33] + tag + deep[33:])
    with Image.open(tmp_path / "a.png") as image:
        expected = ImageOps.exif_transpose(image)
    for name in "a.png", "a.tif", "deep.png":
        assert_array_equal(read_images(tmp_path / name)[0], expected)
        assert_array_equal(read_images(rewrite(tmp_path / name))[0], expected)
    with Image.open(tmp_path / "new-deep.png") as written:
        assert written.getexif()[0x013B] == "Ada"


def test_picture_metadata_is_kept(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "Zürich")
    image = Image.fromarray(noise(16, 24, 3))
    shared = {"dpi": (254, 127), "icc_profile": b"profile", "exif": exif(6)}
    image.save(tmp_path / "a.png", pnginfo=text, **shared)
    image.save(tmp_path / "a.jpg", quality=97, **shared)
    for name in "a.png", "a.jpg":
        with Image.open(tmp_path / name) as old, Image.open(rewrite(tmp_path / name)) as new:
            assert (new.format, new.size) == (old.format, (16, 24))
            assert dict(new.getexif()) == {0x013B: "Ada"}
            for key in "dpi", "icc_profile", "Title":
                assert new.info.get(key) == old.info.get(key)
            assert getattr(new, "quantization", None) == getattr(old, "quantization", None)


@pytest.mark.parametrize("usual", ["L", "RGB", "LA", "RGBA"])
@pytest.mark.parametrize("odd", ["L", "RGB", "LA", "RGBA"])
def test_the_odd_picture_follows_the_majority(tmp_path, usual, odd):
    source = Image.fromarray(noise(6, 9, 4))
    for name, mode in ("a", odd), ("b", usual), ("c", usual):
        source.convert(mode).save(tmp_path / f"{name}.png")
    images = read_images(tmp_path)
    assert_allclose(images[0].astype(int), source.convert(odd).convert(usual), atol=1)
    assert len(images.notes) == (odd != usual)


def test_mixed_depths_share_a_white_level(tmp_path):
    Image.new("L", (3, 2), 255).save(tmp_path / "a.png")
    Image.new("I;16", (3, 2), 65535).save(tmp_path / "b.png")
    assert_array_equal(read_images(tmp_path), np.full((2, 2, 3), 65535))


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "to_items"),
    [
        ((5, 6, 9), "u2", {"compression": "lzw", "predictor": True, "metadata": None}, None),
        ((5, 6, 9), "f4", {"byteorder": ">", "description": "Zürich".encode()}, None),
        ((5, 32, 48), "i2", {"tile": (16, 16), "compression": "zlib", "bigtiff": True}, None),
        ((5, 6, 9, 3), "u2", {"photometric": "rgb", "metadata": None}, None),
        ((5, 3, 6, 9), "u1", {"photometric": "rgb", "planarconfig": "separate"}, (0, 2, 3, 1)),
        ((5, 6, 9), "u2", {"imagej": True, "metadata": {"axes": "TYX"}}, None),
        ((5, 2, 6, 9), "u2", {"imagej": True, "metadata": {"axes": "TCYX"}}, (0, 2, 3, 1)),
        ((2, 5, 6, 9), "u1", {"ome": True, "metadata": {"axes": "CTYX"}}, (1, 2, 3, 0)),
        ((5, 6, 9, 3), "u1", {"ome": True, "metadata": {"axes": "TYXS"}}, None),
        ((2, 5, 6, 9), "u1", {"metadata": {"axes": "TZYX", "note": 7}}, None),
    ],
)
def test_tiff_axes_and_pixels_survive(tmp_path, shape, dtype, options, to_items):
    pixels, path = noise(*shape, dtype=dtype), tmp_path / "a.tif"
    tifffile.imwrite(path, pixels, resolution=(2.5, 4), **options)
    images = read_images(path)
    assert_array_equal(images, pixels.transpose(to_items) if to_items else pixels, strict=True)
    assert images.names[1] == "a.tif[1]"
    with tifffile.TiffFile(path) as old, tifffile.TiffFile(rewrite(path)) as new:
        assert_array_equal(new.asarray(), pixels, strict=True)
        assert (new.series[0].axes, new.flags - {"uniform"}) == (
            old.series[0].axes,
            old.flags - {"uniform"},
        )
        for field in "compression", "predictor", "photometric", "resolution":
            assert getattr(new.pages[0], field) == getattr(old.pages[0], field)
        assert old.is_ome or new.pages[0].description.split() == old.pages[0].description.split()


def test_calibration_survives_a_change_of_size(tmp_path):
    pixels, colormap = noise(5, 2, 6, 9), noise(3, 256, dtype=np.uint16)
    imagej = {"axes": "TZYX", "spacing": 2.5, "unit": "um", "Info": "scope"}
    ome = {"axes": "TCYX", "PhysicalSizeX": 0.25, "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata=imagej, colormap=colormap)
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels, metadata=ome)
    assert_array_equal(read_images(tmp_path / "a.tif"), pixels)
    with tifffile.TiffFile(rewrite(tmp_path / "a.tif", lambda item: item[:, :4])) as new:
        assert_array_equal(new.asarray(), pixels[:, :, :4])
        assert_array_equal(new.pages[0].colormap, colormap)
        assert [new.imagej_metadata[k] for k in ("spacing", "unit", "Info")] == [2.5, "um", "scope"]
    with tifffile.TiffFile(rewrite(tmp_path / "a.ome.tif", lambda item: item[:4])) as new:
        assert_array_equal(new.asarray(), pixels[:, :, :4])
        assert 'PhysicalSizeX="0.25"' in new.ome_metadata
        assert 'Name="GFP"' in new.ome_metadata


@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("sizes", [(8, 8, 8), (16, 8, 16, 4)])
def test_pages_written_one_by_one_keep_their_order(tmp_path, metadata, sizes):
    pages = [np.full((size, 2 * size), index, np.uint8) for index, size in enumerate(sizes)]
    for page in pages:
        tifffile.imwrite(tmp_path / "a.tif", page, append=True, metadata=metadata)
    for path in tmp_path / "a.tif", rewrite(tmp_path / "a.tif"):
        for image, page in zip(read_images(path), pages, strict=True):
            assert_array_equal(image, page)


@pytest.mark.parametrize(("axes", "shape"), [("ZYX", (5, 6, 9)), ("CYX", (6, 9, 5))])
def test_a_volume_or_channels_are_one_item_unless_overruled(tmp_path, axes, shape):
    pixels, path = noise(5, 6, 9), tmp_path / "a.tif"
    tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": axes})
    assert [item.shape for item in read_images(path)] == [shape]
    assert_array_equal(read_images(path, axes="tyx"), pixels)
    with tifffile.TiffFile(rewrite(path, axes="TYX")) as new:
        assert new.series[0].axes == axes


def test_ambiguous_tiffs_ask_for_axes(tmp_path):
    for name in "a.tif", "b.tif":
        tifffile.imwrite(tmp_path / name, noise(5, 6, 9))
    with pytest.raises(ValueError, match="--axes"):
        read_images(tmp_path)
    assert [len(read_images(tmp_path, axes=axes)) for axes in ("ZYX", "TYX")] == [2, 10]
    tifffile.imwrite(tmp_path / "a.tif", noise(2, 5, 6, 9))
    with pytest.raises(ValueError, match=r"a\.tif.*--axes"):
        read_images(tmp_path / "a.tif")


def test_npy_is_a_stack_alone_and_an_item_in_company(tmp_path):
    pixels = noise(5, 6, 9, dtype=np.float32)
    np.save(tmp_path / "a.npy", pixels)
    assert_array_equal(read_images(tmp_path), pixels, strict=True)
    np.save(tmp_path / "b.npy", pixels)
    images = read_images(tmp_path)
    assert_array_equal(images, [pixels, pixels])
    assert (images.channel_axis, images.spatial_ndim) == ("auto", 3)
    assert read_images(tmp_path, axes="YXC").channel_axis == -1
    np.save(tmp_path / "b.npy", pixels[0])
    with pytest.raises(ValueError, match=r"a\.npy is a volume but .*b\.npy is 2-D"):
        read_images(tmp_path)


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.npy", "a.tif", "lzw.tif", "imagej.tif"])
def test_a_truncated_file_is_named(tmp_path, name, kept):
    pixels, path = noise(5, 40, 50), tmp_path / name
    if name.endswith(".tif"):
        compression = "lzw" if name == "lzw.tif" else None
        tifffile.imwrite(path, pixels, compression=compression, imagej=name == "imagej.tif")
    elif name == "a.npy":
        np.save(path, pixels)
    else:
        Image.fromarray(pixels[0]).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"{name}: damaged"):
        read_images(tmp_path)


def test_an_imagej_stack_with_one_page_header(tmp_path):
    """ImageJ saves large stacks so, and old versions wrote the unit in Latin-1."""
    pixels, path = noise(5, 6, 9), tmp_path / "a.tif"
    metadata = {"axes": "TYX", "unit": "?m"}
    tifffile.imwrite(path, pixels, imagej=True, truncate=True, metadata=metadata)
    path.write_bytes(path.read_bytes().replace(b"unit=?m", b"unit=\xb5m"))
    with tifffile.TiffFile(rewrite(path)) as new:
        assert_array_equal(new.asarray(), pixels)
        assert new.imagej_metadata["unit"] == r"\u00B5m"
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="lists 5 images"):
        read_images(path)


def test_absurd_sizes_are_refused(tmp_path):
    png = imagecodecs.png_encode(noise(6, 9))
    header = png_chunk(b"IHDR", struct.pack(">II", 10**5, 10**5) + png[24:29])
    (tmp_path / "a.png").write_bytes(png[:8] + header + png[33:])
    for name, side in ("a.tif", 10**6), ("b.tif", 10**4):
        tifffile.imwrite(tmp_path / name, noise(6, 9), metadata=None, compression="zlib")
        with tifffile.TiffFile(tmp_path / name, mode="r+") as tiff:
            for tag in "ImageWidth", "ImageLength":
                tiff.pages[0].tags[tag].overwrite(side)
    with (tmp_path / "a.npy").open("wb") as stream:
        claim = {"descr": "<f8", "fortran_order": False, "shape": (10**5,) * 3}
        np.lib.format.write_array_header_1_0(stream, claim)
    causes = {"a.png": "limit", "a.tif": "limit", "b.tif": "claims more", "a.npy": "truncated"}
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
            read_images(tmp_path / name)


def test_what_cannot_be_read_whole_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no images in"):
        read_images(tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        read_images(tmp_path / "absent")
    first, second = map(Image.fromarray, noise(2, 6, 9))
    first.save(tmp_path / "a.gif", save_all=True, append_images=[second])
    cv2.imwrite(str(tmp_path / "a.ppm"), noise(6, 9, 3, dtype=np.uint16))
    np.save(tmp_path / "a.npy", np.zeros((6, 9), complex))
    (tmp_path / "a.txt").write_text("text")
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for _ in range(2):
            writer.write(noise(5, 6, 9))
    causes = {"gif": "animation", "ppm": "16-bit", "npy": "complex", "txt": "not an image"}
    for suffix, cause in {**causes, "ome.tif": "several series"}.items():
        with pytest.raises(ValueError, match=f"a.{suffix}: .*{cause}"):
            read_images(tmp_path / f"a.{suffix}")

"""ImageJ and OME hyperstacks: their axes, calibration and channels, and the drift of a series."""

import csv
import json
import pickle
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import pycongeal as pc
from bench import planted
from pycongeal._channels import chosen_channels
from pycongeal.cli import main
from pycongeal.io import _tiff, read_images, read_transforms
from sets import moved_set, worst_error

FRAMES, POSES = moved_set("rigid", count=5, shape=(40, 52), shift=3, degrees=3)
MOVIE = (FRAMES * 4000).astype(np.uint16)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(arguments):
    return main(arguments.split())


def record(folder="out"):
    return json.loads(Path(folder, "transforms.json").read_text("utf-8"))


def imagej(path, pixels, axes, resolution=None, **fields):
    metadata = {"axes": axes, **fields}
    tifffile.imwrite(path, pixels, imagej=True, resolution=resolution, metadata=metadata)
    return path


def ome(path, pixels, axes, **fields):
    photometric = "rgb" if "S" in axes else "minisblack"
    metadata = {"axes": axes, **fields}
    tifffile.imwrite(path, pixels, ome=True, photometric=photometric, metadata=metadata)
    return path


def z_stacks(seed=0, count=5, shape=(16, 64, 80)):
    """TZCYX with voxels 4 times as long in z, and its poses, which are rigid in physical space."""
    rng, cubes = np.random.default_rng(seed), (4 * shape[0] - 3, *shape[1:])
    poses = planted.random_poses(count, cubes, rng, shift=3, degrees=3)
    stretch = np.diag([4.0, 1, 1, 1])
    channels = []
    for _ in range(2):
        scene = planted.texture(np.add(cubes, 16), rng, grain=np.array([4, 1.5, 1.5]))
        inner = np.eye(4)
        inner[:3, 3] = 8 - np.subtract(scene.shape, shape) / 2
        channels.append(
            rng.poisson(500 * planted.render(scene, inner @ poses @ stretch, shape).clip(0))
        )
    return np.stack(channels, 2).astype(np.uint16), np.linalg.inv(stretch) @ poses @ stretch


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_series_of_z_stacks_is_aligned_and_keeps_its_header(kind):
    pixels, poses = z_stacks()
    if kind == "imagej":
        luts = list(np.random.default_rng(0).integers(0, 256, (2, 3, 256), np.uint8))
        fields = {"spacing": 1.0, "unit": "um", "finterval": 2.5, "mode": "composite"}
        imagej("in.tif", pixels, "TZCYX", (4, 4), LUTs=luts, **fields)
    else:
        sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 1000}
        times = {"TimeIncrement": 2.5, "Plane": {"DeltaT": list(range(5 * 16 * 2))}}
        channels = {"Name": ["DAPI", "GFP"], "Color": [65535, 16711935]}
        ome("in.tif", pixels, "TZCYX", PhysicalSizeZUnit="nm", Channel=channels, **sizes, **times)
    assert run("congeal in.tif -o out") == 0
    found = np.array(read_transforms("out").transforms)
    assert planted.errors(found, poses, (16, 64, 80)).max() < 0.1
    assert [record()[k] for k in ("model", "ordered", "unit")] == ["rigid", True, "um"]
    assert record()["spacing"] == pytest.approx([1, 0.25, 0.25])
    assert run("apply out in.tif -o again") == 0
    for path in "out/aligned/in.tif", "again/in.tif":
        with tifffile.TiffFile("in.tif") as old, tifffile.TiffFile(path) as new:
            assert (new.series[0].axes, new.series[0].shape) == ("TZCYX", pixels.shape)
            assert new.series[0].dtype == np.uint16
            assert new.pages.first.resolution == old.pages.first.resolution
            np.testing.assert_equal(new.imagej_metadata, old.imagej_metadata)
            if kind == "ome":
                images = (tifffile.xml2dict(f.ome_metadata)["OME"]["Image"] for f in (old, new))
                assert next(images) == next(images)
    assert_array_equal(tifffile.imread("again/in.tif"), tifffile.imread("out/aligned/in.tif"))
    template = read_images("out/template.tif")
    assert (template[0].shape, template.spacing) == (
        (16, 64, 80, 2),
        pytest.approx((1, 0.25, 0.25)),
    )
    with open("out/drift.csv") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["time_s"]) for row in rows] == [0, 2.5, 5, 7.5, 10]
    assert float(rows[3]["shift_x_um"]) == pytest.approx(float(rows[3]["shift_x_px"]) / 4, abs=1e-5)
    assert Path("out/drift.png").exists()


@pytest.mark.parametrize(
    ("write", "axes", "channels"),
    [
        *((imagej, "TZCYX", 3), (imagej, "TCYX", 5), (imagej, "TZYX", 1), (imagej, "TZYXS", 3)),
        *((ome, "CZTYX", 4), (ome, "ZTCYX", 2), (ome, "CTYX", 3), (ome, "TCYXS", 6)),
    ],
)
def test_axes_in_any_order_are_kept_apart(write, axes, channels):
    scene = planted.texture((3, 64, 76), np.random.default_rng(0), grain=np.array([0.3, 1.5, 1.5]))
    planes = np.stack([planted.render(plane, POSES, (40, 52)) for plane in scene], 1)
    items = 200 * planes.clip(0)[..., None] * np.linspace(1, 0.5, channels)
    items = items.astype(np.uint8)[:, : 3 if "Z" in axes else 1]
    full = items.reshape(*items.shape[:-1], -1, 3 if "S" in axes else 1)
    order = axes + "".join(a for a in "TZYXCS" if a not in axes)

    def stored(array):
        moved = array.reshape(full.shape).transpose(["TZYXCS".index(a) for a in order])
        return moved.reshape(moved.shape[: len(axes)])

    write("in.tif", stored(full), axes)
    assert_array_equal(read_images("in.tif"), items.squeeze())
    assert run("congeal in.tif -o out") in (0, 3)
    assert run("apply out in.tif -o again") in (0, 3)
    for path in "out/aligned/in.tif", "again/in.tif":
        with tifffile.TiffFile(path) as new:
            assert new.series[0].axes == axes
            assert_array_equal(new.asarray(), stored(pc.congeal("in.tif").aligned))
    assert read_images("out/template.tif")[0].shape == items.squeeze().shape[1:]


@pytest.mark.parametrize(
    ("resolution", "fields", "spacing", "unit"),
    [
        ((2, 4), {"unit": "micron", "spacing": 3}, (3, 0.25, 0.5), "um"),
        ((2, 2), {"unit": "\\u00B5m"}, (1, 0.5, 0.5), "um"),
        ((0.01, 0.01), {"unit": "nm", "zunit": "um", "spacing": 0.4}, (400, 100, 100), "nm"),
        (None, {"spacing": 4}, (4, 1, 1), None),
        ((72, 72), {}, None, None),
        ((72, 72), {"unit": "inch", "spacing": 1}, None, None),
        ((2, 2), {"unit": "um", "spacing": 0}, None, None),
    ],
)
def test_imagej_voxel_sizes(resolution, fields, spacing, unit):
    Path("in").mkdir()
    for name in "ab":
        imagej(f"in/{name}.tif", MOVIE, "ZYX", resolution, **fields)
    images = read_images("in")
    assert (images.spacing, images.unit) == (pytest.approx(spacing), unit)
    assert not images.has_time_axis


def test_sizes_that_are_missing_or_disagree_are_not_used():
    flat = {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2}
    assert read_images(ome("a.tif", MOVIE, "ZYX", **flat)).spacing is None
    assert read_images("a.tif", axes="TYX").spacing == (0.2, 0.2)
    images = read_images([ome(f"{z}.tif", MOVIE, "ZYX", PhysicalSizeZ=z, **flat) for z in (1, 2)])
    assert images.spacing is None
    assert "different pixel sizes" in images.notes[0]
    tifffile.imwrite("print.tif", MOVIE, resolution=(72, 96), resolutionunit="inch")
    assert read_images("print.tif").spacing is None


@pytest.mark.parametrize("size", [0.05, 20])
def test_a_stated_size_leaves_max_shift_in_pixels(size):
    imagej("in.tif", MOVIE, "TYX", (1 / size, 1 / size), unit="um", finterval=30, tunit="ms")
    options = {"model": "rigid", "ordered": False, "max_shift": 2}
    result = pc.congeal("in.tif", **options)
    assert result.transforms == pc.congeal(MOVIE, **options).transforms
    assert result.spacing == pytest.approx((size, size))
    given = pc.congeal("in.tif", spacing=(3, 3))
    assert given.spacing == (3, 3)
    assert_allclose(given.drift.table["time_s"], 0.03 * np.arange(5))
    assert_allclose(given.drift.table["shift_x_scaled"], 3 * given.drift.table["shift_x_px"])


def test_what_counts_as_a_series():
    def chosen(*arguments, **options):
        result = pc.congeal(*arguments, **options)
        assert (result.drift is not None) == result.ordered
        return result.ordered, result.model

    tifffile.imwrite("pages.tif", MOVIE)
    np.save("stack.npy", MOVIE)
    for name, axes in ("time.tif", "TYX"), ("slices.tif", "ZYX"), ("channels.tif", "CYX"):
        imagej(name, MOVIE, axes)
    for items in MOVIE, "pages.tif", "stack.npy", ["time.tif", imagej("more.tif", MOVIE, "TYX")]:
        assert chosen(items) == (False, "affine")
    assert chosen("time.tif") == chosen(read_images("time.tif")) == (True, "rigid")
    assert chosen("time.tif", ordered=False) == (False, "rigid")
    for path in "pages.tif", "stack.npy", "slices.tif":
        assert chosen(path, axes="TYX") == chosen(path, ordered=True) == (True, "rigid")
    for path in "slices.tif", "channels.tif":
        with pytest.raises(ValueError, match="axes='TYX'"):
            pc.congeal(path)
    with pytest.raises(TypeError, match="axes is for"):
        pc.congeal(MOVIE, axes="TYX")
    series = nib.Nifti1Image(MOVIE.T[:, :, None], np.eye(4))
    assert [pc.congeal(series, ordered=o).ordered for o in (None, False)] == [True, False]


def test_serial_sections_on_the_command_line(capsys):
    imagej("in.tif", MOVIE, "ZYX", (2, 2), unit="um", spacing=5)
    imagej("masks.tif", np.ones_like(MOVIE), "ZYX")
    assert run("congeal in.tif -o out") == 2
    assert "--axes TYX" in capsys.readouterr().err
    assert run("congeal in.tif -o out --ordered --lock rotation --item-masks masks.tif") in (0, 3)
    assert_allclose(np.array(read_transforms("out").transforms)[:, 0, 1], 0, atol=1e-9)
    assert run("apply out in.tif -o again") in (0, 3)
    for path in "out/aligned/in.tif", "again/in.tif":
        assert read_images(path).spacing == (5, 0.5, 0.5)


def test_chosen_channels_drive_the_fit_and_all_move(rng):
    other = moved_set(count=5, shape=(40, 52), seed=1)[0]
    items = np.stack([other, FRAMES, rng.random(FRAMES.shape, np.float32)], -1)
    alone = pc.congeal(FRAMES, model="rigid", ordered=True)
    ome("in.tif", np.moveaxis(items, -1, 1), "TCYX", Channel={"Name": ["a", "GFP", "c"]})
    imagej("ij.tif", np.moveaxis(items, -1, 1), "TCYX", Labels=["a", "GFP", "c"] * 5)
    for given, channels in (items, -2), ("in.tif", "GFP"), ("ij.tif", ["GFP", 1]):
        result = pc.congeal(given, ordered=True, channels=channels)
        assert_allclose(result.transforms, alone.transforms, atol=1e-4)
        assert result.channels == (1,)
    assert_array_equal(result.aligned[2], pc.warp(items[2], result.transforms[2]))
    assert (
        worst_error(pc.congeal(items, model="rigid", channels=1, reference=items[0]), POSES) < 0.1
    )

    result.funnel.save("funnel.npz")
    funnel = pc.Funnel.load("funnel.npz")
    assert_allclose(funnel.align(items[:2]).transforms, result.transforms[:2], atol=0.1)
    assert funnel.align("in.tif").aligned.shape == items.shape
    with pytest.raises(ValueError, match="3 channels"):
        funnel.align(list(FRAMES))
    for channels, message in (3, "3 channel"), ("RFP", "'GFP'"), ([], "empty"), (1.0, "number"):
        with pytest.raises(ValueError, match=message):
            pc.congeal("in.tif", channels=channels)
    with pytest.raises(ValueError, match="channel_axis"):
        pc.congeal(items[..., :2], channels=0)


@pytest.mark.parametrize("indices", [[2], [0, 4], [1, 2, 3], [0, 1, 4]])
def test_evenly_spaced_channels_are_not_copied(indices, rng):
    stack = rng.random((2, 1, 3, 4, 5))
    (chosen,) = chosen_channels([stack], indices)
    assert_array_equal(chosen, stack[..., indices])
    assert np.shares_memory(chosen, stack) == (indices != [0, 1, 4])


def test_drift_is_the_motion_of_the_scene():
    scene, steps = planted.texture((64, 80), np.random.default_rng(0)), np.arange(6.0)
    moves = [
        pc.Transform.translation((t, -0.5 * t))
        @ pc.Transform.rotation(t, center=(23.5, 29.5))
        @ pc.Transform.scaling(1 + t / 200, center=(23.5, 29.5))
        for t in steps
    ]
    frames = planted.render(scene, np.linalg.inv(moves), (48, 60))
    frames[3] = 0
    result = pc.congeal(frames, model="similarity", ordered=True, extent="union")
    table, ok = pickle.loads(pickle.dumps(result)).drift.table, steps != 3
    assert_array_equal(table["ok"], ok)
    for name, truth in ("shift_y_px", steps), ("shift_x_px", -steps / 2), ("rotation_z_deg", steps):
        assert_allclose(table[name][ok], truth[ok], atol=0.1)
    assert_allclose(table["scale"][ok], 1 + steps[ok] / 200, atol=0.002)
    picture = np.asarray(result.drift.plot())
    band = (picture[100] == (0xF9, 0xD0, 0xCB)).all(axis=-1)
    assert band.any()
    assert not (picture[50:190, band] == (0x00, 0x9E, 0x73)).all(axis=-1).any()
    drift = pc.congeal(frames, ordered=True, model="translation", reference=-1).drift
    assert list(drift.table) == ["frame", "shift_x_px", "shift_y_px", "score", "ok", "status"]
    assert_allclose(drift.shifts[5], 0, atol=1e-9)


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_file_too_large_for_classic_tiff(monkeypatch, kind, compression):
    options = {kind: True, "compression": compression, "metadata": {"axes": "TYX"}}
    tifffile.imwrite("in.tif", MOVIE, **options)
    monkeypatch.setattr(_tiff, "_CLASSIC_BYTES", MOVIE.nbytes)
    assert run("congeal in.tif -o out") == 0
    with tifffile.TiffFile("out/aligned/in.tif") as new:
        assert (new.is_bigtiff, len(new.pages)) == ((True, 5) if kind == "ome" else (False, 1))
    assert_array_equal(read_images("out/aligned/in.tif"), pc.congeal("in.tif").aligned)

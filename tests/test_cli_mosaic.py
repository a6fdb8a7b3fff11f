"""`pycongeal mosaic`, from files to files."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image

import pycongeal as pc
from pycongeal.cli import main
from tests.test_mosaic import COLOUR, SCENE, corners, cut, scene

PLACES = corners(2, 2)


def mosaic(*arguments):
    return main(["mosaic", *map(str, arguments)])


def save(folder, tiles, suffix=".png"):
    folder.mkdir(exist_ok=True)
    for i, tile in enumerate(tiles):
        Image.fromarray(tile.astype("u1")).save(folder / f"t{i}{suffix}", quality=95)
    return folder


def assert_shows(image, truth, tolerance):
    assert np.abs(np.subtract(image.shape[:2], (224, 280))).max() <= 2
    inner = truth[2:220, 2:276]
    shifts = [(r, c) for r in (2, 3) for c in (2, 3)]
    assert min(np.abs(part - inner).mean() for part in cut(image, shifts, inner.shape)) < tolerance


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_pictures_keep_their_format(suffix, tmp_path):
    tiles, out = save(tmp_path / "in", cut(COLOUR, PLACES), suffix), tmp_path / "out"
    assert mosaic(tiles, "-o", out, "--model", "translation") == 0
    image = np.asarray(Image.open(out / f"mosaic{suffix}"))
    assert_shows(image, COLOUR, 1 if suffix == ".png" else 12)
    assert np.asarray(Image.open(out / "mask.png")).mean() > 0.98
    assert np.asarray(Image.open(out / "before_after.png")).std() > 20
    assert main(["apply", str(out), str(tiles), "-o", str(tmp_path / "each")]) == 0
    assert pc.io.read_images(tmp_path / "each")[3].shape == image.shape
    assert mosaic(tiles, "-o", out) == 2


def test_a_stack_on_a_grid_keeps_depth_and_calibration(tmp_path):
    tiles = np.moveaxis(cut(COLOUR[..., :2] * 200, PLACES[[0, 1, 3, 2]]), -1, 1).astype("u2")
    metadata = {"axes": "TCYX", "unit": "um"}
    tifffile.imwrite(tmp_path / "s.tif", tiles, imagej=True, resolution=(4, 4), metadata=metadata)
    grid = "--grid", 2, 2, "--overlap", 0.25, "--path", "snake"
    assert mosaic(tmp_path / "s.tif", "-o", tmp_path / "out", *grid) == 0
    with tifffile.TiffFile(tmp_path / "out" / "mosaic.tif") as tiff:
        assert (tiff.pages[0].resolution, tiff.imagej_metadata["unit"]) == ((4, 4), "um")
        assert (tiff.series[0].axes, tiff.series[0].dtype) == ("CYX", np.uint16)
        assert_shows(tiff.asarray()[1], COLOUR[..., 1] * 200, 100)


def test_positions_by_name_and_reuse(tmp_path, capsys):
    tiles = cut(SCENE, PLACES)
    tiles[2][:] = 90
    folder, table, out = save(tmp_path / "in", tiles), tmp_path / "stage.csv", tmp_path / "out"
    rows = [f"C:\\scan\\t{i}.png;{-c / 2};{r / 2}" for i, (r, c) in enumerate(PLACES)]
    table.write_text("\n".join(["Image;X;Y", *rows[::-1]]))
    stage = "--positions", table, "--pixel-size", 0.5, -0.5
    assert mosaic(folder, "-o", out, *stage) == 3
    assert "kept at the position given: t2.png" in capsys.readouterr().out
    moves = pc.io.read_transforms(out).transforms
    np.testing.assert_allclose([m((0, 0)) - moves[0]((0, 0)) for m in moves], PLACES, atol=0.1)

    other, again = save(tmp_path / "other", cut(COLOUR, PLACES)), tmp_path / "again"
    assert mosaic(other, "-o", again, "--transforms", out, "--no-compensate") == 3
    assert_shows(np.asarray(Image.open(again / "mosaic.png")), COLOUR, 1)

    table.write_text("\n".join(["Image;X;Y", *rows[1:]]))
    assert mosaic(folder, "-o", tmp_path / "bad", *stage) == 2
    assert "no position to t0.png" in capsys.readouterr().err


def test_strays_and_separate_groups_are_named(tmp_path, capsys):
    strays = [*cut(scene(seed=1), PLACES[:2]), *cut(scene(seed=2), PLACES[:1])]
    folder = save(tmp_path / "in", [*cut(SCENE, PLACES), *strays])
    assert mosaic(folder, "-o", tmp_path / "a", "--model", "translation") == 3
    told = capsys.readouterr().out
    assert "no mosaic: t6.png" in told
    assert "of its own: t4.png, t5.png" in told
    assert mosaic(folder, "-o", tmp_path / "b", "--transforms", tmp_path / "a", "--json") == 3
    told = json.loads(capsys.readouterr().out)
    assert (told["left_out"], told["groups"][1]) == (
        ["t4.png", "t5.png", "t6.png"],
        ["t4.png", "t5.png"],
    )
    assert mosaic(folder / "t0.png", folder / "t6.png", "-o", tmp_path / "c") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--grid", 2, 2], "needs overlap"),
        (["--grid", 3, 2, "--overlap", 0.2], "hold the 4"),
        (["--transforms", "x", "--model", "rigid"], "fixes the layout"),
        (["--pixel-size", 2], "--positions"),
        (["--reference", "absent.png"], "--reference absent.png is not"),
    ],
)
def test_bad_options(options, message, tmp_path, capsys):
    assert mosaic(save(tmp_path / "in", cut(SCENE, PLACES)), "-o", tmp_path / "out", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pycongeal as pc
from pycongeal._pictures.images import before_after
from pycongeal.cli import main
from pycongeal.io import read_images, read_transforms

SHIFTS = np.array([(0, 0), (2, -3), (-3, 1), (1, 2), (-2, -1), (3, 3)])
NAMES = tuple(f"f{number}.png" for number in range(7, 13))
INNER = np.s_[..., 5:-5, 5:-5]


def scene(shift, shape=(48, 60)):
    """Soft spots, which a transform that adds `shift` brings to their unshifted places."""
    rng = np.random.default_rng(1)
    grid = np.moveaxis(np.indices(shape), 0, -1) + shift
    centres = rng.uniform(0.25, 0.75, (14, len(shape))) * shape
    spots = sum(np.exp(-((grid - centre) ** 2).sum(axis=-1) / 9) for centre in centres)
    return (250 * np.tanh(spots)).astype(np.uint8)


FRAMES = np.stack([scene(shift) for shift in SHIFTS])


@pytest.fixture(autouse=True)
def frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name, frame in zip(NAMES, FRAMES, strict=True):
        Image.fromarray(frame).save(f"in/{name}")


def congeal(arguments):
    return main(["congeal", "--model", "translation", *arguments.split()])


def shifts(folder):
    return np.array([t.matrix[:-1, -1] for t in read_transforms(folder).transforms])


def contents(folder="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_folder(capsys):
    Path("in/notes.txt").write_text("text")
    assert congeal("in -o new/out --reference f7.png --json") == 0
    printed = capsys.readouterr()
    assert "notes.txt" in printed.err
    assert json.loads(printed.out).items() >= {"aligned": 6, "model": "translation"}.items()

    saved = json.loads(Path("new/out/transforms.json").read_text())
    assert (saved["format_version"], saved["space"]) == (1, "index")
    assert saved["grid"] == {"shape": [48, 60]}
    assert [(i["name"], i["ok"], i["status"]) for i in saved["items"]] == [
        (name, True, "OK") for name in NAMES
    ]
    assert_allclose(shifts("new/out"), SHIFTS, atol=0.05)
    aligned = read_images("new/out/aligned")
    assert (aligned.names, aligned[0].dtype) == (NAMES, np.uint8)
    templates = read_images(["new/out/template.tif", "new/out/template.png"])
    for image in *aligned, *templates:
        assert_allclose(image[INNER].astype(float), FRAMES[0][INNER], atol=4)

    assert main(["apply", "new/out", "in", "-o", "again"]) == 0
    assert_array_equal(read_images("again"), aligned)


def test_a_wildcard_gives_natural_order():
    assert congeal(" ".join(sorted(f"in/{name}" for name in NAMES)) + " -o out") == 0
    assert read_transforms("out").names == NAMES


def test_stack_keeps_its_depth_and_calibration():
    stack, metadata = FRAMES * np.uint16(200), {"axes": "TYX", "finterval": 0.5}
    tifffile.imwrite("s.tif", stack, imagej=True, metadata=metadata, resolution=(4, 4))
    assert congeal("s.tif -o out --reference in/f8.png --order 0") == 0
    with tifffile.TiffFile("out/aligned/s.tif") as tiff:
        assert_array_equal(tiff.asarray()[INNER], stack[[1] * 6][INNER], strict=True)
        assert (tiff.imagej_metadata["finterval"], tiff.pages[0].resolution) == (0.5, (4, 4))


def test_volumes():
    planted = np.array([(0, 0, 0), (1, -2, 1), (-1, 1, 2), (2, 0, -1)])
    np.save("v.npy", [scene(shift, (24, 28, 32)) for shift in planted])
    assert congeal("v.npy -o out --reference 0") == 0
    assert_allclose(shifts("out"), planted, atol=0.05)
    assert np.load("out/aligned/v.npy").shape[1:] == np.load("out/template.npy").shape


@pytest.mark.parametrize(("usual", "odd"), [("L", "RGB"), ("RGB", "L"), ("RGBA", "P")])
def test_each_picture_comes_back_as_it_came(usual, odd):
    modes = [usual] * 5 + [odd]
    for name, frame, mode in zip(NAMES, FRAMES, modes, strict=True):
        Image.fromarray(frame).convert(mode).save(f"in/{name}")
    assert congeal("in -o out --reference 0") == 0
    for name, mode in zip(NAMES, modes, strict=True):
        with Image.open(f"out/aligned/{name}") as image:
            assert image.mode == mode
            assert_allclose(np.array(image.convert("L"), int)[INNER], FRAMES[0][INNER], atol=4)


def test_two_inputs_with_one_base_name():
    Path("more").mkdir()
    Path("in/f8.png").rename("more/f7.png")
    assert congeal("in more -o out") == 0
    assert {str(p) for p in Path("out/aligned").rglob("f7.png")} == {
        os.path.join("out", "aligned", folder, "f7.png") for folder in ("in", "more")
    }


def test_options_reach_the_library(monkeypatch):
    assert congeal("in -o first") == 0
    Image.fromarray(FRAMES[0] > 9).save("mask.png")
    np.save("masks.npy", FRAMES > 0)
    seen = {}

    def record(items, **options):
        seen.update(options)
        raise ValueError("enough")

    monkeypatch.setattr(pc, "congeal", record)
    congeal(
        "in -o out --features contrast --criterion variance --spacing 1 2 --shape 40 50 "
        "--max-shift 5 --max-rotation 6 --max-scale 1.2 --order 3 --fill 9 --workers 1 "
        "--reference 2 --init first --mask mask.png --item-masks masks.npy "
        "--no-ordered --lock shift_x --channels 0 GFP --extent union --memory 2GB"
    )
    assert_array_equal(seen.pop("mask"), FRAMES[0] > 9, strict=True)
    assert_array_equal(seen.pop("item_masks"), FRAMES > 0, strict=True)
    assert tuple(file.path.name for file in seen.pop("out").files) == NAMES
    assert seen == {
        "memory": 2e9,
        "client": None,
        "model": "translation",
        "features": "contrast",
        "clusters": 16,
        "criterion": "variance",
        "max_shift": 5,
        "max_rotation": 6,
        "max_scale": 1.2,
        "spacing": [1, 2],
        "shape": [40, 50],
        "order": 3,
        "fill": 9,
        "workers": 1,
        "reference": 2,
        "init": list(read_transforms("first").transforms),
        "ordered": False,
        "lock": ["shift_x"],
        "channels": [0, "GFP"],
        "extent": "union",
        "channel_axis": None,
        "progress": None,
    }


def test_flagged_items_set_the_exit_status(capsys):
    Image.new("L", (60, 48)).save("in/f9.png")
    assert congeal("in -o out") == 3
    assert "f9.png" in capsys.readouterr().out
    assert read_transforms("out").ok == (True, True, False, True, True, True)
    assert read_images("out/aligned").names == NAMES
    np.save("blank.npy", np.zeros((5, 20, 30)))
    assert congeal("blank.npy -o none") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent -o out", "absent: no such file"),
        ("in/f7.png -o out", "two or more"),
        ("volume.tif -o out", "--axes TYX"),
        ("in cut.png -o out", "cut.png: damaged"),
        ("in -o cut.png", "takes a folder"),
        ("in -o out --reference 6", "from 0 to 5"),
        ("in -o out --model bendy", "invalid choice"),
        ("in -o out --workers 0", "workers"),
        ("in", "--output"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(capsys, arguments, message):
    tifffile.imwrite("volume.tif", FRAMES, imagej=True, metadata={"axes": "ZYX"})
    Path("cut.png").write_bytes(Path("in/f7.png").read_bytes()[:200])
    before = contents()
    assert congeal(f"{arguments} --json") == 2
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert message in line
    assert message in json.loads(printed.out)["error"]
    assert contents() == before


def test_force_replaces_only_the_earlier_result():
    assert congeal("in -o out") == 0
    Path("out/aligned/mine.txt").write_text("mine")
    Path("in/f12.png").unlink()
    before = contents()
    assert congeal("in -o out") == 2
    assert congeal("out/aligned -o out --force") == 2
    assert congeal("in -o out --force --init out") == 2
    assert contents() == before
    assert congeal("in -o out --force") == 0
    assert {path.name for path in Path("out/aligned").iterdir()} == {*NAMES[:-1], "mine.txt"}


def test_force_never_overwrites_other_files():
    Path("in").rename("aligned")
    before = contents()
    assert congeal("aligned -o . --force") == 2
    assert contents() == before


@pytest.mark.parametrize("moves_allowed", [0, 4, 14])
def test_an_interrupt_restores_the_earlier_result(monkeypatch, moves_allowed):
    assert congeal("in -o out") == 0
    before, renames, calls = contents(), os.renames, iter(range(99))

    def interrupted(source, target):
        if next(calls) == moves_allowed:
            raise KeyboardInterrupt
        renames(source, target)

    monkeypatch.setattr(os, "renames", interrupted)
    assert congeal("in -o out --force --reference 1") == 130
    assert contents() == before


def test_the_sample_as_a_user_runs_it():
    sample = Path(__file__).parents[1] / "examples" / "digits" / "threes.tif"
    command = [sys.executable, "-m", "pycongeal", "congeal", sample, "-o", "out"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (0, "")
    before, after = tifffile.imread(sample), tifffile.imread("out/aligned/threes.tif")
    assert after.var(axis=0).mean() < 0.8 * before.var(axis=0).mean()
    assert after.mean() == pytest.approx(before.mean(), rel=0.1)


def test_picture_shows_the_means_and_marks_flagged_items():
    dark, light = np.zeros((2, 9, 20, 30))
    light[4] = 1
    items, ok = np.stack([light] * 500), np.ones(500, bool)
    items[0] = np.nan

    def draw():
        return np.asarray(before_after(dark, light / 2 + dark, items, ok, channel_axis=None))

    plain = draw()
    assert (plain[100, 100].tolist(), plain[100, -100].tolist()) == ([0] * 3, [255] * 3)
    assert np.ptp(plain, axis=-1).max() == 0
    ok[123] = False
    assert (np.ptp(draw(), axis=-1) > 150).sum() > 500

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pycongeal as pc
from bench import planted
from pycongeal.cli import main
from pycongeal.io import read_images, read_transforms

SCENE = (255 * planted.texture((110, 140), np.random.default_rng(0))).astype(np.uint8)
TARGET = SCENE[10:100, 10:130]
SHIFTS = np.array([(9, 12), (14, 5), (3, 16)])
FRAMES = np.array([TARGET[row : row + 72, col : col + 96] for row, col in SHIFTS])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name, image in [("target", TARGET), ("blank", 0 * FRAMES[0])]:
        Image.fromarray(image).save(f"{name}.png")
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(f"in/f{number}.png")


def align(arguments):
    return main(["align", "--model", "translation", "-o", "out", *arguments.split()])


def assert_shifts(expected):
    found = [t.matrix[:-1, -1] for t in read_transforms("out").transforms]
    assert_allclose(found, expected, atol=0.05)


def test_one_pair_and_apply(capsys):
    assert main(["align", "in/f1.png", "target.png", "-o", "out", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed.items() >= {"aligned": 1, "flagged": {}, "model": "homography"}.items()
    assert_shifts(SHIFTS[1:2])
    (moved,) = read_images("out/aligned/f1.png")
    assert (moved.shape, moved.dtype, moved[0, 0]) == (TARGET.shape, np.uint8, 0)
    assert_allclose(moved[15:85, 6:100], TARGET[15:85, 6:100], atol=1)
    assert main(["apply", "out", "in/f1.png", "-o", "again"]) == 0
    assert_array_equal(read_images("again")[0], moved)


def test_the_picture_is_grey_where_the_images_agree():
    assert align("in/f1.png target.png") == 0
    picture = np.asarray(Image.open("out/before_after.png"))
    before, after = (np.ptp(half[120:250, 120:320], axis=-1) for half in np.hsplit(picture, 2))
    assert after.mean() < 2 < 10 < before.mean()


def test_a_folder_against_a_colour_target():
    Image.open("target.png").convert("RGB").save("colour.png")
    assert align("in colour.png --method lk") == 0
    assert_shifts(SHIFTS)
    assert read_images("out/aligned").names == ("f0.png", "f1.png", "f2.png")
    assert json.loads(Path("out/transforms.json").read_text())["method"] == "lk"


def test_a_stack_keeps_its_format():
    tifffile.imwrite("movie.tif", FRAMES * np.uint16(200), imagej=True)
    tifffile.imwrite("target.tif", TARGET)
    assert align("movie.tif target.tif --axes TYX --shape 100 110 --fill 7 --order 0") == 0
    assert_shifts(SHIFTS)
    moved = tifffile.imread("out/aligned/movie.tif")
    assert (moved.shape, moved.dtype, moved[0, 0, 0]) == ((3, 100, 110), np.uint16, 7)
    assert_array_equal(moved[:, 20:70, 20:90], [TARGET[20:70, 20:90] * np.uint16(200)] * 3)


def test_volumes(rng):
    volume = planted.texture((30, 36, 42), rng)
    np.save("a.npy", volume[2:, 1:, 3:])
    np.save("b.npy", volume)
    assert align("a.npy b.npy --axes ZYX --spacing 2 1 1") == 0
    assert_shifts([(2, 1, 3)])
    assert np.load("out/aligned/a.npy").shape == volume.shape


def test_flagged_sources_keep_their_place(capsys):
    assert align("in blank.png target.png") == 3
    assert "blank.png (UNDERCONSTRAINED)" in capsys.readouterr().out
    assert read_transforms("out").ok == (False, True, True, True)
    assert len(read_images("out/aligned")) == 4
    assert align("blank.png target.png --force") == 1
    assert read_transforms("out").status == ("UNDERCONSTRAINED",)


@pytest.mark.parametrize("option", ["--source-mask", "--target-mask"])
def test_masks(option):
    shape = FRAMES[0].shape if option == "--source-mask" else TARGET.shape
    mask = np.zeros(shape, bool)
    mask[30:32, 40:42] = True
    Image.fromarray(mask).save("speck.png")
    Image.fromarray(~mask).save("rest.png")
    assert align(f"in target.png {option} speck.png") == 1
    assert align(f"in target.png {option} rest.png --force") == 0


def test_init_from_a_transform_or_a_result():
    Image.fromarray(TARGET[::-1]).save("flipped.png")
    pc.Transform([[-1, 0, 87], [0, 1, 2], [0, 0, 1]]).save("flip.json")
    assert align("flipped.png target.png --init flip.json") == 0
    assert_shifts([(89, 0)])
    Path("out").rename("first")
    assert align("flipped.png target.png --init first") == 0
    assert_shifts([(89, 0)])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("target.png", "TARGET"),
        ("target.png in", "holds 3 items"),
        ("in absent.png", "absent.png"),
        ("volume.tif target.png", "sources are 3-D"),
        ("in target.png --method sift", "invalid choice"),
        ("in target.png --weights blank.png", "blank.png"),
        ("in target.png --source-mask blank.png", "mask"),
        ("in target.png --shape 10", "shape"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(arguments, words, capsys):
    tifffile.imwrite("volume.tif", FRAMES, imagej=True, metadata={"axes": "ZYX"})
    assert align(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert not Path("out").exists()


def test_the_target_is_never_replaced(capsys):
    assert align("in target.png") == 0
    assert align("in target.png") == 2
    assert align("in out/aligned/f0.png --force") == 2
    assert "is an input" in capsys.readouterr().err

import json

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pycongeal as pc
from pycongeal.cli import main
from pycongeal.io import TransformSet, read_images, read_transforms
from pycongeal.io._transforms import write_transforms

SHIFTS = [(0, 0), (1, 2), (3, 1)]
NAMES = ("f1.png", "f2.png", "f10.png")
STACK = np.random.default_rng(0).integers(1, 60000, (3, 8, 11), np.uint16)
# The template's grid is large enough to hold every shifted item.
MOVED = np.stack(
    [np.pad(i, ((r, 3 - r), (c, 2 - c))) for i, (r, c) in zip(STACK, SHIFTS, strict=True)]
)


def save_set(ok=(True, True, True)):
    saved = TransformSet(
        shape=(11, 13),
        names=NAMES,
        item_shapes=((8, 11),) * 3,
        transforms=tuple(pc.Transform(pc.Transform.translation(s), space="index") for s in SHIFTS),
        ok=ok,
        status=tuple("OK" if good else "NO_MATCH" for good in ok),
        scores=(0.5, 0.25, 1 / 3),
    )
    write_transforms("transforms.json", saved, {})
    return saved


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_set()


def apply(arguments):
    return main(["apply", *arguments.split()])


def test_transforms_round_trip():
    assert save_set((True, False, True)) == read_transforms(".")


def test_stack_there_and_back():
    tifffile.imwrite("red.tif", STACK, photometric="minisblack")
    assert apply(". red.tif -o there") == 0
    assert_array_equal(tifffile.imread("there/red.tif"), MOVED, strict=True)
    assert apply("transforms.json there/red.tif --inverse -o back") == 0
    assert_array_equal(tifffile.imread("back/red.tif"), STACK, strict=True)


def test_files_pair_in_natural_order_unless_named_like_the_items(tmp_path):
    for name, image in zip(["r8", "r9", "r10"], STACK, strict=True):
        np.save(name, image)
    assert apply(". r10.npy r8.npy r9.npy -o out") == 0
    assert_array_equal(read_images("out"), MOVED)

    path = tmp_path / "transforms.json"
    fields = json.loads(path.read_text())
    path.write_text(json.dumps({**fields, "items": fields["items"][::-1]}))
    for name, image in zip(["f1", "f2", "f10"], STACK, strict=True):
        tifffile.imwrite(f"{name}.tif", image)
    assert apply(". f1.tif f2.tif f10.tif -o named") == 0
    assert_array_equal(read_images("named"), MOVED)


def test_labels_stay_labels(capsys):
    labels = (np.arange(8 * 11).reshape(8, 11) % 2 * 9).astype(np.uint8)
    pc.Transform.translation((0, 1.25)).save("t.json")
    image = Image.fromarray(labels)
    image.save("grey.png")
    image.putpalette(range(30))
    image.save("palette.png")
    assert apply("t.json grey.png palette.png -o plain") == 0
    assert "--labels" in capsys.readouterr().err
    assert apply("t.json grey.png --labels -o labels") == 0
    for path in "plain/palette.png", "labels/grey.png":
        with Image.open(path) as moved:
            assert_array_equal(np.asarray(moved)[:, 2:], labels[:, 1:-1])
    assert set(read_images("plain/grey.png")[0][:, 2:].flat) == {2, 7}


def test_one_transform_on_a_volume():
    np.save("v.npy", STACK)
    pc.Transform.translation((1, 0, 0)).save("t.json")
    assert apply("t.json v.npy --axes ZYX --shape 4 8 11 --fill 7 -o out") == 0
    assert_array_equal(np.load("out/v.npy"), [np.full((8, 11), 7), *STACK])


@pytest.mark.parametrize(
    ("before", "options", "after"),
    [
        ("item,x,y\n2,10,20\n1,0,0", "", "item,x,y\n2,11.0,23.0\n1,2.0,1.0"),
        ("name,row,col\nf10.png,0,0\nf2,0,0", "", "name,row,col\nf10.png,3.0,1.0\nf2,1.0,2.0"),
        ("x,y\n10,20", "--item f2.png --inverse", "x,y\n8.0,19.0"),
        ("a;b\n0,5;0", "--item 2 --columns a b", "a;b\n3,5;1,0"),
    ],
)
def test_point_tables(tmp_path, before, options, after):
    (tmp_path / "p.csv").write_text(before)
    assert apply(f". p.csv -o out {options}") == 0
    assert (tmp_path / "out/p.csv").read_text() == after + "\n"


def test_point_arrays():
    points = np.arange(24).reshape(3, 4, 2)
    expected = points + np.array(SHIFTS)[:, None]
    np.save("all.npy", points)
    assert apply(". all.npy -o out") == 0
    assert_allclose(np.load("out/all.npy"), expected)
    for name, block in zip("abc", points, strict=True):
        np.save(name, block)
    assert apply(". a.npy b.npy c.npy -o each") == 0
    assert_allclose([np.load(f"each/{name}.npy") for name in "abc"], expected)


def test_using_a_flagged_transform_is_reported(capsys):
    save_set((True, False, True))
    np.save("red.npy", STACK)
    assert apply(". red.npy -o out --json") == 3
    assert json.loads(capsys.readouterr().out)["flagged"] == {"f2.png": "NO_MATCH"}
    assert apply(". red.npy --item 0 -o first") == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (". two.npy", "2 input(s) (two.npy[0], two.npy[1]) but 3 transforms"),
        (". small.npy", "small.npy[0] has shape (7, 11), but the transform of f1.png is for"),
        (". small.npy --axes ZYX", "the transforms are 2-D"),
        (". small.npy --item 3", "from 0 to 2"),
        (". f2.npy f3.npy f4.npy", "only some inputs are named like"),
        (". untied.csv", "add an item column"),
        (". one-based.csv", "row 2: item is '3'"),
        (". untied.csv small.npy", "holds points but"),
        ("untied.csv small.npy", "not JSON"),
    ],
)
def test_mismatches_are_refused(tmp_path, capsys, arguments, message):
    np.save("two.npy", STACK[:2])
    np.save("small.npy", STACK[:, :7])
    for name in "f2", "f3", "f4":
        np.save(name, STACK[0])
    (tmp_path / "untied.csv").write_text("x,y\n1,2")
    (tmp_path / "one-based.csv").write_text("item,x,y\n3,1,2")
    before = set(tmp_path.iterdir())
    assert apply(f"{arguments} -o out") == 2
    assert message in capsys.readouterr().err
    assert set(tmp_path.iterdir()) == before

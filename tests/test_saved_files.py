"""Files as people save them give each command the result of the clean files."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose
from PIL import ExifTags, Image

import pycongeal as pc
from pycongeal.cli import main
from sets import moved_set

FRAMES = moved_set("translation", 3, (64, 80))[0]
FRAMES = (30 + 200 * FRAMES).round().astype("u1")


def plain(path, pixels):
    Image.fromarray(pixels).save(path)


def deep(path, pixels):
    plain(path, pixels.astype("u2") * 257)


def palette(path, pixels):
    picture = Image.fromarray(pixels * np.uint8(3))  # 3 and 171 are inverses, modulo 256.
    picture.putpalette([171 * index % 256 for index in range(256) for _ in "rgb"])
    picture.save(path)


def alpha(path, pixels):
    Image.fromarray(pixels).convert("RGBA").save(path)


def turned(path, pixels):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(pixels)).save(path, exif=exif)


def packed(path, pixels):
    tifffile.imwrite(path, pixels, compression="lzw", predictor=True, byteorder=">")


NAMES = ["0.png", "1.png", "2.png"]
#: The files' names, and how each is saved.
FOLDERS = {
    "clean": (NAMES, [plain] * 3),
    "16-bit": (NAMES, [deep] * 3),
    "palette": (NAMES, [palette] * 3),
    "alpha": (NAMES, [alpha] * 3),
    "some with alpha": (NAMES, [plain, alpha, plain]),
    "mixed": (["0.PNG", "1.png", "2.TIF"], [turned, deep, packed]),
    "names": (["=1+1 é.png", "@b, c.PNG", "ç [2] {x}.png"], [plain] * 3),
    "one base name": (["a/x.png", "b/x.png", "c/x.png"], [plain] * 3),
}


def saved(root, kind):
    """Write a folder, and return the files and the inputs that stand for them."""
    paths = [root / "my photos é" / name for name in FOLDERS[kind][0]]
    for path, write, pixels in zip(paths, FOLDERS[kind][1], FRAMES, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, pixels)
        if kind != "clean":
            path.with_name("._" + path.name).write_bytes(b"\0\5\x16\7")
            path.with_name("Thumbs.db").write_bytes(b"\xd0\xcf")
    return paths, sorted({path.parent for path in paths})


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [*csv.reader(file)]


def greys(folder):
    """The pictures below a folder, each relative to its own mean."""
    paths = sorted(p for p in folder.rglob("[!.]*") if p.is_file())
    pictures = [np.atleast_3d(pc.io.read_images(path)[0])[..., 0] for path in paths]
    return np.array([picture / picture.mean() for picture in pictures])


def outcome(verb, root, kind, earlier):
    paths, inputs = saved(root, kind)
    before = {"funnel": [earlier], "apply": [earlier]}.get(verb, [])
    after = {"align": [paths[0]], "apply": ["--labels"], "anchors": ["--window", 15]}.get(verb, [])
    model = ["--model", "translation"] * (verb in ("congeal", "align", "mosaic"))
    out = root / "résultat 1"
    if main([*map(str, [verb, *before, *inputs, *after, *model, "-o", out])]):
        return None
    if verb == "anchors":
        table = rows(out / "anchors.csv")[1:]
        assert not any(row[0].startswith(("=", "@")) for row in table)
        places = np.array([row[2:4] for row in table], float).reshape(4, -1, 2)
        return np.median(places - places[0], axis=1) / 5  # Of equal anchors, any may be chosen.
    if verb in ("debias", "apply"):
        return greys(out / "fields" if verb == "debias" else out)
    return np.array(pc.io.read_transforms(out).transforms)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    root = tmp_path_factory.mktemp("earlier")
    outcome("congeal", root, "clean", None)
    return root / "résultat 1"


@pytest.mark.parametrize(
    "verb", ["congeal", "funnel", "align", "compound", "mosaic", "debias", "anchors", "apply"]
)
def test_pictures(tmp_path, earlier, verb):
    expected = outcome(verb, tmp_path, "clean", earlier)
    for kind in [*FOLDERS][1:]:
        found = outcome(verb, tmp_path / kind, kind, earlier)
        assert_allclose(found, expected, atol=0.03, err_msg=kind)


POINTS = np.random.default_rng(0).uniform(10, 60, (12, 3)).round(2)
TRIALS = np.exp(-(((np.arange(40) - np.array([[17], [20], [22]])) / 3) ** 2)).round(3)
#: An encoding, a separator, a decimal mark and a line's end.
TABLES = {
    "clean": ("utf-8", ",", ".", "\n"),
    "CSV UTF-8": ("utf-8-sig", ",", ".", "\r\n"),
    "CSV, in Europe": ("utf-8-sig", ";", ",", "\r\n"),
    "Unicode text": ("utf-16", "\t", ".", "\r\n"),
    "Unicode text, in Europe": ("utf-16", "\t", ",", "\r\n"),
}


def table(path, header, values, style):
    encoding, separator, mark, end = TABLES[style]
    cells = [header, *([str(value).replace(".", mark) for value in row] for row in values)]
    path.write_bytes("".join(separator.join(row) + end for row in cells).encode(encoding))
    return path


@pytest.mark.parametrize("style", TABLES)
def test_tables(tmp_path, monkeypatch, style):
    monkeypatch.chdir(tmp_path)
    end = ".TXT" if "Unicode" in style else ".CSV"

    def run(verb, *arguments):
        assert main([verb, *map(str, arguments), "-o", verb]) == 0
        return Path(verb)

    trials = table(Path("trials" + end), ["=é", "b", "c"], TRIALS.T, style)
    items = json.loads((run("signals", trials) / "transforms.json").read_text())["items"]
    assert [item["name"] for item in items] == ["=é", "b", "c"]
    assert_allclose(np.diff([item["lag"] for item in items]), [3, 2], atol=0.05)

    source = table(Path("=é" + end), [*"xyz"], POINTS, style)
    np.save("target.npy", np.add(POINTS, (1, 2, 3)))
    (pose,) = pc.io.read_transforms(run("register", source, "target.npy")).transforms
    assert_allclose(pose.matrix[:3, 3], [1, 2, 3], atol=1e-6)
    assert rows(run("search", source, source) / "hits.csv")[1][1] == f"'{source}"

    pc.Transform(pc.Transform.translation((1, 2)).matrix, space="index").save("shift.json")
    marks = table(Path("marks" + end), [*"xy"], POINTS[:, :2], style)
    moved = pc.io.read_points(run("apply", "shift.json", marks) / marks)
    assert_allclose(moved, np.add(POINTS[:, :2], (2, 1)))

    np.save("tiles.npy", [FRAMES[0], np.full_like(FRAMES[0], 9)])
    stage = table(Path("stage" + end), [*"xy"], [(0.5, 0.5), (60.5, 7.5)], style)
    assert main(["mosaic", "tiles.npy", "--positions", str(stage), "-o", "mosaic"]) == 1
    first, second = pc.io.read_transforms("mosaic").transforms
    assert_allclose((first.inverse @ second)((0, 0)), (7, 60))


def test_the_lags_of_signals_are_not_taken_for_transforms(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("trials.npy", TRIALS)
    assert main(["signals", "trials.npy", "-o", "lags"]) == 0
    assert main(["apply", "lags", "trials.npy", "-o", "moved"]) == 2
    assert "lags of signals" in capsys.readouterr().err

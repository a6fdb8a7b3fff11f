"""`pycongeal anchors`."""

import csv
import json

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import from_matvec
from PIL import Image
from scipy import ndimage

import pycongeal as pc
from pycongeal.cli import main

SHAPE = 44, 50, 46
SHIFTS = np.array([[0, 0, 0], [9, -4, 2], [-6, 3, 12], [30, 20, -10]], float)


def texture(shape, seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return field / field.std()


def write(path, voxels, shift=(0, 0, 0)):
    nib.Nifti1Image(voxels.astype(np.float32), from_matvec(2 * np.eye(3), shift)).to_filename(path)
    return path


def run(*arguments):
    return main(["anchors", *map(str, arguments)])


def table(folder):
    """The header, and for each item its rows of numbers."""
    with (folder / "anchors.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    names = dict.fromkeys(row[0] for row in rows)
    return header, {n: np.array([r[1:] for r in rows if r[0] == n], float) for n in names}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """One body at four places in the scanner, and the result for the first three."""
    root = tmp_path_factory.mktemp("anchors")
    radius = np.linalg.norm(np.moveaxis(np.indices(SHAPE), 0, -1) / SHAPE - 0.5, axis=-1)
    body = (radius < 0.42) * (7 + texture(SHAPE, 9))
    noise = np.random.default_rng(0).normal(0, 0.1, (4, *SHAPE))
    paths = [write(root / f"s{i}.nii", body + noise[i], SHIFTS[i]) for i in range(4)]
    assert run(*paths[:3], "-o", root / "out", "--count", 8) == 0
    return paths, root / "out"


def test_the_table_is_in_each_scans_own_world(study):
    header, rows = table(out := study[1])
    assert header == ["item", "anchor", "x", "y", "z", "score", "found"]
    assert list(rows) == ["template", "s0.nii", "s1.nii", "s2.nii"]
    saved = pc.Anchors.load(out / "anchors.npz")
    np.testing.assert_allclose(rows["template"][:, 1:4], saved.points, atol=1e-3)
    for i in (1, 2):
        moved = rows[f"s{i}.nii"][:, 1:4] - SHIFTS[i]
        np.testing.assert_allclose(moved, rows["s0.nii"][:, 1:4], atol=0.4)
    with Image.open(out / "anchors.png") as picture:
        assert len(saved) == 8
        assert picture.width > 300


def test_locate_flags_what_does_not_match(study, tmp_path, capsys):
    paths, saved = study
    blank = write(tmp_path / "blank.nii", np.zeros(SHAPE))
    out = tmp_path / "out"
    assert run(paths[3], blank, "--locate", saved, "-o", out, "--json") == 3
    assert list(json.loads(capsys.readouterr().out)["flagged"]) == ["blank.nii"]
    rows, known = table(out)[1], table(saved)[1]
    points = rows["s3.nii"][:, 1:4]
    np.testing.assert_allclose(points - SHIFTS[3], known["s0.nii"][:, 1:4], atol=0.4)
    assert not rows["blank.nii"][:, -1].any()
    (written,) = (out / "transforms").iterdir()
    in_template = pc.Transform.load(written)(points)
    np.testing.assert_allclose(in_template, known["template"][:, 1:4], atol=0.4)

    again = blank, "--locate", saved / "anchors.npz", "-o", out
    assert run(*again) == 2
    assert run(*again, "--force") == 1


def test_images(tmp_path):
    whole = (128 + 30 * texture((140, 170), 1)).clip(0, 255).astype(np.uint8)
    for i in range(4):
        Image.fromarray(whole[i : 130 + i, 2 * i : 160 + 2 * i]).save(tmp_path / f"{i}.png")
    assert run(*tmp_path.glob("*.png"), "-o", tmp_path / "out") == 0
    header, rows = table(tmp_path / "out")
    assert header[2:4] == ["row", "col"]
    np.testing.assert_allclose(rows["3.png"][:, 1:3] + [3, 6], rows["0.png"][:, 1:3], atol=0.2)


def test_failures_write_nothing(study, tmp_path, capsys):
    (paths, saved), out = study, tmp_path / "out"
    blanks = [write(tmp_path / f"{i}.nii", np.zeros(SHAPE)) for i in range(2)]
    series = write(tmp_path / "series.nii", np.zeros((*SHAPE, 2)))
    for arguments, status, message in [
        ([paths[0]], 2, "two or more"),
        ([series, paths[0]], 2, "time series"),
        ([*paths[:2], "--count", 0], 2, "count"),
        ([paths[0], "--locate", paths[1]], 2, "not NPZ"),
        ([paths[0], "--locate", saved, "--count", 3], 2, "--count"),
        (blanks, 1, "aligned"),
    ]:
        assert run(*arguments, "-o", out) == status
        assert message in capsys.readouterr().err
        assert not out.exists()
    assert run(paths[3], "--locate", saved, "-o", saved, "--force") == 2
    assert (saved / "anchors.npz").exists()

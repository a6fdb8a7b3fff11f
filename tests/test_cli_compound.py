"""`pycongeal compound`, from files to files."""

import json

import nibabel as nib
import numpy as np
import pytest
import tifffile
from PIL import Image

import pycongeal as pc
from bench import noise
from pycongeal.cli import main
from tests.test_compound import CLEAN, scene


def compound(*arguments):
    return main(["compound", *map(str, arguments)])


def test_pictures(tmp_path, rng, capsys):
    frames = noise.white(CLEAN[..., None] * [1, 0.9, 0.8], 3, rng).clip(0, 255).astype("u1")
    stray = np.dstack([scene(seed=3)] * 3).astype("u1")
    for i, frame in enumerate([*frames, frames[0], stray]):
        Image.fromarray(frame).save(tmp_path / f"{i}.png")
    out = tmp_path / "out"
    assert compound(*tmp_path.glob("*.png"), "-o", out, "--json") == 3
    told = json.loads(capsys.readouterr().out)
    assert (told["used"], told["repeats"], [*told["flagged"]]) == (3, ["3.png"], ["4.png"])
    image = tifffile.imread(out / "compound.tif")
    np.testing.assert_allclose(image, pc.compound(frames).image, atol=0.5)
    np.testing.assert_array_equal(Image.open(out / "compound.png"), image.round())
    assert tifffile.imread(out / "noise.tif").mean() == pytest.approx(25 / 3**0.5, rel=0.05)
    assert np.asarray(Image.open(out / "before_after.png")).std() > 20
    assert main(["apply", str(out), *map(str, tmp_path.glob("*.png")), "-o", f"{out}2"]) in (0, 3)


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_stack_keeps_its_calibration(kind, tmp_path, rng):
    frames = noise.white(np.stack([CLEAN, scene(seed=1)]) + 500, 4, rng).astype("u2")
    metadata = {"axes": "TCYX", "unit": "um", "PhysicalSizeX": 0.25}
    path, out = tmp_path / "stack.tif", tmp_path / "out"
    tifffile.imwrite(path, frames, resolution=(4, 4), metadata=metadata, **{kind: True})
    assert compound(path, "-o", out, "--method", "mean", "--align", "none", "--no-reject") == 0
    with tifffile.TiffFile(out / "compound.tif") as tiff:
        assert (tiff.series[0].kind, tiff.series[0].axes) == (kind, "CYX")
        assert tiff.pages.first.resolution == (4, 4)
        np.testing.assert_allclose(tiff.asarray(), frames.mean(0), atol=1e-2)


def test_a_series_of_scans(tmp_path, rng):
    frames = np.moveaxis(noise.white(scene((30, 36, 20)), 3, rng), 0, -1).astype("i2")
    nib.Nifti1Image(frames, np.diag([2.0, 2, 3, 1])).to_filename(tmp_path / "b0.nii")
    assert compound(tmp_path / "b0.nii", "-o", tmp_path / "out", "--reference", 1) == 0
    saved = nib.load(tmp_path / "out" / "compound.nii.gz")
    np.testing.assert_array_equal(saved.dataobj, pc.compound(tmp_path / "b0.nii").image.dataobj)
    assert saved.header.get_zooms() == (2, 2, 3)


def test_exit_statuses(tmp_path, rng, capsys):
    np.save(tmp_path / "flat.npy", rng.normal(size=(3, 40, 50)))
    np.save(tmp_path / "one.npy", CLEAN)
    assert compound(tmp_path / "flat.npy", "-o", tmp_path / "a") == 1
    assert "--align none" in capsys.readouterr().out
    assert np.load(tmp_path / "a" / "compound.npy").shape == (40, 50)
    assert compound(tmp_path / "one.npy", "-o", tmp_path / "b") == 2
    assert "two or more" in capsys.readouterr().err
    assert compound(tmp_path / "flat.npy", "-o", tmp_path / "b", "--reference", "x") == 2

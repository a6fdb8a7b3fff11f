"""`pycongeal debias`, from files to files."""

import json

import nibabel as nib
import numpy as np
import pytest
import tifffile
from PIL import Image

import pycongeal as pc
from pycongeal.cli import main
from tests.test_bias import SLICE, VOLUME, population, scene

AFFINE = np.array([[0, -2, 0, 40], [2, 0, 0, -9], [0, 0, 2.5, 7], [0, 0, 0, 1]])


def debias(*arguments):
    return main(["debias", *map(str, arguments)])


@pytest.fixture
def scans(tmp_path):
    folder = tmp_path / "scans"
    folder.mkdir()
    for name, image in zip(("a.nii.gz", "b.nii", "c.mgz"), population(VOLUME, 3)[0], strict=True):
        kind = nib.MGHImage if name == "c.mgz" else nib.Nifti1Image
        kind((1000 * image).astype(np.int16), AFFINE).to_filename(folder / name)
    return folder


@pytest.mark.parametrize("mode", ["full", "joint"])
def test_scans_are_written_as_python_returns_them(scans, tmp_path, mode, capsys):
    out = tmp_path / "out"
    assert debias(scans, "-o", out, "--mode", mode, "--json") == 0
    assert json.loads(capsys.readouterr().out)["corrected"] == 3
    expected = pc.remove_bias(scans, mode=mode)
    for path, field in zip(sorted(scans.iterdir()), expected.fields, strict=True):
        image, saved = (nib.load(out / kind / path.name) for kind in ("corrected", "fields"))
        np.testing.assert_array_equal(saved.dataobj, field.dataobj)
        np.testing.assert_allclose(image.affine, AFFINE, atol=1e-4)
        product = image.get_fdata() * saved.get_fdata()
        np.testing.assert_allclose(product, nib.load(path).dataobj, rtol=1e-6)
    with Image.open(out / "before_after.png") as picture:
        assert picture.width > picture.height


def test_flagged_items_set_the_exit_status(scans, tmp_path, capsys):
    nib.Nifti1Image(np.zeros(VOLUME, np.float32), AFFINE).to_filename(scans / "empty.nii")
    assert debias(scans, "-o", tmp_path / "some") == 3
    assert "empty.nii (UNDERCONSTRAINED)" in capsys.readouterr().out
    assert debias(scans / "empty.nii", "-o", tmp_path / "none") == 1


def test_a_mask_is_used(scans, tmp_path):
    mask = np.zeros(VOLUME, np.uint8)
    mask[10:30, 10:40, 10:40] = 1
    nib.Nifti1Image(mask, AFFINE).to_filename(tmp_path / "mask.nii")
    assert debias(scans / "b.nii", "--mask", tmp_path / "mask.nii", "-o", tmp_path / "out") == 0
    expected = pc.remove_bias(scans / "b.nii", mask=mask).fields
    np.testing.assert_array_equal(nib.load(tmp_path / "out/fields/b.nii").dataobj, expected.dataobj)


def test_other_images_become_floats(tmp_path):
    image = (150 * scene()[0]).astype(np.uint8)
    Image.fromarray(image).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "b.tif", np.stack([image] * 2), metadata={"axes": "TYX"})
    np.save(tmp_path / "c.npy", image)
    Image.fromarray(image > 30).save(tmp_path / "mask.png")
    inputs, out = [tmp_path / name for name in ("a.png", "b.tif", "c.npy")], tmp_path / "out"
    assert debias(*inputs, "--mask", tmp_path / "mask.png", "-o", out) == 0
    written = pc.io.read_images(out / "corrected")
    assert written.names == ("a.png.tif", "b.tif[0]", "b.tif[1]", "c.npy")
    expected = pc.remove_bias(image, mask=tmp_path / "mask.png").corrected
    np.testing.assert_array_equal(written, np.broadcast_to(expected, (4, *SLICE)))


def test_results_and_inputs_are_not_overwritten(scans, tmp_path, capsys):
    out = tmp_path / "out"
    assert debias(scans / "b.nii", "-o", out) == 0
    assert debias(scans / "b.nii", "-o", out) == 2
    assert debias(scans / "b.nii", "-o", out, "--force") == 0
    assert debias(out / "corrected", "-o", out, "--force") == 2
    assert debias(scans / "b.nii", "--mode", "joint", "-o", tmp_path / "new") == 2
    assert "two or more" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["stack.npy", "stack.tif"])
def test_a_grey_stack_saved_as_colour_comes_out_grey(tmp_path, name):
    grey = np.array(population(SLICE, 2)[0], "f4")
    save, load = (np.save, np.load) if ".npy" in name else (tifffile.imwrite, tifffile.imread)
    options = {} if ".npy" in name else {"photometric": "rgb", "metadata": {"axes": "TYXS"}}
    save(tmp_path / name, np.stack([grey] * 3, -1), **options)
    assert debias(tmp_path / name, "-o", tmp_path / "out") == 0
    np.testing.assert_array_equal(load(tmp_path / "out/fields" / name), pc.remove_bias(grey).fields)

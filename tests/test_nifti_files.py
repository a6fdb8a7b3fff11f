"""Odd and damaged scans."""

import gzip

import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pycongeal as pc
from bench.data import locate
from heads import assert_plain_header, labels, scan, voxels
from pycongeal._pictures.slices import views
from pycongeal._scans.scan import as_scans

STILL = pc.Transform.identity(3)
HEAD = scan(dtype=np.int16)


def test_odd_files_read_as_nibabel_reads_them():
    for path in locate("mri/nifti_odd", "nibabel's test data").glob("*.*"):
        expected, found = nib.load(path), pc.warp(path, STILL)
        assert type(found) is type(expected)
        assert found.get_data_dtype().name == expected.get_data_dtype().name
        assert_allclose(found.get_fdata(), expected.get_fdata(), rtol=1e-7, err_msg=path.name)
        assert_allclose(found.affine, expected.affine, atol=1e-5)
        assert found.header.get_zooms()[3:] == expected.header.get_zooms()[3:]
        if "sheared" in path.name:
            assert found.header["qform_code"] == 0
        elif path.suffix != ".mgz":
            assert_plain_header(found)


def test_slope_intercept_and_byte_order_are_honoured(tmp_path):
    image = nib.Nifti1Image(voxels(HEAD), HEAD.affine, nib.Nifti1Header(endianness=">"), dtype="i2")
    image.header.set_slope_inter(0.25, -7)
    nib.save(image, tmp_path / "a.nii")
    moved = pc.warp(tmp_path / "a.nii", STILL)
    assert_array_equal(voxels(moved), voxels(HEAD) / 4 - 7)
    assert moved.get_data_dtype().name == "int16"


def test_a_template_of_sheared_scans_has_right_angles():
    affine = HEAD.affine @ nib.affines.from_matvec([[1, 0.2, 0], [0, 1, 0], [0, 0, 1]])
    images = [nib.Nifti1Image(np.roll(voxels(HEAD), i, axis=0), affine) for i in range(2)]
    assert_plain_header(pc.congeal(images).aligned[0])


def _with_header(**fields):
    header = nib.Nifti1Image.from_bytes(HEAD.to_bytes()).header
    header["vox_offset"] = 352
    for name, value in fields.items():
        header[name] = value
    return header.binaryblock + HEAD.to_bytes()[348:]


def _of(array):
    return nib.Nifti1Image(array, np.eye(4)).to_bytes()


def _flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


BAD = [
    ("a.nii", b"", "damaged"),
    ("a.nii", HEAD.to_bytes()[:200], "damaged"),
    ("a.nii", HEAD.to_bytes()[:-9], "truncated: its header claims 34 x 42 x 30"),
    ("a.nii.gz", gzip.compress(HEAD.to_bytes())[:-99], "truncated"),
    ("a.nii.gz", _flipped(gzip.compress(HEAD.to_bytes()), -6), "damaged"),
    ("a.nii", _with_header(dim=[4, *[30000] * 4, 1, 1, 1]), "more than the file holds"),
    ("a.nii.gz", gzip.compress(_with_header(dim=[3, 34, 42, 900, 1, 1, 1, 1])), "more than the"),
    ("a.nii", _with_header(dim=[3, 34, 0, 30, 1, 1, 1, 1]), "not a slice or a volume"),
    ("a.nii", _with_header(srow_y=[0, 0, 0, 1]), "singular"),
    ("a.nii", _with_header(srow_y=[0, np.nan, 0, 1]), "non-finite"),
    ("a.nii", _of(np.ones((4, 4, 4), "c8")), "complex64 voxels"),
    ("a.nii", _of(np.ones((4, 4, 4), [(c, "u1") for c in "RGB"])), "RGB voxels"),
    ("a.nii", _of(np.ones((4, 4, 4, 1, 3), "f4")), "at most x, y, z and time"),
    ("a.dcm", b"", "dcm2niix"),
    ("a", bytes(128) + b"DICM", "dcm2niix"),
]


@pytest.mark.parametrize(("name", "data", "message"), BAD, ids=[row[2] for row in BAD])
def test_bad_files_are_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises((ValueError, TypeError), match=message) as caught:
        pc.congeal(tmp_path / name)
    assert str(tmp_path / name) in str(caught.value)


def test_a_folder_of_dicom_series_names_the_converter(tmp_path):
    (tmp_path / "series1").mkdir()
    (tmp_path / "series1" / "MR.1.3.12").write_bytes(bytes(128) + b"DICM")
    with pytest.raises(ValueError, match=r"holds DICOM.*dcm2niix"):
        pc.congeal(tmp_path)


def test_a_folder_is_what_most_of_its_files_are(tmp_path):
    nib.save(HEAD, tmp_path / "a.nii")
    for name in "bc":
        Image.new("L", (9, 9)).save(tmp_path / f"{name}.png")
    assert pc.congeal(tmp_path).aligned.shape == (2, 9, 9)
    with pytest.raises(ValueError, match=r"b\.png is not"):
        pc.congeal([tmp_path / "a.nii", tmp_path / "b.png"])
    for name in "de":
        nib.save(HEAD, tmp_path / f"{name}.hdr")
    assert len(as_scans(tmp_path, 1)) == len(as_scans([*tmp_path.glob("[ade].*")], 1)) == 3


def test_label_maps_are_told_from_scans():
    mask = nib.Nifti1Image((voxels(HEAD) > 50).astype("f4"), HEAD.affine)
    doubled = nib.Nifti1Image(np.kron(voxels(scan(dtype="i2", gain=900)), np.ones((2, 2, 2))), None)
    images = [labels(), mask, HEAD, scan(dtype="u1", gain=20), doubled]
    assert [one.is_labels for one in as_scans(images, 1)] == [True, True, False, False, False]


@pytest.mark.parametrize("folder", ["ixi_t1_2mm", "oasis_miccai2012_2mm"])
def test_real_label_maps_are_told_from_scans(folder):
    for path in sorted(locate(f"mri/{folder}", "see docs/mri.md").glob("*.nii.gz"))[:6]:
        assert as_scans(path, 1)[0].is_labels == ("DLMUSE" in path.name or "labels" in path.name)


def orthogonal(volume, affine):
    return [view.of(volume, affine) for view in views(volume.shape, affine)]


def test_slices_are_upright_whatever_the_axes():
    turned = HEAD.as_reoriented([[2, -1], [0, 1], [1, -1]])
    expected = orthogonal(voxels(HEAD), HEAD.affine)
    for view, same in zip(expected, orthogonal(voxels(turned), turned.affine), strict=True):
        assert_allclose(view, same, atol=0.05)
    sagittal = orthogonal(np.indices((4, 6, 3))[2], np.diag([1, 1, 4, 1]))[0]
    assert sagittal.shape == (320, 160)
    assert sagittal[0, 0] > sagittal[-1, 0]

"""The engine on real scans: accuracy, starts in any pose, and scans that do not belong."""

import nibabel as nib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import pycongeal as pc
from bench import mri
from bench.data import locate


def matrices(result):
    return [t.matrix for t in result.transforms]


def repositioned(image, world_map):
    return nib.Nifti1Image(np.asarray(image.dataobj), world_map @ image.affine)


@pytest.fixture(scope="module")
def heads():
    return mri.ixi()


@pytest.fixture(scope="module")
def aligned_heads(heads):
    return pc.congeal(heads[0])


def test_the_brains_of_whole_heads_are_aligned(heads, aligned_heads):
    assert aligned_heads.ok.all()
    assert mri.dice(heads[1], matrices(aligned_heads)) > 0.49


def test_the_template_holds_every_head(heads, aligned_heads):
    template = aligned_heads.template
    for scan, transform in zip(heads[0], aligned_heads.transforms, strict=True):
        data = np.asarray(scan.dataobj)
        moved = transform(mri.world_points(scan, data > 2 * data.mean())[::7])
        indices = nib.affines.apply_affine(np.linalg.inv(template.affine), moved)
        assert (
            np.all((indices > -0.5) & (indices < np.array(template.shape) - 0.5), axis=1).mean()
            > 0.99
        )


def test_headers_in_any_pose_give_the_same_alignment(heads):
    rng = np.random.default_rng(0)
    moves = [
        nib.affines.from_matvec(Rotation.random(rng=rng).as_matrix(), rng.normal(0, 80, 3))
        for _ in heads[0]
    ]
    result = pc.congeal([repositioned(*both) for both in zip(heads[0], moves, strict=True)])
    assert result.ok.all()
    assert (
        mri.dice(heads[1], [m @ move for m, move in zip(matrices(result), moves, strict=True)])
        > 0.49
    )


def test_units_and_intensity_scale_change_nothing(heads):
    scans = heads[0][:3]
    metres = np.diag([1e-3, 1e-3, 1e-3, 1])
    small = [
        nib.Nifti1Image(np.asarray(s.dataobj) * 10.0 ** (3 * i - 6), metres @ s.affine)
        for i, s in enumerate(scans)
    ]
    points = mri.world_points(heads[1][0], heads[1][0].dataobj)[::99]
    plain, scaled = pc.congeal(scans).transforms[0], pc.congeal(small).transforms[0]
    assert np.abs(plain(points) - 1e3 * scaled(points / 1e3)).max() < 0.3


@pytest.mark.parametrize("degrees", [15, 45])
def test_planted_affines_are_recovered(degrees):
    brain = mri.oasis(1, 1)[0][0]
    copies, truths = mri.planted(
        brain, 4, 2, degrees=degrees, shift=10, scale=0.1, shear=0.05, shape=(112, 112, 112)
    )
    result = pc.congeal(copies)
    assert result.ok.all()
    assert mri.errors(brain, truths, matrices(result)).max() < 0.015
    pair = pc.align(copies[1], copies[0])
    assert mri.errors(brain, truths[:2], [np.eye(4), pair.transform.matrix]).max() < 0.015


def test_planted_head_motion_is_recovered():
    volume = mri.epi("ax_desc_35sl_7").slicer[..., 0]
    copies, truths = mri.planted(volume, 12, 3, degrees=2, shift=2)
    result = pc.congeal(nib.concat_images(copies))
    assert np.sqrt(np.mean(mri.errors(volume, truths, matrices(result)) ** 2)) < 0.026


def test_scans_that_do_not_belong_are_flagged_and_bend_nothing(heads):
    spine = mri.in_memory(next(locate("mri/sct_4d", "sct_testing_data").glob("fmri*.gz"))).slicer[
        ..., 0
    ]
    empty = nib.Nifti1Image(np.zeros((50, 50, 50), np.float32), heads[0][0].affine)
    result = pc.congeal([spine, *heads[0], empty])
    assert result.ok.tolist() == [False, *[True] * 8, False]
    assert mri.dice(heads[1], matrices(result)[1:-1]) > 0.49
    assert not pc.align(spine, heads[0][0]).ok


def test_volumes_spoiled_by_a_turn_of_the_head_are_flagged():
    runs = [
        mri.epi(n)
        for n in (
            "ax_asc_35sl_6",
            "ax_asc_36sl_9",
            "ax_desc_36sl_10",
            "ax_int_35sl_8",
            "ax_int_36sl_12",
        )
    ]
    volumes = [run.slicer[..., 0] for run in runs] + [run.slicer[..., 1] for run in runs[-2:]]
    assert pc.congeal(volumes, model="rigid").ok.tolist() == [True] * 5 + [False] * 2


def test_threads_change_no_bit(heads):
    one, two = (pc.congeal(heads[0][:3], workers=n) for n in (1, 2))
    assert np.array_equal(matrices(one), matrices(two))

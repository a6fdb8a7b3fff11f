"""congeal, align and warp on nibabel images."""

import pickle
import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycongeal as pc
from heads import (
    GRIDS,
    POINTS,
    POSES,
    assert_plain_header,
    grid,
    labels,
    pose,
    scan,
    series,
    spread,
    voxels,
)

TYPES = [(np.float32, 1e-3), (np.int16, 900), (np.uint8, 90), (np.float64, 1e5)]
SCANS = [scan(p, g, *kind) for p, g, kind in zip(POSES, GRIDS, TYPES, strict=True)]
STILL = pc.Transform.identity(3)
WORLD = pc.Transform(np.eye(4), space="world")


@pytest.fixture(scope="module")
def result():
    return pc.congeal(SCANS)


def test_mixed_grids_types_and_scales_align_in_the_world(result):
    assert result.ok.all()
    assert (result.model, result.motion) == ("affine", None)
    assert {t.space for t in result.transforms} == {"world"}
    assert spread(result.transforms, POSES) < 0.6
    assert spread(pc.congeal(SCANS, features="intensity").transforms, POSES) < 0.4
    assert result.valid.shape == (4, *result.template.shape)
    for given, moved, t in zip(SCANS, result.aligned, result.transforms, strict=True):
        assert voxels(moved).dtype == moved.get_data_dtype() == given.get_data_dtype()
        assert_array_equal(voxels(moved), voxels(pc.warp(given, t, like=result.template)))
    for image in (*result.aligned, result.template, result.before):
        assert_plain_header(image)
        assert_array_equal(image.affine, result.template.affine)


def test_no_scan_outweighs_the_others_in_the_template(result):
    seen = result.valid.all(axis=0)
    shares = [voxels(image)[seen] / voxels(image)[seen].mean() for image in result.aligned]
    template = voxels(result.template)[seen]
    assert_allclose(template / template.mean(), np.mean(shares, axis=0), atol=0.02)


def test_a_result_pickles_and_plots(result):
    copy = pickle.loads(pickle.dumps(result))
    assert_array_equal(copy.before.get_fdata(), result.before.get_fdata())
    assert result.before.slicer[:5].shape[0] == 5
    assert copy.plot().width > 600


def test_files_folders_and_threads_change_nothing(tmp_path):
    paths = [tmp_path / name for name in ("a.nii", "b.nii.gz", "c.mgz", "d.hdr")]
    for image, path in zip(SCANS, paths, strict=True):
        nib.save(image, path)
    loaded = [nib.load(path) for path in paths]
    expected = pc.congeal(iter(loaded), workers=1)
    for image in loaded:
        image.get_fdata()
    for items in (tmp_path, loaded, [*paths[:2], *loaded[2:]]):
        found = pc.congeal(items, workers=3)
        assert found.transforms == expected.transforms
        assert_array_equal(voxels(found.aligned[1]), voxels(expected.aligned[1]), strict=True)
    assert found.names[:3] == ("a.nii", "b.nii.gz", "c.mgz")
    assert isinstance(found.aligned[2], nib.MGHImage)

    nib.save(labels(POSES[0]), tmp_path / "a_seg.nii")
    with pytest.warns(UserWarning, match=r"left out, as label maps: a_seg\.nii"):
        assert pc.congeal(tmp_path).transforms == expected.transforms


@pytest.mark.parametrize("reference", [-3, SCANS[1]])
def test_a_reference_fixes_the_grid_and_the_pose(reference):
    found = pc.congeal(SCANS, reference=reference)
    assert found.template.shape == SCANS[1].shape
    assert_allclose(found.template.affine, SCANS[1].affine)
    assert spread([*found.transforms, STILL], [*POSES, POSES[1]]) < 0.6


def test_init_places_the_template_anywhere():
    far = pc.Transform.translation((900, 0, -400))
    found = pc.congeal(SCANS, init=[far @ pose(i, 2, 2) @ p.inverse for i, p in enumerate(POSES)])
    assert spread(found.transforms, POSES) < 0.6
    assert_allclose(found.transforms[0](POSES[0](POINTS)), far(POINTS), atol=4)
    assert voxels(found.aligned[1]).sum() == pytest.approx(voxels(SCANS[1]).sum(), rel=0.05)


def test_a_mask_image_fixes_the_grid_and_an_array_lies_on_the_templates(result):
    inside = voxels(result.template) > 0.1 * voxels(result.template).max()
    centre = nib.affines.apply_affine(result.template.affine, np.argwhere(inside).mean(axis=0))
    coarse = scan(where=grid((30, 30, 30), (-5, 5, 5), centre=centre))
    mask = pc.warp(nib.Nifti1Image(inside.astype("u1"), result.template.affine), STILL, like=coarse)
    for given, like in ((mask, mask), (inside, result.template)):
        found = pc.congeal(SCANS, mask=given)
        assert_allclose(found.template.affine, like.affine)
        assert spread([*found.transforms, result.transforms[0]], [*POSES, POSES[0]]) < 0.6
    with pytest.raises(ValueError, match=r"mask is empty, or .* outside"):
        pc.congeal(SCANS, mask=labels(), reference=3)


def test_item_masks_are_placed_by_their_headers():
    shape, affine = GRIDS[0]
    left = nib.Nifti1Image((np.indices(shape)[0] < 24).astype("u1"), affine)
    found = pc.congeal(SCANS[:3], item_masks=[None, left, None], reference=1)
    x = nib.affines.apply_affine(SCANS[1].affine, np.argwhere(found.valid[1]))[:, 0]
    assert 24 < x.max() < 28


def test_shape_crops_or_pads_about_the_centre(result):
    shape = np.add(result.template.shape, (4, -2, 0))
    found = pc.congeal(SCANS, shape=shape)
    assert found.transforms == result.transforms
    gaps = np.abs(voxels(found.template)[2:-2] - voxels(result.template)[:, 1:-1])
    # An integer scan's voxel that falls on a half may round either way.
    assert np.mean(gaps > 1e-3) < 1e-3
    assert gaps.max() < 2


def test_a_time_series_gives_one_image_and_a_motion_table(tmp_path):
    from scipy.spatial.transform import Rotation

    rng = np.random.default_rng(0)
    shifts, angles = rng.uniform(-2, 2, (6, 3)), rng.uniform(-0.08, 0.08, (6, 3))
    shifts[0] = angles[0] = 0
    turns = Rotation.from_euler("xyz", angles).as_matrix()
    image = series([*map(pc.Transform, map(nib.affines.from_matvec, turns, shifts))])
    away = nib.affines.from_matvec(np.eye(3), [30, -40, 50])
    image = nib.Nifti1Image(image.dataobj, away @ image.affine, image.header)
    found = pc.congeal(image, reference=0)
    assert (found.model, found.aligned.shape) == ("rigid", image.shape)
    assert found.aligned.header.get_zooms() == image.header.get_zooms()
    assert found.aligned.header.get_xyzt_units() == ("mm", "sec")
    assert_array_equal(voxels(pc.warp(image, found.transforms)), voxels(found.aligned))
    assert_allclose(voxels(found.before), voxels(image).mean(axis=-1), rtol=1e-6)

    motion = found.motion
    assert_allclose(motion.center, [30, -40, 50])
    assert_allclose(motion.translations, shifts, atol=0.06)
    assert_allclose(motion.rotations, angles, atol=2e-3)
    steps = np.abs(np.diff(shifts, axis=0)).sum(1) + 50 * np.abs(np.diff(angles, axis=0)).sum(1)
    assert_allclose(motion.framewise_displacement, [0, *steps], atol=0.3)
    motion.save(tmp_path / "m.tsv")
    table = np.genfromtxt(tmp_path / "m.tsv", names=True)
    assert_allclose(table["rot_z"], motion.rotations[:, 2], atol=1e-8)
    assert np.isnan(table["framewise_displacement"][0])


def test_align_answers_in_the_world():
    found = pc.align(SCANS[3], SCANS[1], model="rigid")
    assert found.transform.space == "world"
    assert spread([found.transform, STILL], [POSES[3], POSES[1]]) < 0.4
    truths = [POSES[0] @ p.inverse for p in POSES[1:]]
    masks = [None, labels(POSES[2]), None]
    many = pc.align_many(SCANS[1:], SCANS[0], init=truths, source_mask=masks)
    assert spread([STILL, *(one.transform for one in many)], POSES) < 0.6


@pytest.mark.parametrize(("shape", "tilt"), [((36, 44, 1), 0), ((36, 1, 30), 15), ((36, 44), 0)])
def test_slices_move_within_their_plane(shape, tilt):
    where = grid((*shape, 1)[:3], tilt=tilt, centre=(0, 0, 6))
    normal = where[1][:3, where[0].index(1)]
    poses = [pc.Transform.rotation(d, axis=normal, center=(9, 0, 6)) for d in (0, 7, -5)]
    images = [nib.Nifti1Image(voxels(scan(p, where)).reshape(shape), where[1]) for p in poses]
    found = pc.congeal(images, model="rigid", reference=0)
    assert (found.transforms[1].ndim, found.aligned[1].shape) == (2, shape)
    assert_allclose(found.aligned[1].affine, where[1], atol=1e-9)
    assert np.abs(voxels(found.aligned[1]) - voxels(images[0])).mean() < 1
    assert_allclose(voxels(pc.warp(images[1], poses[1].inverse)), voxels(found.aligned[1]), atol=3)
    assert found.plot().width > 200
    turn = pc.align(images[1], images[0], model="rigid").transform
    assert_allclose(turn.matrix, found.transforms[1].matrix, atol=0.3)


def test_warp_moves_a_scan_as_the_transform_moves_points():
    moved = pc.warp(scan(where=GRIDS[1]), POSES[2], like=SCANS[2], order=3)
    assert np.abs(voxels(moved) - voxels(scan(POSES[2], GRIDS[2]))).mean() < 0.2
    assert_plain_header(moved)
    wide = nib.Nifti1Image(voxels(labels()).astype("i4") * 1_000_003, GRIDS[0][1])
    moved = voxels(pc.warp(wide, POSES[2], like=SCANS[2], order=0))
    assert_array_equal(np.unique(moved), np.unique(voxels(wide)), strict=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pc.congeal(SCANS[0]), "one volume.*use align"),
        (lambda: pc.congeal([SCANS[0], voxels(SCANS[0])]), r"items\[0\] is a scan but items\[1\]"),
        (lambda: pc.congeal([SCANS[0], SCANS[0].slicer[:, :, 9:10]]), "cannot mix"),
        (lambda: pc.congeal(SCANS, spacing=2), "from its header"),
        (lambda: pc.congeal(SCANS, reference=voxels(SCANS[0])), "reference must be a nibabel"),
        (lambda: pc.congeal(SCANS, init=[pc.Transform(STILL, space="index")] * 4), "index space"),
        (lambda: pc.congeal(SCANS, item_masks=[np.ones((3, 3, 3))] * 4), "has shape"),
        (lambda: pc.congeal(np.ones((2, 9, 9, 9)), mask=SCANS[0]), "mask is a scan"),
        (lambda: pc.align(SCANS[0], voxels(SCANS[0])), "target must be a nibabel"),
        (lambda: pc.align(voxels(SCANS[0]), SCANS[0]), "target is a scan"),
        (lambda: pc.align(series([STILL] * 2), SCANS[0]), "use align_many"),
        (lambda: pc.warp(SCANS[0], pc.Transform(STILL, space="index")), "index space"),
        (lambda: pc.warp(voxels(SCANS[0]), WORLD), "world space"),
        (lambda: pc.warp(voxels(SCANS[0]), STILL, like=SCANS[0]), "like must be an array"),
        (lambda: pc.warp(SCANS[0], STILL, like=voxels(SCANS[0])), "like must be a nibabel"),
        (lambda: pc.warp(SCANS[0], pc.Transform.identity(2)), "is 2-D"),
        (lambda: pc.warp(SCANS[0], [STILL] * 2), "2 transforms for the 1 volume"),
    ],
)
def test_misuse_names_the_cure(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_arrays_do_not_import_nibabel():
    code = "import sys, numpy, pycongeal as pc; pc.congeal(numpy.ones((2, 9, 9))); "
    code += "sys.exit('nibabel' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

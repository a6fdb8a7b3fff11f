"""`find_anchors` and `locate`, on made-up subjects whose deformations are known."""

import pickle

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

import pycongeal as pc
from bench import mri

SHAPES = {2: (130, 160), 3: (44, 50, 56)}


def texture(shape, seed, sigma=2.0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return (field / field.std()).astype(np.float32)


def subject(ndim, seed, *, bend=1.0, common=None):
    """A bent, noisy copy of one texture, and the map from its indices to the texture's."""
    rng, shape = np.random.default_rng(seed), SHAPES[ndim]
    waves, phases = rng.normal(0, 3 / shape[0], (ndim, ndim)), rng.uniform(0, 6.3, ndim)

    def to_common(points):
        return points + bend * np.sin(points @ waves + phases)

    indices = np.moveaxis(to_common(np.moveaxis(np.indices(shape), 0, -1)), -1, 0)
    common = texture(shape, 99) if common is None else common
    image = ndimage.map_coordinates(common, indices, order=1, mode="mirror")
    return (5 + image + rng.normal(0, 0.1, shape)).astype(np.float32), to_common


def subjects(ndim, **options):
    images, maps = zip(*(subject(ndim, seed, **options) for seed in range(6)), strict=True)
    return np.array(images), maps


@pytest.fixture(scope="module", params=[2, 3])
def study(request):
    items, maps = subjects(request.param)
    anchors = pc.find_anchors(items, count=12)
    # Each anchor's place in the texture, by each subject's account.
    places = np.array([f(points) for f, points in zip(maps, anchors.item_points, strict=True)])
    return items, anchors, places


@pytest.fixture(scope="module")
def flat():
    items = subjects(2)[0]
    return items, pc.find_anchors(items, count=12)


def test_anchors_are_spread_and_best_first(study):
    items, anchors, _ = study
    assert anchors.points.shape == (12, items.ndim - 1)
    assert pdist(anchors.points).min() >= anchors.window
    assert (np.diff(anchors.scores) <= 0).all()
    assert anchors.scores[-1] > 0.8
    assert len(repr(anchors)) < 70
    assert anchors.plot().width > 300


def test_an_anchor_is_the_same_place_in_every_item(study):
    _, anchors, places = study
    assert anchors.item_found.all()
    assert np.linalg.norm(places - places.mean(0), axis=-1).max() < 0.4
    assert np.abs(anchors.item_points - anchors.points).max() > 0.8
    np.testing.assert_allclose(anchors.item_points.mean(0), anchors.points, atol=0.15)


def test_locate_follows_a_new_subject_in_another_pose_and_light(study):
    items, anchors, places = study
    ndim = items.ndim - 1
    image, to_common = subject(ndim, 50, bend=1.5)
    axis = {"axis": (1, 0.3, 0)} if ndim == 3 else {}
    pose = pc.Transform.rotation(8, center=np.array(image.shape) / 2, **axis)
    pose = pc.Transform.translation([3, 4, 2][:ndim]) @ pose
    moved = pc.warp(image, pose, shape=np.add(image.shape, 6), order=3, fill=np.nan)
    located = anchors.locate(moved * np.linspace(1e-6, 2e-6, moved.shape[-1]))
    assert located.ok
    assert located.found.all()
    assert located.transform.space == "index"
    assert np.abs(to_common(pose.inverse(located.points)) - places.mean(0)).max() < 0.5
    assert np.abs(located.transform(located.points) - anchors.points).mean() < 0.6


def test_blank_and_unrelated_images_are_not_ok(study):
    items, anchors, _ = study
    shape = items.shape[1:]
    others = [texture(shape, seed) for seed in range(3)]
    for image in (np.zeros(shape), np.full(shape, np.nan), texture(shape, 0, 0), *others):
        located = anchors.locate(image)
        assert not located.ok
        assert not located.found.any()
        assert "found" in repr(located)
        with pytest.raises(pc.AlignmentError, match="0 of 12"):
            _ = located.transform


@pytest.mark.parametrize("spoil", ["missing", "replaced"])
def test_a_spoiled_anchor_is_not_found_and_does_not_bend_the_transform(flat, spoil):
    items, anchors = flat
    image, (row, col) = items[0].copy(), anchors.item_points[0, 0].round().astype(int)
    box = np.s_[max(row - 12, 0) : row + 13, max(col - 12, 0) : col + 13]
    image[box] = np.nan if spoil == "missing" else 5 + texture(image.shape, 7)[box]
    located, whole = anchors.locate(image), anchors.locate(items[0])
    assert located.ok
    assert not located.found[0]
    assert located.found.sum() >= 10
    assert np.abs(located.transform(whole.points) - whole.transform(whole.points)).max() < 0.6
    np.testing.assert_allclose(located.transform(located.points[0]), anchors.points[0], atol=1e-6)


@pytest.mark.parametrize("ndim", [2, 3])
def test_there_are_no_anchors_in_noise_blanks_or_stripes(ndim):
    shape = SHAPES[ndim]
    stripes = np.sin(np.indices(shape)[-2:].sum(0) / 3).astype(np.float32)
    for items in (
        [texture(shape, seed) for seed in range(6)],
        [texture(shape, seed) for seed in range(2)],
        np.zeros((3, *shape)),
        [stripes + 0.1 * texture(shape, seed, 0) for seed in range(6)],
    ):
        anchors = pc.find_anchors(items)
        assert anchors.points.shape == (0, ndim)
    assert not anchors.locate(stripes).ok
    assert anchors.plot().width > 300


def test_few_good_places_give_few_anchors():
    spots = np.zeros(SHAPES[2], np.float32)
    spots[[40, 90], [50, 120]] = 600
    items = subjects(2, common=ndimage.gaussian_filter(spots, 3))[0]
    anchors = pc.find_anchors(items)
    nearest = np.linalg.norm(anchors.points[:, None] - np.argwhere(spots), axis=-1).min(1)
    assert len(anchors) == 2
    assert nearest.max() < anchors.window / 2
    assert anchors.locate(items[0]).status is not pc.Status.OK


def test_anchors_avoid_where_the_subjects_differ():
    items = subjects(2)[0]
    for seed, item in enumerate(items):
        item[:, 80:] = 5 + texture((130, 80), seed)
    anchors = pc.find_anchors(items, count=40)
    assert len(anchors) >= 6
    assert anchors.points[:, 1].max() < 85


def test_mask_and_window(flat):
    mask = np.zeros(SHAPES[2], bool)
    mask[60:] = True
    anchors = pc.find_anchors(flat[0], mask=mask, window=34)
    assert len(anchors) >= 2
    assert anchors.points[:, 0].min() >= 60
    assert anchors.window == 34


def test_given_points_become_the_anchors():
    items, maps = subjects(2)
    points = [[60.5, 70.25], [30, 120], [100, 30], [0, 0]]
    anchors = pc.find_anchors(items, points=points, spacing=0.3)
    np.testing.assert_allclose(anchors.points, points, atol=1e-9)
    places = np.array([f(at[:3]) for f, at in zip(maps, anchors.item_points, strict=True)])
    assert np.abs(places - places.mean(0)).max() < 0.3
    assert anchors.locate(items[0]).found[:3].all()


def test_units_threads_and_layout_change_nothing(flat):
    items, anchors = flat
    for workers in (1, 3):
        again = pc.find_anchors(np.asfortranarray(items), count=12, workers=workers)
        np.testing.assert_array_equal(again.item_points, anchors.item_points)
    scaled = pc.find_anchors(items * 1e-6, count=12, spacing=(0.001, 0.001))
    np.testing.assert_allclose(scaled.item_points, anchors.item_points, atol=0.01)
    np.testing.assert_allclose(
        scaled.locate(items[0]).points, anchors.locate(items[0]).points, atol=0.01
    )


def test_uneven_and_different_spacing(flat):
    items = flat[0]
    anchors = pc.find_anchors(items[:, ::2], count=12, spacing=(2, 1))
    located = anchors.locate(items[0], spacing=1)
    np.testing.assert_allclose(located.points, anchors.item_points[0] * [2, 1], atol=0.5)
    np.testing.assert_allclose(located.transform(located.points), anchors.points, atol=1.5)


def test_a_long_set_and_colour(flat):
    items = flat[0]
    anchors = pc.find_anchors(np.tile(items[..., None], (7, 1, 1, 3)), count=5)
    assert anchors.item_found.all()
    np.testing.assert_array_equal(anchors.item_points[:6], anchors.item_points[-6:])


def test_a_congeal_result_lends_its_ok_items(flat):
    result = pc.congeal([np.zeros(SHAPES[2]), *flat[0]])
    anchors = pc.find_anchors(result, count=5)
    assert np.isnan(anchors.item_points[0]).all()
    assert not anchors.item_found[0].any()
    alone = pc.find_anchors(result.aligned[1:], count=5)
    np.testing.assert_array_equal(anchors.item_points[1:], alone.item_points)


def test_saving_and_pickling(study, tmp_path):
    items, anchors, _ = study
    anchors.save(tmp_path / "a.npz")
    expected = pickle.loads(pickle.dumps(anchors.locate(items[0])))
    for copy in (pc.Anchors.load(tmp_path / "a.npz"), pickle.loads(pickle.dumps(anchors))):
        np.testing.assert_array_equal(copy.item_points, anchors.item_points)
        np.testing.assert_array_equal(copy.locate(items[0]).points, expected.points)


def test_damaged_files_raise(flat, tmp_path):
    items, anchors = flat
    anchors.save(path := tmp_path / "a.npz")
    fields = dict(np.load(path))
    for name, value in [("windows", np.zeros(5)), ("side", 10**9), ("mean", np.zeros(3))]:
        np.savez(path, **fields | {name: value})
        with pytest.raises(ValueError, match=r"a\.npz|do not fit"):
            pc.Anchors.load(path).locate(items[0])


@pytest.mark.parametrize("far", [0, 5e9])
def test_scans_have_anchors_inside_the_body_in_millimetres(far):
    shape = SHAPES[3]
    radius = np.linalg.norm((np.moveaxis(np.indices(shape), 0, -1) / shape - 0.5), axis=-1)
    body = np.where(radius < 0.42, (texture(shape, 99) + texture(shape, 98, 6)) / 2, -5).astype(
        np.float32
    )
    items = subjects(3, common=body)[0]
    affine = from_matvec([[0, 0, 2], [-2, 0, 0], [0, 2, 0]], np.array([-40.0, 30, 9]) + far)
    anchors = pc.find_anchors([nib.Nifti2Image(item, affine) for item in items], count=10)
    indices = apply_affine(np.linalg.inv(affine), anchors.points).round().astype(int)
    assert len(anchors) == 10
    assert radius[tuple(indices.T)].max() < 0.45

    # The same voxels, stored along other axes, of a subject who lay turned and elsewhere.
    pose = pc.Transform.rotation(40, axis=(1, 1, 0), center=np.full(3, far + 25.0)).matrix
    located = anchors.locate(nib.Nifti2Image(items[0].T, pose @ affine[:, [2, 1, 0, 3]]))
    assert located.ok
    assert located.transform.space == "world"
    expected = apply_affine(pose, anchors.item_points[0])
    np.testing.assert_allclose(located.points, expected, atol=0.6, rtol=0)
    with pytest.raises(TypeError, match="Nifti1Image"):
        anchors.locate(items[0])


def test_anchors_in_real_heads_lie_in_the_brain_and_survive_any_pose():
    scans, labels = mri.ixi(0, 7)
    result = pc.congeal(scans[:6])
    anchors = pc.find_anchors(result)
    pose = pc.Transform.rotation(120, axis=(1, 1, 0.3))
    located = anchors.locate(nib.Nifti1Image(scans[6].dataobj, pose.matrix @ scans[6].affine))
    assert located.found.sum() >= 18
    brain = mri.world_points(labels[6], labels[6].dataobj)
    outside = KDTree(brain).query(pose.inverse(located.points))[0]
    assert outside.max() < anchors.window / 2


def test_slices_and_masks_as_scans(flat):
    affine = np.diag([0.5, 0.5, 3, 1])
    scans = [nib.Nifti1Image(item, affine) for item in flat[0]]
    mask = np.zeros(SHAPES[2], np.uint8)
    mask[60:] = 1
    for given in (mask, nib.Nifti1Image(mask, affine)):
        anchors = pc.find_anchors(scans, mask=given, count=6)
        assert anchors.points.shape == (6, 2)
        assert anchors.points[:, 0].min() >= 30
    assert anchors.plot().width > 300
    with pytest.raises(ValueError, match="mask has shape"):
        pc.find_anchors(scans, mask=mask.T)


def test_bad_input(flat):
    items, anchors = flat
    scans = [nib.Nifti1Image(items[i], np.diag([1 + i, 1, 1, 1])) for i in (0, 1)]
    for given, options, message in [
        ([items[0], items[1, 5:]], {}, "congeal"),
        (scans, {}, "congeal"),
        (scans[:1], {}, "two items"),
        (scans[:1] * 2, {"spacing": 2}, "spacing"),
        (items, {"count": 0}, "count"),
        (items, {"points": [[5, 900]]}, "points"),
        (items, {"points": [[5, np.nan]]}, "points"),
        (items, {"points": [5, 5]}, "points"),
        (items, {"window": 3}, "window"),
        (items, {"window": 1e9}, "window"),
        (items, {"window": np.nan}, "window"),
        (items, {"mask": np.zeros(SHAPES[2])}, "mask"),
        (items, {"mask": np.ones((5, 5))}, "mask"),
    ]:
        with pytest.raises(ValueError, match=message):
            pc.find_anchors(given, **options)
    with pytest.raises(ValueError, match="3-D"):
        anchors.locate(items)


def test_progress_can_cancel(flat):
    def stop(_fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pc.find_anchors(flat[0], progress=stop)

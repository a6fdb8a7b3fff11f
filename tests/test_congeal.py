"""Planted motion is recovered, under every model and option."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import pycongeal as pc
from bench import planted
from sets import MOTIONS, moved_set, worst_error


def centre_of(shape):
    return (np.array(shape) - 1) / 2


@pytest.mark.parametrize("criterion", ["entropy", "variance"])
@pytest.mark.parametrize("features", ["auto", "intensity", "contrast", "bins"])
@pytest.mark.parametrize("model", MOTIONS)
def test_images(model, features, criterion):
    images, poses = moved_set(model)
    result = pc.congeal(images, model=model, features=features, criterion=criterion)
    assert result.ok.all()
    assert worst_error(result, poses) < 0.06
    assert result.entropy[-1] < result.entropy[0]


@pytest.mark.parametrize("model", ["translation", "rigid", "similarity", "affine"])
def test_volumes(model):
    volumes, poses = moved_set(model, 5, (30, 36, 44))
    result = pc.congeal(volumes, model=model)
    assert result.ok.all()
    assert worst_error(result, poses) < 0.03


@settings(max_examples=25)
@given(st.integers(2, 9), st.integers(40, 130), st.integers(40, 130), st.integers(0, 999))
def test_any_count_and_shape(count, rows, cols, seed):
    images, poses = moved_set("rigid", count, (rows, cols), seed=seed)
    result = pc.congeal(images, model="rigid")
    assert result.ok.all()
    assert worst_error(result, poses) < 0.06


@pytest.mark.parametrize("shape", [(700, 900), (70, 90, 110)])
def test_large_items_are_sampled_in_tiles_and_stay_exact(shape):
    images, poses = moved_set("rigid", 3, shape, shift=6, degrees=2)
    for features in ("intensity", "contrast"):
        result = pc.congeal(images, model="rigid", features=features)
        assert result.ok.all()
        assert worst_error(result, poses) < 0.02


@pytest.mark.parametrize("motion", [{"shift": 25, "degrees": 30}, {"shift": 5, "degrees": 180}])
def test_motion_beyond_the_reach_of_steps(motion):
    images, poses = moved_set("rigid", 12, (120, 128), margin=120, **motion)
    result = pc.congeal(images, model="rigid")
    assert result.ok.all()
    assert worst_error(result, poses) < 0.05


def test_transforms_stay_in_their_model():
    images, _ = moved_set("affine")
    linear = {m: np.array(pc.congeal(images, model=m).transforms)[:, :2, :2] for m in MOTIONS}
    squared = {m: a @ a.swapaxes(1, 2) for m, a in linear.items()}
    assert (linear["translation"] == np.eye(2)).all()
    np.testing.assert_allclose(squared["rigid"] - np.eye(2), 0, atol=1e-10)
    scales = squared["similarity"][:, :1, :1]
    np.testing.assert_allclose(squared["similarity"] / scales - np.eye(2), 0, atol=1e-10)


@pytest.mark.parametrize("model", MOTIONS)
def test_the_gauge_stops_drift_and_shrinkage(model):
    images, _ = moved_set(model, 20)
    result = pc.congeal(images, model=model)
    centre = centre_of(images.shape[1:])
    np.testing.assert_allclose(
        np.mean([t(centre) for t in result.transforms], 0), centre, atol=0.02
    )
    local = np.array(
        [t(centre + np.eye(2) / 2) - t(centre - np.eye(2) / 2) for t in result.transforms]
    )
    assert abs(np.log(np.linalg.det(local)).mean()) < 2e-3
    np.testing.assert_allclose(local.mean(0), np.eye(2), atol=0.01)


def test_outputs_belong_together():
    images, _ = moved_set()
    images = (images.clip(0, 1) * 60000).astype(np.uint16)
    result = pc.congeal(images, model="rigid", order=3, fill=9)
    for image, t, aligned, valid in zip(
        images, result.transforms, result.aligned, result.valid, strict=True
    ):
        assert t.space == "index"
        np.testing.assert_array_equal(aligned, pc.warp(image, t, order=3, fill=9))
        np.testing.assert_array_equal(valid, pc.warp(np.ones(image.shape, bool), t))
    assert result.aligned.dtype == np.uint16
    mean = (result.aligned * result.valid).sum(0) / result.valid.sum(0).clip(1)
    np.testing.assert_allclose(result.template, mean, rtol=1e-6)
    np.testing.assert_allclose(result.before, images.mean(0), rtol=1e-6)


def test_identical_items_do_not_move():
    image = moved_set(count=1)[0][0]
    result = pc.congeal([image] * 3)
    assert result.ok.all()
    assert result.valid.all()
    np.testing.assert_allclose(result.template, image, atol=1e-4)


def test_reference_index_or_image_fixes_the_frame():
    images, poses = moved_set()
    expected = np.linalg.inv(poses[2]) @ poses
    by_index = pc.congeal(images, model="rigid", reference=2)
    np.testing.assert_array_equal(by_index.aligned[2], images[2])
    by_image = pc.congeal(np.delete(images, 2, 0), model="rigid", reference=images[2, :, 8:-8])
    assert by_image.aligned.shape == (7, 72, 80)
    crop = pc.Transform.translation((0, -8)).matrix
    for result, truth in ((by_index, expected), (by_image, crop @ np.delete(expected, 2, 0))):
        np.testing.assert_allclose(np.array(result.transforms), truth, atol=0.05)


def test_init_carries_items_that_no_search_would_find():
    images, poses = moved_set(count=6, shape=(80, 80))
    mirror = pc.Transform.linear([[1, 0], [0, -1]], center=centre_of((80, 80)))
    zoom = pc.Transform.scaling(0.5)
    items = [
        *images[:4],
        images[4, :, ::-1],
        pc.warp(images[5], zoom.inverse, shape=(159, 159), order=3),
    ]
    init = [*[pc.Transform.identity()] * 4, mirror, zoom]
    result = pc.congeal(items, model="rigid", init=init)
    assert result.ok.all()
    assert worst_error(result, poses @ np.array(init)) < 0.05


def test_items_of_different_sizes():
    images, poses = moved_set(shape=(90, 110))
    corners = [(0, 0), (4, 9), (10, 2), (7, 7), (0, 12), (3, 3), (9, 0), (1, 5)]
    items = [
        im[y : 80 + i, x : 110 - 2 * i]
        for i, (im, (y, x)) in enumerate(zip(images, corners, strict=True))
    ]
    result = pc.congeal(items, model="rigid", shape=(100, 120))
    assert result.aligned.shape == (8, 100, 120)
    assert (
        worst_error(result, poses @ np.array([pc.Transform.translation(c) for c in corners])) < 0.05
    )


def test_spacing_makes_rigid_physical():
    volumes, poses = moved_set("rigid", 4, (48, 40, 44))
    world = np.diag([3.0, 1, 1, 1])
    result = pc.congeal(volumes[:, ::3], model="rigid", spacing=(1.5e-6, 5e-7, 5e-7))
    assert result.ok.all()
    assert worst_error(result, np.linalg.inv(world) @ poses @ world) < 0.05
    linear = (world @ np.array(result.transforms) @ np.linalg.inv(world))[:, :3, :3]
    np.testing.assert_allclose(linear @ linear.swapaxes(1, 2) - np.eye(3), 0, atol=1e-9)


@pytest.mark.parametrize("reference", [None, 0])
def test_mask_chooses_between_two_motions(reference):
    left, poses = moved_set("translation", shape=(80, 160), seed=1)
    right, _ = moved_set("translation", shape=(80, 160), seed=2)
    images = np.concatenate([left[..., :60], right[..., 60:]], -1)
    mask = np.zeros((80, 160), bool)
    mask[5:-5, 5:48] = True
    result = pc.congeal(images, model="translation", mask=mask, reference=reference)
    assert result.ok.all()
    assert worst_error(result, poses) < 0.06


@pytest.mark.parametrize("marker", ["item_masks", "nan", "inf", "masked array"])
def test_missing_pixels_are_left_out(rng, marker):
    images, poses = moved_set()
    clean = pc.congeal(images, model="rigid")
    missing = rng.random(images.shape) < 0.02
    missing[::2, 10:40, 20:50] = True
    images[missing] = {"nan": np.nan, "inf": -np.inf}.get(marker, 1e30)
    if marker == "masked array":
        images = np.ma.array(images, mask=missing)
    masks = ~missing if marker == "item_masks" else None
    result = pc.congeal(images, model="rigid", item_masks=masks)
    assert result.ok.all()
    assert worst_error(result, poses) < 0.06
    assert np.abs(result.template - clean.template)[8:-8, 8:-8].max() < 0.05


def test_every_channel_counts():
    """The channels sum to a constant, so a grey version would be blank."""
    images, poses = moved_set()
    colour = np.stack([images, 1 - images, np.ones_like(images)], -1)
    result = pc.congeal(colour, model="rigid")
    assert result.template.shape == (72, 96, 3)
    assert worst_error(result, poses) < 0.03
    first = pc.congeal(np.moveaxis(colour, -1, 1), model="rigid", channel_axis=0)
    np.testing.assert_array_equal(np.moveaxis(first.aligned, 1, -1), result.aligned)
    assert first.plot().size == result.plot().size


@pytest.mark.parametrize("features", ["intensity", "bins"])
def test_entropy_resists_occluders_better_than_variance(rng, features):
    images, poses = moved_set(count=20)
    for image in images[::2]:
        row, col = rng.integers(0, 45, 2)
        image[row : row + 25, col : col + 25] = rng.integers(2)
    entropy = worst_error(pc.congeal(images, model="rigid", features=features), poses)
    plain = pc.congeal(images, model="rigid", features="intensity", criterion="variance")
    variance = worst_error(plain, poses)
    assert entropy < min(0.15, variance / 2)


def test_auto_features_follow_the_data(rng):
    images, poses = moved_set()
    gains = rng.uniform(0.2, 3, (8, 1, 1))
    shading = np.exp([3 * (ndimage.zoom(rng.random((3, 3)), (24, 32)) - 0.5) / 2 for _ in images])
    for lit, features in ((images * gains + gains**2, "intensity"), (images * shading, "contrast")):
        result = pc.congeal(lit, model="rigid")
        assert result.features == features
        assert worst_error(result, poses) < 0.08


@pytest.mark.parametrize("reference", [None, 1])
def test_bounds_hold_and_those_held_back_are_flagged(reference):
    images, poses = moved_set("affine", 12)
    centre = centre_of(images.shape[1:])
    bounds = {"max_shift": 3.0, "max_rotation": 5.0, "max_scale": 1.05}
    result = pc.congeal(images, reference=reference, **bounds)
    for t in result.transforms:
        left, stretches, right = np.linalg.svd(t.matrix[:2, :2])
        assert np.linalg.norm(t(centre) - centre) <= 3 + 1e-9
        assert np.degrees(np.arccos(min((left @ right)[0, 0], 1))) <= 5 + 1e-6
        assert np.abs(np.log(stretches)).max() <= np.log(1.05) + 1e-9
    assert not result.ok.all()
    assert result.ok.sum() < 2 or worst_error(result, poses, result.ok) < 0.5
    loose = pc.congeal(images, reference=reference, max_shift=20, max_rotation=30, max_scale=1.5)
    assert loose.ok.all()
    assert worst_error(loose, poses) < 0.05


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e-30,
        lambda x: x * 1e30,
        lambda x: x.astype(float) * 1e-200,
        lambda x: x.astype(float) + 1e9,
    ],
)
def test_units_of_intensity_change_nothing(change):
    images, _ = moved_set()
    found, expected = (
        np.array(pc.congeal(x, model="rigid").transforms) for x in (change(images), images)
    )
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i2", "i8", "f2", "f8", "?"])
def test_pixel_types_and_layouts(dtype):
    images, poses = moved_set()
    images = images > 0.5 if dtype == "?" else (images.clip(0, 1) * 250).astype(dtype)
    result = pc.congeal(images, model="rigid")
    assert result.aligned.dtype == images.dtype
    assert result.template.dtype.kind == "f"
    assert worst_error(result, poses) < 0.1
    for same in (list(images), np.asfortranarray(images), iter(images[:, ::-1].copy()[:, ::-1])):
        assert pc.congeal(same, model="rigid").transforms == result.transforms


def test_a_pattern_that_nearly_repeats(rng):
    spots = np.zeros((220, 260))
    spots[::24, ::24] = rng.uniform(0.3, 1, (10, 11))
    poses = planted.random_poses(10, (128, 160), rng, shift=17)
    images = planted.render(ndimage.gaussian_filter(spots, 2) * 25, poses, (128, 160))
    result = pc.congeal(images + rng.normal(0, 0.01, images.shape), model="translation")
    assert result.ok.all()
    assert worst_error(result, poses) < 0.1


def test_shared_padding_does_not_hold_items_in_place():
    images, poses = moved_set("translation")
    result = pc.congeal(np.pad(images + 2, ((0, 0), (8, 8), (5, 0))), model="translation")
    assert result.ok.all()
    assert worst_error(result, poses) < 0.05


def test_saturated_pixels_are_not_features(rng):
    images, poses = moved_set()
    frames = rng.poisson(100 + 400 * images).astype(np.uint16)
    frames[rng.random(frames.shape) < 5e-4] = 65535
    result = pc.congeal(frames, model="rigid")
    assert result.ok.all()
    assert worst_error(result, poses) < 0.15


def test_an_empty_channel_or_a_noisy_frame_is_no_cause_for_a_flag(rng):
    images, poses = moved_set(shape=(128, 160))
    empty = np.stack([images, rng.normal(0, 0.01, images.shape)], -1)
    images[::4] += rng.normal(0, 0.15, images[::4].shape)
    for items, axis in ((empty, -1), (images, None)):
        result = pc.congeal(items, model="rigid", channel_axis=axis)
        assert result.ok.all()
        assert worst_error(result, poses) < 0.3


def test_planted_error_sees_a_wrong_pose():
    _, poses = moved_set()
    wrong = poses.copy()
    wrong[3, 0, 2] += 2
    np.testing.assert_allclose(planted.errors(wrong, poses, (72, 96)), np.eye(8)[3] * 2, atol=1e-9)

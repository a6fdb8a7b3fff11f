"""A faint scene behind a pattern that is fixed to the sensor, against planted motion."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

import pycongeal as pc
from bench import planted, sensor, series

SHAPE = (112, 144)
PATTERNS = [*((kind,) for kind in sensor.KINDS), sensor.KINDS]


def behind(kinds, count, length, seed=0, degrees=0.0, **light):
    rng = np.random.default_rng(seed)
    poses = sensor.drift(count, length, rng, degrees, SHAPE)
    scene, fixed = planted.texture((200, 240), rng), sensor.pattern(kinds, SHAPE, rng)
    return sensor.film(scene, poses, SHAPE, fixed, rng, **{"contrast": 0.03, **light}), poses


def error(result, poses, shape=SHAPE):
    assert np.all(result.ok)
    return sensor.worst_error([t.matrix for t in result.transforms], poses, shape)


@pytest.mark.parametrize("kinds", PATTERNS, ids="+".join)
@pytest.mark.parametrize(("count", "length"), [(2, 6), (4, 3), (12, 20)])
def test_congeal_follows_the_scene(kinds, count, length):
    frames, poses = behind(kinds, count, length)
    assert error(pc.congeal(frames, model="rigid"), poses) < 0.5


@pytest.mark.parametrize("kinds", PATTERNS, ids="+".join)
def test_align_and_compound_follow_the_scene(kinds):
    frames, poses = behind(kinds, 4, 7, seed=1)
    pair = pc.align(frames[-1], frames[0], model="rigid")
    assert sensor.worst_error([np.eye(3), pair.transform.matrix], poses[[0, -1]], SHAPE) < 0.5
    assert error(pc.compound(frames), poses) < 0.5


@pytest.mark.parametrize("ordered", [False, True])
def test_a_burnt_in_time_stamp_and_scale_bar_do_not_hold_a_dim_scene(rng, ordered):
    frames, poses = series.jitter(series.cells((200, 240), rng), rng, 70, SHAPE, 4, photons=20)
    frames = frames.astype(np.uint8)
    for i, frame in enumerate(frames):
        cv2.putText(frame, f"00:{i:02}", (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255, 2)
        frame[100:104, 100:135] = 255
    assert error(pc.congeal(frames, model="rigid", ordered=ordered), poses) < 0.2


@pytest.mark.parametrize("seed", range(3))
def test_a_long_drift_prints_no_scene_into_the_shading(seed):
    rng = np.random.default_rng(seed)
    frames, poses, blank = series.long_drift(
        planted.texture((200, 340), rng), rng, shape=(128, 128), photons=1e4
    )
    shading = np.exp(-1.2 * ((np.indices((128, 128)) / 64 - 1) ** 2).sum(0))
    frames = rng.poisson(frames * shading / 60 + 3) + 1000 * (rng.random((128, 128)) < 0.002)
    result = pc.congeal(frames, ordered=True)
    np.testing.assert_array_equal(result.ok, ~blank)
    assert series.errors(np.array(result.transforms)[~blank], poses[~blank], (128, 128)).max() < 0.5


def test_a_scene_too_faint_for_a_pair_is_found_in_a_long_set(rng):
    shifts = np.linspace(-0.5, 0.5, 24)[:, None] * [8, 12]
    rows, cols = np.indices((192, 192))
    dust = 1.0
    for y, x, radius in rng.uniform([0, 0, 2], [192, 192, 6], (25, 3)):
        dust *= 1 - 0.5 * np.exp(-((rows - y) ** 2 + (cols - x) ** 2) / 2 / radius**2)
    views = series.shifted_views(planted.texture((240, 240), rng), shifts, (192, 192))
    frames = np.array([rng.poisson((450 + 50 * view) * dust) for view in views])
    result = pc.congeal(frames, model="translation")
    assert error(result, series.shifts_as_poses(shifts), (192, 192)) < 1.5


def test_a_slight_turn_or_zoom_is_not_taken_for_a_pattern():
    """It leaves a part of the view at rest while the rest moves."""
    shape = (200, 200)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        scene = planted.texture((230, 230), rng, 1) * sensor.cells((230, 230), rng, 0.15)
        poses = planted.random_poses(2, shape, rng, shift=1, degrees=0.9, scale=0.015)
        frames = planted.render(scene, poses, shape) + rng.normal(0, 0.002, (2, *shape))
        assert error(pc.congeal(frames, model="similarity"), poses, shape) < 0.03


def test_a_shift_by_a_fraction_of_a_pixel_is_not_taken_for_a_pattern():
    shape = (200, 200)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        poses = planted.random_poses(2, shape, rng, shift=0.25)
        frames = planted.render(planted.texture((230, 230), rng, 3), poses, shape)
        frames += rng.normal(0, 0.01, frames.shape)
        assert error(pc.congeal(frames, model="translation"), poses, shape) < 0.03


def test_saturated_beads_at_rest_are_no_overlay():
    shape = (292, 332)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        beads = cv2.GaussianBlur(1.0 * (rng.random(shape) < 3e-3), (0, 0), 0.8)
        frames = rng.normal(9 + 1150 * beads, 2, (6, *shape)).clip(0, 255).astype(np.uint8)
        # Masks rule out the search for an overlay, and these hide nothing.
        plain = pc.congeal(frames, model="rigid", item_masks=np.ones(frames.shape, bool))
        assert_allclose(pc.congeal(frames, model="rigid").scores, plain.scores, atol=1e-4)


def test_align_many_mends_every_source():
    frames, poses = behind(("dust", "pixel gain"), 20, 16)
    results = pc.align_many(frames[5:], frames[0], model="translation")
    found = [np.eye(3), *(result.transform.matrix for result in results)]
    assert sensor.worst_error(found, poses[np.r_[0, 5:20]], SHAPE) < 0.5


def test_a_scene_that_turns_and_bleaches():
    frames, poses = behind(sensor.KINDS, 20, 12, degrees=1, contrast=0.05, bleaching=0.7)
    assert error(pc.congeal(frames, model="rigid"), poses) < 0.5


@pytest.mark.parametrize("kinds", [("hot pixels", "vignetting"), sensor.KINDS], ids="+".join)
def test_a_long_series_with_blank_frames(kinds):
    rng, count, blank = np.random.default_rng(2), 200, [40, 100, 101]
    poses = np.tile(np.eye(3), (count, 1, 1))
    poses[:, :2, 2] = np.linspace(-0.75, 0.75, count)[:, None] * [0.4 * SHAPE[0], SHAPE[1]]
    gain, offset = fixed = sensor.pattern(kinds, SHAPE, rng)
    frames = sensor.film(planted.texture((200, 400), rng), poses, SHAPE, fixed, rng, 0.1, 3000, 0.8)
    frames[blank] = rng.poisson(3000 * (0.5 * gain + offset).clip(0), (3, *SHAPE))
    result = pc.congeal(frames, ordered=True)
    assert np.flatnonzero(~result.ok).tolist() == blank
    found = np.array([t.matrix for t in result.transforms])
    assert sensor.worst_error(found[result.ok], poses[result.ok], SHAPE) < 0.5


def test_colour_masks_and_units():
    parts = [behind(sensor.KINDS, 5, 8, contrast=contrast) for contrast in (0.02, 0.03, 0.04)]
    frames, poses = 1e-9 * np.stack([part[0] for part in parts], -1), parts[0][1]
    masks = np.ones((5, *SHAPE), bool)
    masks[:, 20:40, 60:90], frames[:, 20:40, 60:90], frames[2, 70:80] = False, -1e30, np.nan
    assert error(pc.congeal(frames, model="rigid", item_masks=masks), poses) < 0.5


def test_thin_stacks_that_also_drift_in_depth():
    rng, shape = np.random.default_rng(3), (6, 96, 112)
    poses = np.tile(np.eye(4), (8, 1, 1))
    poses[:, :3, 3] = np.linspace(-1, 1, 8)[:, None] * [1.2, 3, -5]
    scene, fixed = (
        planted.texture((14, 120, 140), rng),
        sensor.pattern(sensor.KINDS, shape[1:], rng),
    )
    frames = sensor.film(scene, poses, shape, fixed, rng, 0.03)
    assert error(pc.congeal(frames, model="rigid"), poses, shape) < 0.5


def test_outputs_keep_the_pattern_and_threads_change_nothing():
    frames, _ = behind(sensor.KINDS, 14, 8)
    result = pc.congeal(frames, model="translation", reference=0, workers=1)
    np.testing.assert_array_equal(result.aligned[0], frames[0])
    again = pc.congeal(frames, model="translation", reference=0, workers=2)
    np.testing.assert_array_equal(again.aligned, result.aligned)


def test_hot_pixels_alone_are_no_match():
    frames, _ = behind(("hot pixels",), 6, 8, contrast=0)
    assert not pc.congeal(frames).ok.any()
    assert not pc.align(frames[0], frames[1]).ok


@pytest.mark.parametrize("count", [2, 4, 20])
@pytest.mark.parametrize("length", [0, 3, 20])
def test_things_that_move_over_a_still_scene_are_not_followed(count, length):
    rng = np.random.default_rng(count + length)
    still, thing = planted.texture(SHAPE, rng), planted.texture((36, 36), rng)
    rest = np.tile(np.eye(3), (count, 1, 1))
    for frames in (
        sensor.crossed(still, thing, count, length, rng),
        sensor.crawling(still, count, length, rng),
        np.repeat(still[None], count, 0),
    ):
        assert error(pc.congeal(frames, model="translation"), rest) < 0.5

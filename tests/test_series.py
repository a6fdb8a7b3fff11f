"""Ordered series: long drift, changing scenes, and what belongs to neither."""

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pycongeal as pc
from bench import data, planted, series
from sets import moved_set

SHAPE = (72, 96)


def drifting(seed=0, count=60, shape=SHAPE, fields=1.5, **options):
    rng = np.random.default_rng(seed)
    scene = planted.texture((2 * shape[0], int((fields + 1.5) * shape[1])), rng) ** 2
    return series.long_drift(scene, rng, count, shape, fields, **options)


def morphing(rng, count, period=16, shape=(80, 80), **motion):
    """Sections of a scene that turns into an unrelated one in every `period`."""
    scenes = [planted.texture(np.add(shape, 50), rng) - 0.5 for _ in range(count // period + 2)]
    turns = np.arange(count) % period / period * np.pi / 2
    planes = [
        1 + np.cos(turn) * scenes[t // period] + np.sin(turn) * scenes[t // period + 1]
        for t, turn in enumerate(turns)
    ]
    return series.sections(np.array(planes), rng, shape, noise=0.005, **motion)


def worst(result, poses, only=slice(None)):
    found = np.array(result.transforms)[only]
    return series.errors(found, poses[only], result.valid.shape[1:]).max()


def test_drift_beyond_the_field_of_view_with_bleaching_and_blanks():
    frames, poses, blank = drifting(count=200, shape=(128, 128))
    result = pc.congeal(frames, ordered=True)
    assert_array_equal(result.ok, ~blank)
    assert worst(result, poses, ~blank) < 0.3
    moved = np.array([t([63.5, 63.5]) for t in result.transforms])[~blank]
    assert_allclose(moved.mean(0), 63.5, atol=1e-6)
    assert not pc.congeal(frames, model="rigid").ok[~blank].all()


@settings(max_examples=12)
@given(
    seed=st.integers(0, 99),
    count=st.integers(12, 50),
    fields=st.floats(0, 2.5),
    model=st.sampled_from(["translation", "rigid", "affine"]),
    reference=st.sampled_from([None, 0, -1]),
)
def test_any_drift_is_followed(seed, count, fields, model, reference):
    frames, poses, _ = drifting(seed, count, fields=fields, blanks=0, photons=1000)
    result = pc.congeal(frames, ordered=True, model=model, reference=reference)
    assert result.ok.all()
    assert worst(result, poses) < (1 if model == "affine" else 0.3)
    if reference is not None:
        assert_array_equal(result.transforms[reference].matrix, np.eye(3))


@pytest.mark.parametrize("blank", [0, np.nan, "noise"])
def test_a_long_gap_is_bridged(rng, blank):
    frames, poses, _ = drifting(blanks=0, fields=1)
    gap = np.isin(range(60), [0, *range(20, 32), 59])
    frames = frames.astype("f4")
    frames[gap] = rng.poisson(2, frames[gap].shape) if blank == "noise" else blank
    result = pc.congeal(frames, ordered=True)
    assert_array_equal(result.ok, ~gap)
    assert worst(result, poses, ~gap) < 0.3


def test_frames_of_another_scene_are_flagged_and_bridged():
    frames, poses, _ = drifting(blanks=0, fields=1)
    foreign = np.isin(range(60), [*range(15, 23), *range(50, 60)])
    frames[15:23], frames[50:] = drifting(seed=1)[0][:8], drifting(seed=2)[0][:10]
    result = pc.congeal(frames, ordered=True)
    assert_array_equal(result.ok, ~foreign)
    assert worst(result, poses, ~foreign) < 0.3
    assert_array_equal(pc.congeal(frames, ordered=True, reference=-1).ok, np.arange(60) >= 50)


def test_unrelated_frames_are_no_series(rng):
    frames = [planted.texture(SHAPE, rng) for _ in range(20)]
    assert not pc.congeal(frames, ordered=True).ok.any()


def test_a_reference_image_may_show_the_start_of_the_drift():
    frames, poses, _ = drifting(blanks=0)
    result = pc.congeal(frames[1:], ordered=True, reference=frames[0])
    assert result.ok.all()
    assert_allclose(
        [t([35, 47]) for t in result.transforms], poses[1:, :2, 2] - poses[0, :2, 2] + [35, 47],
        atol=0.4,
    )  # fmt: skip


@pytest.mark.parametrize("degrees", [5, 180])
def test_sections_are_scored_against_their_neighbours_and_do_not_wander(rng, degrees):
    frames, poses = morphing(rng, 64, degrees=degrees)
    frames[30] = planted.texture((80, 80), rng)
    result = pc.congeal(frames, ordered=True)
    assert_array_equal(result.ok, np.arange(64) != 30)
    assert np.median(result.scores) > 0.8
    assert worst(result, poses, result.ok) < 0.6


@pytest.mark.parametrize("period", [30, 50, 100])
def test_a_slowly_changing_scene_holds_together(rng, period):
    frames, poses = morphing(rng, 150, period, degrees=5)
    result = pc.congeal(frames, ordered=True)
    assert result.ok.all()
    assert worst(result, poses) < 0.7


def test_sections_are_joined_across_many_bad_ones(rng):
    frames, poses = morphing(rng, 60, period=30, degrees=5)
    bad = np.isin(range(60), range(25, 34))
    frames[bad] = rng.random(frames[bad].shape)
    told = []
    result = pc.congeal(frames, ordered=True, progress=told.append)
    assert_array_equal(result.ok, ~bad)
    assert worst(result, poses, ~bad) < 0.6
    assert told == sorted(told)
    assert told[-1] == 1


def test_a_growing_specimen_is_followed(rng):
    scene = planted.texture((130, 130), rng)
    poses = planted.random_poses(40, (96, 96), rng, shift=3, degrees=4)
    about = np.array([[1, 0, 47.5], [0, 1, 47.5], [0, 0, 1]])
    shrink = [about @ np.diag([s, s, 1]) @ np.linalg.inv(about) for s in np.geomspace(1, 0.5, 40)]
    frames = planted.render(scene, shrink @ poses, (96, 96))
    result = pc.congeal(frames, ordered=True, model="similarity", reference=0)
    assert result.ok.all()
    assert series.errors(result.transforms, shrink @ poses, (96, 96)).max() < 0.2
    assert pc.congeal(frames, ordered=True).ok.all()


@pytest.mark.parametrize("fields", [0, 4])
def test_a_series_of_several_stretches_is_joined(fields):
    frames, poses, blank = drifting(count=2100, shape=(40, 48), fields=fields, photons=2000)
    frames[690:710] = 0  # Across the first joint.
    blank[690:710] = True
    result = pc.congeal(frames, ordered=True, model="translation", workers=2)
    assert_array_equal(result.ok, ~blank)
    assert worst(result, poses, ~blank) < 0.2
    again = pc.congeal(frames, ordered=True, model="translation", workers=1)
    assert again.transforms == result.transforms


@pytest.mark.parametrize("count", [30, 100])
def test_a_steady_series_has_one_template_and_its_funnel(count):
    frames, poses = moved_set("rigid", count + 5, shift=2, degrees=3)
    result = pc.congeal(frames[:count], ordered=True)
    later = result.funnel.align(frames[count:])
    assert result.ok.all()
    assert planted.errors(result.transforms + later.transforms, poses, SHAPE).max() < 0.05


def test_a_brief_excursion_of_a_steady_series_is_followed(rng):
    shifts = rng.normal(0, 0.5, (200, 2))
    shifts[104:111, 1] += [25, 50, 75, 90, 75, 50, 25]
    frames = list(series.shifted_views(planted.texture((100, 320), rng), shifts, SHAPE))
    result = pc.congeal(frames, ordered=True)
    assert result.ok.all()
    assert worst(result, series.shifts_as_poses(shifts)) < 0.2


def test_a_series_too_noisy_to_track_is_still_congealed(rng):
    frames, poses = series.jitter(series.cells((200, 200), rng), rng, 60, (96, 96), 5, 0.2)
    result = pc.congeal(frames, ordered=True, model="translation")
    assert result.ok.mean() > 0.9
    assert np.median(series.errors(result.transforms, poses, (96, 96))) < 0.6


def test_frames_past_a_bound_are_held_and_flagged():
    frames, poses, _ = drifting(blanks=0, fields=0.6)
    result = pc.congeal(frames, ordered=True, model="translation", reference=0, max_shift=20)
    travel = np.linalg.norm(poses[:, :2, 2] - poses[0, :2, 2], axis=1)
    assert np.linalg.norm(np.array(result.transforms)[:, :2, 2], axis=1).max() < 20.001
    assert result.ok[travel < 19].all()
    assert not result.ok[travel > 21].any()


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(
    ("lock", "held"),
    [
        ("shift_x", lambda m: (m @ [35.5, 47.5, 1])[1] - 47.5),
        ("rotation", lambda m: m[0, 1] - m[1, 0]),
        ("scale", lambda m: np.linalg.det(m) - 1),
        (["shear", "stretch"], lambda m: abs(m[0, 0] - m[1, 1]) + abs(m[0, 1] + m[1, 0])),
    ],
)
def test_a_lock_holds_just_its_parameter(lock, held, ordered):
    frames, _ = moved_set("affine", shift=1, degrees=2, scale=0.02, shear=0.02)
    free, locked = (
        pc.congeal(frames, model="affine", lock=names, ordered=ordered) for names in ((), lock)
    )
    assert max(abs(held(t.matrix)) for t in free.transforms) > 0.01
    assert max(abs(held(t.matrix)) for t in locked.transforms) < 1e-3
    rows = [[t([35.5, 47.5])[0] for t in result.transforms] for result in (free, locked)]
    assert_allclose(*rows, atol=0.5)


def test_a_thin_stack_turns_in_its_plane_only(rng):
    flat = planted.random_poses(6, SHAPE, rng, shift=3, degrees=5)
    planes = [planted.render(plane, flat, SHAPE) for plane in planted.texture((5, 96, 120), rng)]
    result = pc.congeal(np.stack(planes, 1), ordered=True, channel_axis=None)
    found = np.array(result.transforms)
    assert result.ok.all()
    assert_allclose(found[:, 0, :3], np.tile([1, 0, 0], (6, 1)), atol=1e-9)
    assert planted.errors(found[:, 1:, 1:], flat, SHAPE).max() < 0.05


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("planes", [2, 3, 6])
def test_planes_that_are_alike_do_not_slip(rng, planes, ordered):
    frames, poses = moved_set("rigid")
    stacks = frames[:, None] + rng.normal(0, 0.02, (8, planes, *SHAPE))
    result = pc.congeal(stacks, model="rigid", ordered=ordered, channel_axis=None)
    found = np.array(result.transforms)
    assert result.ok.all()
    assert_allclose(found[:, 0, 3], 0, atol=1e-9)
    assert planted.errors(found[:, 1:, 1:], poses, SHAPE).max() < 0.05


def test_real_series_get_steadier():
    movie = data.cell_movie()
    result = pc.congeal(movie, ordered=True)
    assert result.ok.all()
    assert series.residual_variance(movie, result.transforms) < 0.25
    scan = pc.congeal(nib.load(series.spinal_series("fmri")))
    assert scan.ordered
    assert scan.ok.all()

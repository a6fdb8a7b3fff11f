"""Real data, with no option but the model."""

import numpy as np
import pytest

import pycongeal as pc
from bench import data, planted
from sets import worst_error


def test_digits():
    sets = [data.digits(digit) for digit in range(10)]
    results = [pc.congeal(digits, model="affine") for digits in sets]
    assert np.mean([planted.binary_entropy(r.aligned) for r in results]) <= 0.209
    assert np.mean([r.ok for r in results]) > 0.99
    for digits, result in zip(sets, results, strict=True):
        assert result.aligned.sum() / digits.sum() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("photons", "motion", "median"),
    [(200, {}, 0.03), (5, {}, 0.15), (200, {"shift": 30, "degrees": 30}, 0.03)],
)
def test_noisy_stack(rng, photons, motion, median):
    errors = []
    for _ in range(32 if photons < 10 else 1):  # One draw's median varies by a tenth.
        frames, poses = planted.noisy_stack(data.cell_movie()[0], rng, photons, **motion)
        result = pc.congeal(frames, model="rigid")
        assert result.ok.all()
        errors.extend(planted.errors(result.transforms, poses, frames.shape[1:]))
    assert np.median(errors) <= median
    assert max(errors) < 1


def test_occluded_faces_under_changing_light(rng):
    faces, poses = planted.occluded_set(data.orl_faces()[205], rng)
    result = pc.congeal(faces, model="similarity")
    assert result.ok.all()
    assert worst_error(result, poses) < 1
    assert np.median(planted.errors(result.transforms, poses, faces.shape[1:])) <= 0.06


def test_a_real_drifting_cell():
    frames = data.cell_movie()
    result = pc.congeal(frames, model="rigid")
    seen = result.valid.all(0)
    assert result.ok.all()
    assert result.aligned[:, seen].var(0).mean() < 0.25 * frames[:, seen].var(0).mean()


def test_real_lighting_gives_one_answer_from_two_starts(rng):
    heads = data.rasl("dummy")
    nudges = [pc.Transform(p) for p in planted.random_poses(100, heads.shape[1:], rng, 2, 4)]
    first = pc.congeal(heads, model="rigid")
    second = pc.congeal(heads, model="rigid", init=nudges)
    assert first.features == "contrast"
    assert first.ok.all()
    assert worst_error(second, np.array(first.transforms)) < 0.25


@pytest.mark.parametrize(
    ("features", "masked", "most"),
    [("auto", True, 11.7), ("sift", True, 10.5), ("sift", False, 10.5), ("orientation", False, 11)],
)
def test_landmarks_of_different_faces_draw_together(features, masked, most):
    faces, landmarks = (part[300:600] for part in data.lfw_faces())
    mask = np.pad(np.ones((24, 24)), 28) if masked else None
    result = pc.congeal(faces, model="similarity", features=features, mask=mask)
    assert planted.landmark_spread(result.transforms, landmarks) < most
    assert result.ok.mean() > 0.9


@pytest.mark.parametrize("features", ["auto", "sift", "orientation"])
@pytest.mark.parametrize("count", [2, 5, 30])
def test_unrelated_photographs_are_never_ok(count, features):
    crops = np.array([photo[50:178, 40:200] for photo in data.photos("test", 90)])
    sets = crops.reshape(-1, count, 128, 160)[: None if features == "auto" else 12]
    assert not any(pc.congeal(part, features=features).ok.any() for part in sets)


def test_a_photograph_among_digits_is_flagged():
    photo = data.photos("test", 1)[0][:224:8, :224:8]
    assert pc.congeal([photo, *data.digits(5, 200)]).ok.tolist() == [False] + [True] * 100

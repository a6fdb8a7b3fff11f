"""congeal_with: planted transforms, honest flags, and scorers that misbehave."""

import pickle
import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import pycongeal as pc
from bench import planted
from bench.cases.recognition import MeanImage
from sets import moved_set, worst_error

EXAMPLE = Path(__file__).parents[1] / "examples" / "pca_congealing.py"
PCA = runpy.run_path(str(EXAMPLE))["PCA"]
THREES = np.asarray(pc.io.read_images(EXAMPLE.parent / "digits" / "threes.tif"))[:40]
IMAGES, POSES = moved_set("rigid", shape=(48, 60))


def scorer(score, fit=lambda aligned: None):
    return SimpleNamespace(fit=fit, score=score)


def rigid(images=IMAGES, model=None, **options):
    return pc.congeal_with(images, model or MeanImage(), model="rigid", **options)


@pytest.mark.parametrize("model", ["translation", "rigid", "similarity", "affine", "homography"])
def test_planted_transforms(model):
    images, poses = moved_set(model)
    result = pc.congeal_with(images, MeanImage(), model=model)
    assert result.ok.all()
    assert worst_error(result, poses) < 0.15
    assert result.entropy[-1] < result.entropy[0]


def test_volumes_with_spacing():
    images, poses = moved_set(count=6, shape=(24, 24, 28), margin=10, shift=2, degrees=5)
    result = rigid(images[:, ::2], spacing=(2, 1, 1))
    thin = np.diag([2.0, 1, 1, 1])
    found = [thin @ t.matrix @ np.linalg.inv(thin) for t in result.transforms]
    assert result.ok.all()
    assert planted.errors(found, poses, images.shape[1:]).max() < 0.3


@pytest.mark.parametrize("axis", [0, 2])
def test_the_scorer_sees_the_items_axes_and_units(axis):
    images = np.stack([IMAGES * 200, 250 - IMAGES * 200], axis + 1).astype(np.uint8)
    model = MeanImage()
    result = rigid(images, model, channel_axis=axis, order=3, fill=7)
    assert (model.mean.shape, model.mean.dtype) == (images.shape[1:], np.float32)
    assert model.mean.mean() == pytest.approx(images.mean(), rel=0.02)
    assert worst_error(result, POSES) < 0.15
    moved = pc.warp(images[3], result.transforms[3], order=3, fill=7, channel_axis=axis)
    assert np.array_equal(result.aligned[3], moved)


def test_init_brings_far_items_within_reach():
    images, poses = moved_set(shape=(48, 48), margin=40, shift=2, degrees=170)
    nudges = planted.random_poses(8, (48, 48), np.random.default_rng(1), 1.5, 4)
    result = rigid(images, init=[pc.Transform(m) for m in nudges @ poses])
    assert worst_error(result, poses) < 0.15


def test_the_example(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "out.png")])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    before, after = map(float, re.findall(r"\d+\.\d+", capsys.readouterr().out))
    assert after < 0.7 * before
    assert (tmp_path / "out.png").exists()


def test_a_scorer_that_loves_blank_paper_cannot_shrink_the_set():
    result = pc.congeal_with(THREES, scorer(lambda aligned: -aligned.sum((1, 2))), max_rounds=20)
    scales = [np.linalg.det(t.matrix) for t in result.transforms]
    assert np.exp(np.mean(np.log(scales))) == pytest.approx(1, abs=0.05)
    assert min(scales) > 0.24
    assert not result.ok[np.argmin(scales)]


def test_blank_and_unrelated_items_are_flagged_and_missing_pixels_are_not(rng):
    images = np.concatenate([IMAGES, 0 * IMAGES[:1], [planted.texture((48, 60), rng)]])
    images[0, 10:16, 20:26] = np.nan
    result = rigid(images)
    assert result.ok.tolist() == [True] * 8 + [False] * 2
    assert result.status[8] is pc.Status.UNDERCONSTRAINED
    assert np.isnan(result.scores).tolist() == [False] * 8 + [True, False]
    assert np.allclose(result.transforms[8].matrix, np.eye(3))
    assert worst_error(result, POSES, slice(8)) < 0.3
    assert not rigid(0 * IMAGES).ok.any()


def test_items_that_are_cut_short_or_held_back_have_not_converged():
    assert set(rigid(max_rounds=1).status) == {pc.Status.NOT_CONVERGED}
    result, centre = rigid(max_shift=1), [23.5, 29.5]
    shifts = np.array([np.linalg.norm(t(centre) - centre) for t in result.transforms])
    assert shifts.max() == pytest.approx(1)
    assert not result.ok[shifts > 0.99].any()


def test_a_scorer_that_ignores_the_pose_settles_nothing():
    result = pc.congeal_with(THREES, scorer(lambda aligned: [1] * len(aligned)))
    assert set(result.status) == {pc.Status.UNDERCONSTRAINED}


@pytest.mark.parametrize("seed", range(4))
def test_misalignment_that_the_model_has_learned_is_not_ok(seed):
    images, poses = moved_set("similarity", count=12, shape=(48, 60), seed=seed)
    result = pc.congeal_with(images, PCA(2), model="similarity", max_rounds=25)
    assert not result.ok.any() or worst_error(result, poses, result.ok) < 1


def test_threads_units_and_a_scorer_that_keeps_or_spoils_its_input_change_no_bit():
    kept = []

    class Spoiler(MeanImage):
        def fit(self, aligned):
            super().fit(aligned)
            kept.append((aligned, aligned.copy()))

        def score(self, aligned):
            scores = super().score(aligned)
            aligned[:] = np.nan
            return scores[:, None].tolist()

    first = rigid(workers=1)
    for other in (rigid(model=Spoiler(), workers=3), rigid(IMAGES / 2**20)):
        assert np.array_equal(other.transforms, first.transforms)
    assert all(np.array_equal(*pair) for pair in kept)
    assert np.array_equal(pickle.loads(pickle.dumps(first)).aligned, first.aligned)


def test_score_samples_serves_where_score_is_of_the_whole_set():
    class Estimator(MeanImage):
        score_samples = MeanImage.score

        def score(self, aligned):
            return self.score_samples(aligned).mean()

    assert np.array_equal(rigid(model=Estimator()).transforms, rigid().transforms)


@pytest.mark.parametrize("method", ["fit", "score"])
def test_a_scorer_that_raises_is_the_cause(method):
    model = MeanImage()
    setattr(model, method, lambda aligned: 1 / 0)
    with pytest.raises(RuntimeError, match=rf"scorer.{method} failed.*ZeroDivision") as caught:
        rigid(model=model)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_progress_and_interruption():
    def interrupt(_):
        raise KeyboardInterrupt

    seen = []
    rigid(progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 1
    with pytest.raises(KeyboardInterrupt):
        rigid(model=scorer(interrupt))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": scorer(lambda x: [0, 0, np.nan, 0] * 2)}, "NaN for item 2"),
        ({"model": scorer(lambda x: [-np.inf] * 8)}, "infinity for item 0"),
        ({"model": scorer(lambda x: x.mean())}, "each of the 8 items, not one for the whole set"),
        ({"model": scorer(lambda x: x.mean(1))}, r"not shape \(8, 60\)"),
        ({"model": scorer(lambda x: None)}, "not NoneType"),
        ({"model": scorer(lambda x: [[1], [1, 2]])}, "a form that numpy can read"),
        ({"model": scorer(None)}, "has no score"),
        ({"model": len}, "has no fit"),
        ({"model": MeanImage}, "pass an instance"),
        ({"images": IMAGES[:1]}, "at least two"),
        ({"max_rounds": 0}, "max_rounds"),
        ({"max_scale": 0.5}, "max_scale"),
        ({"model": scorer(lambda x: 1 / 0), "order": 2}, "order"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rigid(**options)

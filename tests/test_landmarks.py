"""Each method on planted landmarks, and the exact ones against brute force."""

import itertools

import numpy as np
import pytest

import pycongeal as pc
from bench.landmarks import plant, random_pose

register = pc.points.register
SAMPLED = ["ransac", "hough", "hashing"]
METHODS = ["auto", "exhaustive", "clique", *SAMPLED]
MODELS = ["translation", "rotation", "rigid", "similarity"]


def residuals(source, target, model="rigid"):
    """The distances left by the least-squares pose (Umeyama 1991)."""
    if model != "rotation":
        source, target = source - source.mean(0), target - target.mean(0)
    if model != "translation":
        u, spreads, vt = np.linalg.svd(source.T @ target)
        signs = np.ones(len(spreads))
        signs[-1] = np.linalg.det(u @ vt)
        scale = spreads @ signs / (source**2).sum() if model == "similarity" else 1
        source = scale * source @ (u * signs) @ vt
    return np.linalg.norm(source - target, axis=1)


def every_subset(source, target, size, model):
    for rows in itertools.combinations(range(len(source)), size):
        for partners in itertools.permutations(range(len(target)), size):
            yield residuals(source[list(rows)], target[list(partners)], model)


def rms(distances):
    return np.sqrt(np.mean(distances**2))


def check_match(found, source, target):
    rows, partners = found.correspondences.T
    distances = np.linalg.norm(found.best_guess(source[rows]) - target[partners], axis=1)
    assert len(set(rows)) == len(set(partners)) == len(rows)
    assert distances.max() <= found.tolerance * (1 + 1e-9)
    assert found.rmse == pytest.approx(rms(distances), abs=1e-9)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("model", MODELS)
def test_exhaustive_answers_both_questions_as_brute_force_does(rng, dims, model):
    for _ in range(2):
        source, target = rng.random((2, 5, dims))
        found = register(source, target, method="exhaustive", model=model, size=4)
        assert found.optimal
        assert len(found.correspondences) == 4
        check_match(found, source, target)
        assert found.rmse == pytest.approx(min(map(rms, every_subset(source, target, 4, model))))

        found = register(source, target, method="exhaustive", model=model, tolerance=0.09)
        size = len(found.correspondences)
        fitting = [
            [rms(one) for one in every_subset(source, target, k, model) if one.max() <= 0.09]
            for k in (size, size + 1)
        ]
        assert found.optimal
        assert not fitting[1]
        assert found.rmse == pytest.approx(min(fitting[0]), abs=1e-7)


@pytest.mark.parametrize("dims", [2, 3])
def test_clique_proves_what_exhaustive_finds_in_unrelated_sets(rng, dims):
    for _ in range(15):
        source, target = rng.random((2, 9, dims))
        options = {
            "tolerance": 0.12,
            "source_labels": [0, 1, 0] * 3,
            "target_labels": [1, 0, 0] * 3,
        }
        exact = register(source, target, method="exhaustive", **options)
        found = register(source, target, method="clique", **options)
        assert found.optimal
        np.testing.assert_array_equal(found.correspondences, exact.correspondences)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_planted_pairs_of_a_small_set(rng, method, model, dims):
    planted = plant(rng, 12, dims, overlap=0.75, noise=0.01, model=model)
    options = {"method": method, "model": model, "tolerance": 0.06 * planted.spacing}
    if model == "similarity" and method in ("clique", "hashing"):
        with pytest.raises(ValueError, match=r"similarity.*ransac"):
            register(planted.source, planted.target, **options)
        return
    found = register(planted.source, planted.target, **options)
    assert found.ok
    assert found.method == method or method == "auto"
    np.testing.assert_array_equal(found.correspondences, planted.pairs)
    rows, partners = planted.pairs.T
    assert found.rmse == pytest.approx(
        rms(residuals(planted.source[rows], planted.target[partners], model))
    )


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(
    ("method", "model"),
    [*((method, "rigid") for method in SAMPLED), ("ransac", "similarity"), ("hough", "similarity")],
)
def test_large_sets_that_overlap_in_part_need_no_tolerance(rng, method, model, dims):
    planted = plant(rng, 500, dims, overlap=0.5, noise=0.05, model=model, cropped=True)
    found = register(planted.source, planted.target, method=method, model=model)
    assert planted.error(found.transform) < 0.1
    assert found.overlap == pytest.approx(0.5, abs=0.02)
    check_match(found, planted.source, planted.target)


@pytest.mark.parametrize("method", SAMPLED)
@pytest.mark.parametrize("swapped", [False, True])
def test_a_sparse_subset_is_found(rng, method, swapped):
    whole = rng.random((300, 3))
    part = random_pose(rng, 3)(whole[:12])
    found = register(*((whole, part) if swapped else (part, whole)), method=method)
    assert found.ok
    np.testing.assert_array_equal(found.correspondences.T, [np.arange(12)] * 2)


@pytest.mark.parametrize("method", METHODS)
def test_labels_break_a_symmetry_and_may_share_a_place(method):
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 1]])
    found = register(
        square, square + 5, method=method, source_labels="abcde", target_labels="deabc"
    )
    assert not found.ok
    found = register(
        square,
        square[:, ::-1] * [1, -1],
        method=method,
        source_labels="abcde",
        target_labels="abcde",
    )
    assert found.ok
    assert found.overlap == 1


def test_a_whole_match_outranks_least_squares(rng):
    source = rng.random((8, 3)) * 10
    target = source.copy()
    target[0, 0] += 1
    tolerance = 0.85 * residuals(source, target).max()
    for method in METHODS:
        found = register(source, target, method=method, tolerance=tolerance)
        assert found.overlap == 1
        check_match(found, source, target)


@pytest.mark.parametrize(("count", "method"), [(15, "clique"), *((300, one) for one in SAMPLED)])
def test_units_origin_threads_and_bad_rows_change_nothing(rng, count, method):
    source, target, *_ = plant(rng, count, overlap=0.8, noise=0.03)
    first = register(source, target, method=method, workers=1)
    assert first.ok
    assert register(source, target, method=method, workers=3).transform == first.transform
    junk = np.vstack([np.full((2, 3), np.nan), source[:5]])
    for scale, shift in [(1e3, 0), (1e-10, 0), (1, 5e6)]:
        moved = np.vstack([source, junk]) * scale + shift
        found = register(moved, target * scale + shift, method=method)
        assert found.ok
        np.testing.assert_array_equal(found.correspondences, first.correspondences)
        assert found.tolerance == pytest.approx(first.tolerance * scale, rel=1e-4)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("model", ["translation", "rigid", "similarity"])
def test_every_instance_is_found(rng, dims, model):
    source = rng.random((20, dims)) - 0.5
    poses = [
        pc.Transform.translation([20.0 * k] * dims) @ random_pose(rng, dims, model)
        for k in range(4)
    ]
    copies = [
        pose(source[k:] + rng.normal(0, 0.002, (20 - k, dims))) for k, pose in enumerate(poses)
    ]
    target = np.vstack([*copies, *(rng.normal(copy.mean(0), 1, (10, dims)) for copy in copies)])
    found = pc.points.find_instances(source, target, model=model)
    assert [len(one.correspondences) for one in found] == [20, 19, 18, 17]
    for one, pose in zip(found, poses, strict=True):
        np.testing.assert_allclose(one.transform(source), pose(source), atol=0.02)
    assert len(pc.points.find_instances(source, target, model=model, count=2)) == 2


@pytest.mark.parametrize("dims", [2, 3])
def test_votes_at_a_half_turn_are_not_split(rng, dims):
    source = rng.random((200, dims))
    half_turn = np.array([-1, -1, 1][:dims])
    found = register(source, source * half_turn + rng.normal(0, 1e-3, source.shape), method="hough")
    np.testing.assert_allclose(np.diag(found.transform.matrix)[:dims], half_turn, atol=1e-3)

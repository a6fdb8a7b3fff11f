"""What landmarks are not ok, what is refused, and how a search is stopped."""

import numpy as np
import pytest

import pycongeal as pc
from bench.landmarks import plant, random_pose

register = pc.points.register
METHODS = ["exhaustive", "clique", "ransac", "hough", "hashing"]


def grid(*shape):
    return np.indices(shape, float).reshape(len(shape), -1).T


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "points",
    [
        [[0, 0], [4, 0], [0, 3]],
        [[0, 0], [2, 0], [2, 1], [0, 3]],
        [[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3]],
        [[0, 0, 0], [1, 0, 0], [3, 1, 0], [0, 2, 0], [5, 5, 0]],
    ],
)
def test_typed_sets_are_ok(rng, method, points):
    pose = random_pose(rng, len(points[0]))
    for tolerance in (None, 0.1, 1e-9):
        found = register(points, pose(points), method=method, tolerance=tolerance)
        np.testing.assert_allclose(found.transform.matrix, pose.matrix, atol=1e-8)


@pytest.mark.parametrize("dims", [2, 3])
def test_small_unrelated_sets_and_mirror_images_are_not_ok(rng, dims):
    for count in (5, 6, 8, 10, 14):
        for _ in range(4):
            source, other = rng.random((2, count, dims))
            assert not register(source, other).ok
            assert not register(source, other, tolerance=0.2).ok
            assert not register(source, source[:, ::-1]).ok


@pytest.mark.parametrize("method", ["ransac", "hough", "hashing"])
def test_large_unrelated_sets_and_mirror_images_do_not_match(rng, method):
    source, other = rng.random((2, 200, 3))
    for target in (other, source[:, ::-1]):
        assert register(source, target, method=method).status is pc.Status.NO_MATCH


def test_points_that_come_in_twos_match_only_themselves(rng):
    for _ in range(5):
        source, other = rng.random((2, 20, 3)).repeat(2, 1) + rng.normal(0, 0.003, (2, 40, 3))
        assert not register(source, other).ok
        assert register(source, source + rng.normal(0, 0.003, source.shape)).ok


def test_two_samples_of_a_plane_or_sphere_are_underconstrained(rng):
    points = rng.normal(size=(2, 150, 3))
    for source, target in (points * [1, 1, 0], points / np.linalg.norm(points, axis=2)[..., None]):
        assert register(source, target, method="hashing").status is pc.Status.UNDERCONSTRAINED


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "points",
    [
        grid(2, 2),
        grid(3, 2, 2),
        np.outer([0, 1, 3, 7, 12], [1, 2, 3]),
        grid(2, 1, 1),
        np.ones((9, 3)),
    ],
    ids=["square", "lattice", "line", "two points", "one place"],
)
def test_a_pose_that_is_left_free_is_not_ok(rng, method, points):
    found = register(points, random_pose(rng, points.shape[1])(points), method=method)
    assert found.status is pc.Status.UNDERCONSTRAINED


def test_a_large_lattice_is_underconstrained_until_it_has_vacancies(rng):
    lattice, pose = grid(12, 12), random_pose(rng, 2)
    noisy = pose(lattice + rng.normal(0, 0.02, lattice.shape))
    assert register(lattice, noisy, method="hashing").status is pc.Status.UNDERCONSTRAINED
    kept = rng.random(len(lattice)) < 0.6
    found = register(lattice[kept], noisy[kept], method="hashing")
    np.testing.assert_allclose(found.transform.matrix, pose.matrix, atol=0.05)


def test_a_second_copy_elsewhere_casts_no_doubt(rng):
    site = rng.random((8, 3))
    assert register(site, np.vstack([site + 5, site - 5])).ok


@pytest.mark.parametrize("method", METHODS)
def test_sets_with_nothing_to_match(rng, method):
    source, target = rng.random((2, 6, 3))
    found = register(source, target, method=method, source_labels="aaaaaa", target_labels="bbbbbb")
    assert (found.status, found.best_guess) == (pc.Status.NO_MATCH, None)
    assert not register(source * np.nan, target, method=method).ok


def test_what_would_never_end_is_refused(rng):
    source, target = rng.random((2, 400, 3))
    with pytest.raises(ValueError, match=r"160000 vertices.*hashing"):
        register(source, target, method="clique")
    with pytest.raises(ValueError, match=r"exhaustive.*give labels"):
        register(source, target, method="exhaustive")
    with pytest.raises(ValueError, match="at most 5 pairs"):
        register(source[:5], target[:7], method="exhaustive", size=6)
    with pytest.raises(ValueError, match="exhaustive"):
        register(source[:5], target[:7], method="clique", size=3)


@pytest.mark.parametrize("method", METHODS)
def test_a_time_limit_ends_the_search(rng, method):
    source, target = rng.random((2, 50, 3))
    found = register(source, target, method=method, tolerance=0.1, time_limit=1e-3)
    assert found.status is pc.Status.TIME_LIMIT
    assert not found.optimal


def test_progress_can_cancel_an_endless_search(rng):
    source, target, *_ = plant(rng, 60, overlap=0)
    with pytest.raises(ZeroDivisionError):
        register(
            source,
            target,
            method="exhaustive",
            tolerance=0.3,
            time_limit=1e6,
            progress=lambda _: 1 / 0,
        )

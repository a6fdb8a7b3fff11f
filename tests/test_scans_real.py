"""`points.icp` and `points.register` on real scans with known poses."""

import pytest

import pycongeal as pc
from bench import scans
from bench.shapes import gap
from pycongeal.points import Target, icp, register

*WIDE, NARROW = scans.PAIRS
# Degrees and metres: about what the ground truths themselves are good to.
ACCURACY = {"LiDAR": (0.5, 0.03), "bunny": (0.15, 0.0002), "kitchen": (0.6, 0.02)}


@pytest.mark.parametrize("name", scans.LOCAL)
@pytest.mark.parametrize("metric", ["gicp", "plane", "point"])
def test_icp_is_as_accurate_as_the_truth(name, metric):
    case = scans.LOCAL[name]
    pair, (start,) = case.pair(), case.starts(1)
    slack = 3 if metric == "point" else 1
    for target, options in [
        (pair.target, {"voxel_size": case.voxel, "max_distance": case.max_distance}),
        (pair.target, {}),
        (Target(pair.target), {}),
    ]:
        found = icp(pair.source, target, init=pc.Transform(start), metric=metric, **options)
        degrees, distance = pair.error(found.transform.matrix)
        assert degrees < slack * ACCURACY[name][0]
        assert distance < slack * ACCURACY[name][1]


def outcomes(pair, poses, **options):
    """For each pose, whether the estimate is right, and whether it is ok."""
    for seed in range(poses):
        posed = pair.posed(seed)
        found = register(posed.source, posed.target, **options)
        yield found.best_guess is not None and posed.is_right(found.best_guess.matrix), found.ok


@pytest.mark.parametrize("name", WIDE)
def test_pairs_that_overlap_by_a_third_or_more(name):
    assert set(outcomes(scans.PAIRS[name](), 3)) == {(True, True)}


def test_a_small_overlap_is_mostly_guessed_and_never_wrongly_ok():
    found = list(outcomes(scans.PAIRS[NARROW](), 8))
    assert (False, True) not in found
    assert sum(right for right, _ in found) >= 4


@pytest.mark.parametrize("method", ["ransac", "clique", "hough", "hashing"])
def test_each_method_alone(method):
    assert set(outcomes(scans.bunny("bun045", "bun000"), 3, method=method)) == {(True, True)}


def test_unrelated_pairs_are_not_ok():
    for pair in scans.unrelated():
        assert set(outcomes(pair, 1)) == {(False, False)}


@pytest.mark.parametrize("name", [WIDE[0], WIDE[1], WIDE[3], WIDE[4]])
def test_a_scan_in_unknown_units(name):
    pair, shrink = scans.PAIRS[name]().posed(0), pc.Transform.scaling([0.02] * 3)
    found = register(shrink(pair.source), pair.target, model="similarity").transform
    assert gap(found @ shrink, pc.Transform(pair.truth), pair.source) < pair.voxel


def test_millimetres_and_map_coordinates():
    pair = scans.lidar().posed(0)
    expected = register(pair.source, pair.target).transform
    for frame in (pc.Transform.scaling([1e3] * 3), pc.Transform.translation([5e5, 5e6, 0])):
        found = register(frame(pair.source), frame(pair.target)).transform
        assert gap(frame.inverse @ found @ frame, expected, pair.source) < 1e-4

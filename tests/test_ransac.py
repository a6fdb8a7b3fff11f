"""`points.ransac` against planted transforms, and its verdict where there is none."""

import numpy as np
import pytest

import pycongeal as pc
from pycongeal import Status
from pycongeal.points import ransac

LINEAR = ("translation", "rotation", "rigid", "similarity", "affine")
KINDS = [(model, dims) for model in LINEAR for dims in (2, 3)] + [("homography", 2)]
every_kind = pytest.mark.parametrize(("model", "dims"), KINDS)
FEWEST = {"translation": (1, 1), "rotation": (1, 2), "rigid": (2, 3), "similarity": (2, 3)}
FEWEST |= {"affine": (3, 4), "homography": (4,)}


def random_transform(model, dims, rng):
    matrix = np.eye(dims + 1)
    if model != "translation":
        turn = np.linalg.qr(rng.normal(size=(dims, dims)))[0]
        turn[0] *= np.linalg.det(turn)
        scales = {"similarity": 1, "affine": dims, "homography": dims}.get(model)
        matrix[:dims, :dims] = turn * (rng.uniform(0.7, 1.5, scales) if scales else 1)
    if model != "rotation":
        matrix[:dims, dims] = rng.uniform(-200, 200, dims)
    if model == "homography":
        matrix[dims, :dims] = rng.uniform(-4e-4, 4e-4, dims)
    return pc.Transform(matrix)


def planted(model, dims, count=300, right=120, noise=0.5, seed=0):
    """Matches of which the first `right` are, and their transform."""
    rng = np.random.default_rng(seed)
    truth = random_transform(model, dims, rng)
    source = rng.uniform(0, 500, (count, dims))
    target = truth(source) + rng.normal(0, noise, source.shape)
    target[right:] = truth(rng.uniform(0, 500, (count - right, dims)))
    return source, target, truth


def misses(transform, source, target):
    return np.linalg.norm(transform(source) - target, axis=1)


def error(result, source, truth):
    return misses(result.transform, source, truth(source)).mean()


@every_kind
def test_finds_the_planted_transform_and_lists_its_inliers(model, dims):
    for seed in range(10):
        source, target, truth = planted(model, dims, seed=seed)
        result = ransac(source, target, model=model)
        assert error(result, source, truth) < 0.3
        distances = misses(result.transform, source, target)
        rows = np.flatnonzero(distances <= 3)
        np.testing.assert_array_equal(result.correspondences, np.c_[rows, rows])
        assert result.rmse == pytest.approx(np.sqrt(np.mean(distances[rows] ** 2)))
        assert result.overlap == len(rows) / len(source)
        assert (result.model, result.method, result.tolerance) == (model, "ransac", 3)


@every_kind
@pytest.mark.parametrize("threshold", [3, 1e-6])
def test_exact_matches_give_double_precision(model, dims, threshold):
    source, target, truth = planted(model, dims, noise=0)
    result = ransac(source, target, model=model, threshold=threshold)
    assert error(result, source, truth) < 1e-7


@every_kind
def test_a_handful_of_exact_matches_is_enough(model, dims):
    corners = [(1, 1, 1), (9, 1, 2), (8, 9, 1), (1, 8, 9), (4, 5, 6), (7, 3, 8)]
    truth = random_transform(model, dims, np.random.default_rng(1))
    fewest = FEWEST[model][dims - 2]
    for size in (0.1, 50):  # The first is far below the threshold.
        for count in range(max(fewest - 1, 1), 7):
            source = size * np.array(corners)[:count, :dims]
            result = ransac(source, truth(source), model=model)
            if count < fewest:
                assert result.status is Status.UNDERCONSTRAINED
                assert result.best_guess is None
            else:
                assert error(result, source, truth) < 1e-7


@every_kind
def test_a_few_noisy_matches_outvote_two_wrong_ones(model, dims):
    for seed in range(20):
        source, target, _ = planted(model, dims, count=10, right=8, seed=seed)
        result = ransac(source, target, model=model)
        assert result.ok
        assert result.correspondences[:, 0].tolist() == list(range(8))


def unrelated(kind, count, dims, rng):
    source, target = rng.uniform(0, 500, (2, count, dims))
    if kind == "shared targets":
        target[::2] = target[rng.integers(0, 3, len(target[::2]))]
    elif kind == "repeats":
        rows = rng.integers(0, count // 4 + 8, count) % count
        source, target = (side[rows] + rng.normal(0, 0.3, side.shape) for side in (source, target))
    elif kind == "clusters":
        source, target = (
            side[rng.integers(0, 6, count)] + rng.normal(0, 8, side.shape)
            for side in (source, target)
        )
    elif kind == "crowded":
        source, target = source / 20, target / 20
    return source, target


@every_kind
@pytest.mark.parametrize("kind", ["even", "shared targets", "repeats", "clusters", "crowded"])
def test_unrelated_matches_are_never_ok(model, dims, kind):
    rng = np.random.default_rng(2)
    for count in (20, 60, 300, 2000):
        result = ransac(*unrelated(kind, count, dims, rng), model=model, max_iterations=10_000)
        assert result.status is Status.NO_MATCH


@pytest.mark.parametrize("model", ["rigid", "similarity", "affine", "homography"])
def test_a_threshold_that_everything_meets_proves_nothing(model):
    assert not ransac(*np.random.default_rng(0).random((2, 50, 2)), model=model).ok


@pytest.mark.parametrize("model", ["similarity", "affine", "homography"])
@pytest.mark.parametrize("jitter", [0, 0.5])
def test_a_crowd_on_one_target_does_not_hide_the_transform(model, jitter):
    source, target, truth = planted(model, 2, count=400, right=80)
    target[200:] = target[-1] + np.random.default_rng(0).normal(0, jitter, (200, 2))
    assert error(ransac(source, target, model=model), source, truth) < 0.5


@pytest.mark.parametrize(
    ("model", "dims"), [("rigid", 3), ("similarity", 3), ("affine", 2), ("homography", 2)]
)
@pytest.mark.parametrize(("noise", "wrong"), [(0, 0), (0.5, 0), (0.5, 100)])
def test_inliers_on_a_line_are_underconstrained(model, dims, noise, wrong):
    for seed in range(5):
        source, target, truth = planted(model, dims, 100 + wrong, 100, seed=seed)
        rng = np.random.default_rng(seed)
        line = 50 + np.outer(rng.uniform(0, 400, 100), [1, 0.7, 0.4][:dims])
        source[:100] = line + rng.normal(0, noise, line.shape)
        target[:100] = truth(line) + rng.normal(0, noise, line.shape)
        assert ransac(source, target, model=model).status is Status.UNDERCONSTRAINED


def test_other_shapes_that_leave_the_transform_free():
    same = np.ones((20, 2))
    assert ransac(same, same + 5, model="rigid").status is Status.UNDERCONSTRAINED
    assert ransac(same, same + 5, model="translation").ok
    three_in_line = [(0, 0), (50, 50), (100, 100), (0, 100)]
    assert ransac(three_in_line, three_in_line).status is Status.UNDERCONSTRAINED
    plane = planted("rigid", 3)[0] * [1, 1, 0]
    assert ransac(plane, plane, model="affine").status is Status.UNDERCONSTRAINED
    assert ransac(plane, plane).ok


def test_only_an_affine_map_may_mirror():
    source = planted("rigid", 2)[0]
    assert not ransac(source, source[:, ::-1]).ok
    assert ransac(source, source[:, ::-1], model="affine").ok
    square = np.array([(0, 0), (0, 100), (100, 100), (100, 0)])
    assert not ransac(square, square[[0, 1, 3, 2]]).ok


@pytest.mark.parametrize(("model", "dims"), [kind for kind in KINDS if kind[0] != "rotation"])
def test_units_and_map_coordinates_change_nothing(model, dims):
    source, target, _ = planted(model, dims)
    plain = ransac(source, target, model=model)
    for scale, shift in [(1e-6, 0), (1e3, 0), (1, 5e6)]:
        moved = source * scale + shift
        result = ransac(moved, target * scale + shift, model=model, threshold=3 * scale)
        np.testing.assert_array_equal(result.correspondences, plain.correspondences)
        found = (result.transform(moved) - shift) / scale
        np.testing.assert_allclose(found, plain.transform(source), atol=1e-3)


def test_missing_and_wild_rows_are_ignored():
    source, target, truth = planted("homography", 2)
    clean = source.copy()
    source[0, 0], target[1, 1], source[2], target[3] = np.nan, np.inf, 1e30, -1e300
    result = ransac(source, target, quality=np.where(np.arange(300) % 7, 1.0, np.nan))
    assert error(result, clean, truth) < 0.3
    assert result.correspondences[:3, 0].tolist() == [4, 5, 6]
    assert ransac(source * np.nan, target).status is Status.UNDERCONSTRAINED


def test_any_layout_gives_the_same_answer():
    source, target = (side.round() for side in planted("rigid", 3)[:2])
    expected = ransac(source, target)
    assert expected.model == "rigid"
    for form in (np.asfortranarray, np.ndarray.tolist, np.float32, lambda a: a.astype(">i4")):
        found = ransac(form(source), form(target))
        np.testing.assert_array_equal(found.transform.matrix, expected.transform.matrix)


def test_quality_finds_rare_inliers_and_cannot_hide_them():
    source, target, truth = planted("homography", 2, count=2000, right=30)
    quality = np.random.default_rng(0).normal(size=2000) + 3 * (np.arange(2000) < 30)
    assert not ransac(source, target, max_iterations=2000).ok
    assert error(ransac(source, target, quality=quality, max_iterations=2000), source, truth) < 1

    source, target, truth = planted("homography", 2)
    target[-40:] = source[-40:]  # A smaller consensus, rated best.
    assert error(ransac(source, target, quality=np.arange(300)), source, truth) < 0.3


@pytest.mark.parametrize("model", ["rigid", "similarity"])
def test_two_percent_of_inliers_at_any_thread_count(model):
    source, target, truth = planted(model, 3, count=3000, right=60)
    one, several = (
        ransac(source, target, model=model, max_iterations=2_000_000, workers=n) for n in (1, 3)
    )
    assert error(one, source, truth) < 0.5
    np.testing.assert_array_equal(one.transform.matrix, several.transform.matrix)


def test_an_endless_search_can_be_stopped():
    source, target, _ = planted("homography", 2)
    endless = {"confidence": 1, "max_iterations": 10**12}
    result = ransac(source, target, time_limit=0.02, **endless)
    assert result.status is Status.TIME_LIMIT
    assert result.best_guess is not None

    def interrupt(_fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ransac(source, target, progress=interrupt, **endless)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"target": np.zeros((9, 3))}, "rows"),
        ({"target": np.zeros((10, 2))}, "2-D"),
        ({"source": np.zeros((0, 3))}, "source"),
        ({"model": "homography"}, "2-D points"),
        ({"model": "spline"}, "model"),
        ({"threshold": 0}, "threshold"),
        ({"threshold": np.nan}, "threshold"),
        ({"quality": np.ones(9)}, "quality"),
        ({"confidence": 99}, "confidence"),
        ({"max_iterations": 0}, "max_iterations"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_bad_input_is_named(change, named):
    with pytest.raises(ValueError, match=named):
        ransac(**{"source": np.zeros((10, 3)), "target": np.zeros((10, 3)), **change})

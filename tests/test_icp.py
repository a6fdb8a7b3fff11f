"""`points.icp` and `points.Target`, on made-up scans."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import pycongeal as pc
from bench.shapes import blob, gap, plane, random_pose, room, terrain
from pycongeal.points import Target, icp

T = pc.Transform
METRICS = ["point", "plane", "gicp"]
PLAIN = {"voxel_size": 0, "weighting": "uniform", "coarse_to_fine": False}


def nearby(rng, count=4000, dims=3, noise=0.002, shape=blob, degrees=5):
    """Two scans of one surface, and the small pose between them."""
    a, b = (shape(rng, count, dims) + rng.normal(0, noise, (count, dims)) for _ in "ab")
    pose = random_pose(rng, dims, 0.05, degrees)
    return pose.inverse(a), b, pose


def flatness(points):
    """n n' for the normal at each point."""
    near = points[KDTree(points).query(points, 10)[1]]
    near -= near.mean(1, keepdims=True)
    normals = np.linalg.eigh(near.mT @ near)[1][..., :1]
    return normals @ normals.mT


def normal_equations(source, target, pose, metric, limit, center):
    """J' W J and J' W r over closest points. The parameters are shifts, turns and scale."""
    moved, dims = pose(source), source.shape[1]
    distances, partners = KDTree(target).query(moved)
    weights = np.eye(dims)
    if metric != "point":
        own, other = flatness(moved), flatness(target)[partners]
        weights = (
            other if metric == "plane" else np.linalg.inv(2 * weights - 0.999 * (own + other)) / 500
        )
    weights = weights * (distances < limit)[:, None, None]
    arms = moved - center
    turns = [np.cross(axis, arms) for axis in np.eye(3)] if dims == 3 else [arms[:, ::-1] * [-1, 1]]
    jacobian = np.stack([*(axis + 0 * arms for axis in np.eye(dims)), *turns, arms], axis=2)
    pulled = jacobian.mT @ weights
    return (pulled @ jacobian).sum(0), (pulled @ (moved - target[partners])[..., None]).sum(0)[:, 0]


def numpy_step(source, target, pose, metric, limit):
    center = pose(source).mean(0)
    curvature, slope = normal_equations(source, target, pose, metric, limit, center)
    step = -np.linalg.solve(curvature[:6, :6], slope[:6])
    turn = T.rotation(np.degrees(np.linalg.norm(step[3:])), axis=step[3:], center=center)
    return T.translation(step[:3]) @ turn @ pose


@pytest.mark.parametrize("metric", METRICS)
def test_each_metric_steps_and_ends_as_a_plain_icp_does(rng, metric):
    source, target, _ = nearby(rng, 1500, noise=0)
    steps = [T.identity(3)]
    for _ in range(50 if metric == "point" else 8):
        steps.append(numpy_step(source, target, steps[-1], metric, 0.3))
    first = icp(source, target, metric=metric, max_distance=0.3, max_iterations=1, **PLAIN)
    assert not first.ok
    assert gap(first.best_guess, steps[1], source) < 0.1 * gap(steps[0], steps[1], source)
    last = icp(source, target, metric=metric, max_distance=0.3, **PLAIN)
    assert gap(last.transform, steps[-1], source) < 0.003


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("model", ["rigid", "similarity"])
@pytest.mark.parametrize(("metric", "within"), [("point", 0.002), ("plane", 0.03), ("gicp", 0.15)])
def test_information_has_its_stated_order_and_frame(rng, dims, model, metric, within):
    source, target = (40 * blob(rng, 5000, dims) * [1.5, 1, 0.6][:dims] + 300 for _ in "ab")
    pose = random_pose(rng, dims, 100) @ T.scaling([3.0 if model == "similarity" else 1.0] * dims)
    source = pose.inverse(source)
    found = icp(source, target, init=pose, model=model, metric=metric, max_distance=9, **PLAIN)
    size = 3 * (dims - 1) + (model == "similarity")
    whole, _ = normal_equations(source, target, found.transform, metric, 9, found.center)
    expected = whole[:size, :size]
    scale = np.sqrt(np.outer(*[expected.diagonal()] * 2))
    np.testing.assert_allclose(found.information / scale, expected / scale, atol=within)
    np.testing.assert_allclose(found.center, found.transform(source).mean(0), atol=0.1)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"metric": "point"},
        {"metric": "plane"},
        {"sampling": "random", "samples": 300},
        {"sampling": "normals", "samples": 300},
        {"matching": "two-way"},
        {"matching": "two-way", "sampling": "random", "samples": 300, "trim": 0.2},
        {"weighting": "huber"},
        {"weighting": "uniform"},
        {"trim": 0.2},
        {"minimiser": "levenberg-marquardt"},
        {"coarse_to_fine": False},
        {"voxel_size": 0.05, "max_distance": 0.2},
    ],
    ids=str,
)
def test_every_option_finds_the_pose(rng, dims, options):
    source, target, pose = nearby(rng, 1000 if dims == 2 else 6000, dims)
    assert gap(icp(source, target, **options).transform, pose, source) < 0.005


def test_trimming_and_weighting_resist_a_part_that_moved(rng):
    source, target = blob(rng, 8000), blob(rng, 8000)
    source[source[:, 0] > 0.8] += [0.12, 0, 0]

    def error(**options):
        found = icp(source, target, metric="plane", max_distance=0.3, **options)
        return gap(found.best_guess, T.identity(3), source)

    uniform, huber, cauchy = (error(weighting=name) for name in ("uniform", "huber", "cauchy"))
    assert cauchy < 0.8 * huber
    assert huber < 0.8 * uniform
    assert error(weighting="uniform", trim=0.3) < 0.1 * uniform


def test_sampling_by_normals_keeps_the_few_points_that_hold_the_pose(rng):
    source, target = plane(rng, 9000), plane(rng, 9000)
    for points in (source, target):
        points[:, 2] = 0.15 * np.exp(-((abs(points[:, :2]) - 0.5) ** 2).sum(1) / 0.01)

    def sampled(sampling, **options):
        return icp(source, target, sampling=sampling, samples=200, **PLAIN, **options)

    for sampling in ("random", "normals"):
        assert sampled(sampling, metric="point").information[0, 0] == pytest.approx(200, abs=5)
        assert sampled(sampling).best_guess != sampled(sampling, rng=1).best_guess
    random, normals = (sampled(name, metric="plane").information for name in ("random", "normals"))
    assert normals[0, 0] > 5 * random[0, 0]


def test_two_way_matching_is_the_same_from_either_side(rng):
    a, b = blob(rng, 1500) * 1.02, blob(rng, 2500)

    def asymmetry(matching):
        options = {"matching": matching, "metric": "point", "max_distance": 0.3, **PLAIN}
        there, back = icp(a, b, **options), icp(b, a, **options)
        return gap(there.best_guess, back.best_guess.inverse, a), there.information[0, 0]

    (one, few), (two, many) = asymmetry("one-way"), asymmetry("two-way")
    assert two < 0.5 * one
    assert (few, many) == pytest.approx((1500, 4000), abs=5)


def test_levenberg_marquardt_steadies_a_fit_of_few_points():
    def errors(seed):
        rng = np.random.default_rng(seed)
        source, target, start = terrain(rng, 60), terrain(rng, 60), random_pose(rng, 3, 0.1, 10)
        options = {"init": start, "metric": "plane", "max_distance": 9, **PLAIN}
        return [
            gap(icp(source, target, minimiser=name, **options).best_guess, T.identity(3), source)
            for name in ("gauss-newton", "levenberg-marquardt")
        ]

    plain, damped = np.transpose([errors(seed) for seed in range(24)])
    assert damped.mean() < 0.97 * plain.mean()


def test_coarse_levels_go_farther_in_a_few_steps(rng):
    source, target = terrain(rng, 20000), terrain(rng, 20000)
    starts = [random_pose(rng, 3, 0.3, 20) for _ in range(6)]
    coarse, fine = (
        sum(
            gap(found.best_guess, T.identity(3), source) < 0.005
            for start in starts
            for found in [icp(source, target, init=start, coarse_to_fine=use, max_iterations=2)]
        )
        for use in (True, False)
    )
    assert coarse > fine


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("prepare", [np.asarray, Target])
@pytest.mark.parametrize("model", ["translation", "rotation", "similarity"])
def test_models(rng, dims, prepare, model):
    source, target = (blob(rng, 12000, dims) + 0.5 for _ in "ab")
    start = T.identity(dims)
    if model == "translation":
        pose = T.translation([0.05] * dims)
    elif model == "rotation":
        pose = random_pose(rng, dims, 0, 4)
    else:
        start = T.scaling([50.0] * dims)
        pose = random_pose(rng, dims, 0.05, 4) @ T.scaling([53.0] * dims)
    source = pose.inverse(source)
    found = icp(source, prepare(target), model=model, init=start).transform
    assert gap(found, pose, source) < 0.002
    if model == "translation":
        np.testing.assert_array_equal(found.matrix[:dims, :dims], np.eye(dims))
    if model == "rotation":
        assert not found.matrix[:dims, dims].any()


@pytest.mark.parametrize(
    ("lock", "kept"),
    [("x", [0]), (["y", "z"], [1, 2]), ("gravity", [3, 4]), ("planar", [2, 3, 4])],
)
def test_locked_parameters_keep_their_start(rng, lock, kept):
    source, target, _ = nearby(rng)
    start = random_pose(rng, shift=3)
    found = icp(start.inverse(source), target, init=start, lock=lock, max_distance=0.3)
    change, center = found.best_guess @ start.inverse, source.mean(0)
    moves = np.r_[change(center) - center, Rotation.from_matrix(change.matrix[:3, :3]).as_rotvec()]
    assert abs(moves[kept]).max() < 1e-5
    assert np.linalg.norm(moves) > 0.01


@pytest.mark.parametrize(("lock", "axis"), [("x", 0), ("y", 1), ("rz", 2)])
def test_locks_in_two_dimensions(rng, lock, axis):
    source, target, _ = nearby(rng, 500, 2)
    found, center = icp(source, target, lock=lock, voxel_size=0).best_guess, source.mean(0)
    moves = abs(np.r_[found(center) - center, found.matrix[1, 0]])
    assert moves[axis] < 1e-4 < np.delete(moves, axis).min()


def test_a_lock_settles_what_the_geometry_leaves_free(rng):
    source, target = plane(rng, 3000) + np.array([0, 0, 0.03]), plane(rng, 3000)
    assert icp(source, target).status is pc.Status.UNDERCONSTRAINED
    found = icp(source, target, lock=["x", "y", "rz"])
    assert gap(found.transform, T.translation([0, 0, -0.03]), source) < 1e-4


@pytest.mark.parametrize("voxel_size", [None, 0, 0.04])
def test_a_target_serves_many_threads(rng, voxel_size):
    points = room(rng, 30000)
    target = Target(points, voxel_size=voxel_size)
    assert voxel_size is None or target.voxel_size == voxel_size
    points[:] = np.nan
    poses = [random_pose(rng, 3, 0.05, 4) for _ in range(8)]
    sources = [pose.inverse(room(rng, 2000 * (k + 1))) for k, pose in enumerate(poses)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda source: icp(source, target), sources))
    for source, pose, found in zip(sources, poses, results, strict=True):
        assert found.transform == icp(source, target, workers=1).transform
        assert gap(found.transform, pose, source) < 0.003


def test_a_small_scan_in_a_large_map(rng):
    target, pose = Target(terrain(rng, 200_000, -3, 3)), random_pose(rng, 3, 0.03, 3)
    source = pose.inverse(terrain(rng, 4000, -0.4, 0.4))
    assert gap(icp(source, target).transform, pose, source) < 0.002


@pytest.mark.parametrize("count", [20, 3000])
def test_landmarks_are_fitted_exactly(rng, count):
    target, pose = rng.random((count, 3)), random_pose(rng, 3, 0.01, 1)
    found = icp(pose.inverse(target), target)
    assert gap(found.transform, pose, target) < 1e-5
    np.testing.assert_array_equal(*found.correspondences.T)


def test_a_far_start_is_never_wrong_and_ok(rng):
    source, target = room(rng, 6000), room(rng, 6000)
    for _ in range(12):
        found = icp(source, target, init=random_pose(rng, 3, 0.4, 50))
        assert not found.ok or gap(found.transform, T.identity(3), source) < 0.01


def test_a_printed_start_is_made_a_rotation(rng):
    source, target, pose = nearby(rng)
    linear = icp(source, target, init=T(pose.matrix.round(3))).transform.matrix[:3, :3]
    np.testing.assert_allclose(linear @ linear.T, np.eye(3), atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "line"}, "metric"),
        ({"lock": "w"}, "lock"),
        ({"lock": list("xyz"), "model": "translation"}, "nothing free"),
        ({"trim": 1}, "trim"),
        ({"trim": np.nan}, "trim"),
        ({"samples": 0}, "samples"),
        ({"voxel_size": -1}, "voxel_size"),
        ({"voxel_size": np.nan}, "voxel_size"),
        ({"voxel_size": 1e-30}, "voxel_size"),
        ({"max_distance": 0}, "max_distance"),
        ({"init": T.identity(2)}, "2-D"),
        ({"init": T.scaling([2, 2, 2])}, "similarity"),
        ({"init": T.scaling([1, 1, -1])}, "mirror"),
        ({"init": T.translation([1, 0, 0]), "model": "rotation"}, "shift"),
    ],
)
def test_bad_options(rng, options, message):
    with pytest.raises(ValueError, match=message):
        icp(*nearby(rng, 200)[:2], **options)


def test_bad_arguments(rng):
    points = blob(rng, 200)
    with pytest.raises(TypeError, match="Transform"):
        icp(points, points, init=np.eye(4))
    with pytest.raises(ValueError, match="when preparing"):
        icp(points, Target(points), voxel_size=0.1)
    with pytest.raises(ValueError, match="2-D"):
        icp(points[:, :2], Target(points))
    with pytest.raises(ValueError, match="no finite point"):
        Target(points * np.nan)

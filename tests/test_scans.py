"""`points.register` and `find_instances` on made-up scans, and what `icp` shares with them."""

import signal
from functools import partial

import numpy as np
import pytest
from scipy.spatial import KDTree

import pycongeal as pc
from bench.shapes import blob, box, cylinder, gap, plane, random_pose, room, sphere, terrain
from pycongeal.points import Target, find_instances, icp, register

T = pc.Transform
METHODS = ["auto", "ransac", "clique", "hough", "hashing"]


def prepared_icp(source, target, **options):
    return icp(source, Target(target), **options)


every_call = pytest.mark.parametrize("call", [register, icp, prepared_icp])


def scans(rng, pose, count=12000, shape=blob):
    """Two noisy scans that share about half of their points' surface."""
    dims = len(pose.matrix) - 1
    a, b = (shape(rng, count, dims) + rng.normal(0, 0.002, (count, dims)) for _ in "ab")
    return pose.inverse(a[a[:, 0] > -0.55]), b[b[:, 0] < 0.55]


def close_scans(rng, count=20000):
    pose = random_pose(rng, 3, 0.03, 3)
    return *scans(rng, pose, count), pose


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("model", ["rigid", "translation", "rotation", "similarity"])
def test_every_method_and_model(rng, method, dims, model):
    pose = {
        "rigid": random_pose(rng, dims, 5),
        "translation": T.translation([3.0] * dims),
        "rotation": random_pose(rng, dims, 0),
        "similarity": random_pose(rng, dims, 5) @ T.scaling([0.03] * dims),
    }[model]
    source, target = scans(rng, pose, 2000 if dims == 2 else 12000)
    if model == "similarity" and method in ("clique", "hashing"):
        with pytest.raises(ValueError, match="similarity"):
            register(source, target, method=method, model=model)
        return
    found = register(source, target, method=method, model=model)
    assert gap(found.transform, pose, source) < 0.005
    assert method in ("auto", found.method)
    if model == "translation":
        np.testing.assert_allclose(found.transform.matrix[:dims, :dims], np.eye(dims), atol=1e-12)
    if model == "rotation":
        assert not found.transform.matrix[:dims, dims].any()


@pytest.mark.parametrize("model", ["rigid", "rotation"])
@pytest.mark.parametrize("swap", [False, True])
def test_a_part_and_the_whole(rng, model, swap):
    part, whole = terrain(rng, 5000, 0.1, 1), terrain(rng, 25000)
    pose = random_pose(rng, 3, float(model != "rotation"))
    source, target = (whole, part) if swap else (part, whole)
    source = pose.inverse(source)
    assert gap(register(source, target, model=model).transform, pose, source) < 0.005


@pytest.mark.parametrize(("dims", "model"), [(2, "rigid"), (3, "rigid"), (3, "similarity")])
def test_instances_among_other_things(rng, dims, model):
    count = 600 if dims == 2 else 5000
    places = [T.translation([3.0 * k] * dims) @ random_pose(rng, dims, 0) for k in range(5)]
    scene = np.vstack([at(blob(rng, count, dims, shape=k % 2)) for k, at in enumerate(places)])
    source = blob(rng, count, dims)
    seen = []
    found = find_instances(source, scene, model=model, progress=seen.append)
    assert seen[-1] == 1
    errors = np.array([[gap(one.transform, at, source) for at in places] for one in found])
    assert sorted(errors.argmin(1)) == [0, 2, 4]
    assert errors.min(1).max() < 0.01
    assert len(find_instances(source, scene, model=model, count=2)) == 2
    assert find_instances(blob(rng, count, dims, shape=7), scene) == []


def test_instances_of_several_sizes(rng):
    places = [T.translation([4.0 * k, 0, 0]) @ T.scaling([1.5**k] * 3) for k in range(2)]
    scene = np.vstack([at(blob(rng, 8000)) for at in places])
    found = find_instances(blob(rng, 5000), scene, model="similarity", count=3)
    scales = sorted(np.linalg.det(one.transform.matrix) ** (1 / 3) for one in found)
    assert scales == pytest.approx([1, 1.5], rel=0.01)


@every_call
@pytest.mark.parametrize("count", [3000, 30000])
def test_the_figures_follow_from_the_rows(rng, call, count):
    source, target, _ = close_scans(rng, count)
    source[::50] = np.nan
    found = call(source, target)
    rows, partners = found.correspondences.T
    distances = np.linalg.norm(found.transform(source[rows]) - target[partners], axis=1)
    assert (np.diff(rows) > 0).all()
    assert distances.max() <= found.tolerance
    assert found.rmse == pytest.approx(np.sqrt(np.mean(distances**2)), rel=1e-4)
    finite = source[np.isfinite(source[:, 0])]
    near = KDTree(target).query(found.transform(finite))[0] < found.tolerance
    assert (found.voxel_size > 0) == (count > 10000)
    assert found.overlap == pytest.approx(near.mean(), abs=0.03 if found.voxel_size else 0.002)


def test_a_given_tolerance_and_voxel_size_are_used(rng):
    source, target, pose = close_scans(rng)
    found = register(source, target, tolerance=0.02, voxel_size=0.04)
    assert (found.tolerance, found.voxel_size) == (0.02, 0.04)
    assert gap(found.transform, pose, source) < 0.005
    assert gap(register(source, target, tolerance=0.05).transform, pose, source) < 0.005


@every_call
def test_layout_and_threads_change_no_bit(rng, call):
    source, target = (side.astype(np.float32) for side in close_scans(rng, 60000)[:2])
    expected = call(source.astype(float), target.astype(float), workers=1)
    assert expected.ok
    layouts = [
        np.asarray,
        np.asfortranarray,
        lambda points: np.repeat(points, 2, axis=1)[:, ::2],
        lambda points: points[::-1, ::-1].copy()[::-1, ::-1],
        lambda points: points.astype(">f8"),
    ]
    for workers, layout in enumerate(layouts, 2):
        found = call(layout(source), layout(target), workers=workers)
        assert (found.transform, found.rmse) == (expected.transform, expected.rmse)
        np.testing.assert_array_equal(found.correspondences, expected.correspondences)
        np.testing.assert_array_equal(found.information, expected.information)


@pytest.mark.parametrize("method", METHODS[1:])
def test_threads_change_no_bit_in_any_method(rng, method):
    source, target = scans(rng, random_pose(rng))
    one, three = (register(source, target, method=method, workers=n) for n in (1, 3))
    assert one.transform == three.transform


@every_call
@pytest.mark.parametrize(
    "frame",
    [T.scaling([1e3] * 3), T.scaling([1e-9] * 3), T.translation([5e5, 5e6, 100])],
    ids=["millimetres", "tiny", "map"],
)
def test_units_and_origin_change_nothing(rng, call, frame):
    source, target, _ = close_scans(rng)
    expected, found = call(source, target), call(frame(source), frame(target))
    assert gap(frame.inverse @ found.transform @ frame, expected.transform, source) < 1e-5
    assert found.overlap == pytest.approx(expected.overlap, abs=1e-3)


@every_call
@pytest.mark.parametrize("origin", [0, 5e6])
@pytest.mark.parametrize("junk", ["nan", "zeros", "huge", "far", "fog"])
def test_junk_rows_are_harmless(rng, call, origin, junk):
    def spoiled(points):
        extra = {
            "nan": rng.choice([np.nan, np.inf, -np.inf], (30000, 3)),
            "zeros": np.zeros((30000, 3)),
            "huge": rng.normal(size=(20, 3)) * np.geomspace(1e3, 1e300, 20)[:, None],
            "far": rng.normal(origin, 1e4, (300, 3)),
            "fog": rng.uniform(-1.5, 1.5, (2000, 3)) + origin,
        }[junk]
        return rng.permutation(np.vstack([points + origin, extra]))

    source, target, pose = close_scans(rng)
    shift = T.translation([origin] * 3)
    found = call(spoiled(source), spoiled(target))
    assert gap(shift.inverse @ found.transform @ shift, pose, source) < 0.005


@every_call
@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_points(rng, call, dims, count):
    few, scan = rng.random((count, dims)), blob(rng, 2000, dims)
    found = call(few + 0.01, few)
    if count < 3:
        assert found.status is pc.Status.UNDERCONSTRAINED
    else:
        assert gap(found.transform, T.translation([-0.01] * dims), few) < 1e-5
    assert not call(few, scan).ok
    assert not call(scan, few).ok
    assert not call(np.repeat(few[:1], 500, axis=0), scan).ok


def line(rng, count):
    return np.outer(rng.uniform(-1, 1, count), [1, 2, 3])


@every_call
@pytest.mark.parametrize(
    ("shape", "noise"),
    [(plane, 0), (plane, 0.002), (sphere, 0.002), (cylinder, 0), (partial(sphere, dims=2), 0.002)],
)
def test_a_shape_that_slides_on_itself_is_underconstrained(rng, call, shape, noise):
    source, target = (rng.normal(shape(rng, 12000), noise) for _ in "ab")
    assert call(source, target).status is pc.Status.UNDERCONSTRAINED


@every_call
@pytest.mark.parametrize("count", [30, 500])
def test_collinear_points_are_underconstrained(rng, call, count):
    source, target = line(rng, count), line(rng, count)
    for other in (target, source):
        assert call(source + 0.001, other).status is pc.Status.UNDERCONSTRAINED


@pytest.mark.parametrize("sides", [(2, 1.5, 1), (2, 1)])
def test_a_box_has_rival_poses_but_holds_one_that_is_given(rng, sides):
    source, target = (rng.normal(box(rng, 12000, sides), 0.002) for _ in "ab")
    assert register(source, target).status is pc.Status.UNDERCONSTRAINED
    assert gap(icp(source, target).transform, T.identity(len(sides)), source) < 0.002


@every_call
def test_no_overlap_is_no_match(rng, call):
    source, target = terrain(rng, 12000, -1, -0.05), terrain(rng, 12000, 0.05, 1)
    found = call(source, target)
    assert found.status is pc.Status.NO_MATCH
    with pytest.raises(pc.AlignmentError, match="NO_MATCH"):
        _ = found.transform


def test_icp_with_nothing_in_reach_keeps_its_start(rng):
    found = icp(blob(rng, 2000) + 100, blob(rng, 2000), max_distance=0.1)
    assert (found.status, found.overlap) == (pc.Status.NO_MATCH, 0)
    assert np.isnan(found.rmse)
    np.testing.assert_allclose(found.best_guess.matrix, np.eye(4), atol=1e-9)


@every_call
@pytest.mark.parametrize(
    ("surface", "count", "model"),
    [
        (blob, 12000, "rigid"),
        (terrain, 12000, "rigid"),
        (terrain, 12000, "similarity"),
        (partial(blob, dims=2), 1000, "rigid"),
    ],
)
def test_unrelated_scans_are_not_ok(rng, call, surface, count, model):
    assert not call(surface(rng, count), surface(rng, count, shape=50), model=model).ok


@pytest.mark.parametrize(("call", "most"), [(partial(register, voxel_size=0.35), 2), (icp, 6)])
def test_sparse_scans_that_only_look_alike_are_seldom_ok(call, most):
    rng = np.random.default_rng(3)

    def ridges(bend):
        x, y = rng.uniform(-3, 3, (2, 260))
        heights = 0.3 * np.sin(bend * (x * y / 2 + 1) + x) + 0.2 * np.cos(3 * y + bend * x * x / 2)
        return np.c_[x, y, heights]

    others = [call(ridges(rng.uniform(0.3, 1)), ridges(rng.uniform(1.4, 2))) for _ in range(60)]
    assert sum(found.ok for found in others) <= most
    assert sum(icp(ridges(0.5), ridges(0.5)).ok for _ in range(10)) >= 8


def test_a_mirror_image_is_not_ok(rng):
    assert not register(blob(rng, 12000) * [1, 1, -1], blob(rng, 12000)).ok


@pytest.mark.parametrize("call", [icp, *(partial(register, method=name) for name in METHODS)])
def test_time_limits(rng, call):
    source, target = room(rng, 20000), room(rng, 20000)
    assert call(source, target, time_limit=1e-6).status is pc.Status.TIME_LIMIT
    assert call(source, target, time_limit=1e3).best_guess == call(source, target).best_guess


def test_a_time_limit_on_instances(rng):
    (found,) = find_instances(blob(rng, 3000), blob(rng, 3000), count=1, time_limit=1e-6)
    assert found.status is pc.Status.TIME_LIMIT


@every_call
def test_progress_rises_to_one(rng, call):
    seen = []
    call(*close_scans(rng)[:2], progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 1


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
@pytest.mark.parametrize("call", [partial(icp, metric="point"), register, find_instances])
def test_a_signal_stops_the_work_itself(rng, call):
    source, target = (terrain(rng, 100_000, shape=k) for k in (0, 1))
    seen = []
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.005)
    try:
        with pytest.raises(KeyboardInterrupt):
            call(source, target, voxel_size=0.002, progress=seen.append)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert 1 not in seen

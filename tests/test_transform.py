import copy
import json
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pycongeal import Transform

quick = settings(derandomize=True, max_examples=30, deadline=None, database=None)
cases = given(seed=st.integers(0, 2**32), ndim=st.sampled_from([2, 3]), projective=st.booleans())


def random_transform(rng, ndim, projective):
    matrix = np.eye(ndim + 1)
    matrix[:-1, :-1] += rng.uniform(-0.3, 0.3, (ndim, ndim))
    matrix[:-1, -1] = rng.uniform(-9, 9, ndim)
    matrix[-1, :-1] = rng.uniform(-1e-3, 1e-3, ndim) * projective
    return Transform(matrix)


@quick
@cases
def test_group_laws(seed, ndim, projective):
    rng = np.random.default_rng(seed)
    t, u, v = (random_transform(rng, ndim, projective) for _ in range(3))
    points = rng.uniform(-20, 20, (2, 5, ndim))
    assert_allclose((t @ u)(points), t(u(points)), atol=1e-10)
    assert_allclose((t @ u) @ v, t @ (u @ v), atol=1e-10)
    assert_allclose(t.inverse(t(points)), points, atol=1e-10)
    assert_allclose((t @ u).inverse, u.inverse @ t.inverse, atol=1e-10)
    assert t @ Transform.identity(ndim) == t != u
    if not projective:
        assert_array_equal(t.inverse.matrix[-1], np.eye(ndim + 1)[-1])


@quick
@cases
def test_copies_are_exact(tmp_path_factory, seed, ndim, projective):
    t = Transform(random_transform(np.random.default_rng(seed), ndim, projective), space="world")
    path = tmp_path_factory.mktemp("saved") / "t.json"
    t.save(path)
    assert list(path.parent.iterdir()) == [path]
    for other in Transform.load(path), pickle.loads(pickle.dumps(t)), copy.deepcopy(t):
        assert other.matrix.tobytes() == t.matrix.tobytes()
        assert (other, hash(other), other.space) == (t, hash(t), "world")
        assert not other.matrix.flags.writeable


def test_constructors():
    assert_array_equal(Transform.translation((1, 2, 3))([1, 1, 1]), [2, 3, 4])
    assert_array_equal(Transform.scaling(2, center=(1, 1, 1))([2, 1, 0]), [3, 1, -1])
    assert_array_equal(Transform.scaling((2, 3))([1, 1]), [2, 3])
    assert_array_equal(Transform.linear([[1, 2], [0, 1]], center=(5, 5))([5, 6]), [7, 6])
    assert_allclose(Transform.rotation(120, axis=(2, 2, 2))([1, 0, 0]), [0, 1, 0], atol=1e-15)
    in_plane = Transform.rotation(25, axis=(1, 0, 0), center=(9, 3, 4))
    assert_allclose(in_plane.matrix[1:, 1:], Transform.rotation(25, center=(3, 4)), atol=1e-15)


def test_rotation_and_scale_agree_with_opencv():
    ours = Transform.rotation(30, center=(10, 25)) @ Transform.scaling(1.2, center=(10, 25))
    theirs = Transform.from_opencv(cv2.getRotationMatrix2D((25, 10), 30, 1.2))
    assert_allclose(ours, theirs, atol=1e-12)
    assert theirs.space == "index"


def test_homography_agrees_with_opencv():
    rng = np.random.default_rng(0)
    t, points = random_transform(rng, 2, True), rng.uniform(0, 50, (9, 2))
    theirs = cv2.perspectiveTransform(points[None, :, ::-1].copy(), t.to_opencv())
    assert_allclose(t(points), theirs[0, :, ::-1])
    assert_array_equal(Transform.from_opencv(t.to_opencv()), t)


def test_scale_of_the_matrix_does_not_matter():
    assert_array_equal(Transform(-2 * Transform.translation((1, 2)).matrix)([0, 0]), [1, 2])


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_invertibility_does_not_depend_on_units(unit):
    units = np.diag([unit, unit, 1])
    sound = np.array([[0.8, -0.6, 5e6], [0.6, 0.8, 4e5], [1e-9, 0, 1]])
    assert Transform(units @ sound).ndim == Transform(sound @ units).ndim == 2
    with pytest.raises(ValueError, match="singular"):
        Transform(units @ [[0.1, 0.3, 7], [0.7, 2.1, 1], [0, 0, 1]])


def test_is_immutable():
    matrix = np.eye(3)
    t = Transform(matrix)
    matrix[0, 2] = np.array(t)[0, 2] = 5
    assert t == Transform.identity(2)
    with pytest.raises(ValueError, match="read-only"):
        t.matrix[0, 0] = 2
    with pytest.raises(AttributeError):
        t.space = "world"


def test_trusted_matches_the_checked_constructor():
    matrices = np.stack([Transform.translation((i, 1)).matrix for i in range(3)])
    wrapped = Transform._trusted(matrices, "index")
    assert wrapped == tuple(Transform(matrix, space="index") for matrix in matrices)
    assert not wrapped[1].matrix.flags.writeable


def test_space_is_inherited_and_never_mixed():
    index, world = (Transform(np.eye(3), space=space) for space in ("index", "world"))
    assert (Transform.identity() @ index).inverse.space == "index"
    assert repr(world) == "Transform([[1, 0, 0], [0, 1, 0], [0, 0, 1]], space='world')"
    with pytest.raises(ValueError, match="world space"):
        index @ world
    with pytest.raises(ValueError, match="index space"):
        world.to_opencv()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Transform(np.eye(2)), "3x3"),
        (lambda: Transform(np.eye(3) * np.nan), "finite"),
        (lambda: Transform(np.zeros((4, 4))), "singular"),
        (lambda: Transform(np.eye(3) * 1j), "real"),
        (lambda: Transform(np.eye(3), space="mm"), "space"),
        (lambda: Transform.identity(2) @ Transform.identity(3), "2-D and a 3-D"),
        (lambda: Transform.identity(2) @ np.eye(3), r"t\(points\)"),
        (lambda: Transform.identity(2)([1, 2, 3]), "points"),
        (lambda: Transform.identity(3).to_opencv(), "2-D"),
        (lambda: Transform.from_opencv(np.eye(4)), "2x3"),
        (lambda: Transform.rotation(5, center=(1, 2, 3)), "center"),
        (lambda: Transform.rotation(5, axis=(0, 0, 0)), "axis"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format_version": 1, "matrix": [[1, 0', "damaged"),
        ("[1, 2]", "format_version"),
        ('{"format_version": 2}', "newer"),
        ('{"format_version": 1, "space": null}', "'matrix' is missing"),
        ('{"format_version": 1, "items": []}', "read_transforms"),
        (json.dumps({"format_version": 1, "space": None, "matrix": [[0] * 3] * 3}), "singular"),
        (json.dumps({"format_version": 1, "space": None, "matrix": "text"}), "real numbers"),
    ],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(ValueError, match=rf"t\.json: .*{message}"):
        Transform.load(tmp_path / "t.json")


def test_failed_save_leaves_nothing(tmp_path):
    (tmp_path / "t.json").mkdir()
    with pytest.raises(OSError, match=r"t\.json"):
        Transform.identity().save(tmp_path / "t.json")
    assert [path.name for path in tmp_path.iterdir()] == ["t.json"]

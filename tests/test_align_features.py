"""`align` by keypoints, asked for or as the default's fallback."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

import pycongeal as pc
from bench import data, planted, views
from bench.pairs import shift
from pycongeal._weights import SHIPPED
from pycongeal.cli import main

SCENE = planted.texture((200, 240), np.random.default_rng(0), grain=1)
ELSEWHERE = planted.texture(SCENE.shape, np.random.default_rng(1), grain=1)
BOTH = pytest.mark.parametrize("method", ["auto", "features"])


def view(degrees=130.0, zoom=1.0, centre=(100, 120), shape=(150, 170), stretch=1.0, tilt=0.0):
    """A view of the scene, missing beyond its edge, and the matrix from it to the scene."""
    strain = np.array([[stretch, 0, 0], [0, 1, 0], [tilt, 0, zoom]])
    truth = shift(centre) @ pc.Transform.rotation(degrees).matrix @ strain
    truth = truth @ shift(-np.array(shape) / 2)
    return pc.warp(SCENE, pc.Transform(truth).inverse, shape=shape, order=3, fill=np.nan), truth


def error(result, source, truth, target=SCENE):
    return views.overlap_error(result.transform, (source, target, truth))


@pytest.mark.parametrize(
    ("model", "pose"),
    [
        ("translation", {"degrees": 0, "centre": (30.3, 200.6)}),
        ("rigid", {}),
        ("similarity", {"zoom": 3}),
        ("affine", {"zoom": 1.5, "stretch": 1.4}),
        ("homography", {"zoom": 1.5, "tilt": 0.003}),
    ],
)
def test_every_model(model, pose):
    source, truth = view(**pose)
    result = pc.align(source, SCENE, model=model, method="features")
    assert error(result, source, truth) < 0.05
    assert (result.method, result.model) == ("features", model)
    assert result.score > 0.9


@settings(max_examples=15)
@given(st.floats(-180, 180), st.floats(1, 3.5), st.booleans())
def test_any_turn_and_zoom_either_way_round(degrees, zoom, backwards):
    close, truth = view(degrees, zoom)
    pair = (SCENE, close, np.linalg.inv(truth)) if backwards else (close, SCENE, truth)
    result = pc.align(*pair[:2], model="similarity", method="features")
    assert views.overlap_error(result.transform, pair) < 0.2


def test_the_default_falls_back_on_a_strong_zoom_and_a_small_overlap():
    for source, target, truth in [
        (view(zoom=3.5, centre=(50, 60))[0], SCENE, view(zoom=3.5, centre=(50, 60))[1]),
        (SCENE[:, 110:], SCENE[:, :135], shift((0, 110))),
    ]:
        result = pc.align(source, target)
        assert result.method == "features"
        assert error(result, source, truth, target) < 0.05


def test_the_default_needs_no_keypoints_for_a_near_pair():
    assert pc.align(view(degrees=3)[0], SCENE).method == "lk"


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: (x * 255).astype("u1"),
        lambda x: (30000 + 60 * x).astype("u2"),
        lambda x: x * 1e-12,
        lambda x: np.stack([x, x**2, np.zeros_like(x)], -1),
        lambda x: np.where(x == x.max(), 1000, x),
    ],
    ids=["bytes", "faint", "tiny units", "colour", "hot pixel"],
)
def test_any_pixels(convert):
    source, truth = view(zoom=2)
    result = pc.align(convert(source), convert(SCENE), method="features")
    assert error(result, source, truth) < 0.1


@pytest.mark.parametrize("side", ["source_mask", "target_mask"])
def test_a_mask_hides_a_larger_part_that_moves_otherwise(side):
    target = np.hstack([SCENE[:, :100], ELSEWHERE])
    source = np.hstack([SCENE[::-1, 99::-1], ELSEWHERE])
    valid = np.indices(target.shape)[1] < 100
    result = pc.align(source, target, model="rigid", method="features", **{side: valid})
    np.testing.assert_allclose(result.transform([[0, 0]]), [[199, 99]], atol=0.05)


@pytest.mark.parametrize("ratio", [1.3, 2, 3])
def test_rigid_in_physical_space(ratio):
    squash = np.diag([1 / ratio, 1, 1])
    turned, truth = view(degrees=80)
    source, target = (
        pc.warp(x, pc.Transform(squash), shape=(int(len(x) / ratio), x.shape[1]), fill=np.nan)
        for x in (turned, SCENE)
    )
    result = pc.align(source, target, model="rigid", method="features", spacing=(ratio, 1))
    assert error(result, source, squash @ truth @ np.linalg.inv(squash), target) < 0.1


@BOTH
def test_many_sources_give_the_same_bits_as_one_at_a_time(method):
    sources = [view(zoom=3)[0], ELSEWHERE[:90, :90], view(-60, 2, shape=(120, 90))[0]]
    many = pc.align_many(sources, SCENE, method=method, workers=2)
    assert [result.ok for result in many] == [True, False, True]
    for source, result in zip(sources, many, strict=True):
        alone = pc.align(source, SCENE, method=method, workers=1)
        assert (alone.score, alone.best_guess) == (result.score, result.best_guess)


@pytest.mark.parametrize("model", ["translation", "similarity", "homography"])
def test_unrelated_and_mirrored_images_are_flagged(model):
    for source in (ELSEWHERE, SCENE[::-1]):
        assert pc.align(source, SCENE, model=model, method="features").status.name == "NO_MATCH"


@BOTH
def test_a_shared_logo_is_not_a_match(method):
    source, target = SCENE.copy(), ELSEWHERE.copy()
    source[20:70, 20:80] = target[110:160, 100:160] = SCENE[:50, -60:][::-1]
    assert not pc.align(source, target, model="rigid", method=method).ok


def test_a_small_object_on_a_blank_ground_is_one():
    source = np.pad(SCENE[:60, :60], 70, constant_values=0.5)
    assert pc.align(np.rot90(source), source, model="rigid", method="features").ok


def test_a_model_that_is_too_small_is_flagged():
    assert not pc.align(view(degrees=10)[0], SCENE, model="translation", method="features").ok


@pytest.mark.parametrize("blank", [np.zeros((80, 90)), np.full((80, 90), np.nan), SCENE[:8]])
def test_nothing_to_find(blank):
    for pair in [(blank, SCENE), (SCENE, blank)]:
        result = pc.align(*pair, method="features")
        assert (result.status.name, result.best_guess) == ("UNDERCONSTRAINED", None)


@settings(max_examples=30)
@given(arrays("f4", array_shapes(min_dims=2, max_dims=2, min_side=5, max_side=40)))
def test_odd_images_give_a_sound_result(image):
    result = pc.align(image, image, method="features")
    assert not result.ok or np.allclose(result.transform.matrix, np.eye(3), atol=0.1)


@pytest.mark.parametrize(
    ("image", "options", "words"),
    [
        (SCENE, {"init": pc.Transform.identity(2)}, "takes no init"),
        (SCENE, {"weights": SHIPPED}, "weights"),
        (np.zeros((9, 9, 9)), {}, "for 2-D images"),
    ],
)
def test_bad_arguments(image, options, words):
    with pytest.raises(ValueError, match=words):
        pc.align(image, image, method="features", **options)


def test_the_command(tmp_path, capsys):
    paths = [str(tmp_path / name) for name in ("close.png", "scene.png", "out")]
    for path, image in zip(paths, (view(zoom=3)[0], SCENE), strict=False):
        Image.fromarray((image * 255).astype("u1")).save(path)
    assert main(["align", *paths[:2], "--method", "features", "-o", paths[2]]) == 0
    assert "1 of 1" in capsys.readouterr().out


@pytest.mark.parametrize(("scene", "number"), [("bark", 6), ("boat", 4), ("graf", 5)])
def test_real_zoom_and_slant(scene, number):
    pair = views.published(f"oxford/{scene}", number)
    assert views.overlap_error(pc.align(*pair[:2]).transform, pair) < 2


def test_unrelated_photographs_are_flagged():
    photos = data.photos("test", 40)
    assert not any(pc.align(*pair, method="features").ok for pair in pairwise(photos))

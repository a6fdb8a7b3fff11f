"""A hard pair gets a status, and bad input a clear error: never a confident wrong answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import pycongeal as pc
from bench import planted
from pycongeal._weights import SHIPPED

SHAPE = (80, 104)
ROWS, COLS = np.indices(SHAPE)
SCENE = planted.texture((80, 240), np.random.default_rng(0))
IMAGE, ELSEWHERE = SCENE[:, :104], SCENE[:, -104:]
VOLUME = planted.texture((20, 24, 28), np.random.default_rng(0))
METHODS = pytest.mark.parametrize("method", ["auto", "lk", "clkn"])


def assert_flagged(result, *statuses):
    assert not result.ok
    assert result.status.name in statuses
    assert result.status.name in repr(result)
    with pytest.raises(pc.AlignmentError, match=result.status.name):
        _ = result.transform


@METHODS
@pytest.mark.parametrize("value", [0, 0.3, np.nan, np.inf])
def test_blank_images(value, method):
    blank = np.full(SHAPE, value)
    for pair in [(blank, blank), (blank, IMAGE), (IMAGE, blank)]:
        assert_flagged(pc.align(*pair, method=method), "UNDERCONSTRAINED")


@METHODS
@pytest.mark.parametrize("model", ["translation", "homography"])
def test_images_that_do_not_overlap(model, method):
    assert_flagged(pc.align(IMAGE, ELSEWHERE, model=model, method=method), "NO_MATCH")


def test_an_init_that_leaves_no_overlap():
    result = pc.align(IMAGE, ELSEWHERE, init=pc.Transform.translation((0, 1e4)))
    assert_flagged(result, "NO_MATCH", "UNDERCONSTRAINED")


@pytest.mark.parametrize("shape", [(24, 30), (48, 40), (120, 90), (20, 24, 28)])
@pytest.mark.parametrize("grain", [0.3, 1.5, 5])
def test_unrelated_textures(shape, grain, rng):
    target, *sources = (planted.texture(shape, rng, grain) for _ in range(5))
    assert not any(result.ok for result in pc.align_many(sources, target))


def test_shared_shading_is_not_a_match(rng):
    source, target = (ROWS * COLS / 50 + rng.normal(0, 5, SHAPE) for _ in range(2))
    assert not pc.align(source, target).ok


@pytest.mark.parametrize("model", ["translation", "homography"])
@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize("across", [COLS, 0.6 * ROWS + 0.8 * COLS], ids=["upright", "slanted"])
def test_stripes(across, noise, model, rng):
    source, target = (
        np.sin(x / 3) + np.sin(x / 7.3) + rng.normal(0, noise, SHAPE) for x in (across + 2, across)
    )
    assert_flagged(pc.align(source, target, model=model), "UNDERCONSTRAINED")


def test_rings_fix_a_shift_but_not_a_turn():
    radius = np.hypot(ROWS - 40, COLS - 50)
    rings = np.cos(radius / 2) * np.exp(-((radius / 20) ** 2))
    assert pc.align(rings, np.roll(rings, 2, 1), model="translation").ok
    assert_flagged(pc.align(rings, np.roll(rings, 2, 1), model="rigid"), "UNDERCONSTRAINED")


def test_a_model_that_is_too_small_is_flagged():
    turned = pc.warp(IMAGE, pc.Transform.rotation(20, center=(40, 52)), fill=np.nan)
    assert pc.align(turned, IMAGE, model="rigid").ok
    assert not pc.align(turned, IMAGE, model="translation").ok


@METHODS
@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (3, 3), (5, 4), (1, 100), (80, 1)])
def test_tiny_images(shape, method):
    tiny = IMAGE[: shape[0], : shape[1]]
    for pair in [(tiny, tiny), (tiny, IMAGE), (IMAGE, tiny)]:
        assert_flagged(pc.align(*pair, method=method), "UNDERCONSTRAINED", "NO_MATCH")


def test_a_fit_that_collapses_is_flagged_and_does_not_raise():
    # Which ones collapse depends on rounding; these did with GCC and AVX-512.
    for row, col in [(6, 18), (6, 22), (16, 28), (24, 32), (56, 22), (56, 42)]:
        tiny = IMAGE[row : row + 3, col : col + 3]
        assert_flagged(pc.align(tiny, IMAGE, method="lk"), "UNDERCONSTRAINED", "NO_MATCH")


@pytest.mark.parametrize("side", ["source_mask", "target_mask"])
def test_a_mask_of_a_few_pixels(side):
    few = (abs(ROWS - 40) < 2) & (abs(COLS - 50) < 2)
    assert_flagged(pc.align(IMAGE, IMAGE, **{side: few}), "UNDERCONSTRAINED", "NO_MATCH")


ANY_IMAGE = arrays.arrays(np.float32, arrays.array_shapes(min_dims=2, max_dims=2, max_side=40))


@settings(max_examples=40)
@given(ANY_IMAGE, ANY_IMAGE, st.sampled_from(["translation", "rigid", "homography"]))
def test_any_pixels_give_a_sound_result(source, target, model):
    result = pc.align(source, target, model=model)
    assert -1 <= result.score <= 1
    if result.ok or result.best_guess is not None:
        pc.Transform(result.best_guess.matrix)  # Raises unless finite and invertible.


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": "elastic"}, "model must be one of"),
        ({"method": "sift"}, "method must be one of"),
        ({"source_mask": np.zeros(SHAPE, bool)}, "mask"),
        ({"target_mask": np.zeros(SHAPE, bool)}, "mask"),
        ({"source_mask": np.ones(SHAPE[::-1], bool)}, "mask"),
        ({"target_mask": np.ones(SHAPE[::-1], bool)}, "mask"),
        ({"target_mask": np.ones((*SHAPE, 3), bool)}, "target_mask must have 2 axes"),
        ({"init": np.eye(3)}, "init must be a Transform"),
        ({"init": pc.Transform.identity(3)}, "init is 3-D"),
        ({"init": pc.Transform(np.eye(3), space="world")}, "init is in world space"),
        ({"spacing": (1, 0)}, "spacing"),
        ({"workers": 0}, "workers"),
        ({"channel_axis": 5}, "channel_axis"),
        ({"weights": SHIPPED, "method": "lk"}, "weights"),
        ({"source": IMAGE[0]}, "source of shape"),
        ({"target": IMAGE[:0]}, "target of shape"),
        ({"source": IMAGE + 0j}, "source must be an array of real numbers"),
        ({"source": VOLUME}, "3-D but the target is 2-D.*align_many"),
        ({"source": VOLUME, "target": VOLUME[..., :5], "channel_axis": -1}, "same channels"),
        ({"source": VOLUME, "target": VOLUME, "method": "clkn"}, "2-D"),
        ({"source": VOLUME, "target": VOLUME, "model": "homography"}, "affine"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        pc.align(**{"source": IMAGE, "target": IMAGE, **options})


@pytest.mark.parametrize(
    ("sources", "options", "words"),
    [
        ([], {}, "empty"),
        (IMAGE, {}, "use align"),
        (np.dstack([IMAGE] * 3), {}, "use align"),
        ([IMAGE, VOLUME], {}, "3-D but the target is 2-D"),
        ([IMAGE] * 2, {"init": [pc.Transform.identity()]}, "init must be 2 transforms"),
        ([IMAGE] * 2, {"source_mask": [None]}, "source_mask has 1 masks"),
    ],
)
def test_bad_sets(sources, options, words):
    with pytest.raises(ValueError, match=words):
        pc.align_many(sources, IMAGE, **options)


def test_a_singular_init():
    with pytest.raises(ValueError, match="singular"):
        pc.align(IMAGE, IMAGE, init=pc.Transform(np.diag([1, 0, 1])))


def test_a_damaged_weights_file(tmp_path):
    (tmp_path / "cut.npz").write_bytes(SHIPPED.read_bytes()[:2000])
    with pytest.raises(ValueError, match=r"cut\.npz"):
        pc.align(IMAGE, IMAGE, weights=tmp_path / "cut.npz")


def test_a_stack_is_not_one_image(tmp_path):
    np.save(tmp_path / "stack.npy", [IMAGE, IMAGE])
    with pytest.raises(ValueError, match="holds 2; align_many"):
        pc.align(tmp_path / "stack.npy", IMAGE)

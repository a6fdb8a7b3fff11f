"""Hard cases are flagged, and bad input is named."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import pycongeal as pc
from bench import planted
from pycongeal import Status
from sets import moved_set, worst_error

SHAPE = (72, 96)
STRAYS = {
    "blank": lambda rng: np.zeros(SHAPE),
    "constant": lambda rng: np.full(SHAPE, 7e5),
    "nan": lambda rng: np.full(SHAPE, np.nan),
    "infinite": lambda rng: np.full(SHAPE, np.inf),
    "noise": lambda rng: rng.random(SHAPE) * 1000,
    "unrelated": lambda rng: planted.texture(SHAPE, rng),
    "large": lambda rng: planted.texture((300, 200), rng),
    "tiny": lambda rng: rng.random((2, 5)),
}


@pytest.mark.parametrize("count", [2, 8])
@pytest.mark.parametrize("stray", STRAYS)
def test_a_stray_is_flagged_and_spoils_nothing(stray, count):
    images, _ = moved_set(count=count)
    clean = pc.congeal(images, model="rigid")
    intruder = STRAYS[stray](np.random.default_rng(5)).astype(np.float32)
    result = pc.congeal([images[0], intruder, *images[1:]], model="rigid")
    assert result.ok.tolist() == [True, False] + [True] * (count - 1)
    assert len(result.aligned) == len(result.transforms) == len(result.status) == count + 1
    assert np.abs(result.template - clean.template)[8:-8, 8:-8].max() < 0.02


def test_a_minority_that_agrees_is_found(rng):
    images, poses = moved_set(count=4)
    result = pc.congeal(
        [*images, *(planted.texture(SHAPE, np.random.default_rng(s + 1)) for s in range(5))],
        model="rigid",
    )
    assert result.ok.tolist() == [True] * 4 + [False] * 5
    assert worst_error(result, poses, slice(4)) < 0.05


@pytest.mark.parametrize("count", [2, 3, 20])
@pytest.mark.parametrize("stray", ["blank", "nan", "noise", "unrelated"])
def test_nothing_is_ok_in_a_set_with_nothing_in_common(rng, stray, count):
    result = pc.congeal([STRAYS[stray](rng) for _ in range(count)])
    assert not result.ok.any()
    assert np.isfinite(result.template).all()


def test_a_reference_that_does_not_belong_flags_all(rng):
    images, _ = moved_set(seed=4)
    assert not pc.congeal(images, reference=STRAYS["unrelated"](rng)).ok.any()


@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_free_direction_is_underconstrained(rng, noise):
    y, x = np.indices((100, 120))
    shifts = rng.uniform(-2, 2, (12, 2))
    grain = rng.normal(0, noise, (12, 100, 120))
    slant = [0.8 * x + 0.6 * y + s for s, _ in shifts]
    stripes = np.sin(np.divide(slant, 4)) + np.sin(np.divide(slant, 9.7)) + grain
    discs = [1 / (1 + np.exp(np.hypot(y - 50 + a, x - 60 + b) - 25)) for a, b in shifts] + grain
    assert set(pc.congeal(stripes, model="translation").status) == {Status.UNDERCONSTRAINED}
    assert set(pc.congeal(discs, model="rigid").status) == {Status.UNDERCONSTRAINED}
    assert pc.congeal(discs, model="translation").ok.all()


@given(
    arrays.arrays(
        st.sampled_from([np.float32, np.float64, np.uint8, np.int64]),
        st.tuples(st.integers(2, 4), st.integers(1, 30), st.integers(5, 30))
        | st.tuples(st.integers(2, 3), st.integers(1, 7), st.integers(1, 14), st.integers(5, 14)),
    ),
    st.sampled_from(["translation", "rigid", "affine"]),
    st.sampled_from(["auto", "contrast", "bins"]),
)
def test_any_array_gives_a_whole_result(items, model, features):
    result = pc.congeal(items, model=model, features=features)
    assert result.aligned.shape == items.shape
    assert np.isfinite(np.array(result.transforms)).all()
    assert np.isfinite(result.scores).all()
    assert np.isfinite(result.entropy).all()


IMAGE = np.zeros((20, 30))


@pytest.mark.parametrize(
    ("items", "words"),
    [
        ([], "at least two"),
        (np.zeros((0, 9, 9)), "at least two"),
        ([IMAGE], "at least two"),
        (IMAGE, "one image"),
        (np.zeros((20, 30, 3)), "one image"),
        ([np.zeros((50, 3)), np.zeros((70, 3))], "point sets"),
        ([np.zeros((50, 2)), np.zeros((70, 2))], "point sets"),
        ([IMAGE, np.zeros((9, 20, 30))], "item 1 has shape"),
        ([np.zeros((9, 9, 3)), np.zeros((9, 9, 4))], "item 1 has 4 channels"),
        ([IMAGE, np.zeros((0, 30))], "item 1 has no pixels"),
        (np.zeros((2, 9, 9, 9, 9)), "channel_axis"),
    ],
)
def test_what_is_not_a_set_is_named(items, words):
    with pytest.raises(ValueError, match=words):
        pc.congeal(items)


@pytest.mark.parametrize(
    "option",
    [
        {"model": "Rigid"},
        {"features": "edges"},
        {"criterion": None},
        {"mask": np.ones((30, 20))},
        {"mask": IMAGE},
        {"item_masks": [IMAGE]},
        {"spacing": (1, 0)},
        {"spacing": (1, 1, 1)},
        {"reference": 2},
        {"reference": np.zeros((9, 9, 9))},
        {"init": [pc.Transform.identity()]},
        {"init": [np.eye(3)] * 2},
        {"shape": (9,)},
        {"max_shift": -1},
        {"max_rotation": np.nan},
        {"max_scale": 0.2},
        {"order": 2},
        {"channel_axis": 5},
        {"workers": 0},
    ],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises((ValueError, TypeError), match=next(iter(option))):
        pc.congeal([IMAGE, IMAGE], **option)


def test_homographies_are_for_images():
    with pytest.raises(ValueError, match="affine"):
        pc.congeal(np.zeros((2, 9, 9, 9)), model="homography")

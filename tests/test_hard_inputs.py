"""Properties of every public call: how data is laid out, scaled or spoilt, and who else calls."""

import contextlib
import inspect
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import pycongeal as pc
from calls import CALLS, FRAMES, IMAGE_CALLS, MASK, POINT_CALLS, TRIALS, fields, fitted
from sets import moved_set

ROUNDS = 40


@cache
def plain(name):
    return fields(CALLS[name].run())


def answers(result):
    """The statuses in a result's fields, and its estimates as one vector."""
    if isinstance(result, list):
        found = [*map(answers, result)]
        return [one[0] for one in found], np.concatenate([one[1] for one in found] or [[]])
    keys = "transforms", "best_guess", "transform", "lags", "fields", "vertices"
    if not isinstance(result, dict):
        return None, np.empty(0)
    return result.get("status"), np.ravel(next((result[key] for key in keys if key in result), []))


def assert_same_answer(found, name):
    (status, estimate), (expected_status, expected) = answers(fields(found)), answers(plain(name))
    assert status == expected_status
    assert_allclose(estimate, expected, atol=0.02)


def backwards(array):
    wide = np.zeros([2 * n + 1 for n in array.shape], array.dtype)
    view = wide[(slice(-2, 0, -2),) * array.ndim]
    view[...] = array
    return view


def unaligned(array):
    records = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def swapped(array):
    return array.astype(array.dtype.newbyteorder())


@pytest.mark.parametrize("name", CALLS)
def test_layout_changes_no_bit_and_inputs_stay_as_they_were(name):
    for form in (np.copy, np.asfortranarray, backwards, unaligned, swapped):
        given = []

        def frozen(array, form=form, given=given):
            given.append((array, view := form(array)))
            view.flags.writeable = False
            return view

        assert_equal(fields(CALLS[name].run(frozen)), plain(name))
        for array, view in given:
            assert_equal(view, array)


@pytest.mark.parametrize("name", CALLS)
def test_any_type_gives_the_same_answer(name):
    call = CALLS[name]
    for dtype in ["u1", "i1", "u2", ">i2", "i4", "u8", "f8"] + ["f2"] * (name != "scans"):
        if name in POINT_CALLS and dtype == "i1":
            continue
        data = tuple(array.astype(dtype) for array in call.data)
        assert_same_answer(call._replace(data=data).run(), name)


@pytest.mark.parametrize("name", [name for name in IMAGE_CALLS if name != "congeal_with"])
def test_the_unit_of_intensity_does_not_matter(name):
    call = CALLS[name]
    # Fields are fitted in single precision, and a scorer is given that.
    scales = [("f4", 1e-30), ("f4", 1e30)] + [("f8", 1e-150), ("f8", 1e150)] * ("bias" not in name)
    for dtype, scale in scales:
        data = tuple((array.astype("f8") * scale).astype(dtype) for array in call.data)
        assert_same_answer(call._replace(data=data).run(), name)


def test_a_compound_of_the_largest_floats_is_finite():
    expected = pc.compound(FRAMES).image
    assert_allclose(pc.compound(FRAMES * np.float32(2**121)).image / 2.0**121, expected, 1e-5)


def spoilt(array, rng):
    """The array cut short, flattened, or with values that are missing or absurd."""
    array = array.astype(rng.choice(["f4", "f8"]))
    largest, before = np.finfo(array.dtype).max, (slice(None),) * rng.integers(array.ndim)
    match rng.integers(7):
        case 0 | 1:
            return array[(*before, slice(rng.choice([0, 1, 2, 3, 5, 9])))]
        case 2:
            holes = rng.random(array.shape) < rng.choice([0.01, 0.5, 0.99, 1])
            array[holes] = rng.choice([np.nan, np.inf, -np.inf])
        case 3:
            array[rng.integers(len(array))] = rng.choice([np.nan, np.inf, 0])
        case 4:
            array.flat[rng.integers(array.size)] = rng.choice([-largest, largest])
        case 5:
            array[...] = array[(*before, slice(1))]
        case 6:
            return [array[None], array[..., None], array.T][rng.integers(3)]
    return array


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
@pytest.mark.parametrize("name", [name for name in CALLS if name != "congeal_with"])
def test_spoilt_data_is_refused_or_gives_usable_transforms(name):
    call = CALLS[name]
    options = {k: v for k, v in call.options.items() if not isinstance(v, np.ndarray)}
    for seed in range(ROUNDS):
        rng, data = np.random.default_rng(seed), [*call.data]
        data[seed % len(data)] = spoilt(data[seed % len(data)], rng)
        try:
            result = call.function(*data, **options)
        except (ValueError, TypeError):
            continue
        assert repr(result)
        for one in result if isinstance(result, list) else [result]:
            for transform in getattr(one, "transforms", [getattr(one, "best_guess", None)]):
                assert transform is None or np.isfinite(transform.inverse.matrix).all()


@pytest.mark.parametrize("name", ["congeal", "series", "align", "funnel", "compound"])
@pytest.mark.parametrize(
    "value", [np.nan, -np.inf, -9999, 65535, np.finfo("f4").min, np.finfo("f8").min]
)
def test_bad_pixels_give_no_wrong_answer(name, value):
    call = CALLS[name]
    first = call.data[0].astype("f8" if value == np.finfo("f8").min else "f4")
    first.flat[np.random.default_rng(0).integers(first.size, size=first.size // 400)] = value
    with np.errstate(all="ignore"):
        result = call._replace(data=(first, *call.data[1:])).run()
    if not np.isfinite(value):
        assert np.all(result.ok)
    if not len(ok := np.flatnonzero(result.ok)):
        return
    found, expected = (answers(one)[1].reshape(-1, 3, 3) for one in (fields(result), plain(name)))
    if name in ("congeal", "series", "compound"):  # The frame is the members' mean.
        found, expected = (np.linalg.inv(poses[ok[0]]) @ poses for poses in (found, expected))
    for i in ok:
        corners = [(10, 10), (30, 38)]
        assert_allclose(*(pc.Transform(poses[i])(corners) for poses in (found, expected)), atol=0.4)


@pytest.mark.parametrize("name", ["congeal", "align", "remove_bias", "find_anchors"])
def test_nan_in_a_mask_is_outside(name):
    def with_nan(array):
        return np.where(array, 1, np.nan) if array.dtype == bool else array

    assert_equal(fields(CALLS[name].run(with_nan)), plain(name))


def test_masked_pixels_cost_no_precision():
    far = FRAMES.astype("i8") + 2**40
    far[:, ~MASK] = 0
    assert_same_answer(pc.congeal(far, **CALLS["congeal"].options), "congeal")


@pytest.mark.parametrize("name", ["congeal", "align", "remove_bias", "compound", "locate"])
def test_a_spacing_past_the_limit_is_refused(name):
    for spacing in [(1e-300, 1), (1, 1e300)]:
        with pytest.raises(ValueError, match="spacing"):
            CALLS[name].run(spacing=spacing)
    assert repr(CALLS[name].run(spacing=(1e-29, 1e29)))


@pytest.mark.parametrize("name", [n for n in CALLS if CALLS[n].function.__module__ != "calls"])
def test_an_option_of_the_wrong_kind_is_refused_in_plain_words(name):
    parameters = inspect.signature(CALLS[name].function).parameters.values()
    for option in (p.name for p in parameters if p.default is not p.empty):
        for value in (np.nan, -1, 2**40, 2.5, (0, 0)) if option != "client" else ():
            try:
                CALLS[name].run(**{option: value})
            except (ValueError, TypeError) as error:
                assert "incompatible" not in str(error), option  # noqa: PT017


def test_a_funnel_from_a_mask_on_a_thin_stack_can_be_used():
    stacks = moved_set("translation", 3, (11, 10, 12), margin=8, shift=1)[0]
    mask = np.indices(stacks.shape[1:])[0] < 9
    result = pc.congeal(stacks, model="translation", mask=mask)
    assert_allclose(result.funnel.align(stacks).transforms, result.transforms, atol=0.2)


def test_blank_trials_can_be_drawn():
    assert pc.congeal_signals(np.full_like(TRIALS, np.nan)).plot().width


def test_every_call_from_several_threads_at_once():
    fitted()
    names = [*np.repeat([*CALLS], 3)]  # Each runs beside itself, and beside another.
    with ThreadPoolExecutor(4) as pool:
        results = [*pool.map(lambda name: fields(CALLS[name].run()), names)]
    assert_equal(results, [*map(plain, names)])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_every_call_in_a_forked_child():
    expected = [*map(plain, CALLS)]
    pc.warp(np.ones((600, 600)), pc.Transform.rotation(5), workers=2)  # This starts the threads.
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        with contextlib.suppress(BaseException):
            assert_equal([fields(call.run()) for call in CALLS.values()], expected)
            os._exit(0)
        os._exit(1)
    assert os.waitpid(child, 0)[1] == 0

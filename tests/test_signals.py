"""`congeal_signals` against planted lags and warps, noise and bad input."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

import pycongeal as pc
from bench import signals

TIME = np.arange(200.0)
MODELS = ("shift", "affine", "warp")


def bump(time, centre, width):
    return np.exp(-0.5 * ((time - centre) / width) ** 2)


def wave(time):
    return bump(time, 60, 7) - 0.7 * bump(time, 95, 10) + 0.8 * bump(time, 140, 6)


def delayed(rng, count=20, most=10, shape=wave):
    lags = rng.uniform(-most, most, count)
    lags -= lags.mean()
    return shape(TIME - lags[:, None]), lags


def recorded(rng, count=40, channels=8):
    """A response under mixed, drifting noise."""
    clean, lags = delayed(rng, count)
    sources = ndimage.gaussian_filter1d(rng.normal(0, 2, (count, channels, 200)), 2)
    noise = rng.normal(size=(channels, channels)) @ sources / channels**0.5
    noise += 0.03 * rng.normal(size=noise.shape).cumsum(-1) + 0.1 * rng.normal(size=noise.shape)
    return rng.normal(size=(channels, 1)) * clean[:, None] + noise, lags


def error(found, lags):
    return np.abs(found - found.mean() - lags + lags.mean()).max()


SHAPES = {
    "wave": wave,
    "wide": lambda t: bump(t, 100, 25),
    "spike": lambda t: bump(t, 100, 1.5),
    "step": lambda t: np.tanh((t - 100) / 8),
    "burst": lambda t: bump(t, 100, 12) * np.cos(t * 0.7),
}


@pytest.mark.parametrize("count", [2, 3, 6, 30])
@pytest.mark.parametrize("shape", SHAPES)
def test_clean_shifts(rng, shape, count):
    trials, lags = delayed(rng, count, 20, SHAPES[shape])
    result = pc.congeal_signals(trials)
    assert result.ok.all()
    assert np.abs(result.lags - lags).max() < 0.05
    assert np.allclose(result.warps, TIME - result.lags[:, None])
    assert np.abs(result.template - SHAPES[shape](TIME)).max() < 0.03
    assert np.abs(result.aligned - result.template)[result.valid].max() < 0.05


@pytest.mark.parametrize("model", ["affine", "warp"])
@pytest.mark.parametrize("scale", [False, True])
def test_clean_stretches(rng, model, scale):
    slopes, lags, bends = rng.uniform(-1, 1, (3, 16, 1))
    truth = TIME + 0.15 * slopes * (TIME - 100) + 8 * lags
    truth += 6 * bends * np.sin(TIME * np.pi / 100) * (model == "warp")
    gains = rng.uniform(0.5, 1.5, (16, 1)) ** scale
    result = pc.congeal_signals(gains * wave(truth), model=model, scale=scale)
    assert result.ok.all()
    assert (np.diff(result.warps) > 0).all()
    for peak in (60, 95, 140):
        placed = [np.interp(peak, *pair) for pair in zip(truth, result.warps, strict=True)]
        assert np.std(placed) < (0.05 if model == "affine" else 0.25)
    assert np.allclose(result.gains, gains[:, 0] / gains.mean(), atol=0.02)
    assert np.abs(result.aligned - result.template)[result.valid].max() < 0.08


@pytest.mark.parametrize("model", MODELS)
def test_noisy_channels(rng, model):
    trials, lags = recorded(rng)
    result = pc.congeal_signals(trials, model=model, max_shift=25)
    assert result.ok.all()
    assert (result.lags - lags).std() < (0.6 if model == "shift" else 1)


@pytest.mark.parametrize("sigma", [0.05, 0.3, 0.8])
def test_lag_errors_are_calibrated(rng, sigma):
    trials, lags = delayed(rng, 200)
    result = pc.congeal_signals(trials + rng.normal(0, sigma, trials.shape))
    assert 0.8 < ((result.lags - lags) / result.lag_errors).std() < 1.2


@pytest.mark.parametrize("cycles", [1, 2, 5])
def test_whole_cycles_in_the_window(rng, cycles):
    trials, lags = delayed(rng, 300, 6, lambda t: np.sin(2 * np.pi * cycles * t / 100))
    noisy = trials + rng.normal(0, 0.3, trials.shape)
    result = pc.congeal_signals(noisy, window=(50, 150), max_shift=9)
    assert (result.lags - lags).std() < 0.9 / cycles
    assert 0.7 < ((result.lags - lags) / result.lag_errors).std() < 1.4


def test_few_trials_of_many_channels_are_not_held_by_their_noise(rng):
    clean, lags = delayed(rng, 30)
    trials = clean[:, None] * rng.normal(1, 0.5, (100, 1)) + rng.normal(0, 2, (30, 100, 200))
    result = pc.congeal_signals(trials)
    assert (result.lags - lags).std() < 0.9
    assert ((result.lags - lags) / result.lag_errors).std() < 1.6


def test_faint_spikes_are_not_smoothed_away(rng):
    misses = []
    for _ in range(60):
        clean, lags = delayed(rng, 10, 20, SHAPES["spike"])
        result = pc.congeal_signals(clean + rng.normal(0, 0.25, clean.shape))
        misses += [*(result.lags - lags - np.median(result.lags - lags))[result.ok]]
    assert len(misses) > 100
    assert np.mean(np.abs(misses) > 3) < 0.03


def test_units_offsets_and_references_change_little(rng):
    trials, lags = recorded(rng)
    plain = pc.congeal_signals(trials).lags
    mixed = trials * np.logspace(-13, 5, 8)[:, None]
    assert np.allclose(pc.congeal_signals(mixed).lags, plain, atol=1e-2)
    raised = trials + rng.normal(0, 1e6, (40, 8, 1))
    assert np.allclose(pc.congeal_signals(raised).lags, plain, atol=1e-2)
    referenced = (trials - trials.mean(1, keepdims=True)).astype("f4")
    padded = np.concatenate([referenced, referenced[:, :2], 0 * referenced[:, :1]], 1)
    assert (pc.congeal_signals(padded).lags - lags).std() < 0.6


NOISES = {
    "white": lambda x: x,
    "smooth": lambda x: ndimage.gaussian_filter1d(x, 4),
    "drift": lambda x: x.cumsum(-1),
    "rhythm": lambda x: ndimage.convolve1d(x, bump(TIME, 100, 15) * np.cos(TIME / 2), mode="wrap"),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("colour", NOISES)
@pytest.mark.parametrize("shape", [(8,), (60,), (20, 16)])
def test_noise_is_not_moved(rng, model, colour, shape):
    trials = NOISES[colour](rng.normal(size=(*shape, 200)))
    result = pc.congeal_signals(trials, model=model, window=(50, 150), scale=True)
    assert set(result.status) == {pc.Status.NO_MATCH}
    assert np.array_equal(result.aligned, trials)
    assert np.allclose(result.template, trials.mean(0))


def test_window_chooses_the_event(rng):
    early, lags = delayed(rng, shape=lambda t: bump(t, 50, 5))
    late, others = delayed(rng, shape=lambda t: 3 * bump(t, 150, 5))
    for window, truth in [((20, 80), lags), ((120, 180), others)]:
        assert error(pc.congeal_signals(early + late, window=window).lags, truth) < 0.05


def test_times_give_the_units(rng):
    trials, _ = recorded(rng)
    times = TIME / 250 - 0.2
    plain = pc.congeal_signals(trials, window=(30, 170), max_shift=20)
    timed = pc.congeal_signals(trials, window=(-0.08, 0.48), max_shift=0.08, times=times)
    assert np.allclose(timed.lags, plain.lags / 250, atol=1e-6)
    assert np.allclose(timed.warps, times - timed.lags[:, None])
    assert np.allclose(timed.aligned, plain.aligned, atol=1e-3)


def test_uneven_times(rng):
    times, lags = 200 * np.linspace(0, 1, 150) ** 1.5, rng.uniform(-8, 8, 10)
    result = pc.congeal_signals(wave(times - lags[:, None]), times=times)
    assert error(result.lags, lags) < 0.05
    assert np.abs(result.template - wave(times - lags.mean())).max() < 0.01


@pytest.mark.parametrize("model", MODELS)
def test_unequal_lengths(rng, model):
    trials, lags = delayed(rng)
    cut = [trial[: rng.integers(165, 201)] for trial in trials]
    result = pc.congeal_signals(cut, model=model)
    assert error(result.lags, lags) < 0.1
    assert np.array_equal(result.apply(cut), result.aligned)
    assert np.isfinite(result.aligned).all()


@pytest.mark.parametrize("model", ["affine", "warp"])
def test_cycles_of_unequal_duration(rng, model):
    lengths = rng.integers(120, 260, 12)
    result = pc.congeal_signals([wave(np.linspace(0, 200, n)) for n in lengths], model=model)
    assert result.ok.all()
    for peak in (60, 140):
        at = zip(peak / 200 * (lengths - 1), result.warps, strict=True)
        assert np.std([np.interp(t, np.arange(len(warp)), warp) for t, warp in at]) < 0.2


def test_missing_samples(rng):
    trials, lags = delayed(rng)
    trials[rng.random(trials.shape) < 0.1] = np.nan
    trials[0, 50:75], trials[1, 7], trials[2], trials[3] = np.nan, np.inf, np.nan, 5
    result = pc.congeal_signals(trials)
    assert [*np.flatnonzero(~result.ok)] == [2, 3]
    assert error(result.lags[result.ok], lags[result.ok]) < 0.1
    assert np.isfinite(result.aligned[result.valid]).all()
    assert np.abs(result.template).max() < 1.01
    assert result.plot().size[0] > 500


def test_a_lost_channel_and_an_artefact(rng):
    trials, lags = recorded(rng)
    trials[0, 3], trials[:, 5] = np.nan, np.nan
    trials[1] += 1000 * rng.normal(size=(8, 200)).cumsum(-1)
    result = pc.congeal_signals(trials)
    assert [*np.flatnonzero(~result.ok)] == [1]
    assert (result.lags - lags)[result.ok].std() < 0.8


@pytest.mark.parametrize("model", MODELS)
def test_a_stray_stays_out(rng, model):
    trials, lags = delayed(rng)
    trials[4] = rng.normal(0, 0.5, 200)
    result = pc.congeal_signals(trials, model=model)
    assert result.status[4] is pc.Status.NO_MATCH
    assert result.ok.sum() == 19
    assert error(result.lags[result.ok], lags[result.ok]) < 0.1


def test_one_far_trial_and_the_bound(rng):
    trials, lags = delayed(rng, 30, 1)
    trials[0], lags[0] = wave(TIME - 25), 25
    assert error(pc.congeal_signals(trials).lags, lags) < 0.05
    bounded = pc.congeal_signals(trials, max_shift=21)
    assert np.abs(bounded.lags).max() <= 21 + 1e-9
    assert [*np.flatnonzero(~bounded.ok)] == [0]


def test_ramps_fix_no_lag(rng):
    assert not pc.congeal_signals(
        TIME + rng.normal(0, 5, (10, 1)) + rng.normal(0, 0.1, (10, 200))
    ).ok.any()


@pytest.mark.parametrize("model", MODELS)
def test_identical_trials_stay(model):
    result = pc.congeal_signals(np.tile(wave(TIME), (5, 1)), model=model)
    assert result.ok.all()
    assert np.allclose(result.warps, TIME, atol=1e-2)


@pytest.mark.parametrize("model", ["shift", "warp"])
def test_long_trials(rng, model):
    lags = rng.uniform(-500, 500, 6)
    trials = wave((np.arange(20000) - lags[:, None]) / 100) + rng.normal(0, 0.1, (6, 20000))
    assert error(pc.congeal_signals(trials, model=model).lags, lags) < 10


def test_types_ranges_and_other_data(rng):
    trials, _ = delayed(rng, shape=lambda t: 255 * (np.abs(t - 100) < 20))
    counts = trials.astype(">u2")
    result = pc.congeal_signals(counts, fill=7)
    assert result.aligned.dtype == np.uint16
    assert result.aligned.max() == 255
    assert (result.aligned[~result.valid] == 7).all()
    other = result.apply(np.stack([trials, -trials], 1).astype("f4"), fill=np.nan)
    assert other.dtype == np.float32
    assert np.array_equal(np.isnan(other[:, 0]), ~result.valid)
    assert np.allclose(-other[:, 1][result.valid], result.aligned[result.valid], atol=0.51)
    with pytest.raises(ValueError, match="20 trials of 200"):
        result.apply(trials[:, :100])


@pytest.mark.parametrize("model", MODELS)
def test_threads_and_strides_change_no_bit(rng, model):
    trials, _ = recorded(rng, 150)
    one = pc.congeal_signals(trials, model=model, workers=1)
    seen = []
    many = pc.congeal_signals(
        np.asfortranarray(trials), model=model, workers=3, progress=seen.append
    )
    assert np.array_equal(one.warps, many.warps)
    assert np.array_equal(one.template, pickle.loads(pickle.dumps(many)).template)
    assert seen[-1] == 1
    assert len(repr(one)) < 100


@given(st.integers(0, 2**32), st.sampled_from(MODELS), st.integers(8, 60), st.integers(2, 6))
def test_any_small_input_gives_increasing_warps(seed, model, length, count):
    rng = np.random.default_rng(seed)
    trials = rng.normal(size=(2, length)).cumsum(-1) + rng.normal(size=(count, 2, length)) * 0.1
    trials[rng.random(trials.shape) < rng.choice([0, 0.1, 0.6])] = np.nan
    bound = rng.choice([0.5, 3, 1e9])
    result = pc.congeal_signals(trials, model=model, max_shift=bound, scale=bool(seed % 2))
    assert (np.diff(result.warps) > 0).all()
    assert np.isfinite([result.lags, result.gains, result.scores]).all()


@pytest.mark.parametrize(
    ("trials", "options", "message"),
    [
        (np.zeros(50), {}, "single signal"),
        (np.zeros((1, 50)), {}, "at least two"),
        ([], {}, "empty"),
        (np.zeros((5, 32, 32, 3)), {}, "use congeal"),
        (np.zeros((32, 32, 3)), {}, "use congeal"),
        ([np.zeros((20, 30)), np.zeros((21, 30))], {}, "use congeal"),
        (["a.png", "b.png"], {}, "use congeal"),
        (np.zeros((3, 50), complex), {}, "real numbers"),
        (None, {"window": (0.2, 0.7)}, "times="),
        (None, {"window": (30, 10)}, "start < end"),
        (None, {"window": (10, 14)}, "at least 8"),
        (None, {"window": (200, 700), "times": np.arange(50) / 100}, "0 to 0.49"),
        (None, {"max_shift": 0.1}, "half a sample"),
        (None, {"times": np.arange(49)}, "one for each sample"),
        (None, {"times": np.zeros(50)}, "increase"),
        (None, {"model": "rigid"}, "model"),
        (None, {"segments": 4}, "only for"),
        (None, {"model": "warp", "segments": 99}, "from 2 to 32"),
    ],
)
def test_bad_input(trials, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pc.congeal_signals(np.zeros((3, 50)) if trials is None else trials, **options)


def test_congeal_names_the_right_call():
    with pytest.raises(ValueError, match="congeal_signals"):
        pc.congeal(np.zeros((20, 100)))


@pytest.mark.parametrize("smoothing", [None, 3])
def test_real_eeg(rng, smoothing):
    trials, reactions = signals.epochs()
    trials = signals.corrected(trials, smoothing) if smoothing else trials
    options = {"window": signals.WINDOW, "max_shift": signals.MAX_SHIFT}
    lags = pc.congeal_signals(trials, **options).lags
    assert stats.spearmanr(lags, reactions, nan_policy="omit").statistic > 0.55
    planted, lags = signals.planted(trials, rng)
    found = pc.congeal_signals(planted, **options)
    assert (found.lags - lags).std() < 0.013 * signals.RATE
    assert 0.6 < ((found.lags - lags) / found.lag_errors).std() < 1.3
    assert not pc.congeal_signals(signals.noise(trials, rng), **options).lags.any()


def test_growth_curves():
    result = pc.congeal_signals(signals.growth_velocity(), model="warp", times=signals.AGES)
    assert signals.peak_ages(result.aligned).std() < 0.52
    assert (np.diff(result.warps) > 0).all()

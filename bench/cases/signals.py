"""`congeal_signals` against affinewarp, the Woody filter and fdasrsf."""

import contextlib
import io

import numpy as np
from scipy import stats

import pycongeal as pc
from bench import signals
from bench.harness import Case

WINDOW, MAX_SHIFT = signals.WINDOW, signals.MAX_SHIFT
# The peers fit the window and what may move into it, baseline-corrected and smoothed.
AROUND = np.s_[..., WINDOW[0] - MAX_SHIFT : WINDOW[1] + MAX_SHIFT]
SMOOTHING = 3


def ours(model="shift"):
    def call(one, threads):
        found = pc.congeal_signals(
            one["raw"], model=model, window=WINDOW, max_shift=MAX_SHIFT, workers=threads
        )
        return found.lags, found.aligned

    return call


def smoothed(trials):
    return signals.corrected(trials, SMOOTHING)[AROUND].astype(float)


def whitened(trials):
    smooth = smoothed(trials)
    residuals = (smooth - smooth.mean(0)).swapaxes(0, 1).reshape(smooth.shape[1], -1)
    return np.linalg.inv(np.linalg.cholesky(np.cov(residuals))) @ smooth


def moved(trials, lags):
    return lags, np.array([np.roll(one, -lag, -1) for one, lag in zip(trials, lags, strict=True)])


def affinewarp(prepare, penalty=0, **fit):
    def call(one, threads):
        import numba
        from affinewarp import ShiftWarping

        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        data = np.ascontiguousarray(prepare(one["raw"]).swapaxes(1, 2))
        bound = (MAX_SHIFT + 0.5) / data.shape[1]
        model = ShiftWarping(maxlag=bound, smoothness_reg_scale=10, warp_reg_scale=penalty)
        model.fit(data, verbose=False, **fit)
        return moved(one["raw"], model.shifts)

    return call


def woody(one, _):
    """Each trial to its best correlation with the mean, until none moves."""
    views = np.lib.stride_tricks.sliding_window_view(
        smoothed(one["raw"]), WINDOW[1] - WINDOW[0], -1
    )
    places = np.full(len(views), MAX_SHIFT)
    for _ in range(10):
        mean = views[np.arange(len(views)), :, places].mean(0)
        products = np.einsum("nckt,ct->nk", views, mean - mean.mean(1, keepdims=True))
        if (places == (places := products.argmax(1))).all():
            break
    return moved(one["raw"], places - MAX_SHIFT)


def planted_error(inputs, outputs):
    errors = [(lags - one["lags"]).std() for one, (lags, _) in zip(inputs, outputs, strict=True)]
    errors = 1e3 * np.array(errors) / signals.RATE
    return f"error {errors.mean():.1f} ms, at worst {errors.max():.1f}"


def with_reaction(inputs, outputs):
    rank = stats.spearmanr(outputs[0][0], inputs[0]["reaction"], nan_policy="omit").statistic
    return f"Spearman {rank:.2f}"


def invented(inputs, outputs):
    """How much the average's peak-to-peak in the window grows, as a mean over channels."""
    growth = []
    for one, (_, aligned) in zip(inputs, outputs, strict=True):
        after, before = (np.ptp(x.mean(0)[:, slice(*WINDOW)], 1) for x in (aligned, one["raw"]))
        growth.append(after.mean() / before.mean())
    return f"peak-to-peak x {np.mean(growth):.2f}, at worst {max(growth):.2f}"


def draws(make):
    trials = signals.epochs()[0]
    return [make(trials, np.random.default_rng(seed)) for seed in range(8)]


def warped(velocities, threads):
    found = pc.congeal_signals(velocities, model="warp", times=signals.AGES, workers=threads)
    return found.aligned, found.warps


def fdasrsf(velocities, _):
    from fdasrsf import fdawarp

    peer = fdawarp(velocities.T.copy(), signals.AGES)
    with contextlib.redirect_stdout(io.StringIO()):
        peer.srsf_align(MaxItr=3, grid_dim=3, parallel=False)
    back = signals.AGES[0] + np.ptp(signals.AGES) * peer.gam.T
    return peer.fn.T, np.array([np.interp(signals.AGES, one, signals.AGES) for one in back])


def peak_spread(inputs, outputs):
    aligned, warps = outputs[0]
    peaks = zip(signals.peak_ages(inputs[0]), warps, strict=True)
    carried = np.std([np.interp(age, signals.AGES, warp) for age, warp in peaks])
    monotone = (np.diff(warps) > 0).all(1).sum()
    return (
        f"spread {signals.peak_ages(aligned).std():.2f} / {carried:.2f} years, {monotone} monotone"
    )


EEG = {
    "pycongeal": ours(),
    "affinewarp": affinewarp(smoothed, 300),
    "affinewarp, whitened": affinewarp(whitened),
    "affinewarp, whitened, 3 iterations": affinewarp(whitened, iterations=3),
    "Woody filter": woody,
}


def cases():
    yield Case(
        "EEG, planted lags",
        lambda: [{"raw": trials, "lags": lags} for trials, lags in draws(signals.planted)],
        EEG,
        planted_error,
    )
    yield Case(
        "EEG, real trials",
        lambda: [{"raw": trials, "reaction": times} for trials, times in [signals.epochs()]],
        EEG,
        with_reaction,
    )
    yield Case(
        "Pure noise",
        lambda: [{"raw": trials} for trials in draws(signals.noise)],
        {"pycongeal": ours(), "pycongeal, warp": ours("warp")} | EEG,
        invented,
        timed=1,
    )
    yield Case(
        "Growth curves",
        lambda: [signals.growth_velocity()],
        {"pycongeal": warped, "fdasrsf": fdasrsf},
        peak_spread,
    )

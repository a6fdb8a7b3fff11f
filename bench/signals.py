"""Trials and curves with a known or an independent truth."""

import numpy as np
from scipy import interpolate, ndimage

from bench.data import locate

RATE = 128
#: The samples from 200 to 700 ms after the stimulus, and a bound of 148 ms.
WINDOW, MAX_SHIFT = (90, 154), 19
BASELINE = np.s_[..., 39:64]
AGES = np.linspace(3, 18, 151)


def epochs():
    """80 raw trials of 30 EEG channels, and the reaction times, of which 6 are NaN."""
    data = np.load(locate("congeal/eeglab_erp/epochs.npz", "github.com/sccn/eeglab, sample_data"))
    scalp = ["EOG" not in name for name in data["channels"]]
    return np.ascontiguousarray(data["data_uV"][:, scalp]), data["rt_ms"]


def corrected(trials, smoothing=0):
    """Less the mean of the 200 ms before the stimulus, and smoothed by a Gaussian."""
    trials = trials - trials[BASELINE].mean(-1, keepdims=True)
    return ndimage.gaussian_filter1d(trials, smoothing) if smoothing else trials


def planted(trials, rng):
    """The average, delayed by N(0, 50 ms), plus the real residuals reversed in time."""
    mean = trials.mean(0)
    lags = rng.normal(0, 0.05 * RATE, len(trials))
    spline = interpolate.CubicSpline(samples := np.arange(mean.shape[1]), mean, axis=1)
    moved = np.array([spline((samples - lag).clip(0, samples[-1])) for lag in lags])
    return (moved + (trials - mean)[..., ::-1]).astype("f4"), lags


def noise(trials, rng):
    """The residuals reversed in time, with random signs so that their mean is not exactly 0."""
    signs = rng.choice([-1, 1], (len(trials), 1, 1))
    return (signs * (trials - trials.mean(0))[..., ::-1]).astype("f4")


def growth_velocity(smoothing=0.05):
    """Of 93 children at `AGES`, in cm a year, from smoothing splines through their heights."""
    path = locate("congeal/curves/berkeley_growth.csv", "the R package fda")
    ages, *heights = np.loadtxt(path, delimiter=",", skiprows=1).T
    fits = (interpolate.make_smoothing_spline(ages, one, lam=smoothing) for one in heights)
    return np.array([fit(AGES, 1) for fit in fits])


def peak_ages(velocities):
    """The age of each pubertal growth spurt: the highest local maximum after 9 years."""
    inner = velocities[:, 1:-1]
    peak = (inner >= velocities[:, :-2]) & (inner > velocities[:, 2:]) & (AGES[1:-1] > 9)
    return AGES[1:-1][np.where(peak, inner, -np.inf).argmax(1)]

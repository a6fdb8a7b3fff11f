"""What `congeal_signals` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pycongeal._arrays import Array
from pycongeal._status import Status
from pycongeal._trials import Signals, gather_trials

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True, eq=False, repr=False)
class SignalResult:
    """Aligned trials, and how each was moved. Times are in samples, or in the units of `times`.

    Attributes
    ----------
    lags : ndarray, shape (N,)
        How much later than the template each trial is. Along a trial that stretches, it is a mean
        weighted by the template's squared slope.
    lag_errors : ndarray, shape (N,)
        The standard deviation of each lag.
    warps : ndarray, shape (N, T)
        The template time of each of a trial's samples. It increases strictly.
    aligned : ndarray, shape (N, T) or (N, channels, T)
        The trials in the template's time, unfiltered and of their own type, divided by `gains`.
    valid : ndarray of bool
        False where `aligned` is out of view or missing.
    template : ndarray of float, shape (T,) or (channels, T)
        The mean of the valid samples, without the trials that are blank or do not belong, unless
        that leaves none.
    times : ndarray, shape (T,)
        The times of the samples, of the trials and of the template alike.
    gains : ndarray, shape (N,)
        Each trial's relative amplitude; 1 without `scale`.
    scores : ndarray, shape (N,)
        The correlation of each filtered trial with the mean of the others.
    ok : ndarray of bool, shape (N,)
        Whether each fit was checked and holds.
    status : tuple of Status
        If not, why. Trials that share nothing beyond chance are all `NO_MATCH`, and do not move.
    model : str
        As asked for.
    window : tuple of float
        The times of the first and the last sample that were compared.
    max_shift, smoothing : float
        The bound on a move, and the sigma of the Gaussian that smoothed the trials for the fit.
    """

    lags: Array
    lag_errors: Array
    warps: Array
    aligned: Array
    valid: Array
    template: Array
    times: Array
    gains: Array
    scores: Array
    ok: Array
    status: tuple[Status, ...]
    model: str
    window: tuple[float, float]
    max_shift: float
    smoothing: float
    #: The warps between indices of samples, and the trials as the core had them.
    _index_warps: Array
    _packed: Array

    def apply(self, data: Signals, *, fill: float = 0, workers: int | None = None) -> Array:
        """Move other recordings of the same trials as these were moved, without their gains.

        Parameters
        ----------
        data : array_like of shape (N, T) or (N, channels, T), or a sequence of arrays
            Any channels, sampled at the same times.
        fill, workers
            As in `congeal_signals`.

        Returns
        -------
        ndarray
            Of the shape and type of `data`.
        """
        count, length = self.warps.shape
        trials = gather_trials(data, "data")
        if (trials.shape[0], trials.shape[-1]) != (count, length):
            raise ValueError(
                f"data has shape {trials.shape}, but must have the {count} trials of {length} "
                "samples that were aligned"
            )
        return trials.warp(self._index_warps, fill, workers)[0]

    def plot(self, channel: int | None = None) -> Image:
        """Return a picture of the trials and their mean, before and after, in order of lag.

        Parameters
        ----------
        channel : int, optional
            By default, the one in which the template stands out most from the noise.
        """
        from pycongeal._pictures.signals import before_after

        return before_after(self, channel)

    def __repr__(self) -> str:
        return (
            f"SignalResult({self.ok.sum()} of {len(self.ok)} trials ok, model={self.model!r}, "
            f"lags from {self.lags.min():.3g} to {self.lags.max():.3g})"
        )

"""Signals aligned in time, with no reference."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal._options import Progress, choice, count_of, flag, thread_count
from pycongeal._signal_result import SignalResult
from pycongeal._status import Status, are_ok
from pycongeal._timeline import Timeline
from pycongeal._trials import Signals, gather_trials

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

#: In the order of the core's enumeration.
TIME_MODELS = ("shift", "affine", "warp")


def congeal_signals(
    trials: Signals,
    *,
    model: str = "shift",
    window: tuple[float, float] | None = None,
    max_shift: float | None = None,
    times: ArrayLike | None = None,
    scale: bool = False,
    segments: int | None = None,
    fill: float = 0,
    workers: int | None = None,
    progress: Progress = None,
) -> SignalResult:
    """Align trials or curves in time, to a fraction of a sample.

    Smoothing and whitening are chosen from the data, and serve only the fit. Each channel of each
    trial may have its own offset, so no baseline correction is needed.

    Parameters
    ----------
    trials : array_like of shape (N, T) or (N, channels, T), or a sequence of arrays
        Those in a sequence may differ in length, and start at the same time. NaN and infinite
        samples count as missing. Channels may differ in units, and may be average-referenced.
    model : {"shift", "affine", "warp"}
        A delay; a delay and a stretch; or an increasing map of straight `segments`.
    window : (float, float), optional
        The times ``a <= t < b`` at which each trial is compared. It should hold the event wherever
        that falls. By default, all.
    max_shift : float, optional
        How far a sample of the window may move, up to the window's length. By default a quarter of
        that, and more if trials of unequal length may stretch.
    times : array_like of shape (T,), optional
        The time of each sample, evenly spaced or not. It gives `window`, `max_shift` and the
        results their units, which are otherwise samples.
    scale : bool
        Whether to fit each trial's amplitude too, and divide it out of the aligned trials.
    segments : int, optional
        For "warp": from 2 to 32, and 8 by default.
    fill : float
        The value of aligned samples that are out of view.
    workers, progress
        As in `congeal`.

    Returns
    -------
    SignalResult

    Notes
    -----
    Trials are moved only if they share something beyond chance, so noise is not made into a
    response. A lag is the mean of its posterior distribution, and so is drawn towards 0 where the
    noise is strong. A rhythm with no onset fixes a lag only up to its period.
    """
    kind = choice("model", model, TIME_MODELS)
    if segments is not None and model != "warp":
        raise ValueError("segments can be set only for model='warp'")
    given = gather_trials(trials, "trials")
    line = Timeline(times, given.shape[-1])
    first, last = line.window(window)
    found = _core.congeal_signals(
        given.packed if line.even else _evened(given.packed, line, workers),
        model=kind,
        window=(first, last),
        max_shift=line.reach(max_shift),
        segments=None if segments is None else count_of("segments", segments),
        scale=flag("scale", scale),
        workers=thread_count(workers),
        progress=progress,
    )

    status = tuple(map(Status, found["status"]))
    lag_errors = np.array(found["lag_errors"]) * line.step
    members = np.isfinite(lag_errors) & [one is not Status.NO_MATCH for one in status]
    warps, index_warps = line.from_grid(found["warps"])
    aligned, valid, template = given.warp(
        index_warps, fill, workers, found["gains"], members.tolist() if members.any() else ()
    )
    return SignalResult(
        lags=np.array(found["lags"]) * line.step,
        lag_errors=lag_errors,
        warps=warps,
        aligned=aligned,
        valid=valid,
        template=template,
        times=line.times,
        gains=np.array(found["gains"]),
        scores=np.array(found["scores"]),
        ok=are_ok(status),
        status=status,
        model=model,
        window=(float(line.grid[first]), float(line.grid[last - 1])),
        max_shift=found["max_shift"] * line.step,
        smoothing=found["smoothing"] * line.step,
        _index_warps=index_warps,
        _packed=given.packed,
    )


def _evened(packed: Array, line: Timeline, workers: int | None) -> Array:
    return _core.warp_signals(
        packed,
        np.tile(line.on_grid(), (len(packed), 1)),
        length=len(line.grid),
        fill=np.nan,
        gains=(),
        members=(),
        workers=thread_count(workers),
    )[0]

"""``pycongeal signals``: align trials or curves in time."""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import pycongeal as pc
from pycongeal._arrays import Array
from pycongeal._signals import TIME_MODELS
from pycongeal._storage import save_json
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._flagged import flagged_items, flagged_line
from pycongeal.cli._output import OutputFolder
from pycongeal.io import _npy, _transforms
from pycongeal.io._trial_table import SUFFIXES, Dialect, TrialTable, read_trial_table

# Options that `pycongeal.congeal_signals` takes just as they were typed.
_PASSED_ON = ("model", "max_shift", "scale", "segments", "workers")
_COLUMNS = ("name", "lag", "lag_error", "gain", "score", "ok", "status")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="INPUT", type=Path, help="a .npy array, or a table with a column a trial")
    add("--model", choices=TIME_MODELS, default="shift", help="how the trials' times may differ")
    add("--window", metavar=("START", "END"), type=float, nargs=2, help="the times to compare")
    add("--max-shift", metavar="TIME", type=float, help="default: a quarter of the window")
    add("--scale", action="store_true", help="fit each trial's amplitude too")
    add("--segments", metavar="N", type=int, help="of --model warp; default 8")
    add("--times", metavar=("FIRST", "STEP"), type=float, nargs=2, help="default: count samples")
    add("--time-column", metavar="NAME", help="its name or number from 0, or none")


def run(options: argparse.Namespace, console: Console) -> Exit:
    output = OutputFolder(options.output, force=options.force)
    trials, table = _read(options, console)
    output.protect([options.input])
    times = table.times if table else None
    if options.times:
        if times is not None:
            raise ValueError(f"{options.input} has a column of times; leave out --times")
        times = options.times[0] + options.times[1] * np.arange(trials.shape[-1])
    settings: dict[str, Any] = {name: getattr(options, name) for name in _PASSED_ON}
    settings |= {"window": options.window and tuple(options.window), "times": times}
    with console.progress("aligning") as progress:
        fill = np.nan if trials.dtype.kind == "f" else 0
        try:
            result = pc.congeal_signals(trials, fill=fill, progress=progress, **settings)
        except ValueError as error:
            message = str(error).replace("times=", "--times").replace("max_shift", "--max-shift")
            raise ValueError(f"{options.input}: {message}") from None

    names = table.names if table else [str(i) for i in range(len(trials))]
    items = _items(result, names)
    with output.staging() as folder:
        suffix = options.input.suffix.lower() if table else ".csv"
        if table:
            table.write(folder / f"aligned{suffix}", result.aligned)
            table.write(folder / f"template{suffix}", result.template[None], ["template"])
        else:
            _npy.save(folder / "aligned.npy", result.aligned)
            _npy.save(folder / "template.npy", result.template)
        rows = [["" if item[key] is None else item[key] for key in _COLUMNS] for item in items]
        (table.dialect if table else Dialect()).write(folder / f"lags{suffix}", [_COLUMNS, *rows])
        space = "index" if times is None else "time"
        fields = {"space": space, "model": result.model, "times": tuple(result.times.tolist())}
        save_json(folder / _transforms.FILE_NAME, {**fields, "items": items})
        result.plot().save(folder / "before_after.png", compress_level=1)
    return _report(console, result, names, options.output)


def _read(options: argparse.Namespace, console: Console) -> tuple[Array, TrialTable | None]:
    path: Path = options.input
    if path.suffix.lower() in SUFFIXES:
        table = read_trial_table(path, options.time_column)
        trials = table.values[table.columns]
        if len(trials) > trials.shape[1]:
            console.note(f"{path} has more columns than rows; each column was taken as a trial")
        return trials, table
    if path.suffix.lower() != ".npy":
        raise ValueError(
            f"{path}: signals must be in a .npy, {', '.join(SUFFIXES)} file; save a workbook as "
            '"CSV UTF-8", and for images use pycongeal congeal'
        )
    if options.time_column is not None:
        raise ValueError("--time-column is for tables; give an array its times with --times")
    try:
        return np.atleast_1d(_npy.load(path)), None
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path}: not an array of signals ({error})") from None


def _items(result: pc.SignalResult, names: Sequence[str]) -> list[dict[str, Any]]:
    items = []
    for i, (name, warp) in enumerate(zip(names, result.warps, strict=True)):
        error = float(result.lag_errors[i])
        values = (result.lags[i], error if math.isfinite(error) else None, result.gains[i])
        verdict = (result.scores[i], bool(result.ok[i]), result.status[i].name)
        item = dict(zip(_COLUMNS, (name, *values, *verdict), strict=True))
        if result.model == "warp":
            item["warp"] = warp.tolist()
        else:
            slope = 1.0 if result.model == "shift" else np.ptp(warp) / np.ptp(result.times)
            item["matrix"] = [[slope, warp[0] - slope * result.times[0]], [0.0, 1.0]]
        items.append(item)
    return items


def _report(console: Console, result: pc.SignalResult, names: Sequence[str], output: Path) -> Exit:
    flagged = flagged_items(names, result.status)
    summary = (
        f"Aligned {result.ok.sum()} of {len(names)} trials (model {result.model}, lags from "
        f"{result.lags.min():.3g} to {result.lags.max():.3g}) into {output}"
    )
    if not result.lags.any() and not result.ok.any():
        summary += "\nThe trials share nothing beyond chance, so none was moved"
    else:
        summary += flagged_line("Flagged", flagged)
    status = Exit.of(int(result.ok.sum()), len(names))
    chosen = {"model": result.model, "smoothing": result.smoothing, "max_shift": result.max_shift}
    return console.finish(
        status, summary, output=str(output), items=len(names), flagged=flagged, **chosen
    )

"""``pycongeal anchors``: find anchor points in a set of scans, or saved ones in new scans."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import pycongeal as pc
from pycongeal._arrays import Array, ChannelAxis
from pycongeal._scans.scan import as_scans
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._flagged import flagged_items, flagged_line
from pycongeal.cli._output import OutputFolder
from pycongeal.io._paths import natural_key
from pycongeal.io._text_cells import write_rows

_SAVED = "anchors.npz"
_TEMPLATE = "template"


class _Inputs(NamedTuple):
    names: list[str]
    items: list[Any]
    are_scans: bool
    channel_axis: ChannelAxis


class _Seen(NamedTuple):
    """The anchors in one item, in its own coordinates."""

    name: str
    points: Array
    scores: Array
    found: Array


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", metavar="INPUT", type=Path, nargs="+", help="scans, images, or folders of them")
    add("--count", metavar="N", type=int, help="the most anchors to find (default 20)")
    add("--window", metavar="WIDTH", type=float, help="in mm for scans (default: from their size)")
    add("--spacing", metavar="SIZE", type=float, nargs="+", help="pixel size along an image's axes")
    add("--locate", metavar="SAVED", type=Path, help=f"find the anchors of this {_SAVED} or result")


def run(options: argparse.Namespace, console: Console) -> Exit:
    output = OutputFolder(options.output, force=options.force)
    listed = [p for path in options.inputs for p in (path.iterdir() if path.is_dir() else [path])]
    if options.locate is None:
        output.protect(listed)
        return _find(_read(options, console), options, output, console)
    if options.count is not None or options.window is not None:
        raise ValueError("--count and --window are for finding anchors, and not for --locate")
    saved = options.locate / _SAVED if options.locate.is_dir() else options.locate
    output.protect([*listed, saved])
    return _locate(pc.Anchors.load(saved), _read(options, console), options, output, console)


def _read(options: argparse.Namespace, console: Console) -> _Inputs:
    paths = sorted(options.inputs, key=natural_key)
    if not (scans := as_scans(paths, options.workers)):
        images = pc.io.read_images(paths, workers=options.workers)
        console.note(*images.notes)
        return _Inputs([*images.names], [*images], False, images.channel_axis)
    for scan in scans:
        if len(scan.stack) > 1:
            raise ValueError(f"{scan.name} is a time series; anchors takes one volume a subject")
    # Subjects' folders often hold files of one name.
    repeated = max(Counter(scan.name for scan in scans).values()) > 1
    names = [scan.image.get_filename() if repeated else scan.name for scan in scans]
    return _Inputs(names, [*scans], True, "auto")


def _find(
    given: _Inputs, options: argparse.Namespace, output: OutputFolder, console: Console
) -> Exit:
    if len(given.items) < 2:
        raise ValueError("finding anchors takes two or more scans; for one, pass --locate SAVED")
    common: dict[str, Any] = {"spacing": options.spacing, "workers": options.workers}
    with console.progress("aligning") as progress:
        fit = pc.congeal(given.items, channel_axis=given.channel_axis, progress=progress, **common)
    if fit.ok.sum() < 2:
        return Exit(console.fail("no two of the inputs could be aligned", Exit.NO_ALIGNMENT))
    with console.progress("anchors") as progress:
        count = 20 if options.count is None else options.count
        anchors = pc.find_anchors(
            fit, count=count, window=options.window, progress=progress, **common
        )
    if not len(anchors):
        return Exit(console.fail("no place is distinct and alike in all inputs", Exit.NO_ALIGNMENT))
    if len(anchors) < count:
        console.note(f"only {len(anchors)} places are good enough to be anchors")

    table = [_Seen(_TEMPLATE, anchors.points, anchors.scores, np.ones(len(anchors), bool))]
    for i, name in enumerate(given.names):
        points = anchors.item_points[i]
        own = fit.transforms[i].inverse(points) if fit.ok[i] else points
        table.append(_Seen(name, own, anchors.item_scores[i], anchors.item_found[i]))
    with output.staging() as folder:
        _write_table(folder, table, anchors.points.shape[1], given.are_scans)
        anchors.save(folder / _SAVED)
        anchors.plot().save(folder / "anchors.png", compress_level=1)
    return _report(console, "Found", anchors, given.names, fit.status, options.output)


def _locate(
    anchors: pc.Anchors,
    given: _Inputs,
    options: argparse.Namespace,
    output: OutputFolder,
    console: Console,
) -> Exit:
    common: dict[str, Any] = {"spacing": options.spacing, "workers": options.workers}
    results = []
    with console.progress("locating") as progress:
        for item in given.items:
            results.append(anchors.locate(item, channel_axis=given.channel_axis, **common))
            if progress:
                progress(len(results) / len(given.items))
    named = list(zip(given.names, results, strict=True))
    with output.staging() as folder:
        table = (_Seen(name, one.points, one.scores, one.found) for name, one in named)
        _write_table(folder, table, anchors.points.shape[1], given.are_scans)
        (folder / "transforms").mkdir()
        for name, one in named:
            if one.ok:
                flat = "_".join(part for part in Path(name).parts if part != Path(name).anchor)
                one.transform.save(folder / "transforms" / f"{flat}.json")
    status = [one.status for one in results]
    return _report(console, "Located", anchors, given.names, status, options.output)


def _write_table(folder: Path, table: Iterable[_Seen], ndim: int, are_scans: bool) -> None:
    rows = [
        [name, str(k), *(f"{value:.3f}" for value in (*point, scores[k])), str(int(found[k]))]
        for name, points, scores, found in table
        for k, point in enumerate(points)
    ]
    axes = ["x", "y", "z"][:ndim] if are_scans else ["plane", "row", "col"][-ndim:]
    write_rows(folder / "anchors.csv", [["item", "anchor", *axes, "score", "found"], *rows])


def _report(
    console: Console,
    verb: str,
    anchors: pc.Anchors,
    names: list[str],
    status: Iterable[pc.Status],
    output: Path,
) -> Exit:
    flagged = flagged_items(names, status)
    good = len(names) - len(flagged)
    summary = f"{verb} {len(anchors)} anchors in {good} of {len(names)} items; see {output}"
    summary += flagged_line("Flagged", flagged)
    outcome = Exit.of(good, len(names))
    fields = {"anchors": len(anchors), "window": anchors.window, "items": len(names)}
    return console.finish(outcome, summary, output=str(output), flagged=flagged, **fields)

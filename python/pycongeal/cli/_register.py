"""``pycongeal register``: lay one point file on another."""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np

import pycongeal as pc
from pycongeal._arrays import Array
from pycongeal.cli import _atoms
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._output import OutputFolder
from pycongeal.io import PointSet, TransformSet, _transforms, write_points
from pycongeal.io._points import read_any
from pycongeal.io._text_cells import write_rows
from pycongeal.points._icp import MATCHINGS, METRICS, MINIMISERS, SAMPLINGS, WEIGHTINGS
from pycongeal.points._inputs import METHODS, MODELS
from pycongeal.points._result import _CAUSES

# Options that are passed on just as they were typed, if they were.
_COMMON = ("model", "voxel_size", "time_limit", "rng", "workers")
_SEARCH = ("tolerance", "size")
_STAGES = ("sampling", "matching", "weighting", "trim", "metric", "minimiser")
_ICP = ("init", "max_distance", "lock", "max_iterations", *_STAGES)
# Nobody reads a longer list of matches.
_MAX_LISTED = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", type=Path, help="the point file to move")
    add("target", metavar="TARGET", type=Path, help="the point file that stays put")
    add = parser.add_argument_group("fit").add_argument
    add("--method", choices=METHODS, default="auto", help="icp needs a start that is nearly right")
    add("--model", choices=MODELS, help="what may change (default rigid)")
    add("--tolerance", metavar="LENGTH", type=float, help="how far apart matched points may end")
    add("--voxel-size", metavar="LENGTH", type=float, help="thin the sets to voxels of this side")
    add("--size", metavar="N", type=int, help="exhaustive: the best subset of N points")
    add("--time-limit", metavar="SECONDS", type=float, help="then report the best guess so far")
    add("--seed", metavar="N", dest="rng", type=int, help="seeds the sampling (default 0)")
    add = parser.add_argument_group("with --method icp").add_argument
    add("--init", metavar="TRANSFORM", type=Path, help="an earlier result, or a matrix as text")
    add("--metric", choices=METRICS, help="what is minimised (default gicp)")
    add("--max-distance", metavar="LENGTH", type=float, help="how far to look for a partner")
    add("--lock", metavar="AXES", help="keep fixed: some of x,y,z,rx,ry,rz, or planar or gravity")
    add("--sampling", choices=SAMPLINGS, help="which source points are used (default all)")
    add("--matching", choices=MATCHINGS, help="who looks for partners (default one-way)")
    add("--weighting", choices=WEIGHTINGS, help="how far pairs count less (default cauchy)")
    add("--trim", metavar="SHARE", type=float, help="the share of the worst matches to drop")
    add("--minimiser", choices=MINIMISERS, help="how a step is found (default gauss-newton)")
    add("--max-iterations", metavar="N", type=int, help="the most steps to take")
    add = _atoms.add_arguments(parser, "both structures'", "default all").add_argument
    add("--source-select", metavar="RESIDUES", help=_atoms.SELECTION_HELP)
    add("--target-select", metavar="RESIDUES", help="likewise")


def run(options: argparse.Namespace, console: Console) -> Exit:
    output = OutputFolder(options.output, force=options.force)
    paths = options.source, options.target
    settings = _settings(options)
    output.protect([*paths, *([_transforms.locate(options.init)] if options.init else [])])
    source, target = (read_any(path, options.columns) for path in paths)
    if (ndim := source.points.shape[1]) != target.points.shape[1]:
        raise ValueError(
            f"{paths[0]} is {ndim}-D but {paths[1]} is {target.points.shape[1]}-D; if a text file "
            "was misread, pass --columns"
        )
    rows = (
        _atoms.chosen_rows(
            paths[0], source, options, options.source_select, options.atoms, one_conformer=True
        ),
        _atoms.chosen_rows(paths[1], target, options, options.target_select, options.atoms),
    )
    moving, fixed = source.points[rows[0]], target.points[rows[1]]

    with console.progress("aligning") as progress:
        if options.method == "icp":
            found = pc.points.icp(moving, fixed, progress=progress, **settings)
        else:
            attribute = _atoms.label_attribute(options, (source, target))
            found = pc.points.register(
                moving,
                fixed,
                method=options.method,
                source_labels=_atoms.labels_of(paths[0], source, attribute, rows[0]),
                target_labels=_atoms.labels_of(paths[1], target, attribute, rows[1]),
                progress=progress,
                **settings,
            )

    guess = found.best_guess or settings.get("init") or pc.Transform.identity(ndim)
    pose = pc.Transform(guess.matrix, space="world")
    moved, matches, status = source.transformed(pose), found.correspondences, found.status.name
    record = _record(found)
    with output.staging() as folder:
        from pycongeal._pictures.points import before_after

        (folder / "aligned").mkdir()
        write_points(folder / "aligned" / paths[0].name, moved)
        saved = TransformSet(
            (), (paths[0].name,), ((),), (pose,), (found.ok,), (status,), (found.overlap,)
        )
        _transforms.write_transforms(folder / _transforms.FILE_NAME, saved, record)
        if 0 < len(matches) <= _MAX_LISTED and not found.voxel_size:
            pairs = rows[0][matches[:, 0]], rows[1][matches[:, 1]]
            _write_matches(folder / "correspondences.csv", moved, target, *pairs)
        bond = _atoms.BOND * _atoms.is_structure(source)
        sets = moving, moved.points[rows[0]], fixed
        picture = before_after(paths[0].name, *sets, matches[:, 1], status, bond)
        picture.save(folder / "before_after.png", compress_level=1)

    fit = f"{len(matches)} matches, overlap {found.overlap:.0%}, RMSE {found.rmse:.3g}"
    how = f"model {found.model}, method {found.method}"
    summary = f"Registered {paths[0].name} to {paths[1].name} ({how}) into {options.output}\n{fit}"
    if not found.ok:
        kept = f"The best guess ({fit})" if found.best_guess else "The source, at its start,"
        summary = (
            f"Not registered ({status}): {_CAUSES[found.status]}\n{kept} is in {options.output}"
        )
    return console.finish(
        Exit.DONE if found.ok else Exit.NO_ALIGNMENT,
        summary,
        output=str(options.output),
        ok=found.ok,
        status=status,
        matrix=pose.matrix.tolist(),
        **record,
    )


def _settings(options: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for the call, having refused any option that it would ignore."""
    local = options.method == "icp"
    for name in (*_SEARCH, "labels") if local else _ICP:
        if getattr(options, name) is not None:
            verdict = "does not apply to" if local else "needs"
            raise ValueError(f"--{name.replace('_', '-')} {verdict} --method icp")
    names = _COMMON + (_ICP if local else _SEARCH)
    settings = {name: value for name in names if (value := getattr(options, name)) is not None}
    if options.init:
        settings["init"] = _transforms.read_pose(options.init)
    if options.lock:
        settings["lock"] = options.lock.lower().replace(",", " ").split()
    return settings


def _record(found: pc.points.Registration) -> dict[str, object]:
    names = "model", "method", "tolerance", "voxel_size", "overlap"
    rmse = found.rmse if math.isfinite(found.rmse) else None
    fields = {name: getattr(found, name) for name in names}
    return fields | {"rmse": rmse, "matched": len(found.correspondences)}


def _write_matches(path: Path, moved: PointSet, target: PointSet, *rows: Array) -> None:
    distances = np.linalg.norm(moved.points[rows[0]] - target.points[rows[1]], axis=1)
    columns = {"source_row": rows[0], "target_row": rows[1], "distance": distances}
    for side, cloud, picked in zip(("source", "target"), (moved, target), rows, strict=True):
        if _atoms.is_structure(cloud):
            columns[f"{side}_residue"] = _atoms.residue_names(cloud.attributes, picked)
            columns[f"{side}_atom"] = cloud.attributes["atom_name"][picked]
    cells = (map(str, values.tolist()) for values in columns.values())
    write_rows(path, [[*columns], *zip(*cells, strict=True)])

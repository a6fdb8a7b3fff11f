"""``pycongeal apply`` on scans and label maps."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from pycongeal._scans.grid import Grid
from pycongeal._scans.scan import Scan
from pycongeal._scans.world import header_of
from pycongeal._stream.runner import Runner
from pycongeal._transform import Transform
from pycongeal._warp import move_scan
from pycongeal.cli import _scan_set
from pycongeal.cli._console import Console
from pycongeal.cli._matching import required_item
from pycongeal.cli._scan_matching import Subject, owners_of
from pycongeal.io import TransformSet, _fsl, _transforms
from pycongeal.io._paths import abridge
from pycongeal.io._transform_files import is_json, read_foreign

# The transform of each volume of a scan, and the grid that they lead to, if that is known.
_Plan = tuple[list[Transform], Grid | None]


def move(
    folder: Path, paths: list[Path], options: argparse.Namespace, console: Console
) -> tuple[int, dict[str, str]]:
    """Write the moved scans; return their number, and the flagged items that were used."""
    if options.space == "index":
        raise ValueError(f"--space is index, but {paths[0]} is a scan and lies in world space")
    like = options.like and header_of(options.like, "--like")
    scans = _scan_set.read(paths, options, console, Runner(memory=options.memory, writes=True).room)
    plans, flagged = _plans(scans, like, options)
    if like is None and plans[0][1] is None:
        console.note("each output keeps its input's grid; for the target's, pass --like TARGET")
    labels = [options.order is None and scan.is_labels for scan in scans]
    if any(labels):
        listed = abridge([scan.name for scan, exact in zip(scans, labels, strict=True) if exact])
        console.note(f"moved as label maps, without blending (see --order): {listed}")

    def moved(place: int) -> Any:
        scan, (transforms, grid) = scans[place], plans[place]
        grid = (grid or scan.grid) if like is None else Grid.of(like, str(options.like))
        grid = grid.resized(options.shape) if options.shape else grid
        order = int(not labels[place]) if options.order is None else options.order
        if options.inverse:
            transforms = [transform.inverse for transform in transforms]
        return move_scan(scan, transforms, grid, order, options.fill, options.workers)

    _scan_set.write(folder, scans, moved, options.workers, console)
    return len(scans), flagged


def _plans(
    scans: list[Scan], like: Any, options: argparse.Namespace
) -> tuple[list[_Plan], dict[str, str]]:
    path = _transforms.locate(options.transforms)
    if is_json(path):
        saved = _transforms.read_set_or_single(path)
        if isinstance(saved, TransformSet):
            return _from_set(scans, saved, options)
        kind, transforms = "ours", [saved]
    else:
        kind, transforms = read_foreign(path)
    if options.item is not None:
        transforms = [transforms[required_item(options.item, [path.name] * len(transforms))]]
    whole = Subject(path.name, None, range(len(transforms)))

    def own(scan: Scan) -> list[Transform]:
        if kind != "matrix" or options.space == "world":
            return [transforms[item] for item in whole.items_for(scan)]
        if like is None:
            raise ValueError(
                f"{path} is a bare matrix. If it is FSL's, pass flirt's -ref as --like (with "
                "--inverse, its -in); if it maps RAS millimetres, pass --space world"
            )
        ends = (like, scan.image) if options.inverse else (scan.image, like)
        return [_fsl.from_fsl(transforms[0], *ends)] * len(scan.stack)

    return [(own(scan), None) for scan in scans], {}


def _from_set(
    scans: list[Scan], saved: TransformSet, options: argparse.Namespace
) -> tuple[list[_Plan], dict[str, str]]:
    if saved.transforms[0].space == "index":
        raise ValueError(
            f"{scans[0].name} is a scan and lies in world space, but the transforms are in index "
            "space; find them from scans"
        )
    subjects = Subject.all_of(saved)
    if options.item is not None:
        item = required_item(options.item, saved.names)
        subjects = [Subject(saved.names[item], None, range(item, item + 1))]
    elif options.inverse:  # The inputs lie on the template's grid, which tells of no subject.
        subjects = [subject._replace(grid=None) for subject in subjects]
    plans: list[_Plan] = []
    flagged: dict[str, str] = {}
    for scan, owner in zip(scans, owners_of(scans, subjects, "items"), strict=True):
        items = subjects[owner].items_for(scan)
        grid = saved.item_grids[items[0]] if options.inverse and saved.grid else saved.grid
        plans.append(([saved.transforms[item] for item in items], grid))
        flagged |= {saved.names[item]: saved.status[item] for item in items if not saved.ok[item]}
    return plans, flagged

"""``pycongeal congeal`` and ``pycongeal align`` on scans."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import pycongeal as pc
from pycongeal._arrays import Array
from pycongeal._scans.grid import Grid
from pycongeal._scans.world import one_scan
from pycongeal._stream.outputs import Staged
from pycongeal._stream.sinks import Sink
from pycongeal._warp import move_scan
from pycongeal.cli import _images
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._matching import find_reference
from pycongeal.cli._output import OutputFolder
from pycongeal.cli._scan_set import ScanInputs
from pycongeal.io import _nifti


def congeal(
    output: OutputFolder,
    paths: list[Path],
    settings: dict[str, Any],
    room: float,
    options: argparse.Namespace,
    console: Console,
) -> Exit:
    """Run the verb, with `settings` for the options that are passed on as typed."""
    given = ScanInputs(paths, options, console, room)
    reference = find_reference(options.reference, given.names)
    masks, starts = given.masks(options.item_masks), given.starts(options.init)
    output.protect(p for p in (*given.paths, reference, options.mask) if isinstance(p, Path))
    scans: Any = given.scans
    files: dict[str, Any] = {"reference": reference, "mask": options.mask, "item_masks": masks}

    def align(out: Any) -> pc.CongealResult:
        return _images.congeal(scans, console, init=starts, out=out, **files, **settings)

    return write_set(output, align, given, options, console)


def write_set(
    output: OutputFolder,
    align: Callable[[Any], pc.CongealResult],
    given: ScanInputs,
    options: argparse.Namespace,
    console: Console,
) -> Exit:
    """Congeal or funnel the scans, writing them as they are moved, and report the result."""
    files = {scan.name: Path(scan.image.get_filename()) for scan in given.scans}
    _images.expect(output, files, options)
    with output.staging() as folder:
        result = align(Sink() if given.are_labels else Staged(folder / "aligned"))
        grid = Grid.of(result.template, "the template")
        saved = given.describe(grid, result.transforms, result.status, result.scores)
        chosen = _images.choices(result)
        given.write(folder, saved, result.template, chosen, aligned=not given.are_labels)
        _nifti.save(folder / "template.nii.gz", result.template)
        result.plot().save(folder / "before_after.png", compress_level=1)
        _images.write_funnel(folder, result, options)
        if result.motion:
            result.motion.save(folder / "motion.tsv")
            result.motion.plot().save(folder / "motion.png", compress_level=1)
            centre = ", ".join(f"{value:.2f}" for value in result.motion.center)
            console.note(f"the rotations in motion.tsv are about RAS ({centre}) mm")
    return _images.report_set(console, result, saved, options)


def align(
    paths: list[Path], settings: dict[str, Any], options: argparse.Namespace, console: Console
) -> Exit:
    """Run the verb, with `settings` for the options that are passed on as typed."""
    from pycongeal._pictures.scans import overlays

    output = OutputFolder(options.output, force=options.force)
    target = one_scan(options.target, f"the last path, {options.target}, is the target and")
    given = ScanInputs(paths, options, console)
    masks, starts = given.masks(options.source_mask), given.starts(options.init)
    output.protect(filter(None, [*given.paths, options.target, options.target_mask]))
    sources: Any = given.scans
    files: dict[str, Any] = {
        "target": target,
        "source_mask": masks,
        "target_mask": options.target_mask,
    }
    with console.progress("aligning") as progress:
        results = pc.align_many(sources, init=starts, progress=progress, **files, **settings)

    still = pc.Transform(np.eye(target.ndim + 1), space="world")
    starts = [pc.Transform(t.matrix, space="world") for t in starts or [still] * len(results)]
    grid = target.grid.resized(options.shape) if options.shape else target.grid
    saved = given.describe(
        grid,
        [result.best_guess or start for result, start in zip(results, starts, strict=True)],
        [result.status for result in results],
        [result.score for result in results],
    )
    methods = " and ".join(sorted({result.method for result in results}))
    chosen = {"model": results[0].model, "method": methods}
    items = [(scan.grid, volume) for scan in given.scans for volume in scan.stack]

    def poses(index: int) -> list[tuple[Array, Array]]:
        own, volume = items[index]
        return [
            (own.from_stack(volume)[..., 0], grid.in_3d(pose.matrix, own) @ own.affine)
            for pose in (starts[index], saved.transforms[index])
        ]

    fixed = move_scan(target, still, grid, 0, 0, options.workers)
    with output.staging() as folder:
        given.write(folder, saved, fixed if options.shape else target.image, chosen)
        picture = overlays(fixed, poses, saved.names, saved.status)
        picture.save(folder / "before_after.png", compress_level=1)
    return _images.report(console, saved, chosen, options.output, "written at their best guess")

"""What `congeal` and `align` share when their inputs are scans."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from pycongeal._options import thread_count
from pycongeal._scans.grid import Grid
from pycongeal._scans.scan import Scan, read_scans, scaling, split_labels
from pycongeal._scans.world import item_grids, item_names
from pycongeal._status import Status
from pycongeal._transform import Transform
from pycongeal._warp import move_scan
from pycongeal.cli._console import Console
from pycongeal.cli._scan_matching import Subject, owner_of, owners_of
from pycongeal.io import TransformSet, _nifti, _transforms
from pycongeal.io._paths import abridge, distinct_names, natural_key, without_suffix
from pycongeal.io._threads import map_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument_group("scans").add_argument(
        "--fit-labels", action="store_true", help="fit what looks like a label map as a scan"
    )


def find(inputs: Sequence[Path]) -> list[Path]:
    """Return the scans among the inputs, in natural order; none if they are other images."""
    return _nifti.find_scans(sorted(inputs, key=natural_key))


def read(
    paths: Sequence[Path], options: argparse.Namespace, console: Console, room: float = math.inf
) -> list[Scan]:
    """Read scans, under names that tell them apart."""
    if options.axes:
        raise ValueError("--axes is for TIFF and .npy files; a scan's axes are x, y, z and time")
    with console.progress("reading") as progress:
        scans = read_scans(paths, options.workers, progress=progress, room=room)
    names = distinct_names(paths)
    return [replace(scan, name=name) for scan, name in zip(scans, names, strict=True)]


def write(
    folder: Path,
    scans: Sequence[Scan],
    moved: Callable[[int], Any],
    workers: int | None,
    console: Console,
) -> None:
    """Write `moved(place)` for each scan, under its name and in its format."""

    def write_one(place: int) -> None:
        path = folder / scans[place].name
        path.parent.mkdir(parents=True, exist_ok=True)
        _nifti.save(path, moved(place), scaling(scans[place].image))

    size, threads = sum(scan.stack.nbytes for scan in scans), thread_count(workers)
    with console.progress("writing") as progress:
        map_files(write_one, range(len(scans)), size=size, workers=threads, progress=progress)


def subjects(scans: Sequence[Scan]) -> list[Subject]:
    """Return each scan's name, grid and places among the items."""
    ends = accumulate(len(scan.stack) for scan in scans)
    return [
        Subject(scan.name, scan.grid, range(end - len(scan.stack), end))
        for scan, end in zip(scans, ends, strict=True)
    ]


class ScanInputs:
    """The scans to fit, the label maps that came with them, and in `paths` every file read."""

    def __init__(
        self,
        paths: list[Path],
        options: argparse.Namespace,
        console: Console,
        room: float = math.inf,
    ) -> None:
        self._options, self._console = options, console
        every = read(paths, options, console, room)
        self.scans, self._labels = (every, []) if options.fit_labels else split_labels(every)
        #: Whether there is nothing but label maps, which are fitted but never blended.
        self.are_labels = not options.fit_labels and self.scans[0].is_labels
        self.names = item_names(self.scans)
        self.paths = list(paths)
        if self._labels:
            listed = abridge([scan.name for scan in self._labels])
            console.note(f"left out of the fit, as label maps (see --fit-labels): {listed}")

    def masks(self, paths: Sequence[Path] | None) -> list[Scan] | None:
        """Read a mask for each item. One serves a whole series, and a lone one every scan."""
        if not paths:
            return None
        if not (found := find(paths)):
            raise ValueError(f"masks of scans must be NIfTI or MGZ files, unlike {abridge(paths)}")
        self.paths += found
        masks = read(found, self._options, self._console)
        mine = [Subject(mask.name, mask.grid, range(1)) for mask in masks]
        places = owners_of(self.scans, mine, "masks")
        return [
            masks[i]
            for i, scan in zip(places, self.scans, strict=True)
            for _ in range(len(scan.stack))
        ]

    def starts(self, path: Path | None) -> list[Transform] | None:
        """Read a start for each item."""
        if path is None:
            return None
        self.paths.append(_transforms.locate(path))
        saved = _transforms.read_set_or_single(path)
        if isinstance(saved, Transform):
            return [saved] * len(self.names)
        known = Subject.all_of(saved)
        places = owners_of(self.scans, known, "transforms")
        return [
            saved.transforms[item]
            for place, scan in zip(places, self.scans, strict=True)
            for item in known[place].items_for(scan)
        ]

    def describe(
        self, grid: Grid, transforms: Sequence[Transform], status: Sequence[Status], scores: Any
    ) -> TransformSet:
        grids = tuple(item_grids(self.scans))
        return TransformSet(
            shape=grid.shape,
            names=self.names,
            item_shapes=tuple(one.shape for one in grids),
            transforms=tuple(transforms),
            ok=tuple(one is Status.OK for one in status),
            status=tuple(one.name for one in status),
            scores=tuple(map(float, scores)),
            grid=grid,
            item_grids=grids,
        )

    def write(
        self,
        folder: Path,
        saved: TransformSet,
        target: Any,
        chosen: dict[str, str],
        *,
        aligned: bool = False,
    ) -> None:
        """Write the transforms, and the scans and label maps on the grid of the image `target`.

        If `aligned`, the scans have been written already.
        """
        options, known, grid = self._options, subjects(self.scans), Grid.of(target, "the target")
        jobs = [
            (replace(s, name=f"aligned/{s.name}"), k)
            for s, k in zip(self.scans, known, strict=True)
            if not aligned
        ]
        fitted = len(jobs)
        for labels in self._labels:
            owner = owner_of(labels, known)
            if owner is not None and len(known[owner].items) in (1, len(labels.stack)):
                jobs.append((replace(labels, name=f"labels/{labels.name}"), known[owner]))

        def moved(place: int) -> Any:
            scan, subject = jobs[place]
            exact = place >= fitted or self.are_labels
            transforms = [saved.transforms[item] for item in subject.items_for(scan)]
            order, fill = (0, 0) if exact else (options.order, options.fill)
            return move_scan(scan, transforms, grid, order, fill, options.workers)

        if jobs:
            write(folder, [job[0] for job in jobs], moved, options.workers, self._console)
        _transforms.write_transforms(folder / _transforms.FILE_NAME, saved, chosen)
        if chosen["model"] != "homography":
            self._write_for_other_tools(folder, saved, target)

    def _write_for_other_tools(self, folder: Path, saved: TransformSet, target: Any) -> None:
        stems = [without_suffix(scan.name) for scan in self.scans]
        if len({*map(str.casefold, stems)}) < len(stems):
            stems = [scan.name for scan in self.scans]
        for scan, stem, subject in zip(self.scans, stems, subjects(self.scans), strict=True):
            for volume, item in enumerate(subject.items):
                name = f"{stem}_{volume:04}" if len(subject.items) > 1 else stem
                itk, fsl = folder / "itk" / f"{name}.tfm", folder / "fsl" / f"{name}.mat"
                for path in (itk, fsl):
                    path.parent.mkdir(parents=True, exist_ok=True)
                saved.transforms[item].save(itk)
                saved.transforms[item].save(fsl, source=scan.image, target=target)

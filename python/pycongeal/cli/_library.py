"""The sets that `pycongeal search` looks through: their index, and what to call their points."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import pycongeal as pc
from pycongeal._arrays import Array
from pycongeal._options import Progress, thread_count
from pycongeal._storage import load_npz, save_npz
from pycongeal.cli import _atoms
from pycongeal.io._columns import as_records
from pycongeal.io._paths import distinct_names
from pycongeal.io._points import read_any
from pycongeal.io._threads import map_files

INDEX_FILE = "index.npz"
POINTS_FILE = "index_points.npz"
# Files are read this many at a time, so that only their compact records pile up.
_BATCH = 64


@dataclass(frozen=True)
class Library:
    index: pc.points.HashIndex
    #: For each set, a record for each indexed point: its row in the file, place and name.
    records: dict[str, Array]
    #: The attribute that served as labels.
    attribute: str | None

    def save(self, folder: Path) -> None:
        self.index.save(folder / INDEX_FILE)
        arrays = {
            "names": np.array([*self.records]),
            "counts": np.array([*map(len, self.records.values())]),
            "records": np.concatenate([*self.records.values()]),
            "attribute": np.array(self.attribute or ""),
        }
        save_npz(folder / POINTS_FILE, arrays)

    @classmethod
    def load(cls, path: Path) -> Library:
        index = pc.points.HashIndex.load(path)
        beside = path.with_name(POINTS_FILE)
        if not beside.exists():
            raise ValueError(f"{path} needs the {POINTS_FILE} that --save-index writes beside it")

        def parse(fields: dict[str, Any]) -> Library:
            names = fields["names"].tolist()
            if names != list(index.names):
                raise ValueError(f"it does not belong to {path}")
            blocks = np.split(fields["records"], np.cumsum(fields["counts"])[:-1])
            return cls(
                index, dict(zip(names, blocks, strict=True)), str(fields["attribute"]) or None
            )

        return load_npz(beside, parse, max_bytes=beside.stat().st_size)


def records_of(cloud: pc.io.PointSet, rows: Array) -> Array:
    columns: dict[str, Array] = {"row": rows.astype(np.uint32), "point": cloud.points[rows]}
    names = np.zeros(len(rows), "S1")
    if _atoms.is_structure(cloud):
        residues = np.strings.add(_atoms.residue_names(cloud.attributes, rows), " ")
        names = np.strings.add(residues, cloud.attributes["atom_name"][rows]).astype("S")
    return as_records(columns | {"name": names})


def build(
    paths: list[Path],
    ndim: int,
    attribute: str | None,
    options: argparse.Namespace,
    progress: Progress,
) -> tuple[Library, dict[str, str]]:
    """Index the files; return also why each of those that were skipped could not be."""

    def read(path: Path) -> tuple[Array, Array | None] | str:
        try:
            cloud = read_any(path, options.columns)
            if cloud.points.shape[1] != ndim:
                raise ValueError(f"{path} is not {ndim}-D, as the query is")
            rows = _atoms.chosen_rows(path, cloud, options)
            return records_of(cloud, rows), _atoms.labels_of(path, cloud, attribute, rows)
        except (ValueError, OSError, ModuleNotFoundError) as error:
            return str(error)

    given = {} if options.tolerance is None else {"tolerance": options.tolerance}
    library, skipped = Library(pc.points.HashIndex(**given), {}, attribute), {}
    names, workers = distinct_names(paths), thread_count(options.workers)
    for start in range(0, len(paths), _BATCH):
        batch = paths[start : start + _BATCH]
        size = sum(path.stat().st_size for path in batch if path.exists())
        outcomes = map_files(read, batch, size=size, workers=workers, progress=None)
        for name, outcome in zip(names[start:], outcomes, strict=False):
            try:
                if isinstance(outcome, str):
                    raise ValueError(outcome)
                library.index.add(name, outcome[0]["point"], outcome[1], workers=workers)
                library.records[name] = outcome[0]
            except ValueError as error:
                skipped[name] = str(error)
        if progress:
            progress((start + len(batch)) / len(paths))
    return library, skipped

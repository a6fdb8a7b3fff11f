"""``pycongeal search``: look for a site in many structures, or in any labelled point files."""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import pycongeal as pc
from pycongeal._arrays import Array
from pycongeal._storage import save_json
from pycongeal.cli import _atoms, _library
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._library import Library
from pycongeal.cli._output import OutputFolder
from pycongeal.io._paths import abridge, find_files, natural_key
from pycongeal.io._points import STRUCTURE_SUFFIXES, SUFFIXES, kind_of, read_any
from pycongeal.io._text_cells import write_rows

# A site has tens of atoms. A structure with more than this was meant to have a selection.
_MAX_SITE = 300
_DRAWN = 4
_PRINTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("query", metavar="QUERY", type=Path, help="a small point file, or a structure and --select")
    add("inputs", metavar="INPUT", type=Path, nargs="+", help="files and folders, or a saved index")
    add = parser.add_argument_group("search").add_argument
    add("--tolerance", metavar="LENGTH", type=float, help="how far apart matches may end (1.5)")
    add("--min-matched", metavar="N", type=int, help="the fewest matched points that make a hit")
    add("--count", metavar="N", type=int, help="list only the best N hits")
    add("--time-limit", metavar="SECONDS", type=float, help="for the matching, after reading")
    add("--save-index", action="store_true", help="keep the index in OUT, to search it again")
    add = _atoms.add_arguments(parser, "the query's", "default: tips with --select").add_argument
    add("--select", metavar="RESIDUES", help=_atoms.SELECTION_HELP)


def run(options: argparse.Namespace, console: Console) -> Exit:
    output = OutputFolder(options.output, force=options.force)
    query = read_any(options.query, options.columns)
    atoms = options.atoms or ("tips" if options.select else None)
    rows = _atoms.chosen_rows(
        options.query, query, options, options.select, atoms, one_conformer=True
    )
    structure = _atoms.is_structure(query)
    if structure and len(rows) > _MAX_SITE:
        raise ValueError(
            f"{options.query} gives a query of {len(rows)} atoms, and a site has at most "
            f"{_MAX_SITE}; name its residues, as in --select B:57,B:102,C:195, or lay whole "
            "structures on one another with pycongeal register"
        )
    library, skipped = _open_library(options, query, output, console)
    labels = _atoms.labels_of(options.query, query, library.attribute, rows)
    site = _library.records_of(query, rows)
    given = {n: getattr(options, n) for n in ("min_matched", "count", "time_limit", "workers")}
    with (
        console.progress("matching") as progress,
        warnings.catch_warnings(record=True) as cut_short,
    ):
        warnings.simplefilter("always")
        hits = library.index.query(query.points[rows], labels, progress=progress, **given)
    found = [
        _described(rank, hit, site, library.records[hit.name]) for rank, hit in enumerate(hits, 1)
    ]

    with output.staging() as folder:
        heading = {
            "query": options.query.name,
            "points": len(site),
            "searched": len(library.records),
            "complete": not cut_short,
        }
        save_json(folder / "hits.json", {**heading, "skipped": skipped, "hits": found})
        _write_table(folder / "hits.csv", found, query.points.shape[1])
        if hits:
            _write_picture(
                folder / "best_hits.png", hits, found, site, library, _atoms.BOND * structure
            )
        if options.save_index:
            library.save(folder)

    console.note(*(f"skipped {reason}" for reason in skipped.values()))
    console.note(*(str(warning.message) for warning in cut_short))
    good = sum(hit.ok for hit in hits)
    tally = f"Hits for {len(site)} query points: {good} in {len(library.records)} sets"
    summary = [f"{tally}, listed in {options.output}", *map(_line, found[:_PRINTED])]
    status = Exit.SOME_FLAGGED if skipped or cut_short else Exit.DONE if good else Exit.NO_ALIGNMENT
    return console.finish(
        status,
        "\n".join(summary),
        output=str(options.output),
        **heading,
        skipped=skipped,
        hits=found,
    )


def _open_library(
    options: argparse.Namespace, query: pc.io.PointSet, output: OutputFolder, console: Console
) -> tuple[Library, dict[str, str]]:
    inputs = sorted(options.inputs, key=natural_key)
    indexes = [p / _library.INDEX_FILE if p.is_dir() else p for p in inputs]
    if indexes := [path for path in indexes if path.suffix.lower() == ".npz" and path.exists()]:
        if len(inputs) > 1:
            raise ValueError(f"{indexes[0]} is a saved index; search it by itself")
        for name in ("tolerance", "labels"):
            if getattr(options, name) is not None:
                raise ValueError(f"--{name} was fixed when {indexes[0]} was saved")
        output.protect([options.query, indexes[0]])
        return Library.load(indexes[0]), {}

    attribute = _atoms.label_attribute(options, [query])
    # Beside structures, a table or a text is most likely about them, and not one of them.
    atomic = _atoms.is_structure(query) and kind_of(options.query) in STRUCTURE_SUFFIXES
    suffixes = [s for s in SUFFIXES if not atomic or s.removesuffix(".gz") in STRUCTURE_SUFFIXES]
    paths, others = find_files(inputs, suffixes)
    if not paths:
        paths, others = find_files(inputs, SUFFIXES)
    if not paths:
        raise ValueError(f"no point files in {abridge(inputs)}; subfolders are not searched")
    if others:
        console.note(f"not searched, as of another kind: {abridge([path.name for path in others])}")
    output.protect([options.query, *paths])
    with console.progress("reading") as progress:
        library, skipped = _library.build(
            paths, query.points.shape[1], attribute, options, progress
        )
    if not library.records:
        raise ValueError(f"no file could be searched: {next(iter(skipped.values()))}")
    return library, skipped


def _described(rank: int, hit: pc.points.Hit, site: Array, records: Array) -> dict[str, Any]:
    pairs = hit.correspondences[np.argsort(hit.correspondences[:, 0])]
    ours, theirs = site[pairs[:, 0]], records[pairs[:, 1]]
    atoms = [name.decode() for name in theirs["name"].tolist() if name]
    return {
        "rank": rank,
        "name": hit.name,
        "ok": hit.ok,
        "matched": len(pairs),
        "rmsd": hit.rmsd,
        "residues": list(dict.fromkeys(name.rpartition(" ")[0] for name in atoms)),
        "atoms": atoms,
        "correspondences": np.column_stack([ours["row"], theirs["row"]]).tolist(),
        "matrix": hit.transform.matrix.tolist(),
    }


def _line(hit: dict[str, Any]) -> str:
    fit = f"{hit['matched']} matched, RMSD {hit['rmsd']:.3g}"
    fit += "" if hit["ok"] else " (may be chance)"
    return f"{hit['rank']:3}  {hit['name']}: {fit}  {abridge(hit['residues'], 8)}".rstrip()


def _write_table(path: Path, found: list[dict[str, Any]], ndim: int) -> None:
    fields = ["rank", "name", "ok", "matched", "rmsd"]
    entries = list(np.ndindex(ndim, ndim + 1))
    rows = [[*fields, "residues", *(f"m{i}{j}" for i, j in entries)]]
    for hit in found:
        matrix = (repr(hit["matrix"][i][j]) for i, j in entries)
        rows.append([*(str(hit[name]) for name in fields), " ".join(hit["residues"]), *matrix])
    write_rows(path, rows)


def _write_picture(
    path: Path,
    hits: list[pc.points.Hit],
    found: list[dict[str, Any]],
    site: Array,
    library: Library,
    bond: float,
) -> None:
    from pycongeal._pictures.points import Scene, draw

    scenes = []
    for hit, fields in zip(hits[:_DRAWN], found, strict=False):
        # In the query's frame, so that the rows can be compared.
        partners = library.records[hit.name]["point"][hit.correspondences[:, 1]]
        scenes.append(
            Scene(
                _line(fields).strip(), site["point"], hit.transform.inverse(partners), hit.ok, bond
            )
        )
    draw(scenes, "Query", "its match").save(path, compress_level=1)

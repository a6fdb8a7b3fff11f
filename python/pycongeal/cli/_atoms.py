"""Which of a file's points take part in a fit, and what they are called in a report."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pycongeal._arrays import Array
from pycongeal.io import PointSet
from pycongeal.io._paths import abridge

#: Atoms closer than this many angstroms are drawn as bonded.
BOND = 1.9
SELECTION_HELP = "residues of a structure, such as B:57,B:102,C:195 or A:10-25,A:HEM or a chain, A"

_BACKBONE = ("N", "CA", "C", "O", "OXT")
# What joins a side chain's functional group to the backbone. Unrelated enzymes place the groups
# alike, but reach them from different sides.
_STALKS = [f"{name}:CB" for name in ("ARG", "ASN", "ASP", "GLN", "GLU", "HIS", "LEU", "LYS")]
_STALKS += ["MET:CB", "PHE:CB", "TRP:CB", "TYR:CB"]
_STALKS += ["ARG:CG", "ARG:CD", "GLN:CG", "GLU:CG", "LYS:CG", "LYS:CD"]
_NUMBERS = re.compile(
    r"(?P<name>[A-Za-z]{3})?(?P<first>-?\d+)(?:(?P<code>[A-Za-z])|-(?P<last>-?\d+))?"
)


def add_arguments(
    parser: argparse.ArgumentParser, whose: str, default: str
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("points")
    add = group.add_argument
    add("--labels", metavar="ATTRIBUTE", help="match only points that agree in it, or: none")
    add("--atoms", help=f"{whose} atoms: all, side, tips, backbone, or CA,CB ({default})")
    add("--waters", action="store_true", help="keep the waters of structures")
    add("--hydrogens", action="store_true", help="keep the hydrogens of structures")
    add(
        "--columns",
        metavar="NAME",
        nargs="+",
        type=lambda text: int(text) if text.isdecimal() else text,
        help="the coordinate columns of text files, by name or by number from 0",
    )
    return group


def is_structure(cloud: PointSet) -> bool:
    wanted = {"chain", "residue_name", "residue_number", "insertion_code", "atom_name"}
    return cloud.attributes.keys() >= wanted | {"element", "altloc", "label"}


def chosen_rows(
    path: Path,
    cloud: PointSet,
    options: argparse.Namespace,
    residues: str | None = None,
    atoms: str | None = None,
    *,
    one_conformer: bool = False,
) -> Array:
    """Return the rows that the options leave."""
    if not is_structure(cloud):
        if residues or atoms:
            raise ValueError(f"{path} is not a structure, so it has no residues or atoms to choose")
        return np.arange(len(cloud))
    of = cloud.attributes
    keep = np.ones(len(cloud), bool)
    if residues:
        terms = re.split(r"[,;\s]+", re.sub(r"\s*:\s*", ":", residues).strip(",; "))
        keep = np.any([_residues(path, of, term) for term in terms], axis=0)
    if not options.waters:
        keep &= ~np.strings.startswith(of["label"], "HOH:")
    if not options.hydrogens:
        keep &= (of["element"] != "H") & (of["element"] != "D")
    if atoms and keep.any():
        keep &= _atoms(path, of, atoms, keep)
    rows = np.flatnonzero(keep)
    if not len(rows):
        raise ValueError(f"{path}: no atom is left; see --waters and --hydrogens")
    return _first_conformer(of, rows) if one_conformer else rows


def _residues(path: Path, of: dict[str, Array], term: str) -> Array:
    chain, colon, residue = term.rpartition(":")
    chains = list(dict.fromkeys(of["chain"].tolist()))
    if not colon and term in chains:
        chain, colon, residue = term, ":", ""
    if colon and chain not in chains:
        raise ValueError(f"{path} has no chain {chain!r}, only {abridge(chains, 12)}")
    found = of["chain"] == chain if colon else np.ones(len(of["chain"]), bool)
    named = of["residue_name"] == residue.upper()
    if named.any() or not (match := _NUMBERS.fullmatch(residue)):
        found &= named if residue else True
    else:
        first, numbers = int(match["first"]), of["residue_number"]
        if match["last"]:
            found &= (first <= numbers) & (numbers <= int(match["last"]))
        else:
            found &= (numbers == first) & (of["insertion_code"] == (match["code"] or "").upper())
        if match["name"]:
            found &= of["residue_name"] == match["name"].upper()
        if len(owners := dict.fromkeys(of["chain"][found].tolist())) > 1:
            raise ValueError(
                f"{path} has a residue {term} in the chains {abridge([*owners], 12)}; "
                f"name one, as in {next(iter(owners))}:{term}"
            )
    if not found.any():
        raise ValueError(f"{path} has no residue {term}; write CHAIN:NUMBER, as in {chains[0]}:57")
    return np.asarray(found)


def _atoms(path: Path, of: dict[str, Array], atoms: str, among: Array) -> Array:
    names = of["atom_name"]
    # Calcium is called CA too, and a ligand's atoms may be called anything.
    residues = residue_names(of, np.arange(len(names)))
    alpha = (names == "CA") & (of["element"] == "C")
    backbone = np.isin(names, _BACKBONE) & np.isin(residues, residues[alpha])
    side = ~backbone | (alpha & (of["residue_name"] == "GLY"))
    groups = {
        "ALL": among,
        "SIDE": side,
        "TIPS": side & ~np.isin(of["label"], _STALKS),
        "BACKBONE": backbone,
        "CA": alpha,
    }
    full_names = np.strings.add(np.strings.add(of["residue_name"], ":"), names)
    found = np.zeros(len(names), bool)
    for word in re.split(r"[,;\s]+", atoms.upper().strip(",; ")):
        chosen = groups.get(word, (names == word) | (full_names == word) | (of["label"] == word))
        if not (chosen & among).any():
            raise ValueError(
                f"{path} has no atom {word} among those chosen; --atoms takes all, side, tips, "
                "backbone, or names such as CA,CB or HIS:NE2"
            )
        found |= chosen
    return found


def _first_conformer(of: dict[str, Array], rows: Array) -> Array:
    first: dict[str, str] = {}
    pairs = zip(residue_names(of, rows).tolist(), of["altloc"][rows].tolist(), strict=True)
    return rows[[not code or first.setdefault(residue, code) == code for residue, code in pairs]]


def residue_names(of: dict[str, Array], rows: Array) -> Array:
    """Return names such as B:HIS57, which --select takes."""
    parts = of["residue_name"][rows], of["residue_number"][rows].astype(str)
    names = np.strings.add(of["chain"][rows], ":")
    for part in (*parts, of["insertion_code"][rows]):
        names = np.strings.add(names, part)
    return names


def label_attribute(options: argparse.Namespace, clouds: Sequence[PointSet]) -> str | None:
    """Return the attribute in which matched points must agree: for structures, their labels."""
    if options.labels is None:
        return "label" if all(map(is_structure, clouds)) else None
    return None if options.labels.casefold() == "none" else str(options.labels)


def labels_of(path: Path, cloud: PointSet, attribute: str | None, rows: Array) -> Array | None:
    if attribute is None:
        return None
    names = {name.casefold(): name for name in cloud.attributes}
    values = cloud.attributes.get(
        attribute, cloud.attributes.get(names.get(attribute.casefold(), ""))
    )
    if values is None or values.ndim > 1:
        has = f"only {abridge([*cloud.attributes], 12)}" if cloud.attributes else "nor any other"
        raise ValueError(f"{path} has no attribute {attribute!r} to serve as labels, {has}")
    return np.asarray(values[rows])

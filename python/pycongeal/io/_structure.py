"""Molecular structures in PDB and mmCIF files, through gemmi."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, BinaryIO

import gemmi
import numpy as np

from pycongeal._arrays import Array
from pycongeal.io import _atoms, _columns
from pycongeal.io._file import UnsupportedFileError
from pycongeal.io._point_set import Origin, PointSet
from pycongeal.io._text_cells import NUMBER

_CIF_SUFFIXES = (".cif", ".mmcif")
# What stands for an attribute that a set lacks.
_DEFAULTS = {"chain": "A", "residue_name": "UNK", "residue_number": 1, "insertion_code": ""}
_DEFAULTS |= {"atom_name": "X", "element": "X", "altloc": "", "hetero": True, "charge": 0}
_MEASURES = {"occupancy": 1.0, "b_factor": 0.0}
# What the eight columns of a PDB coordinate hold with three decimals.
_PDB_RANGE = -999.9995, 9999.9995
_COORDINATE_RECORD = re.compile(rb"^(ATOM|HETATM|ANISOU|TER|MODEL|ENDMDL).*\n?", re.MULTILINE)
_ODD_COORDINATES = re.compile(
    rb"^(?:ATOM  |HETATM).{24}(?!(?:[- \d]{4}\.\d{3}){3})(.{8})(.{8})(.{8})", re.MULTILINE
)


@dataclass(frozen=True)
class _Rest:
    text: bytes
    is_cif: bool


def read(data: bytes, suffix: str) -> PointSet:
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    rest = _Rest(data.removeprefix(b"\xef\xbb\xbf"), suffix in _CIF_SUFFIXES)
    structure = _parse(rest)
    if not len(structure) or not structure[0].count_atom_sites():
        raise UnsupportedFileError("it holds no atoms of a PDB or mmCIF structure")
    points, attributes = _first_model(structure)
    if not rest.is_cif and not points.all():
        _check_coordinates(rest.text)
    attributes["label"] = _atoms.labels(attributes["residue_name"], attributes["atom_name"])
    return PointSet(points, attributes, Origin(rest, len(points)))


def _parse(rest: _Rest, document: gemmi.cif.Document | None = None) -> gemmi.Structure:
    if rest.is_cif:
        return gemmi.read_structure_string(rest.text, False, gemmi.CoorFormat.Mmcif, document)
    try:
        return gemmi.read_pdb_string(rest.text)
    except RuntimeError:  # Old files and docking programs have other things in columns 73 to 80.
        return gemmi.read_pdb_string(rest.text, max_line_length=72)


def _check_coordinates(text: bytes) -> None:
    """gemmi reads as 0 whatever is not a number, such as the asterisks of an overflow."""
    for line in _ODD_COORDINATES.finditer(text):
        if not all(NUMBER.fullmatch(cell.decode("latin-1").strip()) for cell in line.groups()):
            start = line[0].decode("latin-1")
            raise ValueError(f"columns 31 to 54 are not three numbers in {start!r}")


def _first_model(structure: gemmi.Structure) -> tuple[Array, dict[str, Array]]:
    flat = gemmi.FlatStructure(structure)
    count = structure[0].count_atom_sites()

    def text(codes: Any) -> Array:
        """Widen ASCII codes to a string array, many times faster than decoding them."""
        letters = np.asarray(codes)[:count].reshape(count, -1).view(np.uint8)
        if letters.max() > 127:
            raise ValueError("an atom's record has characters that are not ASCII")
        width = max(1, np.count_nonzero(letters.any(axis=0)))
        wide = np.where(letters[:, :width] == ord(" "), 0, letters[:, :width]).astype(np.uint32)
        return wide.view(f"U{width}").ravel()

    return np.array(flat.pos[:count]), {
        "chain": text(flat.chain_ids),
        "residue_name": text(flat.residue_names),
        "residue_number": np.array(flat.resnums[:count]),
        "insertion_code": text(flat.icodes),
        "atom_name": text(flat.atom_names),
        "element": text(flat.element_names),
        "altloc": text(flat.altlocs),
        "hetero": flat.het_flags[:count] == ord("H"),
        "charge": np.array(flat.charge[:count]),
        "occupancy": np.array(flat.occ[:count]),
        "b_factor": np.array(flat.b_iso[:count]),
    }


def write(stream: BinaryIO, cloud: PointSet, suffix: str) -> None:
    if not np.isfinite(cloud.points).all():
        raise UnsupportedFileError("a structure cannot hold points that are not finite")
    _columns.warn_left_out(
        cloud.attributes.keys() - {*_DEFAULTS, *_MEASURES, "label"}, "a structure"
    )
    rest, document = cloud._rest(_Rest), gemmi.cif.Document()
    structure = _parse(rest, document) if rest and cloud._whole else None
    if structure is None or not _has_same_atoms(structure, cloud):
        structure, rest = _built(cloud), None
    elif motion := cloud._origin.motion:
        move = gemmi.Transform()
        move.mat.fromlist(motion.matrix[:3, :3].tolist())
        move.vec.fromlist(motion.matrix[:3, 3].tolist())
        for model in structure:
            model.transform_pos_and_adp(move)
    values = _columns.in_space(cloud.points).tolist(), *_filled(cloud, _MEASURES)
    for site, position, occupancy, b_factor in zip(structure[0].all(), *values, strict=True):
        atom = site.atom
        atom.pos, atom.occ, atom.b_iso = gemmi.Position(*position), occupancy, b_factor
    if suffix in _CIF_SUFFIXES:
        stream.write(_as_cif(structure, document).encode())
    else:
        stream.write(_as_pdb(structure, rest.text if rest and not rest.is_cif else None))


def _has_same_atoms(structure: gemmi.Structure, cloud: PointSet) -> bool:
    stored = _first_model(structure)[1]
    return all(np.array_equal(stored[n], cloud.attributes.get(n, stored[n])) for n in _DEFAULTS)


def _filled(cloud: PointSet, defaults: dict[str, Any]) -> list[list[Any]]:
    return [
        np.broadcast_to(cloud.attributes.get(name, value), len(cloud)).astype(type(value)).tolist()
        for name, value in defaults.items()
    ]


def _built(cloud: PointSet) -> gemmi.Structure:
    """Make a structure with the atoms that the attributes describe, all at the origin."""
    model, last = gemmi.Model(1), None
    for row in zip(*_filled(cloud, _DEFAULTS), strict=True):
        chain, name, number, insertion, atom_name, element, altloc, hetero, charge = row
        if last is None or chain != last[0]:
            model.add_chain(gemmi.Chain(chain))
        if row[:4] != last:
            residue = gemmi.Residue()
            residue.name, residue.seqid = name, gemmi.SeqId(number, insertion or " ")
            residue.het_flag = "H" if hetero else "A"
            residue = model[-1].add_residue(residue)
        atom = gemmi.Atom()
        atom.name, atom.element = atom_name, gemmi.Element(element)
        atom.altloc, atom.charge = altloc or "\0", charge
        residue.add_atom(atom)
        last = row[:4]
    structure = gemmi.Structure()
    structure.add_model(model)
    return structure


def _as_cif(structure: gemmi.Structure, document: gemmi.cif.Document) -> str:
    """Write the atoms into `document`, or into a new one if that is empty."""
    if len(document):
        groups = gemmi.MmcifOutputGroups(False, atoms=True, group_pdb=True, auth_all=True)
        structure.update_mmcif_block(document[0], groups)
        return document.as_string()
    structure.setup_entities()
    return structure.make_mmcif_document().as_string()


def _as_pdb(structure: gemmi.Structure, old: bytes | None) -> bytes:
    """Write the atoms in place of those in the text `old`, whose other records gemmi would drop."""
    positions = gemmi.FlatStructure(structure).pos
    if ((positions <= _PDB_RANGE[0]) | (positions >= _PDB_RANGE[1])).any():
        raise UnsupportedFileError("PDB holds coordinates from -999.999 to 9999.999; write a .cif")
    try:
        new = structure.make_pdb_string(gemmi.PdbWriteOptions(preserve_serial=bool(old))).encode()
    except RuntimeError as error:
        raise UnsupportedFileError(f"{error}; write a .cif") from None
    if old is None:
        return new
    start = next(_COORDINATE_RECORD.finditer(old)).start()
    atoms = b"".join(record[0] for record in _COORDINATE_RECORD.finditer(new))
    return (old[:start] + atoms + _COORDINATE_RECORD.sub(b"", old[start:])).replace(b"\r\n", b"\n")

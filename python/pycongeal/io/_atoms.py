"""What atoms are called, and which of them may stand for one another."""

from __future__ import annotations

import numpy as np

from pycongeal._arrays import Array

# Simulation programs name these residues by their protonation or bonding.
_RESIDUES = dict.fromkeys(("HID", "HIE", "HIP", "HSD", "HSE", "HSP"), "HIS")
_RESIDUES |= {"CYX": "CYS", "CYM": "CYS", "ASH": "ASP", "GLH": "GLU", "LYN": "LYS"}
_RESIDUES |= dict.fromkeys(("WAT", "H2O", "DOD", "SOL", "TIP", "TIP3"), "HOH")
# In these residues, atoms named by such a stem and a digit are equivalent.
_STEMS = {
    "ASP": ("OD",),
    "GLU": ("OE",),
    "ARG": ("NH",),
    "PHE": ("CD", "CE"),
    "TYR": ("CD", "CE"),
    "VAL": ("CG",),
    "LEU": ("CD",),
    "SO4": ("O",),
    "PO4": ("O",),
}
# In any residue: the oxygens of a terminal carboxylate, and the free ones of a phosphate.
_ATOMS = dict.fromkeys(("OXT", "OT1", "OT2"), "O")
_ATOMS |= dict.fromkeys(("OP1", "OP2", "O1P", "O2P"), "OP")


def labels(residue_names: Array, atom_names: Array) -> Array:
    """Return "RES:ATOM" for each atom, the same for atoms whose names are arbitrary."""
    names = np.strings.add(np.strings.add(residue_names, ":"), atom_names).tolist()
    places = {name: place for place, name in enumerate(dict.fromkeys(names))}
    distinct = np.array([_label(*name.split(":", 1)) for name in places], str)
    return distinct[np.fromiter(map(places.__getitem__, names), np.intp, len(names))]


def _label(residue: str, atom: str) -> str:
    residue = _RESIDUES.get(residue, residue)
    if atom[-1:].isdigit() and atom[:-1] in _STEMS.get(residue, ()):
        atom = atom[:-1]
    return f"{residue}:{_ATOMS.get(atom, atom)}"

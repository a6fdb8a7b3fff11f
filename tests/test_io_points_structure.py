from pathlib import Path

import gemmi
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycongeal as pc
from bench.data import locate
from pycongeal.io import read_points, write_points

MODEL = """\
ATOM      1  OD1AASP A  10A      1.000   2.000   3.000  0.60 11.00           O
ANISOU    1  OD1AASP A  10A    1000   2000   3000      0      0      0       O
ATOM      2  OD2AASP A  10A      2.000   3.000   5.000  0.60 12.00           O1-
ATOM      3  NE2 HIS B  57      -4.000   0.000   1.000  1.00 13.00           N
HETATM    7 ZN    ZN B 301       6.000   1.000   2.000  1.00 14.00          ZN
"""
TITLE = "JRNL        TITL   A MADE-UP SITE\n"
LINKS = "CONECT    3    7\nEND\n"
TEXT = TITLE + "".join(f"MODEL        {n}\n{MODEL}ENDMDL\n" for n in (1, 2)) + LINKS
TURN = pc.Transform.translation((1, 2, 3)) @ pc.Transform.rotation(90, axis=(0, 0, 1))


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.pdb").write_text(TEXT)
    return read_points("a.pdb")


def test_the_first_model_is_read_with_its_names(site):
    assert_array_equal(site, [[1, 2, 3], [2, 3, 5], [-4, 0, 1], [6, 1, 2]])
    expected = {
        "chain": ["A", "A", "B", "B"],
        "residue_number": [10, 10, 57, 301],
        "insertion_code": ["A", "A", "", ""],
        "atom_name": ["OD1", "OD2", "NE2", "ZN"],
        "element": ["O", "O", "N", "Zn"],
        "altloc": ["A", "A", "", ""],
        "hetero": [False, False, False, True],
        "charge": [0, -1, 0, 0],
        "label": ["ASP:OD", "ASP:OD", "HIS:NE2", "ZN:ZN"],
    }
    assert {name: site.attributes[name].tolist() for name in expected} == expected


@pytest.mark.parametrize("name", ["b.pdb", "b.cif", "b.ENT.gz"])
def test_every_model_and_anisotropic_factor_moves(site, name):
    write_points(name, site.transformed(TURN))
    np.testing.assert_equal(read_points(name).attributes, site.attributes)
    models = gemmi.read_structure(name)
    assert len(models) == 2
    for model in models:
        atoms = [found.atom for found in model.all()]
        assert_allclose([atom.pos.tolist() for atom in atoms], TURN(site), atol=1e-3)
        assert_allclose(atoms[0].aniso.elements_pdb(), [0.2, 0.1, 0.3, 0, 0, 0], atol=1e-4)


def test_other_records_are_kept(site):
    write_points("b.pdb", site.transformed(TURN))
    text = Path("b.pdb").read_text()
    assert text.startswith(TITLE)
    assert text.endswith(LINKS)
    assert "HETATM    7" in text
    write_points("b.cif", site)
    Path("b.cif").write_text(Path("b.cif").read_text() + "\n_maker.note kept\n")
    write_points("c.cif", read_points("b.cif").transformed(TURN))
    assert "_maker.note kept" in Path("c.cif").read_text()


@pytest.mark.parametrize("name", ["b.pdb", "b.cif"])
def test_a_selection_and_edited_attributes_are_written(site, name):
    write_points(name, site.select([0, 1, 3]))
    np.testing.assert_equal(read_points(name).attributes, site.select([0, 1, 3]).attributes)
    for edit in ({"b_factor": [1, 2, 3, 4]}, {"chain": ["C"] * 4}):
        write_points(name, site, attributes=edit)
        np.testing.assert_equal(read_points(name).attributes, site.attributes | edit)
    write_points(name, site.points)
    assert_array_equal(read_points(name), site)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("b.pdb", TEXT.replace("  -4.000", "********"), "not three numbers"),
        ("b.pdb", TEXT.replace("HIS B", "HIS\xa0B"), "not ASCII"),
        ("b.pdb", MODEL[:40], "damaged"),
        ("b.pdb", "<html>Not found</html>", "no atoms"),
        ("b.cif", "data_a\nloop_\n_atom_site.id\n_atom_site.Cartn_x\n1", "damaged"),
    ],
)
def test_damage_is_named(name, text, cause):
    Path(name).write_text(text, "utf-8")
    with pytest.raises(ValueError, match=f"^{name}: .*{cause}"):
        read_points(name)


def test_public_structures_have_their_known_counts():
    folder = locate("points/proteins", "the Protein Data Bank")
    for row in (folder / "triads.csv").read_text().splitlines()[1:]:
        cells = row.split(",")
        assert len(read_points(folder / cells[0])) == int(cells[7])

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pycongeal as pc
from bench.data import locate
from pycongeal.cli import main
from pycongeal.io import PointSet, read_points, write_points

POSE = pc.Transform.translation((30, -10, 5)) @ pc.Transform.rotation(140, axis=(3, 1, 2))
RESIDUES = ("HIS", "ASP", "SER", "LYS", "TRP", "MET")
ATOMS = ("N", "CA", "CB", "CG", "CD", "HG")


def protein(seed, residues=80):
    """Clumps of atoms with names, in two chains that are numbered alike, and a water."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, 30, (residues, 1, 3))
    centres[:3, 0] = (10, 10, 10), (14, 10, 10), (10, 14, 11)
    points = (centres + rng.normal(size=(residues, 6, 3))).reshape(-1, 3)
    place = np.arange(residues).repeat(6)
    attributes = {
        "chain": np.where(place < residues // 2, "A", "B"),
        "residue_number": 1 + place % (residues // 2),
        "residue_name": np.where(place == residues - 1, "HOH", np.take(RESIDUES, place % 6)),
        "atom_name": np.tile(ATOMS, residues),
        "element": np.tile([name[0] for name in ATOMS], residues),
    }
    return PointSet(points, attributes)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pdb").mkdir()
    write_points("query.pdb", protein(0))
    write_points("pdb/=copy.cif.gz", protein(0).transformed(POSE))
    write_points("pdb/decoy.PDB", protein(1))
    Path("pdb/list.csv").write_text("about these")


def search(arguments):
    return main(["search", *arguments.split()])


def hits(folder="out"):
    return json.loads(Path(folder, "hits.json").read_text())["hits"]


def test_a_site_is_found_and_its_index_serves_again(capsys):
    assert search("query.pdb pdb -o out --select A:1-2,A:SER3 --save-index --json") == 0
    assert json.loads(capsys.readouterr().out)["hits"] == hits()
    best = hits()[0]
    assert (best["name"], best["matched"]) == ("=copy.cif.gz", 7)
    assert best["residues"] == ["A:HIS1", "A:ASP2", "A:SER3"]
    assert best["correspondences"] == [[row, row] for row in (3, 4, 9, 10, 14, 15, 16)]
    assert_allclose(best["matrix"], POSE.matrix, atol=0.02)
    row = next(csv.DictReader(Path("out/hits.csv").read_text().splitlines()))
    assert (row["name"], float(row["m13"])) == ("'=copy.cif.gz", best["matrix"][1][3])
    assert Path("out/best_hits.png").exists()

    assert search("query.pdb pdb -o unsaved --select A:1-3") == 0
    shutil.rmtree("pdb")
    assert search("query.pdb out -o again --select A:1-3") == 0
    assert hits("again") == hits("unsaved") == hits()
    assert search("query.pdb out/index.npz -o again --force --select A:1-3 --tolerance 1") == 2
    assert search("query.pdb out -o out --force --select A:1-3") == 2


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ("all", 15),
        ("all --hydrogens", 18),
        ("side", 9),
        ("backbone", 6),
        ("ca,CB", 6),
        ("CB,HIS:CG", 4),
    ],
)
def test_atoms_are_chosen(options, count):
    assert search(f"query.pdb pdb -o out --select A:1-3 --atoms {options}") == 0
    assert hits()[0]["matched"] == count


def test_an_unreadable_file_is_named_and_skipped(capsys):
    Path("pdb/cut.pdb.gz").write_bytes(Path("pdb/=copy.cif.gz").read_bytes()[:100])
    assert search("query.pdb pdb -o out --select A:1-3") == 3
    assert "cut.pdb.gz: damaged" in capsys.readouterr().err
    assert hits()[0]["name"] == "=copy.cif.gz"


def test_no_hit():
    assert search("query.pdb pdb/decoy.PDB -o out --select A:1-3 --tolerance 0.05") == 1
    assert hits() == []


def test_labelled_tables_are_searched():
    cloud = read_points("query.pdb")
    labels = cloud.attributes["label"]
    write_points("site.csv", cloud.points[:12], attributes={"kind": labels[:12]})
    write_points("whole.xyz", POSE(cloud), attributes={"kind": labels})
    assert search("site.csv whole.xyz -o out --labels kind") == 0
    assert (hits()[0]["matched"], hits()[0]["residues"]) == (12, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "name its residues, as in --select"),
        ("--select C:1", "no chain 'C', only A, B"),
        ("--select A:1,A:99", "no residue A:99"),
        ("--select A:ASP1", "no residue A:ASP1"),
        ("--select 1", "in the chains A, B"),
        ("--select HOH", "--waters"),
        ("--select A:1-3 --atoms OG", "no atom OG"),
    ],
)
def test_a_bad_query_is_one_line(capsys, options, message):
    assert search(f"query.pdb pdb -o out {options}") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_true_triads_rank_first_with_their_residues():
    folder = locate("points/proteins", "the Protein Data Bank")
    rows = csv.DictReader((folder / "triads.csv").read_text().splitlines())
    truth = {
        row["file"]: {row[name].replace(":", ":" + name.upper()) for name in ("his", "asp", "ser")}
        for row in rows
        if row["ser"]
    }
    paths = [str(folder / "4cha.pdb.gz"), str(folder)]
    options = ["--select", "B:57,B:102,C:195"]
    assert main(["search", *paths, "-o", "out", *options]) == 0
    found = {hit["name"]: set(hit["residues"]) for hit in hits()[: len(truth)]}
    assert found.keys() == truth.keys()
    # A structure may hold a second copy of its site, in another chain.
    for name, residues in truth.items():
        assert {r.split(":")[1] for r in found[name]} == {r.split(":")[1] for r in residues}

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pycongeal as pc
from bench.data import locate
from pycongeal.cli import main
from pycongeal.io import PointSet, read_points, read_transforms, write_points

BEADS = np.random.default_rng(0).uniform(-20, 20, (30, 3))
POSE = pc.Transform.translation((5e5, 5e6, 40)) @ pc.Transform.rotation(110, axis=(1, 2, 3))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kinds = np.arange(30) % 3
    write_points("a.ply", BEADS[:24], attributes={"Kind": kinds[:24], "normals": BEADS[:24]})
    write_points("b.csv", POSE(BEADS[4:]), attributes={"kind": kinds[4:]})


def run(arguments):
    return main(arguments.split())


def table(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def terrain(seed):
    x, y = np.random.default_rng(seed).uniform(-3, 3, (2, 6000))
    return np.column_stack([x, y, np.sin(x * y) / 2 + np.cos(2 * x + 1) / 3 + np.sin(3 * y) / 4])


@pytest.mark.parametrize("options", ["", "--labels kind --method clique --tolerance 0.1"])
def test_landmarks_in_two_formats(capsys, options):
    assert run(f"register a.ply b.csv -o out --json {options}") == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed.items() >= {"status": "OK", "matched": 20}.items()
    saved = read_transforms("out")
    assert (saved.names, saved.ok, saved.transforms[0].space) == (("a.ply",), (True,), "world")
    assert_array_equal(saved.transforms[0].matrix, printed["matrix"])
    moved = read_points("out/aligned/a.ply")
    assert_allclose(moved, POSE(BEADS[:24]), rtol=0, atol=1e-4)
    assert_allclose(moved.attributes["nx"], BEADS[:24] @ POSE.matrix[0, :3], atol=1e-4)
    pairs = {(int(r["source_row"]), int(r["target_row"])) for r in table("out/correspondences.csv")}
    assert pairs == {(row + 4, row) for row in range(20)}
    with Image.open("out/before_after.png") as picture:
        assert picture.width > 1000
    assert run("register a.ply b.csv -o out") == 2
    assert run("register a.ply b.csv -o out --force") == 0
    assert run("register out/aligned/a.ply b.csv -o out --force") == 2


def test_a_plane_set_keeps_the_layout_of_its_table():
    turn = pc.Transform.rotation(70, center=(3, 1))
    rows = "".join(f"p{i};{y};{x}\n" for i, (x, y, _) in enumerate(BEADS)).replace(".", ",")
    Path("a.csv").write_text(f"Beads\nname;Y;X\n{rows}")
    np.save("b.npy", turn(BEADS[:, :2]))
    assert run("register a.csv b.npy -o out") == 0
    assert Path("out/aligned/a.csv").read_text().startswith("Beads\nname;Y;X\np0;")
    assert_allclose(read_points("out/aligned/a.csv"), np.load("b.npy"), atol=1e-4)


def test_icp_starts_from_a_matrix_and_keeps_locked_axes():
    truth = pc.Transform.translation((9, 0, 0)) @ pc.Transform.rotation(62, axis=(0, 0, 1))
    start = pc.Transform.translation((9.05, 0, 0)) @ pc.Transform.rotation(60, axis=(0, 0, 1))
    write_points("a.pcd", terrain(1))
    write_points("b.laz", truth(terrain(2)))
    np.savetxt("start.txt", start.matrix)
    assert run("register a.pcd b.laz -o out --method icp --init start.txt --lock planar") == 0
    found = read_transforms("out").transforms[0].matrix
    assert_allclose(found, truth.matrix, atol=0.01)
    assert_allclose(found[2], (0, 0, 1, 0), atol=1e-9)
    assert (
        run("register a.pcd b.laz -o next --method icp --init out --lock z,rx --metric plane") == 0
    )


@pytest.mark.parametrize("target", [np.random.default_rng(1).uniform(-20, 20, (30, 3)), BEADS[:1]])
def test_a_failure_is_reported(capsys, target):
    write_points("other.xyz", target)
    assert run("register a.ply other.xyz -o out") == 1
    assert "Not registered" in capsys.readouterr().out
    assert read_transforms("out").ok == (False,)
    assert run("apply out a.ply -o moved") == 3


def test_a_selected_site_moves_its_whole_structure():
    folder = locate("points/proteins", "the Protein Data Bank")
    paths = [str(folder / name) for name in ("4cha.pdb.gz", "2sic_receptor.pdb.gz")]
    selection = ["--source-select", "B:57, B:ASP102, C:195", "--atoms", "side"]
    assert main(["register", *paths, "-o", "out", *selection]) == 0
    residues = {row["target_residue"] for row in table("out/correspondences.csv")}
    assert residues == {"A:HIS64", "A:ASP32", "A:SER221"}
    assert len(read_points("out/aligned/4cha.pdb.gz")) == len(read_points(paths[0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.ply flat.xyz", "3-D but flat.xyz is 2-D"),
        ("a.ply absent.ply", "absent.ply"),
        ("a.ply b.csv --labels size", "no attribute 'size'"),
        ("a.ply b.csv --lock z", "--lock needs --method icp"),
        ("a.ply b.csv --method icp --tolerance 1", "--tolerance does not apply"),
        ("a.ply b.csv --method icp --init b.csv", "b.csv: not a 4x4"),
        ("a.ply b.csv --atoms CA", "not a structure"),
        ("a.ply b.csv --voxel-size -1", "voxel_size must be"),
    ],
)
def test_bad_input_is_one_line(capsys, arguments, message):
    write_points("flat.xyz", BEADS[:, :2])
    assert run(f"register {arguments} -o out") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("out").exists()


def test_apply_moves_point_files_as_x_y_z(capsys):
    Path("in").mkdir()
    for name in ("in/a.laz", "in/b.csv", "in/c.npy"):
        write_points(name, PointSet(BEADS))
    pc.Transform(POSE.matrix, space="world").save("world.json")
    assert run("apply world.json in -o there") == 0
    assert run("apply world.json there -o back --inverse") == 0
    for name in ("a.laz", "b.csv", "c.npy"):
        assert_allclose(read_points(f"there/{name}"), POSE(BEADS), rtol=0, atol=1e-6)
        assert_allclose(read_points(f"back/{name}"), BEADS, atol=1e-6)

    np.savetxt("bare.txt", POSE.matrix)
    assert run("apply bare.txt in/a.laz -o bare") == 0
    assert run("apply bare.txt in/b.csv -o bare --force --space world") == 0
    assert_allclose(read_points("bare/b.csv"), POSE(BEADS))
    assert run("apply bare.txt in/b.csv -o bare --force") == 0
    assert "pass --space world" in capsys.readouterr().err
    pc.Transform(POSE.matrix, space="index").save("index.json")
    assert run("apply index.json a.ply -o pixels") == 2

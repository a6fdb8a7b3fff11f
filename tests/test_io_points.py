import gzip
import pickle
import struct
import sys
from pathlib import Path

import laspy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycongeal as pc
from bench.data import locate
from pycongeal.io import PointSet, read_points, write_points

POINTS = np.random.default_rng(0).normal(size=(24, 3))
UTM = 30 * POINTS + (512_345.678, 5_401_234.567, 300)
TURN = pc.Transform.translation((4, -2, 1)) @ pc.Transform.rotation(40, axis=(1, 2, 3))
CLOUD_SUFFIXES = [".ply", ".pcd", ".las", ".laz", ".npy", ".xyz", ".csv", ".tsv", ".txt", ".pts"]
XYZ = "property float x\nproperty float y\nproperty float z\n"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def again(cloud, name):
    write_points(name, cloud)
    return read_points(name)


def stored(name, data):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return read_points(name)


@pytest.mark.parametrize("suffix", [*CLOUD_SUFFIXES, ".PLY.GZ", ".Xyz.gz"])
def test_map_coordinates_and_attributes_survive(suffix):
    attributes = {"intensity": np.arange(24, dtype=np.uint16), "range": POINTS[:, 0].astype("f4")}
    cloud = again(PointSet(UTM, attributes), "a" + suffix)
    assert_allclose(cloud.points, UTM, rtol=0, atol=1e-7 if "la" in suffix else 0)
    for name, values in attributes.items():
        assert_array_equal(cloud.attributes[name].astype(values.dtype), values)
        if suffix in CLOUD_SUFFIXES[:5]:
            assert cloud.attributes[name].dtype == values.dtype
    assert np.asarray(cloud) is cloud.points
    assert_array_equal(pickle.loads(pickle.dumps(cloud)), cloud)


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".npy", ".xyz", ".csv"])
@pytest.mark.parametrize("ndim", [2, 3])
def test_missing_points_keep_their_rows(suffix, ndim):
    points = POINTS[:, :ndim].copy()
    points[[0, 7, -1]] = np.nan
    assert_array_equal(again(points, "a" + suffix), points)


@pytest.mark.parametrize("suffix", CLOUD_SUFFIXES)
def test_normals_turn_and_stay_normal_to_the_surface(suffix):
    normals = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)
    tangents = np.cross(normals, (1, 2, 3))
    shear = TURN @ pc.Transform.linear([[2, 1, 0], [0, 1, 0], [0, 0, 3]])
    moved = again(PointSet(POINTS, {"normals": normals}), "a" + suffix).transformed(shear)
    turned = np.column_stack(
        [v for name, v in moved.attributes.items() if name.startswith(("nx", "ny", "nz", "normal"))]
    )
    assert_allclose((turned * (shear(POINTS + tangents) - shear(POINTS))).sum(1), 0, atol=1e-12)
    assert_allclose(np.linalg.norm(turned, axis=1), 1)


def test_every_public_sample_reads_and_is_written_back():
    folder = locate("points/formats", "the PCL, laspy, libLAS, happly and Stanford repositories")
    for path in folder.glob("*.*"):
        cloud = read_points(path)
        back = again(cloud, path.name)
        assert_array_equal(back, cloud, path.name)
        for name, values in cloud.attributes.items():
            assert_array_equal(back.attributes[name], values, strict=True)


@pytest.mark.parametrize("order", ["ascii", "<", ">"])
@pytest.mark.parametrize("faces", [[(0, 1, 2), (1, 2, 3)], [(0, 1, 2), (0, 1, 2, 3)]])
@pytest.mark.parametrize("faces_first", [False, True])
def test_ply_keeps_faces_comments_and_lists(order, faces, faces_first):
    def pack(layout, *values):
        text = " ".join(map(str, values)) + "\n"
        return text.encode() if order == "ascii" else struct.pack(order + layout, *values)

    corners = [(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)]
    vertex = f"element vertex 4\n{XYZ}property list uchar short views\n"
    vertices = b"".join(pack(f"3fB{i}h", *p, i, *range(i)) for i, p in enumerate(corners))
    face = "element face 2\nproperty list uchar int vertex_indices\n"
    mesh = b"".join(pack(f"B{len(f)}i", len(f), *f) for f in faces)
    encoding = {"<": "binary_little_endian", ">": "binary_big_endian"}.get(order, order)
    elements, body = (
        (face + vertex, mesh + vertices) if faces_first else (vertex + face, vertices + mesh)
    )
    data = f"ply\nformat {encoding} 1.0\ncomment by Åsa\n{elements}end_header\n".encode() + body
    cloud = stored("a.ply", data)
    moved = again(cloud.transformed(TURN), "b.ply")
    assert_array_equal(moved, TURN(corners))
    assert [v.tolist() for v in moved.attributes["views"]] == [[], [0], [0, 1], [0, 1, 2]]
    assert all(part in Path("b.ply").read_bytes() for part in (mesh, face.encode(), "Åsa".encode()))
    write_points("c.ply", cloud.select([3, 2, 1, 0]))
    assert b"face" not in Path("c.ply").read_bytes()
    with pytest.raises(ValueError, match=r"a\.ply: damaged"):
        stored("a.ply", data[:-10])


def pcd(data, fields="x y z", count="1 1 1", points=4):
    n = len(fields.split())
    return (
        f"VERSION .7\nFIELDS {fields}\nSIZE{' 4' * n}\nTYPE{' F' * n}\nCOUNT {count}\nWIDTH 2\n"
        f"HEIGHT 2\nVIEWPOINT 1 2 3 1 0 0 0\nPOINTS {points}\nDATA {data}\n"
    ).encode()


def test_text_coordinates_are_not_narrowed_to_the_declared_type():
    rows = "".join(f"{x} {y}\t{z} \n" for x, y, z in UTM[:4])
    header = f"ply\nformat ascii 1.0\nelement vertex 4\n{XYZ}end_header\n"
    assert_array_equal(stored("a.ply", header + rows), UTM[:4])
    assert_array_equal(stored("a.pcd", pcd("ascii") + rows.encode()), UTM[:4])


@pytest.mark.parametrize("encoding", ["binary", "binary_compressed"])
def test_pcd_keeps_its_organisation_and_widens_only_far_from_the_origin(encoding):
    table = np.arange(20, dtype="<f4").reshape(4, 5)
    body = table.tobytes()
    if encoding != "binary":
        fields = table[:, :3].T.tobytes() + table[:, 3:].tobytes()
        literals = b"".join(b"\x0f" + fields[i : i + 16] for i in range(0, 80, 16))
        body = struct.pack("<II", len(literals), 80) + literals
    cloud = stored("a.pcd", pcd(encoding, "x y z histogram", "1 1 1 2") + body)
    for move, size in [(TURN, b"SIZE 4"), (pc.Transform.translation(UTM[0]), b"SIZE 8")]:
        moved = again(cloud.transformed(move), "b.pcd")
        assert_allclose(moved, move(table[:, :3]), rtol=0, atol=1e-5)
        assert_array_equal(moved.attributes["histogram"], table[:, 3:], strict=True)
        assert all(s in Path("b.pcd").read_bytes() for s in (size, b"HEIGHT 2", b"VIEWPOINT 1.0 2"))


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_las_keeps_its_records_and_renews_its_grid(name):
    survey = laspy.create(point_format=3, file_version="1.2")
    survey.header.scales = [1e-6] * 3
    survey.vlrs.append(laspy.VLR("maker", 7, "notes", b"kept"))
    survey.add_extra_dim(laspy.ExtraBytesParams("depth", "3i2", scales=[0.5] * 3, offsets=[0] * 3))
    survey.x, survey.y, survey.z = POINTS.T
    survey.classification, survey.depth = np.arange(24), np.arange(72).reshape(24, 3) / 2
    survey.write(name)
    far = pc.Transform.translation(UTM[0]) @ TURN
    write_points(name, read_points(name).transformed(far))
    moved = laspy.read(name)
    assert_allclose(moved.xyz, far(survey.xyz), rtol=0, atol=1e-8)
    assert_allclose(moved.header.maxs, moved.xyz.max(axis=0), rtol=0, atol=1e-8)
    assert (moved.header.version, moved.header.point_format.id) == ("1.2", 3)
    assert moved.vlrs.get_by_id("maker")[0].record_data == b"kept"
    assert_array_equal(moved.classification, survey.classification)
    assert_array_equal(np.array(moved.depth), np.array(survey.depth))


def test_what_a_format_cannot_hold_is_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="PLY cannot hold: name"):
        write_points("a.ply", POINTS, attributes={"name": ["a"] * 24})
    with pytest.warns(UserWarning, match="1 points that are not finite"):
        assert len(again([*POINTS, [np.nan] * 3], "a.las")) == 24


@pytest.mark.parametrize("shape", [(24, 2), (12, 6), (4, 6, 3)])
def test_npy_keeps_its_shape(shape):
    array = np.arange(np.prod(shape), dtype=">f4").reshape(shape)
    np.save("a.npy", array)
    write_points("b.npy", read_points("a.npy"))
    assert_array_equal(np.load("b.npy"), array)


def test_a_claim_beyond_the_file_is_refused():
    many = 4_000_000_000
    files = {
        f"{kind}.ply": f"ply\nformat {kind} 1.0\nelement vertex {many}\n{XYZ}end_header\n1 2 3\n"
        for kind in ("ascii", "binary_big_endian")
    }
    files |= {f"{kind}.pcd": pcd(kind, points=many) + b"1 2 3\n" for kind in ("ascii", "binary")}
    files["lzf.pcd"] = pcd("binary_compressed") + struct.pack("<II", 2, many) + b"\0\0"
    files["count.pcd"] = pcd("binary", count=f"1 1 {many}") + bytes(48)
    files["a.pts"] = f"{many}\n1 2 3\n4 5 7\n"
    for name, place in [("a.las", 247), ("a.laz", 247), ("b.las", 100), ("c.las", 243)]:
        write_points(name, POINTS)
        data = Path(name).read_bytes()
        files[name] = data[:place] + struct.pack("<I", many) + data[place + 4 :]
    data = Path("a.laz").read_bytes()
    (table,) = struct.unpack_from("<q", data, struct.unpack_from("<I", data, 96)[0])
    files["b.laz"] = data[: table + 4] + struct.pack("<I", many) + data[table + 8 :]
    write_points("a.npy", POINTS)
    files["a.npy"] = Path("a.npy").read_bytes().replace(b"(24, 3), }        ", b"(%d, 3), }" % many)
    for name, data in files.items():
        with pytest.raises(ValueError, match=f"{name}: damaged or truncated"):
            stored(name, data)


@pytest.mark.parametrize("suffix", [*CLOUD_SUFFIXES[:5], ".xyz.gz"])
def test_a_truncated_file_is_named(suffix):
    write_points("a" + suffix, POINTS)
    data = Path("a" + suffix).read_bytes()
    for size in (0, 3, 30, len(data) // 2, len(data) - 40):
        with pytest.raises(ValueError, match=f"^b{suffix}: "):
            stored("b" + suffix, data[:size])


def test_a_failed_write_leaves_the_earlier_file():
    Path("a.pdb").write_text("earlier")
    with pytest.raises(ValueError, match=r"a\.pdb: .* write a \.cif"):
        write_points("a.pdb", UTM)
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


def test_a_missing_library_gives_the_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "pycongeal.io._structure", raising=False)
    monkeypatch.setitem(sys.modules, "gemmi", None)
    with pytest.raises(ImportError, match=r'need gemmi.*pip install "\.\[points\]"'):
        stored("a.pdb.gz", gzip.compress(b"END"))


def test_bad_arguments():
    with pytest.raises(ValueError, match="not a point file"):
        write_points("a.obj", POINTS)
    with pytest.raises(ValueError, match="'size' must have an entry for each of 24"):
        PointSet(POINTS, {"size": [1, 2]})
    with pytest.raises(ValueError, match="index space"):
        PointSet(POINTS).transformed(pc.Transform(TURN.matrix, space="index"))
    np.save("a.npy", POINTS.T)
    with pytest.raises(ValueError, match="a column for each point"):
        read_points("a.npy")

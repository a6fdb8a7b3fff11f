"""Seeded damage to every kind of file: it is read, or refused by name, and at little cost."""

import contextlib
import copy
import gzip
import io
import json
import re
import tracemalloc
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import tifffile
from PIL import Image

import heads
import pycongeal as pc
from pycongeal._scans.scan import as_scan
from pycongeal._weights import SHIPPED, load_weights
from pycongeal.cli import main
from pycongeal.io._images import gather, read_files
from pycongeal.io._table import read_table
from pycongeal.io._trial_table import read_trial_table
from sets import moved_set

ROUNDS = 25
# No sample is over 1 MB. This leaves room for a reader's buffers, and for a module's first import.
MOST_BYTES = 64 << 20
POINTS = np.random.default_rng(0).normal(size=(12, 3)).round(3)
FRAMES = moved_set(count=4, shape=(40, 48))[0]
PIXELS = (FRAMES[:, :16, :20] * 255).clip(0, 255).astype("u1")
WORDS = [b"-1", b"0", b"2147483647", b"4294967296", b"99999999999999999999", b"1e999", b"nan", b""]
LENGTHS = [b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"\0\0\0\0", b"\xff\x7f", b"\0\0\0\x40"]
VALUES = [None, -1, 0, 10**400, 1e308, "x", [], {}, [[]], True, [1, 2], [2**31, 2**31], {"a": 1}]
NUMBERS = [0, -1, 1, 3, 100, 30_000, 2**31 - 1, 1e30, 1e-30, np.nan, np.inf]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def damage_bytes(data, rng):
    """Cut, overwrite or repeat some bytes, most often in the header."""
    if data.startswith(b"\x1f\x8b") and rng.random() < 0.7:
        return gzip.compress(damage_bytes(gzip.decompress(data), rng))
    at = rng.integers(min(len(data), pick(rng, [100, 400, len(data)])))
    numbers = [*re.finditer(rb"\d+", data[:2000])]
    match rng.integers(6):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + rng.bytes(1) + data[at + 1 :]
        case 2:
            return data[:at] + data[max(0, at + rng.integers(-30, 30)) :]
        case 3 | 4 if numbers:
            number = pick(rng, numbers)
            return data[: number.start()] + pick(rng, WORDS) + data[number.end() :]
    length, at = pick(rng, LENGTHS), at & ~1
    return data[:at] + length + data[at + len(length) :]


def damage_json(data, rng):
    """Drop or replace one field, at any depth."""
    parent = root = json.loads(data)
    while True:
        key = pick(rng, [*parent] if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key]) or rng.random() < 0.3:
            break
        parent = parent[key]
    parent[key] = copy.deepcopy(pick(rng, VALUES))
    if rng.random() < 0.15:
        del parent[key]
    return json.dumps(root).encode()


def damage_arrays(data, rng):
    """Change one array of an NPZ file, under a checksum that is right."""
    arrays = dict(np.load(io.BytesIO(data)))
    array = arrays.pop(name := pick(rng, [*arrays]))
    match rng.integers(8):
        case 0:
            arrays[name] = pick(rng, [array.ravel()[:0], array.ravel()[1:], array[None], array.T])
        case 1:
            arrays[name] = np.full(pick(rng, [(), array.shape]), pick(rng, ["x", 1j, *NUMBERS]))
        case 2:
            pass
        case _ if array.size and array.dtype.kind in "iuf":
            with np.errstate(all="ignore"):
                array.flat[rng.integers(array.size)] = np.array(pick(rng, NUMBERS)).astype(
                    array.dtype
                )
            arrays[name] = array
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def damaged(name, data, rng):
    by_field = {".json": damage_json, ".npz": damage_arrays}.get(Path(name).suffix)
    return (by_field if by_field and rng.random() < 0.85 else damage_bytes)(data, rng)


def points(path):
    attributes = {"normals": POINTS, "intensity": np.arange(12, dtype="u2")}
    pc.io.write_points(path, POINTS, attributes=None if path.suffix in ".pdb.cif" else attributes)


def text(content):
    return lambda path: path.write_text(content, "utf-8")


def mesh(encoding, body):
    header = (
        f"ply\nformat {encoding} 1.0\nelement vertex 3\nproperty float x\nproperty float y\n"
        "property list uchar int seen\nelement face 1\nproperty list uchar int v\nend_header\n"
    )
    return lambda path: path.write_bytes(header.encode() + body)


def pcd(encoding):
    def write(path):
        from pypcd4 import Encoding, PointCloud

        PointCloud.from_xyz_points(POINTS.repeat(9, axis=0)).save(path, Encoding(encoding))

    return write


def tiff(pixels=PIXELS, **options):
    return lambda path: tifffile.imwrite(path, pixels, photometric="minisblack", **options)


def scan(kind=nib.Nifti1Image):
    return lambda path: kind(PIXELS.reshape(8, 8, 10, 2), np.eye(4)).to_filename(path)


def result(*arguments):
    def write(path):
        np.save(path.with_name("frames.npy"), FRAMES)
        for i in range(2):
            heads.scan(where=heads.grid((12, 14, 10), (12,) * 3)).to_filename(
                path.with_name(f"{i}.nii")
            )
        verb, *inputs = arguments
        main([verb, *(str(path.with_name(one)) for one in inputs), "-o", str(path) + "_out"])
        Path(f"{path}_out", "transforms.json").rename(path)

    return write


def index(path):
    sets = pc.points.HashIndex(0.1)
    for name in "ab":
        sets.add(name, POINTS, "CNOS" * 3)
    sets.save(path)


def images(path):
    for room in (np.inf, 0):  # Read whole, and streamed.
        list(gather(read_files(path, room=room)))


def voxels(path):
    np.asarray(as_scan(path, "scan").stack)


def transform(path):
    pc.Transform.load(path, source=GRID, target=GRID)


TURN = pc.Transform.rotation(20, axis=(1, 2, 3))
GRID = nib.Nifti1Image(PIXELS, np.eye(4))
VERTEX = np.array((1, 2, 1, 7), "<f4,<f4,u1,<i4").tobytes()
TABLE = "Survey\nname;x;y;z\n" + "".join(f"p{i};{i * i},5;{7 - i};3,25\n" for i in range(9))
TRIALS = "time,a,b,c\n" + "".join(f"{t / 10},{t % 3},{t % 4},{t * t % 5}\n" for t in range(20))

#: For each name, how to make such a file and how to read it.
KINDS = {
    **dict.fromkeys(
        [f"points.{end}" for end in ("ply", "ply.gz", "pcd", "las", "laz", "npy", "pdb", "cif")]
        + ["points.xyz", "points.pts"],
        (points, pc.io.read_points),
    ),
    "text.ply": (mesh("ascii", b"1 2 1 7\n" * 3 + b"3 0 1 2\n"), pc.io.read_points),
    "mesh.ply": (mesh("binary_little_endian", VERTEX * 3 + b"\3" + bytes(12)), pc.io.read_points),
    "text.pcd": (pcd("ascii"), pc.io.read_points),
    "packed.pcd": (pcd("binary_compressed"), pc.io.read_points),
    "points.csv": (text(TABLE), pc.io.read_points),
    "table.csv": (text(TABLE), lambda path: read_table(path, 2).points()),
    "trials.csv": (text(TRIALS), read_trial_table),
    "frames.npy": (lambda path: np.save(path, PIXELS), images),
    "plain.tif": (tiff(metadata=None), images),
    "packed.tif": (tiff(compression="zlib", metadata=None), images),
    "tiled.tif": (tiff(tile=(16, 16), compression="lzw", bigtiff=True), images),
    "imagej.tif": (tiff(imagej=True, metadata={"axes": "TYX", "unit": "um"}), images),
    "ome.tif": (tiff(PIXELS.reshape(2, 2, 16, 20), ome=True, metadata={"axes": "TCYX"}), images),
    "picture.png": (lambda path: Image.fromarray(PIXELS[0]).convert("P").save(path), images),
    **dict.fromkeys(("scan.nii", "scan.nii.gz"), (scan(), voxels)),
    "second.nii": (scan(nib.Nifti2Image), voxels),
    "scan.mgz": (scan(nib.MGHImage), voxels),
    **dict.fromkeys(("turn.json", "itk.tfm", "itk.mat"), (TURN.save, transform)),
    "fsl.mat": (lambda path: TURN.save(path, source=GRID, target=GRID), transform),
    "frames.json": (result("congeal", "frames.npy"), pc.io.read_transforms),
    "scans.json": (result("align", "0.nii", "1.nii"), pc.io.read_transforms),
    "weights.npz": (lambda path: path.write_bytes(SHIPPED.read_bytes()), load_weights),
    "funnel.npz": (lambda path: pc.congeal(FRAMES).funnel.save(path), pc.Funnel.load),
    "anchors.npz": (lambda path: pc.find_anchors(FRAMES[[0, 0]]).save(path), pc.Anchors.load),
    "index.npz": (index, pc.points.HashIndex.load),
}
#: What was loaded goes on to the core, which must refuse it or cope.
USES = {
    pc.Funnel: lambda funnel: funnel.align(FRAMES[:1]),
    pc.Anchors: lambda anchors: anchors.locate(FRAMES[0]),
    pc.points.HashIndex: lambda sets: sets.query(POINTS, "CNOS" * 3),
}


def check(path):
    refusal = loaded = None
    tracemalloc.start()
    try:
        loaded = KINDS[path.name][1](path)
    except ValueError as error:
        refusal = str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < MOST_BYTES
    if refusal is not None:
        assert path.name in refusal
    elif type(loaded) in USES:
        with contextlib.suppress(ValueError):
            USES[type(loaded)](loaded)
    return refusal


@pytest.mark.filterwarnings("ignore")  # Decoders warn of what they have repaired.
@pytest.mark.parametrize("name", KINDS)
def test_damage_is_refused_by_name(tmp_path, name):
    KINDS[name][0](path := tmp_path / name)
    assert check(path) is None
    data, refused = path.read_bytes(), 0
    for seed in range(ROUNDS):
        path.write_bytes(damaged(name, data, np.random.default_rng([seed, len(name)])))
        refused += check(path) is not None
    assert refused


def overwritten(path, at, *numbers):
    data, claim = path.read_bytes(), np.array(numbers, "<u4").tobytes()
    path.write_bytes(data[:at] + claim + data[at + len(claim) :])


def test_a_laz_layer_beyond_the_file_is_refused(tmp_path):
    pc.io.write_points(path := tmp_path / "points.laz", POINTS)
    start = int.from_bytes(path.read_bytes()[96:100], "little")
    overwritten(path, start + 8 + 30 + 4, 2**31)  # Past the table's place, a point and a count.
    assert "claims" in check(path)


def test_a_compressed_page_beyond_the_file_is_refused(tmp_path):
    tiff(PIXELS[0], compression="zlib", metadata=None)(path := tmp_path / "packed.tif")
    with tifffile.TiffFile(path, mode="r+") as file:
        for name in "ImageWidth", "ImageLength", "RowsPerStrip":
            file.pages[0].tags[name].overwrite(50_000)
    assert "claims" in check(path)


@pytest.mark.parametrize(
    "change",
    [
        {"output_code": 99},
        {"output_affine": 1.0},
        {"output_shape": [2**30, 2**30, 2]},
        {"output_shape": [1200] * 3},
    ],
)
def test_the_grid_of_a_funnel_is_checked(tmp_path, change):
    head = heads.scan(where=heads.grid((12, 14, 10), (12,) * 3))
    pc.congeal([head, head]).funnel.save(path := tmp_path / "funnel.npz")
    with np.load(path) as arrays:
        changed = dict(arrays) | change
    np.savez(path, **changed)
    assert check(path)


@pytest.mark.parametrize("options", [{}, {"extent": "union"}, {"features": FRAMES[:, ::2, ::2]}])
@pytest.mark.parametrize("fields", [["output_shape"], ["shape"], ["output_shape", "shape"]])
def test_a_funnel_cannot_claim_a_huge_grid(tmp_path, options, fields):
    pc.congeal(FRAMES, **options).funnel.save(path := tmp_path / "funnel.npz")
    assert check(path) is None
    arrays = dict(np.load(path))
    for name in fields:
        arrays[name][-2:] = 30_000
    np.savez(path, **arrays)
    assert "damaged" in check(path)


def test_anchors_cannot_claim_a_huge_grid(tmp_path):
    pc.find_anchors(FRAMES[[0, 0]]).save(path := tmp_path / "anchors.npz")
    np.savez(path, **dict(np.load(path)) | {"shape": [1, 30_000, 30_000]})
    with pytest.raises(ValueError, match="beyond their mean"):
        pc.Anchors.load(path).locate(FRAMES[0])


def test_an_array_beyond_its_archive_is_refused(tmp_path):
    path, header = tmp_path / "funnel.npz", {"descr": "<f8", "fortran_order": False}
    with zipfile.ZipFile(path, "w") as archive, archive.open("steps.npy", "w") as entry:
        np.lib.format.write_array_header_1_0(entry, header | {"shape": (2**28,)})
    assert "claims" in check(path)

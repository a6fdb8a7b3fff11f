"""Sets that are over the memory budget give what they would in memory."""

import pickle
import tracemalloc

import dask.array
import h5py
import nibabel as nib
import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, PngImagePlugin

import heads
import pycongeal as pc
from pycongeal._scans.deferred import Volumes
from pycongeal._stream import memory, mover
from pycongeal.io._images import gather, read_files
from sets import assert_same, many_frames, moved_set, worst_error

FRAMES = (moved_set(count=12, shape=(40, 48))[0] * 4000).astype(np.uint16)
SMALL = {"memory": 20_000}


@pytest.fixture(scope="module")
def held():
    return pc.congeal(FRAMES, model="rigid")


class Counted:
    """An array-like that counts the items that are read, and cannot read the `bad` ones."""

    def __init__(self, array, bad=(), after=0):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.reads, self.bad, self.after = np.zeros(len(array), int), list(bad), after

    def __getitem__(self, span):
        if any(span.start <= i < span.stop and self.reads[i] >= self.after for i in self.bad):
            raise OSError("bad block")
        self.reads[span] += 1
        return self.array[span]


def stored(kind, folder):
    match kind:
        case "npy" | "memmap" | "fortran":
            np.save(path := folder / "a.npy", FRAMES.copy("F" if kind == "fortran" else "C"))
            return path if kind == "npy" else np.load(path, mmap_mode="r")
        case "view of a memmap":
            np.save(folder / "a.npy", np.pad(FRAMES[::-1], 2).astype(">u2"))
            return np.load(folder / "a.npy", mmap_mode="r")[-3:1:-1, 2:-2, 2:-2]
        case "tiff":
            tifffile.imwrite(folder / "a.tif", FRAMES, compression="zlib", metadata=None)
            return folder / "a.tif"
        case "folder":
            for index, frame in enumerate(FRAMES):
                Image.fromarray(frame).save(folder / f"{index}.{'png' if index % 2 else 'tif'}")
            return folder
        case "zarr":
            return zarr.create_array(folder / "a.zarr", data=FRAMES, chunks=(5, 20, 48))
        case "hdf5":
            return h5py.File(folder / "a.h5", "w").create_dataset("frames", data=FRAMES)
        case "dask":
            return dask.array.from_array(FRAMES, chunks=(5, 40, 24))
        case "list":
            return [dask.array.from_array(frame) for frame in FRAMES]


@pytest.mark.parametrize(
    "kind",
    "npy,memmap,fortran,view of a memmap,tiff,folder,zarr,hdf5,dask,list".split(","),  # noqa: SIM905
)
def test_every_source_gives_what_an_array_does(kind, held, tmp_path):
    items = stored(kind, tmp_path)
    streamed = pc.congeal(items, model="rigid", **SMALL)
    assert isinstance(streamed.aligned, pc.Lazy)
    assert_same(streamed, held)
    assert isinstance(pc.congeal(items, model="rigid").aligned, np.ndarray)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_set_of_many_parts(ordered, tmp_path):
    frames, poses = many_frames()
    options = {"model": "rigid", "ordered": ordered, "reference": 700}
    expected = pc.congeal(frames, **options)
    found = pc.congeal(Counted(frames), memory="1MB", out=tmp_path / "out.npy", **options)
    assert_same(found, expected)
    assert worst_error(found, poses) < 0.15


@pytest.mark.parametrize("ordered", [False, True])
def test_each_item_is_read_twice(ordered):
    source = Counted(np.resize(FRAMES.repeat(4, 1).repeat(5, 2), (70, 160, 240)))
    out = np.empty(source.shape, "u2")
    pc.congeal(source, model="translation", ordered=ordered, out=out, memory="5.3MB")
    assert (source.reads == 2).all()


def test_many_items_in_memory_are_moved_a_chunk_at_a_time(monkeypatch):
    expected = pc.congeal(FRAMES, model="rigid", fill="template")
    monkeypatch.setattr(mover, "_MOST", 5)
    assert_same(pc.congeal(FRAMES, model="rigid", fill="template"), expected)


def test_the_budget_bounds_what_is_held():
    frames = np.resize(FRAMES.repeat(4, 1).repeat(4, 2), (300, 160, 192))
    funnel = pc.congeal(frames[:6], model="translation").funnel
    tracemalloc.start()
    funnel.align(source := Counted(frames), memory="3MB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6 < frames.nbytes / 5
    assert (source.reads == 2).all()


@pytest.mark.parametrize(
    "options",
    [
        {"fill": "template", "order": 3},
        {"extent": "union", "ordered": True, "lock": "rotation"},
        {"extent": "common", "reference": FRAMES[3]},
        {"item_masks": FRAMES > 900, "init": [pc.Transform.translation((1, 2))] * 12},
        {"ordered": True, "mask": np.pad(np.ones((30, 38)), 5), "shape": (40, 48)},
        {"features": lambda item: item[::2, ::2]},
    ],
)
def test_options_mean_the_same(options, tmp_path):
    expected = pc.congeal(FRAMES, model="rigid", **options)
    for out in None, tmp_path / "out.npy":
        assert_same(
            pc.congeal(Counted(FRAMES), model="rigid", out=out, **SMALL, **options), expected
        )


def test_a_hyperstack(tmp_path):
    volumes = (moved_set("translation", 5, (10, 28, 32), shift=1.5)[0] * 200).astype("u1")
    stack = np.stack([volumes, 255 - volumes], axis=2)
    metadata = {"axes": "TZCYX", "spacing": 2, "finterval": 3}
    tifffile.imwrite(path := tmp_path / "a.tif", stack, imagej=True, metadata=metadata)
    options = {"channels": 1, "model": "translation", "extent": "common"}
    found, expected = pc.congeal(path, **SMALL, **options), pc.congeal(path, **options)
    assert_same(found, expected)
    assert_array_equal(found.drift.shifts, expected.drift.shifts)
    assert_array_equal(found.plot(), expected.plot())


@pytest.mark.parametrize("kind", ["array", "memmap", "zarr", "hdf5"])
def test_out_takes_the_aligned_items(kind, held, tmp_path):
    out = np.zeros(FRAMES.shape, "f4") if kind == "array" else stored(kind, tmp_path)
    out = np.load(out.filename, mmap_mode="r+") if kind == "memmap" else out
    with pytest.raises(ValueError, match="also an input"):
        pc.congeal(out, out=out)
    found = pc.congeal(FRAMES, model="rigid", out=out, **SMALL)
    assert found.aligned is out
    assert_array_equal(out[:], held.aligned)
    assert_array_equal(found.plot(), held.plot())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": np.zeros((12, 40, 40))}, r"aligned items have \(12, 40, 48\)"),
        ({"out": np.zeros(FRAMES.shape, "u1")}, "cannot hold"),
        ({"out": np.broadcast_to(0.0, FRAMES.shape)}, "read-only"),
        ({"out": "aligned.tif"}, "an .npy file"),
        ({"out": 3}, "a path or an array"),
        ({"memory": "plenty"}, "a size like"),
        ({"memory": 0}, "a size like"),
        ({"client": "tcp://scheduler"}, "distributed.Client"),
        ({"item_masks": [None] * 11 + [np.ones((4, 4))]}, r"item_masks\[11\]"),
    ],
)
def test_bad_options_are_refused_before_anything_is_read(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pc.congeal(source := Counted(FRAMES), **SMALL | options)
    assert not source.reads.any()


@pytest.mark.parametrize("after", [0, 1])
def test_an_item_that_fails_in_either_pass_is_flagged_and_costs_no_other(after):
    with pytest.warns(UserWarning, match="2 item.s. could not be read.*item 3: bad block"):
        found = pc.congeal(Counted(FRAMES, (3, 9), after), model="rigid", ordered=True, **SMALL)
    assert [*found.unread] == np.flatnonzero(~found.ok).tolist() == [3, 9]
    assert found.status == found.drift.status
    assert not found.aligned[3].any()
    aligned = np.ma.array(found.aligned[found.ok], mask=~found.valid[found.ok])
    assert_allclose(found.template, aligned.mean(axis=0).filled(0), rtol=1e-5)


def test_faults_that_cannot_be_passed_over():
    with pytest.raises(ValueError, match="no item could be read: bad block"):
        pc.congeal(Counted(FRAMES, range(12)), **SMALL)
    found = pc.congeal(Counted(FRAMES, [3], after=2), **SMALL)
    with pytest.raises(ValueError, match="item 3 can no longer be read"):
        found.aligned[2:5]


@pytest.mark.parametrize("suffix", ["png", "tif", "npy", "nii"])
def test_a_truncated_file_is_named_from_its_header(suffix, tmp_path):
    for index, frame in enumerate(FRAMES):
        path = tmp_path / f"{index}.{suffix}"
        if suffix == "nii":
            nib.save(nib.Nifti1Image(frame, np.eye(4)), path)
        else:
            np.save(path, frame) if suffix == "npy" else Image.fromarray(frame).save(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match=f"11.{suffix}: .*truncated"):
        pc.congeal(tmp_path, progress=pytest.fail, **SMALL)


def test_a_streamed_result_pickles_and_feeds_other_calls(held, tmp_path):
    found = pc.congeal(stored("tiff", tmp_path), model="rigid", **SMALL)
    assert_same(pickle.loads(pickle.dumps(found)), held)
    assert_same(found.funnel.align(found.aligned, **SMALL), held.funnel.align(held.aligned))
    assert_array_equal(dask.array.from_array(found.aligned, chunks=5), held.aligned)


CUBE = np.arange(5 * 4 * 3 * 2).reshape(5, 4, 3, 2)
LAZY = pc.Lazy(CUBE.__getitem__, CUBE.shape, CUBE.dtype)


@given(basic_indices(CUBE.shape, allow_newaxis=True) | st.lists(st.integers(-5, 4), min_size=1))
def test_a_lazy_array_indexes_as_numpy_does(index):
    assert_array_equal(LAZY[index], CUBE[index], strict=True)


@given(basic_indices(CUBE.T.shape, allow_newaxis=True))
def test_lazy_volumes_index_as_numpy_does(index):
    assert_array_equal(Volumes(LAZY, CUBE.T.shape)[index], CUBE.T[index], strict=True)


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("TYX", {"byteorder": ">"}),
        ("TYX", {"tile": (16, 16), "compression": "zstd"}),
        ("TYXS", {"photometric": "rgb", "compression": "lzw", "metadata": None}),
        ("TSYX", {"photometric": "rgb", "planarconfig": "separate", "compression": "zlib"}),
        ("TZCYX", {"imagej": True, "truncate": True}),
        ("CTZYX", {"ome": True}),
        ("ZTCYX", {"ome": True, "compression": "zlib"}),
        ("ZYX", {"compression": "zlib"}),
        ("YXT", {}),
    ],
)
def test_tiffs_are_read_and_written_a_few_items_at_a_time(axes, options, tmp_path, rng):
    lengths = {"T": 5, "Z": 6, "C": 2, "S": 3, "Y": 20, "X": 24}
    array = rng.integers(0, 9999, [lengths[axis] for axis in axes], np.uint16)
    options = {"metadata": {"axes": axes}, "photometric": "minisblack"} | options
    tifffile.imwrite(tmp_path / "a.tif", array, **options)
    np.save(tmp_path / "a.npy", array)
    named = axes if axes == "YXT" else None
    for name, letters, load in ("a.tif", named, tifffile.imread), ("a.npy", axes, np.load):
        (file,) = read_files(tmp_path / name, axes=letters, room=0).files.values()
        (stack,), whole = file.stacks, np.stack(pc.io.read_images(tmp_path / name, axes=letters))
        assert isinstance(stack, pc.Lazy)
        assert_array_equal(stack[::2], whole[::2], strict=True)
        file.write(tmp_path / f"new-{name}", stack)
        assert_array_equal(load(tmp_path / f"new-{name}"), array, strict=True)


def test_the_header_of_a_picture_tells_what_its_pixels_would(tmp_path, rng):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x0112] = 6
    text.add(b"tEXt", b"Title\0early")
    picture = Image.fromarray(rng.integers(0, 255, (20, 24, 3), np.uint8))
    for mode in "1", "L", "LA", "P", "RGB", "RGBA", "I;16":
        picture.convert(mode).save(tmp_path / f"{mode}.png", pnginfo=text, exif=exif)
    picture.convert("CMYK").save(tmp_path / "a.jpg", exif=exif)
    picture.convert("I").save(tmp_path / "a.pgm")
    for suffix in "gif", "bmp", "webp":
        picture.save(tmp_path / f"a.{suffix}")
    data = (tmp_path / "L.png").read_bytes()  # Its text is moved to after its pixels.
    start = data.index(b"tEXt") - 4
    late = data[:start] + data[start + 23 : -12] + data[start : start + 23] + data[-12:]
    (tmp_path / "late.png").write_bytes(late)

    lazy, whole = read_files(tmp_path, room=0), read_files(tmp_path)
    for ours, theirs in zip(gather(lazy)._stacks, gather(whole)._stacks, strict=True):
        assert (type(ours), ours.shape, ours.dtype) == (pc.Lazy, theirs.shape, theirs.dtype)
        assert_array_equal(ours, theirs)
    for name, file in whole.files.items():
        file.write(one := tmp_path / f"one-{name}", file.items)
        lazy.files[name].write(other := tmp_path / f"other-{name}", file.items)
        assert one.read_bytes() == other.read_bytes()
    assert b"early" in (tmp_path / "other-late.png").read_bytes()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for index, (pose, grid) in enumerate(zip(heads.POSES, heads.GRIDS, strict=True)):
        image = heads.scan(pose, grid, [np.float32, np.int16][index % 2], 300 * (index + 1))
        image.set_data_dtype("i2" if index == 2 else image.get_data_dtype())
        nib.save(image, folder / f"{index}.nii{'.gz' * (index > 1)}")
    return folder


def test_scans_are_streamed_into_a_folder(study, tmp_path):
    expected, found = pc.congeal(study), pc.congeal(study, out=tmp_path / "out", **SMALL)
    assert_array_equal(found.transforms, expected.transforms)
    assert_array_equal(found.valid, expected.valid)
    for name in "template", "before":
        assert_allclose(*(heads.voxels(getattr(r, name)) for r in (found, expected)), rtol=1e-5)
    for name, ours, theirs in zip(found.names, found.aligned, expected.aligned, strict=True):
        assert not ours.in_memory
        assert_array_equal(heads.voxels(ours), heads.voxels(theirs), strict=True)
        assert_allclose(heads.voxels(nib.load(tmp_path / "out" / name)), ours.dataobj, atol=0.1)
    with pytest.raises(ValueError, match="inputs are never changed"):
        pc.congeal(study, out=study)


def test_scans_beyond_the_sample_keep_the_frame_of_their_starts():
    grids = [heads.grid((130, 140, 150), (1, 1, 1)), heads.grid((20, 24, 18), (7, 7, 7), tilt=9)]
    large = nib.Nifti1Image(np.zeros(grids[0][0], "u1"), grids[0][1])  # It keeps the sample small.
    poses = [heads.pose(seed) for seed in range(4)]
    few = [heads.scan(pose, grids[1]) for pose in poses]
    scans = [heads.scan(poses[0], heads.grid((20, 24, 18), (7, 7, 7))), *few * 60, large]
    init = [pose.inverse for pose in (poses[0], *poses * 60, poses[0])]
    found = pc.congeal(scans, init=init, model="rigid", shape=(20, 24, 18))
    assert np.abs(found.transforms[5](poses[0](heads.POINTS)) - heads.POINTS).max() < 1


@pytest.mark.parametrize("mode", ["full", "joint"])
def test_bias_is_removed_as_in_memory(mode, study):
    images = FRAMES[:5] * np.linspace(0.7, 1.3, 48, dtype="f4")
    for items, lazy in (images, Counted(images)), (study, study):
        expected = pc.remove_bias(items, mode=mode, equalise=True)
        found = pc.remove_bias(lazy, mode=mode, equalise=True, **SMALL)
        assert found.status == expected.status
        assert found.ok.any()
        for kind in "corrected", "fields", "masks":
            for ours, theirs in zip(getattr(found, kind), getattr(expected, kind), strict=True):
                assert_array_equal(*(getattr(one, "dataobj", one) for one in (ours, theirs)))
        assert_array_equal(found.plot(), expected.plot())
        assert isinstance(found.corrected, pc.Lazy) or not found.corrected[0].in_memory


def test_sizes_and_the_limits_of_control_groups(tmp_path):
    sizes = [memory.parse_size(size) for size in ("2GB", "1.5 GiB", "300m", "77", 5)]
    assert sizes == [2e9, 1.5 * 2**30, 3e8, 77, 5]
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "job/memory.max").write_text("1000\n")
    (tmp_path / "job/step/memory.max").write_text("max\n")
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    assert memory.group_limits(tmp_path / "cgroup", tmp_path) == [1000]

"""A real cluster of separate processes, on this machine's loopback address."""

import os
import socket
import sys
from pathlib import Path

import dask.array
import h5py
import nibabel as nib
import numpy as np
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from PIL import Image

import heads
import pycongeal as pc
from pycongeal.cli import _large, main
from sets import assert_same, contents, many_frames
from watched import Watched

FRAMES = many_frames()[0]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture(scope="module")
def held():
    return pc.congeal(FRAMES, model="rigid")


def test_workers_read_and_write_their_own_shares(client, held, tmp_path):
    seen = []
    options = {"out": tmp_path / "out.npy", "client": client, "progress": seen.append}
    assert_same(pc.congeal(Watched(FRAMES, tmp_path), model="rigid", **options), held)
    assert {int(path.stem) for path in tmp_path.glob("*.reader")} == {
        *client.run(os.getpid).values()
    }
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx(1)


@pytest.mark.parametrize("kind", ["array", "zarr", "hdf5", "dask", "persisted"])
def test_a_funnel_takes_every_source(kind, client, held, tmp_path):
    items, out = FRAMES[:50], None
    expected = held.funnel.align(items)
    if kind == "zarr":
        items = zarr.create_array(tmp_path / "a.zarr", data=items)
        out = zarr.create_array(
            tmp_path / "b.zarr", shape=items.shape, dtype="f4", chunks=(7, 9, 9)
        )
    elif kind == "hdf5":
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file["frames"] = items
        items = h5py.File(tmp_path / "a.h5")["frames"]
        out = h5py.File(tmp_path / "b.h5", "w").create_dataset("aligned", items.shape, "f4")
    elif kind != "array":
        items = dask.array.from_array(items, chunks=(20, 32, 32))
        items = client.persist(items) if kind == "persisted" else items
    with client.as_current():
        assert_same(held.funnel.align(items, client=client, out=out), expected)


def test_a_series_in_a_tiff(client, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", FRAMES, metadata={"axes": "TYX"})
    assert_same(pc.congeal(path, client=client), pc.congeal(path))


@pytest.mark.parametrize("mode", ["full", "joint"])
def test_bias(mode, client):
    items = FRAMES[:6] * np.linspace(0.7, 1.3, 32, dtype="f4")
    found, expected = (pc.remove_bias(items, mode=mode, client=one) for one in (client, None))
    assert found.ok.any()
    assert_array_equal(found.corrected, expected.corrected)


@pytest.mark.parametrize("verb", ["congeal", "debias"])
@pytest.mark.parametrize("suffix", ["png", "nii.gz"])
def test_the_command(verb, suffix, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for index in range(4):
        if suffix == "png":
            Image.fromarray((FRAMES[index] * 240).astype("u1")).save(f"in/{index}.png")
        else:
            nib.save(heads.scan(heads.pose(index), dtype=np.int16), f"in/{index}.nii.gz")
    assert main([verb, "in", "-o", "here"]) == 0
    assert main([verb, "in", "-o", "there", "--scheduler", client.scheduler.address]) == 0
    here, there = contents("here"), contents("there")
    assert here.keys() == there.keys()
    assert all(here[path] == there[path] for path in here if len(path.parts) > 1)


def test_a_killed_worker_changes_nothing(client, held, tmp_path):
    source = Watched(FRAMES, tmp_path, fatal=True)
    assert_same(pc.congeal(source, model="rigid", out=tmp_path / "out.npy", client=client), held)
    assert len([*tmp_path.glob("*.death")]) == 2


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch, capsys):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
    monkeypatch.setattr(_large, "_CONNECT_SECONDS", 0.3)
    line = ["congeal", str(tmp_path), "-o", str(tmp_path / "out"), "--scheduler", address]
    assert main(line) == 2
    assert f"no Dask scheduler answers at {address}" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(line) == 2
    assert ".[dask]" in capsys.readouterr().err
    assert not [*tmp_path.iterdir()]

"""The commands on sets that are over the memory budget, and when a run goes wrong."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import heads
from pycongeal._stream import lazy, sinks
from pycongeal.cli import main
from sets import contents, moved_set

FRAMES = (moved_set(count=8, shape=(40, 48))[0] * 250).astype(np.uint8)


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in lazy, sinks:  # So that these small files are written piece by piece.
        monkeypatch.setattr(module, "PIECE_BYTES", 5000)
    Path("in").mkdir()
    for index, frame in enumerate(FRAMES):
        Image.fromarray(frame).convert("P" if index == 2 else "L").save(f"in/{index}.png")
    tifffile.imwrite("movie.tif", FRAMES, imagej=True, metadata={"axes": "TYX", "finterval": 2})
    np.save("movie.npy", FRAMES)


def run(line):
    return main(line.split())


def pixels(path):
    if path.suffix == ".npy":
        return np.load(path)
    return tifffile.imread(path) if path.suffix == ".tif" else np.asarray(Image.open(path))


@pytest.mark.parametrize("source", ["in", "movie.tif", "movie.npy"])
def test_streamed_verbs_write_what_they_would_in_memory(source):
    lines = {"a": "congeal", "b": "funnel a-held", "c": "apply a-held", "d": "debias"}
    for name, verb in lines.items():
        status = run(f"{verb} {source} -o {name}-held")
        assert run(f"{verb} {source} -o {name}-streamed --memory 8kB") == status == 0
        held, streamed = contents(f"{name}-held"), contents(f"{name}-streamed")
        assert held.keys() == streamed.keys()
        for file in held:
            if file.stem == "template":
                assert_allclose(pixels(f"{name}-streamed" / file), pixels(f"{name}-held" / file))
            elif file.suffix != ".npz":
                assert held[file] == streamed[file], file


def test_pages_of_different_sizes_come_out_at_one():
    with tifffile.TiffWriter("pages.tif") as writer:
        for index, frame in enumerate(FRAMES):
            writer.write(frame[: 40 - index % 2], metadata=None)
    assert run("congeal pages.tif -o out --memory 8kB --shape 36 44") == 0
    assert tifffile.imread("out/aligned/pages.tif").shape == (8, 36, 44)


@pytest.mark.parametrize(("name", "slope"), [("bold.nii", 1), ("bold.nii.gz", 0.5)])
def test_a_series_of_scans_is_written_volume_by_volume(name, slope):
    series = heads.series([heads.pose(seed, 2, 2) for seed in range(4)])
    series.header.set_slope_inter(slope, 0)
    nib.save(series, name)
    for verb, part in ("congeal", "aligned"), ("debias", "corrected"):
        assert run(f"{verb} {name} -o {verb}-held") == 0
        assert run(f"{verb} {name} -o {verb}-streamed --memory 100kB") == 0
        held, streamed = (nib.load(f"{verb}-{how}/{part}/{name}") for how in ("held", "streamed"))
        assert held.header == streamed.header
        assert_array_equal(heads.voxels(streamed), heads.voxels(held), strict=True)
    assert nib.load(f"congeal-streamed/aligned/{name}").dataobj.slope == slope


@pytest.mark.parametrize(("verb", "part"), [("congeal", "aligned"), ("debias", "corrected")])
def test_a_file_with_damaged_pixels_costs_no_other(verb, part, capsys):
    name = "5.png"
    data = bytearray(Path("in", name).read_bytes())
    data[-300:-100] = bytes(200)
    Path("in", name).write_bytes(data)
    status = run(f"{verb} in -o out --memory 8kB --json")
    report = json.loads(capsys.readouterr().out)
    assert (status, [*report["flagged"]]) == (3, [name])
    assert f"{name}: damaged" in report["notes"][0]
    assert sorted(path.name[0] for path in Path("out", part).iterdir()) == [*"0123467"]


def elsewhere(setup, line):
    """Run the command in a process of its own, after the statements `setup`."""
    script = f"import os, sys, pycongeal.cli as cli\n{setup}\nsys.exit(cli.main(sys.argv[1:]))"
    command = [sys.executable, "-B", "-c", script, *line.split()]
    return subprocess.run(command, capture_output=True, text=True, check=False)


KILL = """
import {module} as module
calls, real = [], module.{name}
def dying(*arguments, **options):
    calls.append(1)
    if len(calls) == 4:
        os.kill(os.getpid(), 9)
    return real(*arguments, **options)
module.{name} = dying
"""


@pytest.mark.skipif(os.name != "posix", reason="it needs SIGKILL and file locks")
@pytest.mark.parametrize(("module", "name"), [("PIL.Image", "fromarray"), ("os", "renames")])
def test_a_killed_command_leaves_no_partial_result(module, name):
    assert run("congeal in -o out") == 0
    before = contents(".")
    line = "congeal in -o out --force --memory 8kB --model translation"
    assert elsewhere(KILL.format(module=module, name=name), line).returncode == -9
    shown = {path: data for path, data in contents(".").items() if ".pycongeal-" not in str(path)}
    assert contents(".") != shown  # It died with files under way.
    if name == "renames":  # The earlier result was being moved aside, and its list went first.
        assert Path("out/.pycongeal.json") not in shown
    else:
        assert shown == before
    assert run("congeal in -o out") == 2  # The next run puts things back, and finds that result.
    assert contents(".") == before


@pytest.mark.skipif(os.name != "posix", reason="it needs a limit on the size of files")
@pytest.mark.parametrize("source", ["movie.tif", "movie.npy"])
def test_a_disk_that_fills_up_leaves_the_earlier_result(source):
    assert run(f"congeal {source} -o out") == 0
    before = contents(".")
    limit = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (9000, 9000))"
    failed = elsewhere(limit, f"congeal {source} -o out --force --memory 8kB")
    assert (failed.returncode, failed.stderr.count("\n")) == (2, 1)
    assert "out: the disk is full" in failed.stderr
    assert contents(".") == before


def test_what_would_fail_at_the_end_is_refused_at_the_start(monkeypatch, capsys):
    monkeypatch.setattr("pycongeal.congeal", pytest.fail)
    Path("out/aligned").mkdir(parents=True)
    Path("out/aligned/7.png").write_text("mine")
    assert run("congeal in -o out") == 2
    assert "will not be overwritten" in capsys.readouterr().err
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    assert run("congeal in -o other") == 2
    assert "make room" in capsys.readouterr().err


def test_a_run_that_is_alive_keeps_its_staging(monkeypatch):
    save = Image.Image.save

    def meanwhile(*arguments, **options):
        monkeypatch.setattr(Image.Image, "save", save)
        assert run("congeal movie.npy -o second") == 0
        save(*arguments, **options)

    monkeypatch.setattr(Image.Image, "save", meanwhile)
    assert run("congeal in -o first") == 0
    assert len([*Path("first/aligned").iterdir()]) == 8
    assert Path("second").is_dir()

"""Sets larger than memory, and Dask. It writes up to 21 GB of temporary files.

The environment variable BENCH_SHARE, such as 0.1, shrinks the largest sets.
"""

import os
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import tifffile
from PIL import Image

import pycongeal as pc
from bench import data, large, mri, planted

SHARE = float(os.environ.get("BENCH_SHARE", 1))
GRID = (large.SIDE, large.SIDE)


def timed(call, repeats=1, clock=time.perf_counter):
    """The best time of a call, and its result."""
    best = np.inf
    for _ in range(repeats):
        start, result = clock(), call()
        best = min(best, clock() - start)
    return best, result


def on_one_thread(function, *arguments, repeats=2, **options):
    """The best processor time of a call, and its result."""
    return timed(partial(function, *arguments, workers=1, **options), repeats, time.process_time)


def apart(one, other) -> float:
    return np.abs(np.array(one.transforms) - np.array(other.transforms)).max()


def digits(count):
    """The 500 threes in turn, each time with new noise."""
    noise = np.random.default_rng(0).integers(0, 8, (count, 28, 28), np.uint8)
    return np.resize(data.digits(3, 0, 500), noise.shape).clip(0, 247) + noise


@contextmanager
def cluster(workers):
    from distributed import Client, LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=workers, **options) as local, Client(local) as client:
        client.run(lambda: pc.io and None)  # Starting is not timed.
        yield client


def bytes_sent(call):
    """What crosses the loopback interface during a call, Dask's own chatter included."""

    def total():
        (line,) = (x for x in Path("/proc/net/dev").read_text().splitlines() if "lo:" in x)
        return int(line.split(":")[1].split()[0])

    before, result = total(), call()
    return total() - before, result


def movie(folder):
    count, path = round(20_000 * SHARE), folder / "movie.tif"
    poses = large.write_movie(path, count)
    cost = large.command("congeal", path, "-o", folder / "out")
    saved, size = pc.io.read_transforms(folder / "out"), path.stat().st_size
    error = np.median(planted.errors(saved.transforms, poses, GRID))
    yield (
        f"The command on {count:,} frames of 512 x 512, {size / 1e9:.1f} GB",
        f"{cost.seconds:.0f} s; peak {cost.peak_megabytes:.0f} MB; "
        f"read {cost.bytes_read / size:.3f} times; "
        f"median error {error:.3f} px; {sum(saved.ok):,} ok",
    )


def heads(folder):
    count, inputs = round(100 * SHARE), folder / "in"
    inputs.mkdir()
    head, truths = large.write_heads(inputs, count)

    def copy():
        for path in inputs.iterdir():
            image = nib.load(path, mmap=False)
            nib.save(nib.Nifti1Image(np.asarray(image.dataobj), image.affine), folder / path.name)

    plain = timed(copy)[0]
    cost = large.command("congeal", inputs, "-o", folder / "out")
    saved = pc.io.read_transforms(folder / "out")
    errors = mri.errors(head, truths, np.array(saved.transforms))
    yield (
        f"The command on {count} .nii files of 8 million voxels, affine",
        f"{cost.seconds:.1f} s, {cost.seconds / plain:.1f}x the {plain:.2f} s that nibabel takes "
        f"to read and write them; peak {cost.peak_megabytes:.0f} MB; median error "
        f"{np.median(errors):.3f} mm, worst {errors.max():.3f}; {sum(saved.ok)} ok",
    )
    with cluster(2) as client:
        sent = bytes_sent(lambda: pc.congeal(inputs, client=client))[0]
    yield "The same files on 2 Dask workers", f"{sent / 1e6:.0f} MB travel"


def streamed(folder):
    path, pictures = folder / "movie.tif", folder / "pictures"
    large.write_movie(path, 600)
    frames = tifffile.imread(path)
    pictures.mkdir()
    for index, frame in enumerate(frames):
        Image.fromarray((frame >> 4).astype("u1")).save(pictures / f"{index}.png")
    np.save(folder / "digits.npy", digits(20_000))
    for name, source, memory, options in [
        ("a TIFF of 600 frames", path, "200MB", {"model": "rigid", "ordered": True}),
        ("600 PNG files", pictures, "100MB", {"model": "rigid"}),
        ("an .npy of 20,000 digits", folder / "digits.npy", "20MB", {}),
    ]:
        read = on_one_thread(pc.io.read_images, source)[0]
        held, one = on_one_thread(pc.congeal, source, **options)
        out = np.zeros_like(one.aligned)
        spent, other = on_one_thread(pc.congeal, source, memory=memory, out=out, **options)
        yield (
            f"Streamed in {memory}: {name}",
            f"{spent:.2f} s, against {held:.2f} s to read, hold and congeal it, and {read:.2f} s "
            f"just to read it; transforms differ by {apart(one, other):.0g}",
        )


def million(_folder):
    few, many = digits(10_000), digits(round(1_000_000 * SHARE))
    small = on_one_thread(pc.congeal, few, repeats=3)[0] / len(few)
    big = on_one_thread(pc.congeal, many, repeats=1)[0] / len(many)
    yield (
        f"{len(many):,} digits of 28 x 28",
        f"{1e6 * big:.0f} us each, {big / small:.2f}x the {1e6 * small:.0f} us at 10,000",
    )


def dask(folder):
    np.save(folder / "digits.npy", digits(round(2_500_000 * SHARE)))
    large.write_movie(folder / "movie.tif", round(20_000 * SHARE))
    for name, path in ("digits", folder / "digits.npy"), ("frames", folder / "movie.tif"):
        seconds, results = [], []
        for workers in 1, 2:
            with cluster(workers) as client:
                sent, (spent, result) = bytes_sent(
                    lambda p=path: timed(lambda: pc.congeal(p, client=client))
                )
            seconds.append(spent), results.append(result)
        yield (
            f"2 one-thread Dask workers against 1: {len(result.ok):,} {name}",
            f"{seconds[1]:.1f} s against {seconds[0]:.1f} s, {seconds[0] / seconds[1]:.2f}x; "
            f"{sent / 1e6:.0f} MB travel, for a file of {path.stat().st_size / 1e6:,.0f} MB; "
            f"transforms differ by {apart(*results):.0g}",
        )


def rows(only):
    yield "Case", "Result"
    yield "---", "---"
    for case in movie, heads, streamed, million, dask:
        if only in case.__name__:
            with tempfile.TemporaryDirectory() as folder:
                try:
                    yield from case(Path(folder))
                except data.MissingDataError as error:
                    yield case.__name__, f"skipped: {error}"

"""Groupwise registration of scans against SimpleITK and elastix, and motion correction against
niimath."""

import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np

import pycongeal as pc
from bench import mri, mri_peers
from bench.harness import Case


def with_ours(scans, threads):
    return [t.matrix for t in pc.congeal(scans, workers=threads).transforms]


def contenders(*names):
    """Each takes a problem whose first part is the scans."""
    known = {
        "pycongeal": with_ours,
        "SimpleITK": mri_peers.with_simpleitk,
        "elastix": mri_peers.with_elastix,
    }
    return {
        n: lambda problem, threads, n=n: known[n](problem[0], threads)
        for n in ("pycongeal", *names)
    }


def overlap(problems, outputs):
    return f"Dice {mri.dice(problems[0][1], outputs[0]):.3f}"


def error(problems, outputs):
    if outputs[0] is None:
        return "not measured"
    errors = mri.errors(*problems[0][1:], outputs[0])
    return f"{np.sqrt(np.mean(errors**2)):.3f} mm RMS, worst {errors.max():.3f}"


def affines(degrees):
    brain = mri.oasis(0, 1)[0][0]
    copies, truths = mri.planted(
        brain, 8, 0, degrees=degrees, shift=10, scale=0.1, shear=0.05, shape=(112, 112, 112)
    )
    return [(copies, brain, truths)]


def series(folder):
    volume = mri.epi().slicer[..., 0]
    copies, truths = mri.planted(volume, 60, 0, degrees=2, shift=2)
    path = Path(folder) / "series.nii"
    nib.save(nib.concat_images(copies), path)
    return [(path, volume, truths)]


def correct(problem, threads):
    result = pc.congeal(problem[0], workers=threads)
    nib.save(result.aligned, problem[0].with_name("pycongeal.nii"))
    return [t.matrix for t in result.transforms]


def cases():
    yield Case("8 IXI heads", lambda: [mri.ixi()], contenders("SimpleITK", "elastix"), overlap)
    yield Case("8 OASIS brains", lambda: [mri.oasis()], contenders("SimpleITK"), overlap)
    yield Case(
        "Planted, 15 degrees", lambda: affines(15), contenders("SimpleITK", "elastix"), error
    )
    yield Case("Planted, 45 degrees", lambda: affines(45), contenders(), error)
    with tempfile.TemporaryDirectory() as folder:
        both = {
            "pycongeal": correct,
            "niimath -moco": lambda problem, threads: mri_peers.with_niimath(problem[0], threads),
        }
        yield Case("60 EPI volumes, file to file", lambda: series(folder), both, error)

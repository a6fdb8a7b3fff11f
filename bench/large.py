"""Large sets with planted motion, written as they are made, and the cost of a command on them."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import nibabel as nib
import numpy as np
import SimpleITK
import tifffile

import pycongeal as pc
from bench import mri, planted

SIDE, MARGIN = 512, 64
# It runs the command, then says what the process took. Linux only.
_METER = """
import json, re, sys
from pycongeal.cli import main
status = main(sys.argv[1:])
text = open("/proc/self/status").read() + open("/proc/self/io").read()
found = [int(re.search(name + r":\\s*(\\d+)", text)[1]) for name in ("VmHWM", "rchar")]
print(json.dumps([status, *found]))
"""


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float
    bytes_read: int


def command(*arguments) -> Cost:
    """Run `pycongeal` in a process of its own."""
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", _METER, *map(str, arguments)])
    status, kilobytes, read = json.loads(output.splitlines()[-1])
    if status not in (0, 3):
        raise RuntimeError(output.decode())
    return Cost(time.perf_counter() - start, kilobytes * 1024 / 1e6, read)


def write_movie(path: Path, count: int) -> np.ndarray:
    """Write 16-bit frames that wander, jitter and turn, with 2% noise; return their poses."""
    rng = np.random.default_rng(0)
    scene = planted.texture((SIDE + 2 * MARGIN,) * 2, rng).astype(np.float32) * 3000 + 500
    poses = planted.random_poses(count, (SIDE, SIDE), rng, shift=3, degrees=0.5)
    poses[:, :2, 2] += 20 * np.sin(np.linspace((0, 0), (7, 11), count))
    noise = 60 * rng.standard_normal(64 * SIDE**2, np.float32)

    def frames():
        for pose in poses:
            matrix = (pc.Transform.translation((MARGIN, MARGIN)) @ pc.Transform(pose)).to_opencv()
            flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
            view = cv2.warpAffine(scene, matrix[:2], (SIDE, SIDE), flags=flags)
            view += noise[rng.integers(len(noise) - SIDE**2) :][: SIDE**2].reshape(SIDE, SIDE)
            yield view.astype(np.uint16)

    layout = {"shape": (count, SIDE, SIDE), "dtype": "u2", "metadata": {"axes": "TYX"}}
    tifffile.imwrite(path, frames(), bigtiff=True, **layout)
    return poses


def write_heads(folder: Path, count: int):
    """Write 16-bit copies of a head, of 200 voxels a side, under affine motion with 2% noise.

    Returns the head, and the map from its world to each copy's.
    """
    rng, (head,), shape = np.random.default_rng(0), mri.ixi(0, 1)[0], (200, 200, 200)
    centre = mri.world_points(head, head.dataobj > head.dataobj.mean()).mean(0)
    affine = nib.affines.from_matvec(1.2 * np.eye(3), centre - 1.2 * 99.5)
    fine = mri.resampled(head, np.eye(4), affine, shape, 3)
    fine *= 1000 / fine[fine > fine.mean()].mean()
    source = SimpleITK.GetImageFromArray(fine.T)
    noise = 20 * rng.standard_normal(2 * fine.size, np.float32)
    poses = planted.random_poses(count, shape, rng, shift=5, degrees=6, scale=0.05, shear=0.03)
    for index, pose in enumerate(poses):
        moved = SimpleITK.AffineTransform(pose[:3, :3].ravel(), pose[:3, 3])
        voxels = SimpleITK.GetArrayFromImage(SimpleITK.Resample(source, moved))
        voxels += noise[rng.integers(fine.size) :][: fine.size].reshape(shape)
        image = nib.Nifti1Image(np.abs(voxels).astype(np.int16).T, affine)
        image.to_filename(folder / f"head{index}.nii")
    return head, affine @ np.linalg.inv(poses) @ np.linalg.inv(affine)

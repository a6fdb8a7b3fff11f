"""Make the manual's pictures again: python -m docs.pictures [NAME ...].

Each is drawn by pycongeal itself. The data are generated, or are those of the benchmarks' sets
whose terms allow it; each page gives the credit. `python -m bench align` draws corner_error.png.
"""

import sys
import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import pycongeal as pc
from bench import data, mri, panoramas, planted, series
from pycongeal.cli import main as command

IMAGES = Path(__file__).parent / "images"
THREES = Path(__file__).parents[1] / "examples/digits/threes.tif"


def drawn_by_command(*arguments, name="before_after.png") -> Image.Image:
    with tempfile.TemporaryDirectory() as folder:
        command([*map(str, arguments), "-o", folder])
        with Image.open(Path(folder, name)) as picture:
            return picture.copy()


def threes() -> np.ndarray:
    return np.asarray(pc.io.read_images(THREES))


def brains(count: int) -> list[nib.Nifti1Image]:
    """IXI heads with all but the brain blanked, so that no face is shown."""
    found = []
    for head, labels in zip(*mri.ixi(count=count), strict=True):
        inside = ndimage.binary_closing(labels.dataobj, iterations=3)
        (box,) = ndimage.find_objects(ndimage.binary_dilation(inside, iterations=3).astype(int))
        found.append(nib.Nifti1Image(head.dataobj * inside, head.affine).slicer[box])
    return found


def digits():
    return drawn_by_command("congeal", THREES)


def congealing():
    rng = np.random.default_rng(0)
    poses = planted.random_poses(40, (200, 200), rng, shift=12, degrees=15)
    frames = planted.render(data.clean_image("cat"), poses, (200, 200))
    frames[17] = data.clean_image("brick")[:200, :200]
    return pc.congeal(frames + rng.normal(0, 40, frames.shape), model="rigid").plot()


def funnel():
    known, new = threes()[:80], threes()[80:]
    new[6] = new[6].T
    return pc.congeal(known).funnel.align(new).plot()


def drift():
    rng = np.random.default_rng(0)
    frames, _, _ = series.long_drift(series.cells((300, 480), rng), rng, 120, (160, 160))
    return pc.congeal(frames, ordered=True).drift.plot()


def pair():
    folder = data.locate("images/panoramas/arch_b", "scikit-image's tutorials")
    return drawn_by_command("align", folder / "JDW_9518.jpg", folder / "JDW_9519.jpg")


def warps():
    cat, side, caption = np.uint8(1.25 * data.clean_image("cat")[48:208, 48:208]), 180, 24
    shift, middle = pc.Transform.translation, (80, 80)
    turn = pc.Transform.rotation(20, center=middle)
    smaller = turn @ pc.Transform.scaling(0.6, center=middle)
    tilt = pc.Transform([[1, 0, 0], [0, 1, 0], [0, 0.004, 1]])
    moves = {
        "translation((0, 40))": shift((0, 40)),
        "rotation(20)": turn,
        "rotation @ scaling(0.6)": smaller,
        "linear, a shear": pc.Transform.linear([[0.9, 0], [0.4, 0.6]], center=middle),
        "a homography": tilt,
    }
    sheet = Image.new("L", (len(moves) * side, side + caption), "white")
    for column, (name, move) in enumerate(moves.items()):
        moved = pc.warp(cat, move, order=3, fill=225)
        sheet.paste(Image.fromarray(moved), (column * side + 10, caption + 10))
        ImageDraw.Draw(sheet).text((column * side + 10, 10), name, 0, ImageFont.load_default(14))
    return sheet


def template():
    return pc.congeal(brains(12)).plot()


def motion():
    return pc.congeal(series.spinal_series("fmri")).motion.plot()


def bias():
    return pc.remove_bias(brains(2)).plot()


def anchors():
    return pc.find_anchors(pc.congeal(brains(12)), count=6).plot()


def signals():
    rng = np.random.default_rng(0)
    times = np.arange(-50, 200) / 250
    since = times - 0.35 - rng.normal(0, 0.04, (60, 1))
    trials = np.exp(-((since / 0.08) ** 2)) * np.cos(30 * since) + rng.normal(0, 0.3, since.shape)
    return pc.congeal_signals(trials, times=times, window=(0.1, 0.6), max_shift=0.15).plot()


def one_shot():
    known = threes()
    support = known[3:].swapaxes(1, 2), ["omega"] * 97
    classifier = pc.OneShotClassifier().fit(known[:3], range(3), support=support)
    rule = np.full((28, 1), 128)
    rows = [np.hstack([known[k], rule, *classifier.sample(k, 12, rng=k)]) for k in range(3)]
    sheet = Image.fromarray(255 - np.vstack(rows).clip(0, 255).astype(np.uint8))
    return sheet.resize((2 * sheet.width, 2 * sheet.height), Image.Resampling.NEAREST)


def compound():
    tooth = np.load(data.locate("compound/ct_tooth/halves.npz", "github.com/tomopy/tomopy"))
    return pc.compound(tooth["frames"][0]).plot()


def mosaic():
    return pc.mosaic(panoramas.load("arch_b")).plot()


def scans():
    pair = data.locate("points/lidar_pair", "github.com/koide3/small_gicp")
    poses = pc.Transform.rotation(70, axis=(0.2, 0.3, 1)), pc.Transform.identity(3)
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "source.ply"), Path(folder, "target.ply")
        for path, pose in zip(paths, poses, strict=True):
            points = pc.io.read_points(pair / path.name).points
            pc.io.write_points(path, pose(points[np.linalg.norm(points, axis=1) < 12]))
        return drawn_by_command("register", *paths)


def triads():
    folder = data.locate("points/proteins", "the Protein Data Bank")
    files = (folder / f"{name}.pdb.gz" for name in ("4cha", "1pq5", "1azw", "1lap", "2mnr"))
    return drawn_by_command("search", *files, "--select", "B:57,B:102,C:195", name="best_hits.png")


# Photographs and noise are far smaller as JPEG, and drawings as PNG with a palette.
PHOTOGRAPHS = congealing, pair, warps, template, bias, anchors, compound, mosaic
DRAWINGS = digits, funnel, drift, motion, signals, one_shot, scans, triads
WIDEST = 1100


def main(names: list[str]) -> None:
    for make in (*PHOTOGRAPHS, *DRAWINGS):
        if names and make.__name__ not in names:
            continue
        picture = make().convert("RGB")
        if make in PHOTOGRAPHS:
            picture.thumbnail((WIDEST, WIDEST))
            picture.save(IMAGES / f"{make.__name__}.jpg", quality=78, optimize=True)
        else:
            palette = picture.quantize(64, Image.Quantize.MAXCOVERAGE)
            palette.save(IMAGES / f"{make.__name__}.png", optimize=True)


if __name__ == "__main__":
    main(sys.argv[1:])

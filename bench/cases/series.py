"""Time-lapses and sections, against OpenCV's correlation and ECC loops and pystackreg."""

import cv2
import nibabel as nib
import numpy as np
from PIL import Image

import pycongeal as pc
from bench import data, mri, peers, series
from bench.harness import Case

# None of these draws was used to choose a default.
SEED = 2027


def ours(**options):
    def call(problem, threads):
        result = pc.congeal(problem[0], workers=threads, **options)
        return result.transforms, result.aligned, result.ok

    return call


def peer(loop, *settings):
    return lambda problem, threads: (*loop(problem[0], threads, *settings), None)


def photo():
    path = data.locate("images/oxford/graf/img1.png", "robots.ox.ac.uk/~vgg/data/affine")
    return np.asarray(Image.open(path).convert("L"), np.float32)


def planted_quality(problems, outputs):
    ((frames, poses, *rest),), ((found, _, ok),) = problems, outputs
    good = ~rest[0] if rest else np.ones(len(frames), bool)
    errors = series.errors(np.array(found)[good], poses[good], frames.shape[1:])
    text = f"median {np.median(errors):.3f} px, worst {errors.max():.2f}"
    if ok is not None:
        text += f"; {ok[good].sum()} of {good.sum()} ok"
        text += f", {(~ok[~good]).sum()} of {(~good).sum()} blanks flagged" if rest else ""
    return text


def steadiness(problems, outputs):
    shares = [
        series.residual_variance(problem[0], output[0])
        for problem, output in zip(problems, outputs, strict=True)
    ]
    return f"{np.mean(shares):.4f} of the variance left"


def spinal_slices(name):
    """Each slice of the scan as a movie, since the peers are for 2-D."""
    scan = nib.load(series.spinal_series(name)).get_fdata(dtype=np.float32)
    return [(np.ascontiguousarray(movie),) for movie in scan.transpose(2, 3, 0, 1)]


def brain_sections(rng):
    volume = mri.ixi(count=1)[0][0].get_fdata(dtype=np.float32).transpose(2, 0, 1)
    middle = volume[len(volume) // 4 : -len(volume) // 4]
    return series.sections(middle, rng, middle.shape[1:], shift=4)


def cases():
    def made(make):
        return lambda: [make(np.random.default_rng(SEED))]

    for name, scene in [("cells", lambda rng: series.cells((560, 560), rng)), ("photo", None)]:
        yield Case(
            f"300 frames of 512 x 512, 20 photons, translation, {name}",
            made(lambda rng, scene=scene: series.jitter(scene(rng) if scene else photo(), rng)),
            {
                "pycongeal": ours(model="translation"),
                "pycongeal, ordered": ours(model="translation", ordered=True),
                "OpenCV correlation": peer(series.correlation_loop),
            },
            planted_quality,
        )
    yield Case(
        "200 frames of 256 x 256 drifting 1.5 fields, bleaching, rigid",
        made(lambda rng: series.long_drift(series.cells((400, 700), rng), rng)),
        {"pycongeal": ours(ordered=True), "pystackreg chain": peer(series.stackreg_chain)},
        planted_quality,
    )
    yield Case(
        "Slices of a head as serial sections, rigid",
        made(brain_sections),
        {"pycongeal": ours(ordered=True), "pystackreg chain": peer(series.stackreg_chain)},
        planted_quality,
    )
    for name, inputs, blurs, window in [
        ("pc12", lambda: [(data.cell_movie(),)], (4, 1), (161, 159)),
        ("Spinal fMRI, by slice", lambda: spinal_slices("fmri"), (1, 0), (56, 56)),
        ("Spinal diffusion MRI, by slice", lambda: spinal_slices("dmri"), (1, 0), (32, 34)),
    ]:
        yield Case(
            f"{name}, rigid",
            inputs,
            {
                "pycongeal": ours(ordered=True),
                "ECC loop": peer(peers.ecc_loop, cv2.MOTION_EUCLIDEAN, blurs, window),
                "pystackreg": peer(peers.stackreg_loop, "RIGID_BODY", 0),
            },
            steadiness,
        )

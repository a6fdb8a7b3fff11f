"""`congeal` with no option but the model, against loops over OpenCV's ECC and pystackreg."""

import cv2
import numpy as np

import pycongeal as pc
from bench import data, peers, planted
from bench.harness import Case

# None of these draws, and none of these faces, was used to choose a default.
SEED = 2027


def ours(model):
    def call(problem, threads):
        result = pc.congeal(problem[0], model=model, workers=threads)
        return result.transforms, result.aligned

    return call


def peer(loop, *settings, **options):
    return lambda problem, threads: loop(problem[0], threads, *settings, **options)


def digit_quality(problems, outputs):
    entropy = np.mean([planted.binary_entropy(aligned) for _, aligned in outputs])
    ink = [out[1].sum() / problem[0].sum() for problem, out in zip(problems, outputs, strict=True)]
    return f"{entropy:.4f} bits; ink {min(ink):.0%} to {max(ink):.0%}"


def planted_quality(problems, outputs):
    errors = np.concatenate(
        [
            planted.errors(found, poses, images.shape[1:])
            for (images, poses), (found, _) in zip(problems, outputs, strict=True)
        ]
    )
    return f"median {np.median(errors):.3f} px; {(errors < 1).mean():.1%} within 1 px"


def stacks(count, photons, **motion):
    def make():
        rng = np.random.default_rng(SEED)
        cell = np.pad(data.cell_movie()[0, :200], ((0, 0), (0, 1)), "edge")
        return [planted.noisy_stack(cell, rng, photons, **motion) for _ in range(count)]

    return make


def faces():
    rng = np.random.default_rng(SEED)
    return [planted.occluded_set(face, rng) for face in data.orl_faces()[150::100]]


def cases():
    yield Case(
        "MNIST, 100 of a digit, affine",
        lambda: [(data.digits(digit),) for digit in range(10)],
        {
            "pycongeal": ours("affine"),
            "ECC loop": peer(peers.ecc_loop, cv2.MOTION_AFFINE, (1, 0)),
            "pystackreg": peer(peers.stackreg_loop, "AFFINE", 1),
        },
        digit_quality,
        timed=10,
    )
    for name, inputs, blurs, sigma in [
        ("200 photons", stacks(3, 200), (4, 1), 1),
        ("5 photons", stacks(12, 5), (4, 1), 2),
        ("+-30 px, +-30 degrees", stacks(3, 200, shift=30, degrees=30), (12, 6, 3), 1),
    ]:
        yield Case(
            f"40 frames of 200 x 200, rigid, {name}",
            inputs,
            {
                "pycongeal": ours("rigid"),
                "ECC loop": peer(peers.ecc_loop, cv2.MOTION_EUCLIDEAN, blurs, (160, 160)),
                "pystackreg": peer(peers.stackreg_loop, "RIGID_BODY", sigma),
            },
            planted_quality,
            timed=1,
        )
    yield Case(
        "100 occluded faces, similarity",
        faces,
        {
            "pycongeal": ours("similarity"),
            "ECC loop": peer(
                peers.ecc_loop, cv2.MOTION_AFFINE, (3, 1.5, 0), (80, 64), contrast=True
            ),
            "pystackreg": peer(peers.stackreg_loop, "SCALED_ROTATION", 1, contrast=True),
        },
        planted_quality,
        timed=1,
    )

"""Faces in the wild, and new items through a funnel against congealing them jointly."""

import cv2
import numpy as np

import pycongeal as pc
from bench import data, peers, planted
from bench.cases.congeal import digit_quality
from bench.harness import Case

MASK = np.pad(np.ones((24, 24), bool), 28)


def ours(**options):
    def call(problem, threads):
        result = pc.congeal(problem[0], workers=threads, **options)
        return result.transforms, result.aligned

    return call


def through_funnel(problem, threads):
    result = problem[-1].align(problem[0], workers=threads)
    return result.transforms, result.aligned


def faces():
    images, landmarks = data.lfw_faces()
    run = pc.congeal(images[:300], model="similarity", features="sift", mask=MASK)
    return [(images[300:600], landmarks[300:600], run.funnel)]


def digits():
    return [(data.digits(d, 100), pc.congeal(data.digits(d)).funnel) for d in range(10)]


def spread(problems, outputs):
    return f"spread {planted.landmark_spread(outputs[0][0], problems[0][1]):.2f}%"


def cases():
    sift = ours(model="similarity", features="sift", mask=MASK)
    yield Case(
        "300 faces",
        faces,
        {
            "sift": sift,
            "ECC loop": lambda problem, threads: peers.ecc_loop(
                problem[0], threads, cv2.MOTION_EUCLIDEAN, (0,), (24, 24), contrast=True
            ),
            "orientation": ours(model="similarity", features="orientation", mask=MASK),
            "contrast": ours(model="similarity", features="contrast", mask=MASK),
            "sift, no mask": ours(model="similarity", features="sift"),
        },
        spread,
    )
    yield Case("300 new faces, sift", faces, {"funnel": through_funnel, "jointly": sift}, spread)
    contenders = {"funnel": through_funnel, "jointly": ours()}
    yield Case("100 new of a digit", digits, contenders, digit_quality, timed=10)

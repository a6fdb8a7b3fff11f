"""`mosaic` against OpenCV's Stitcher, from decoded photographs to the finished picture."""

import cv2
import numpy as np

import pycongeal as pc
from bench import panoramas
from bench.harness import Case

# Each panorama is made so many times, to see whether it changes.
RUNS = 3


def ours(one, threads):
    return pc.mosaic(one["rgb"], workers=threads).image


def stitcher(one, threads):
    cv2.setNumThreads(threads)
    return cv2.Stitcher.create(cv2.Stitcher_PANORAMA).stitch(one["bgr"])[1]


def inputs(name):
    photos = panoramas.load(name)
    return [{"rgb": photos, "bgr": [photo[..., ::-1].copy() for photo in photos]}] * RUNS


def quality(_, outputs):
    if any(image is None for image in outputs):
        return "failed"
    same = all(np.array_equal(image, outputs[0]) for image in outputs)
    rows, cols = outputs[0].shape[:2]
    return f"{cols} x {rows}, {'the same' if same else 'differs'} in {RUNS} runs"


def cases():
    contenders = {"mosaic": ours, "cv2.Stitcher": stitcher}
    for name in panoramas.NAMES:
        yield Case(name, lambda name=name: inputs(name), contenders, quality, timed=1)

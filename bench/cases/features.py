"""`align` on wide changes of view, against OpenCV's SIFT and MAGSAC.

A contender returns (matrix or None, whether it reports success).
"""

from functools import partial
from itertools import pairwise

import cv2
import numpy as np

import pycongeal as pc
from bench import data, pair_peers, views
from bench.harness import Case
from bench.peers import SWAP

# Defaults were chosen on the training photographs.
SEED = 2027
PHOTOS = 100


def ours(**options):
    def call(pair, threads):
        result = pc.align(*pair[:2], workers=threads, **options)
        return result.best_guess, result.ok

    return call


def sift(**settings):
    def call(pair, threads):
        cv2.setNumThreads(threads)
        found = pair_peers.sift_homography(*pair[:2], **settings)
        return None if found is None else SWAP @ found @ SWAP, found is not None

    return call


def accuracy(pairs, outputs):
    errors = np.array([views.overlap_error(o[0], p) for p, o in zip(pairs, outputs, strict=True)])
    ok = np.array([output[1] for output in outputs])
    return (
        f"{(errors < 3).sum()} of {len(errors)} under 3 px, median {np.median(errors):.2f} px; "
        f"{ok.sum()} ok, {(ok & (errors >= 3)).sum()} of them over 3 px"
    )


def false_alarms(pairs, outputs):
    return f"{sum(ok for _, ok in outputs)} of {len(pairs)} ok"


def cases():
    both = {"pycongeal": ours(), 'pycongeal, `method="features"`': ours(method="features")}
    peer = sift(nfeatures=2000, contrastThreshold=0.04)
    contenders = {**both, "SIFT + MAGSAC": peer}
    yield Case("Oxford and HPatches", views.all_published, contenders, accuracy, timed=35)
    contenders = {**both, "SIFT + MAGSAC": sift()}
    for name, view in [("Any turn, zoom of 2 to 4", views.zoomed), ("20% overlap", views.abutting)]:
        inputs = partial(views.planted_pairs, view, "test", PHOTOS, SEED)
        yield Case(name, inputs, contenders, accuracy, timed=10)
    yield Case(
        "Unrelated photographs",
        lambda: list(pairwise(data.photos("test", PHOTOS + 1))),
        contenders,
        false_alarms,
        timed=10,
    )

"""Groupwise alignment as a careful user builds it from the peers' pairwise calls.

Each returns (matrices in (row, col) order from item to template, aligned images).
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import cv2
import numpy as np

SWAP = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1.0]])
PULL = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@contextmanager
def over_items(threads):
    """Yield a `map`. Items side by side use the cores better than OpenCV's own threads do."""
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(threads) as pool:

        def spread(job, *lists):
            rows = list(zip(*lists, strict=True))
            size = -(-len(rows) // threads)
            parts = [rows[i : i + size] for i in range(0, len(rows), size)]
            done = (pool.map if threads > 1 else map)(lambda part: [job(*r) for r in part], parts)
            return [result for part in done for result in part]

        yield spread


def blur(image, sigma):
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma else image


def local_contrast(image):
    band = blur(image, 0.7) - blur(image, 4)
    return band / (np.sqrt(blur(band * band, 4)) + 0.02)


def pull(image, matrix, shape, border=cv2.BORDER_CONSTANT):
    return cv2.warpAffine(image, matrix[:2], shape[::-1], flags=PULL, borderMode=border)


def fix_gauge(poses):
    """Make the mean pose the identity, and the mean log-determinant 0."""
    poses = poses @ np.linalg.inv(poses.mean(0))
    poses[:, :2, :2] /= np.exp(np.log(np.abs(np.linalg.det(poses))).mean() / 2)
    return poses


def ecc_loop(images, threads, motion, blurs, window=None, contrast=False):
    """At each blur, twice: findTransformECC of each image to the mean over a central window."""
    shape = images.shape[1:]
    window = window or shape
    centred, cropped = np.eye(3), np.eye(3)
    centred[:2, 2] = (np.array(shape[::-1]) - 1) / 2
    cropped[:2, 2] = -(np.array(window[::-1]) - 1) / 2
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4)
    uncentred, uncropped = np.linalg.inv(centred), np.linalg.inv(cropped)

    def refine(template, image, start):
        try:
            found = cv2.findTransformECC(
                template, image, start[:2].copy(), motion, criteria, None, 1
            )[1]
        except cv2.error:
            return start[:2]
        determinant = found[0, 0] * found[1, 1] - found[0, 1] * found[1, 0]
        return found if 1 / 3 < determinant < 3 else start[:2]

    with over_items(threads) as spread:
        features = images.astype(np.float32)
        if contrast:
            features = spread(local_contrast, features)
        poses = np.tile(np.eye(3), (len(images), 1, 1))
        for sigma in blurs:
            level = spread(blur, features, [sigma] * len(images))
            for _ in range(2):
                warps = (centred @ poses @ cropped).astype(np.float32)
                mean = np.mean(spread(pull, level, warps, [window] * len(images)), axis=0)
                warps[:, :2] = spread(refine, [mean] * len(images), level, warps)
                poses = uncentred @ warps @ uncropped
                poses = fix_gauge(poses)
                if motion == cv2.MOTION_EUCLIDEAN:
                    left, _, right = np.linalg.svd(poses[:, :2, :2])
                    poses[:, :2, :2] = left @ right
        poses = centred @ poses @ uncentred
        aligned = np.array(spread(pull, images, poses, [shape] * len(images)))
    return SWAP @ np.linalg.inv(poses) @ SWAP, aligned


def stackreg_loop(images, threads, model, sigma, contrast=False):
    """Three rounds of pystackreg to the re-estimated mean. It has no threads of its own."""
    from pystackreg import StackReg

    cv2.setNumThreads(threads)
    shape = images.shape[1:]
    features = images.astype(np.float32)
    features = [blur(local_contrast(x) if contrast else x, sigma) for x in features]
    centred = np.eye(3)
    centred[:2, 2] = (np.array(shape[::-1]) - 1) / 2
    poses = np.tile(np.eye(3), (len(images), 1, 1))
    solver = StackReg(getattr(StackReg, model))
    for _ in range(3):
        moved = [
            pull(x, pose, shape, cv2.BORDER_REPLICATE)
            for x, pose in zip(features, poses, strict=True)
        ]
        mean = np.mean(moved, axis=0)
        poses = poses @ np.array([solver.register(mean, x).copy() for x in moved])
        poses = (
            centred @ fix_gauge(np.linalg.inv(centred) @ poses @ centred) @ np.linalg.inv(centred)
        )
    aligned = np.array([pull(x, pose, shape) for x, pose in zip(images, poses, strict=True)])
    return SWAP @ np.linalg.inv(poses) @ SWAP, aligned

"""Pairwise alignment as a careful user builds it from OpenCV.

Each returns the matrix in (row, col) order from template to image, or None if OpenCV gives up.
"""

from contextlib import suppress

import cv2
import numpy as np

from bench.peers import SWAP

MOTIONS = {
    "translation": cv2.MOTION_TRANSLATION,
    "affine": cv2.MOTION_AFFINE,
    "homography": cv2.MOTION_HOMOGRAPHY,
}
CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-5)
LEVELS = 4


def ecc(template, image, start, model="homography"):
    """One level, with no blur, in (x, y). Returns None where OpenCV raises."""
    found, rows = np.array(start / start[2, 2], np.float32), 3 if model == "homography" else 2
    with suppress(cv2.error):
        found[:rows] = cv2.findTransformECC(
            template, image, found[:rows], MOTIONS[model], CRITERIA, None, 1
        )[1]
        return found
    return None


def ecc_pyramid(template, image):
    """From coincident centres: translation, affine and homography at the top, then homography."""
    levels = [(template.astype(np.float32), image.astype(np.float32))]
    while len(levels) < LEVELS:
        levels.append(tuple(map(cv2.pyrDown, levels[-1])))
    pose = np.eye(3)
    pose[:2, 2] = (np.array(image.shape) - template.shape)[::-1] / 2
    for level in reversed(range(LEVELS)):
        scale = np.diag([2.0**level, 2.0**level, 1])
        for model in MOTIONS if level == LEVELS - 1 else ["homography"]:
            found = ecc(*levels[level], np.linalg.inv(scale) @ pose @ scale, model)
            if found is not None:
                pose = scale @ found @ np.linalg.inv(scale)
    return None if found is None else SWAP @ pose @ SWAP


def sift_homography(template, image, **settings):
    """In (x, y), or None. `settings` are SIFT's."""
    sift = cv2.SIFT_create(**{"contrastThreshold": 0.01, **settings}, enable_precise_upscale=True)
    (here, these), (there, those) = (sift.detectAndCompute(x, None) for x in (template, image))
    if min(len(here), len(there)) < 4:
        return None
    nearest = cv2.BFMatcher().knnMatch(these, those, k=2)
    matches = [best for best, second in nearest if best.distance < 0.8 * second.distance]
    if len(matches) < 4:
        return None
    points = np.float32([(here[m.queryIdx].pt, there[m.trainIdx].pt) for m in matches])
    return cv2.findHomography(points[:, 0], points[:, 1], cv2.USAC_MAGSAC, 3.0)[0]


def sift_ecc(template, image):
    """SIFT and MAGSAC, refined by ECC; the ECC pyramid if SIFT finds nothing."""
    start = sift_homography(template, image)
    if start is None:
        return ecc_pyramid(template, image)
    found = ecc(template.astype(np.float32), image.astype(np.float32), start)
    return SWAP @ (start if found is None else found) @ SWAP


def ecc_multiscale(template, image, model):
    """OpenCV's own pyramid at its defaults, for images of one size."""
    settings = cv2.ECCParameters()
    settings.motionType = MOTIONS[model]
    found, rows = np.eye(3, dtype=np.float32), 3 if model == "homography" else 2
    with suppress(cv2.error):
        found[:rows] = cv2.findTransformECCMultiScale(template, image, found[:rows], settings)[1]
        return SWAP @ found @ SWAP
    return None

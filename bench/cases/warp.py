"""`warp` against cv2.warpAffine in 2-D, and scipy.ndimage.affine_transform in 3-D."""

from functools import partial

import cv2
import numpy as np
from scipy import ndimage

import pycongeal as pc
from bench import planted
from bench.harness import Case


def problems(shape, dtype, degrees, channels=()):
    def make():
        rng = np.random.default_rng(0)
        image = rng.uniform(0, 255, (*shape, *channels)).astype(dtype)
        poses = planted.random_poses(4, shape, rng, shift=5, degrees=degrees, scale=degrees / 300)
        return [(image, pc.Transform(pose)) for pose in poses]

    return make


def with_ours(problem, threads, order=1):
    return pc.warp(*problem, order=order, workers=threads)


def with_opencv(problem, threads, order=1):
    image, transform = problem
    cv2.setNumThreads(threads)
    flags = {0: cv2.INTER_NEAREST, 1: cv2.INTER_LINEAR}[order]
    return cv2.warpAffine(image, transform.to_opencv()[:2], image.shape[1::-1], flags=flags)


def with_scipy(problem, _threads, order=1):
    image, transform = problem
    if image.ndim > transform.ndim:
        return np.stack(
            [with_scipy((plane, transform), 1) for plane in np.moveaxis(image, -1, 0)], -1
        )
    return ndimage.affine_transform(image, transform.inverse.matrix, order=order)


def difference(inputs, outputs):
    (image, transform), found = inputs[0], outputs[0]
    middle = tuple(slice(n // 4, -n // 4) for n in image.shape[: transform.ndim])
    worst = np.abs(found[middle].astype(float) - with_scipy(inputs[0], 1)[middle]).max()
    return f"within {worst:.1g} of SciPy"


def agreement(inputs, outputs):
    middle = tuple(slice(n // 4, -n // 4) for n in outputs[0].shape)
    return f"{(outputs[0] == with_scipy(inputs[0], 1, 0))[middle].mean():.2%} as SciPy's"


def nearest(shape, dtype, **peer):
    calls = {
        name: partial(call, order=0) for name, call in {"pycongeal": with_ours, **peer}.items()
    }
    name = f"{' x '.join(map(str, shape))} {dtype}, +-10 degrees, nearest"
    return Case(name, problems(shape, dtype, 10), calls, agreement, timed=2)


def cases():
    flat = {"pycongeal": with_ours, "OpenCV": with_opencv}
    for dtype in ("uint8", "float32"):
        for side, degrees in [(256, 10), (1000, 0), (1000, 10), (1000, 45), (4000, 10)]:
            name = f"{side} x {side} {dtype}, " + (f"+-{degrees} degrees" if degrees else "shift")
            yield Case(name, problems((side, side), dtype, degrees), flat, difference, timed=4)
        name = f"1000 x 1000 colour {dtype}, +-10 degrees"
        yield Case(name, problems((1000, 1000), dtype, 10, (3,)), flat, difference, timed=4)
        deep = {"pycongeal": with_ours, "SciPy": with_scipy}
        name = f"160 x 192 x 160 {dtype}, +-10 degrees"
        yield Case(name, problems((160, 192, 160), dtype, 10), deep, difference, timed=2)
    yield nearest((1000, 1000), "uint8", OpenCV=with_opencv)
    yield nearest((1000, 1000), "int32", OpenCV=with_opencv)
    yield nearest((160, 192, 160), "int32", SciPy=with_scipy)

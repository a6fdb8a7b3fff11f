"""The core against a slow, plain congealer that differentiates the entropy numerically."""

import numpy as np
import pytest
from scipy import ndimage, optimize

import pycongeal as pc
from bench import planted

SHAPE = (26, 34)
GRID = np.stack(np.indices(SHAPE), -1).astype(float)
CENTRE = (np.array(SHAPE) - 1) / 2


def blobs(count=6):
    """Soft-edged shapes in two values that differ a little, so that no pose fits exactly."""
    rng = np.random.default_rng(3)
    shapes = []
    for pose in planted.random_poses(count, SHAPE, rng, shift=1.5, degrees=8):
        y, x = np.moveaxis(planted.move(pose, GRID) - CENTRE, -1, 0)
        a, b = rng.uniform(0.93, 1.07, 2)
        distance = np.minimum(np.hypot(y + 2, x / 2.2) - 4.5 * a, np.hypot(y - 4, x - 6) - 4 * b)
        shapes.append(1 / (1 + np.exp(2.5 * distance)))
    return np.array(shapes)


def pull(image, matrix, order=1):
    places = np.moveaxis(planted.move(np.linalg.inv(matrix), GRID), -1, 0)
    return ndimage.map_coordinates(image, places, order=order).clip(0, 1)


def rigid(row, col, turn):
    return (
        pc.Transform.translation((row, col)) @ pc.Transform.rotation(turn * 6, center=CENTRE)
    ).matrix


def cost(stack, criterion):
    return planted.binary_entropy(stack * 255) if criterion == "entropy" else stack.var(0).mean()


def reference(images, criterion):
    def matrices(flat):
        parameters = flat.reshape(-1, 3)
        return [rigid(*p) for p in parameters - parameters.mean(0)]

    def objective(flat):
        # Cubic, since linear resampling blurs, and so would reward whole-pixel shifts.
        moved = [pull(x, m, order=3) for x, m in zip(images, matrices(flat), strict=True)]
        return 100 * cost(np.array(moved), criterion)

    start = np.random.default_rng(0).normal(0, 0.1, 3 * len(images))
    best = optimize.minimize(
        objective, start, method="L-BFGS-B", options={"eps": 1e-3, "maxiter": 30}
    )
    return np.array(matrices(best.x))


@pytest.mark.parametrize("criterion", ["entropy", "variance"])
def test_same_optimum_as_numerical_descent(criterion):
    images = blobs()
    expected = reference(images, criterion)
    result = pc.congeal(images, model="rigid", criterion=criterion)
    assert result.ok.all()
    assert planted.errors(result.transforms, expected, SHAPE).max() < 0.15
    before, theirs = (
        cost(images, criterion),
        cost(np.array(list(map(pull, images, expected))), criterion),
    )
    assert before - cost(result.aligned, criterion) > 0.97 * (before - theirs)


def test_reported_entropy_is_that_of_the_stacks():
    result = pc.congeal(blobs(), model="rigid", mask=np.pad(np.ones((18, 26)), 4))
    expected = planted.binary_entropy(result.aligned[:, 4:-4, 4:-4] * 255)
    assert result.entropy[-1] == pytest.approx(expected, rel=0.02)

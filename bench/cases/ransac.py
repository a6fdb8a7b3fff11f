"""`points.ransac` against OpenCV, PoseLib and Open3D, all with the same threshold and confidence.

A contender returns (matrix or None, whether it reports success).
"""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import open3d as o3d
import poselib
from scipy.spatial.transform import Rotation

import pycongeal as pc
from bench import data
from bench.harness import Case

PIXELS = 3.0
CONFIDENCE = 0.999
ITERATIONS = 10_000
SHUFFLES = 10
# Defaults were chosen on these same pairs, in other shuffles.
SEED = 2027
SOURCES = {
    "homogr": "github.com/danini/magsac, data/homography",
    "evd": "github.com/danini/magsac, data/homography/extremeview",
    "oxford_sift": "OpenCV's SIFT on the Oxford and HPatches pairs, with a ratio under 0.9",
}


class Problem(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    checks: tuple[np.ndarray, np.ndarray]
    """Source points and where they belong."""
    quality: np.ndarray | None = None


def move(matrix, points):
    moved = points @ matrix[:, :-1].T + matrix[:, -1]
    return moved[:, :-1] / moved[:, -1:]


def check_points(pair):
    """The marked points, the labelled inliers, or a grid over the overlap."""
    if "val1" in pair:
        return pair["val1"], pair["val2"]
    if "inlier" in pair:
        return pair["x1"][pair["inlier"]], pair["x2"][pair["inlier"]]
    grid = np.mgrid[0:1:20j, 0:1:20j].reshape(2, -1).T * (pair["size1"] - 1)
    moved = move(pair["H"], grid)
    seen = ((moved >= 0) & (moved <= pair["size2"] - 1)).all(1)
    return grid[seen], moved[seen]


def real(name, seed=SEED):
    rng, problems = np.random.default_rng(seed), []
    pairs = [
        dict(np.load(path))
        for path in sorted(data.locate(f"images/matches/{name}", SOURCES[name]).glob("*.npz"))
    ]
    for pair in pairs * SHUFFLES:
        order = rng.permutation(len(pair["x1"]))
        source, target = (pair[side][order].astype(float) for side in ("x1", "x2"))
        quality = -pair["ratio"][order] if "ratio" in pair else None
        problems.append(Problem(source, target, check_points(pair), quality))
    return problems


def planted(model, dims, count, share):
    """Matches in a box of side 300, of which `share` are right to within a noise of 1."""
    rng, problems = np.random.default_rng(SEED), []
    for _ in range(20):
        turn = Rotation.random(random_state=rng) if dims == 3 else None
        turn = turn or Rotation.from_euler("z", rng.uniform(0, 2 * np.pi))
        linear = turn.as_matrix()[:dims, :dims]
        if model != "rigid":
            linear = linear * rng.uniform(0.7, 1.4, dims if model == "affine" else 1)
        source = rng.uniform(0, 300, (count, dims))
        truth = source @ linear.T + rng.uniform(-100, 100, dims)
        target = truth + rng.normal(0, 1, truth.shape)
        wrong = rng.permutation(count)[round(share * count) :]
        target[wrong] = target[rng.permutation(wrong)]
        problems.append(Problem(source, target, (source, truth)))
    return problems


def ours(problem, threads, ranked=False, **options):
    quality = problem.quality if ranked else None
    result = pc.points.ransac(*problem[:2], quality=quality, workers=threads, **options)
    return result.best_guess and result.best_guess.matrix, result.ok


def magsac(problem, threads):
    cv2.setNumThreads(threads)
    matrix, _ = cv2.findHomography(
        *problem[:2], cv2.USAC_MAGSAC, PIXELS, maxIters=ITERATIONS, confidence=CONFIDENCE
    )
    return matrix, matrix is not None


def with_poselib(problem, _threads):
    options = {"max_reproj_error": PIXELS, "max_iterations": ITERATIONS, "success_prob": CONFIDENCE}
    matrix, info = poselib.estimate_homography(*problem[:2], options)
    return matrix, info["num_inliers"] > 0


def opencv_affine(problem, threads, estimate, method=cv2.RANSAC):
    cv2.setNumThreads(threads)
    rows, _ = estimate(*problem[:2], None, method, PIXELS, ITERATIONS, CONFIDENCE)
    return (None, False) if rows is None else (np.vstack([rows, [0, 0, 1]]), True)


def with_open3d(problem, threads, iterations):
    o3d.utility.set_max_threads(threads)
    o3d.utility.random.seed(SEED)
    tools = o3d.pipelines.registration
    rows = np.arange(len(problem.source), dtype=np.int32)
    result = tools.registration_ransac_based_on_correspondence(
        *(o3d.geometry.PointCloud(o3d.utility.Vector3dVector(side)) for side in problem[:2]),
        o3d.utility.Vector2iVector(np.c_[rows, rows]),
        PIXELS,
        checkers=[
            tools.CorrespondenceCheckerBasedOnEdgeLength(0.9),
            tools.CorrespondenceCheckerBasedOnDistance(PIXELS),
        ],
        criteria=tools.RANSACConvergenceCriteria(iterations, CONFIDENCE),
    )
    return np.array(result.transformation), result.fitness > 0


def error(problem, matrix):
    if matrix is None:
        return np.inf
    with np.errstate(all="ignore"):
        distances = np.linalg.norm(move(matrix, problem.checks[0]) - problem.checks[1], axis=1)
    return np.nan_to_num(distances.mean(), nan=np.inf)


def accuracy(problems, outputs):
    errors = np.array([error(p, found) for p, (found, _) in zip(problems, outputs, strict=True)])
    right, ok = errors < 5, np.array([success for _, success in outputs])
    return (
        f"median {np.median(errors):.3f}, {right.mean():.1%} under 5; "
        f"{(ok & ~right).sum()} wrong but ok, {(right & ~ok).sum()} right but not, of {len(ok)}"
    )


def cases():
    for name, pairs in [("homogr", 16), ("evd", 15), ("oxford_sift", 35)]:
        contenders = {
            "pycongeal": partial(ours, max_iterations=ITERATIONS),
            "pycongeal, 100,000 samples (default)": ours,
            "pycongeal, with `quality`": partial(ours, max_iterations=ITERATIONS, ranked=True),
            "OpenCV USAC_MAGSAC": magsac,
            "PoseLib": with_poselib,
        }
        if name == "homogr":
            del contenders["pycongeal, with `quality`"]
        yield Case(f"homography, {name}", partial(real, name), contenders, accuracy, 3 * pairs)

    for model, estimate in [
        ("similarity", cv2.estimateAffinePartial2D),
        ("affine", cv2.estimateAffine2D),
    ]:
        contenders = {
            "pycongeal": partial(ours, model=model, max_iterations=ITERATIONS),
            "OpenCV RANSAC": partial(opencv_affine, estimate=estimate),
        }
        if model == "affine":
            contenders["OpenCV USAC_MAGSAC"] = partial(
                opencv_affine, estimate=estimate, method=cv2.USAC_MAGSAC
            )
        for share in (0.5, 0.1):
            name = f"2-D {model}, 1,000 matches, {share:.0%} right"
            yield Case(name, partial(planted, model, 2, 1000, share), contenders, accuracy, 10)

    for share, iterations in [(0.5, 100_000), (0.1, 100_000), (0.02, 1_000_000)]:
        contenders = {
            "pycongeal": partial(ours, max_iterations=iterations),
            "Open3D": partial(with_open3d, iterations=iterations),
        }
        name = f"3-D rigid, 5,000 matches, {share:.0%} right"
        yield Case(name, partial(planted, "rigid", 3, 5000, share), contenders, accuracy)

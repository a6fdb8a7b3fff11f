"""`points.icp` against small_gicp and Open3D, all with the same voxel size and distance."""

from functools import partial

import numpy as np

import pycongeal as pc
from bench import scan_peers, scans
from bench.harness import Case

STARTS = 3


def problems(case):
    return [(case.pair(), start) for start in case.starts(STARTS)]


def ours(case, metric, problem, threads):
    pair, start = problem
    found = pc.points.icp(
        pair.source,
        pair.target,
        init=pc.Transform(start),
        metric=metric,
        voxel_size=case.voxel,
        max_distance=case.max_distance,
        workers=threads,
    )
    return found.best_guess.matrix, found.ok


def accuracy(inputs, outputs):
    errors = [pair.error(matrix) for (pair, _), (matrix, _) in zip(inputs, outputs, strict=True)]
    degrees, distance = np.mean(errors, axis=0)
    ok = sum(success for _, success in outputs)
    return f"{degrees:.2f} degrees, {1e3 * distance:.3g} mm; {ok} of {len(outputs)} ok"


def cases():
    calls = {
        "pycongeal": ours,
        "small_gicp": scan_peers.small_gicp_icp,
        "Open3D": scan_peers.open3d_icp,
    }
    for name, case in scans.LOCAL.items():
        for metric in ("gicp", "plane", "point"):
            contenders = {who: partial(call, case, metric) for who, call in calls.items()}
            yield Case(f"{name}, {metric}", partial(problems, case), contenders, accuracy, 2)

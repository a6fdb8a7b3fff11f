"""`points.register`, with default options, against KISS-Matcher and Open3D on real scans."""

from functools import partial

import pycongeal as pc
from bench import scan_peers, scans
from bench.harness import Case

POSES = 20


def posed(load):
    pair = load()
    return [pair.posed(seed) for seed in range(POSES)]


def unrelated():
    return [pair.posed(seed) for seed in range(2) for pair in scans.unrelated()]


def ours(pair, threads, **options):
    found = pc.points.register(pair.source, pair.target, workers=threads, **options)
    return found.best_guess and found.best_guess.matrix, found.ok


def outcomes(pairs, outputs):
    found = [
        (matrix is not None and pair.is_right(matrix), ok)
        for pair, (matrix, ok) in zip(pairs, outputs, strict=True)
    ]
    return (
        f"{sum(right for right, _ in found)} of {len(found)} right, "
        f"{found.count((True, True))} right and ok, {found.count((False, True))} wrong but ok"
    )


def cases():
    both = {"pycongeal": ours, "KISS-Matcher": scan_peers.kiss}
    for name, load in scans.PAIRS.items():
        yield Case(name, partial(posed, load), both, outcomes)
    yield Case("unrelated pairs", unrelated, both, outcomes)

    methods = {
        f'`method="{method}"`': partial(ours, method=method)
        for method in ("ransac", "clique", "hough", "hashing")
    }
    yield Case(
        "each method, bunny 045 to 000",
        partial(posed, partial(scans.bunny, "bun045", "bun000")),
        methods | {"Open3D FPFH + RANSAC": scan_peers.open3d_ransac},
        outcomes,
    )

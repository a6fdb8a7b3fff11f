"""`align` with and without learning, against OpenCV's ECC and SIFT.

A contender returns (matrix or None, whether it reports success). The case with lighting at +-32 px
also draws docs/images/corner_error.png.
"""

from functools import partial
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

import pycongeal as pc
from bench import pair_peers, pairs
from bench.harness import Case

PLOT = Path(__file__).parents[2] / "docs" / "images" / "corner_error.png"
# Defaults were chosen on the training photographs, and on other draws of the Oxford pairs.
SEED = 2027
PAIRS = 2000
# The peers are slow, so where they are not plotted they see only the first pairs.
PEER_PAIRS = 500


def numbered(make, *arguments):
    return lambda: list(enumerate(make(*arguments, seed=SEED)))


def ours(**options):
    def call(problem, threads):
        _, (template, image, _) = problem
        result = pc.align(template, image, workers=threads, **options)
        return result.best_guess, result.ok

    return call


def peer(method, limit=PAIRS):
    def call(problem, threads):
        number, (template, image, _) = problem
        if number >= limit:
            return None
        cv2.setNumThreads(threads)
        found = method(template, image)
        return found, found is not None

    return call


def contenders(peer_pairs):
    return {
        "pycongeal": ours(),
        'pycongeal, `method="lk"`': ours(method="lk"),
        "ECC pyramid": peer(pair_peers.ecc_pyramid, peer_pairs),
        "SIFT + ECC": peer(pair_peers.sift_ecc, peer_pairs),
    }


def outcomes(problems, outputs):
    """The corner error and the reported success of each pair that was attempted."""
    rows = [
        (pairs.corner_error(output[0], truth, template.shape), output[1])
        for (_, (template, _, truth)), output in zip(problems, outputs, strict=True)
        if output is not None
    ]
    return map(np.array, zip(*rows, strict=True))


def accuracy(problems, outputs, curves=None):
    errors, ok = outcomes(problems, outputs)
    right = errors < 1
    sample = f" (first {len(errors)})" if len(errors) < len(problems) else ""
    if curves is not None:
        curves.append(errors)
    return (
        f"{right.mean():.2%} under 1 px, {(errors < 0.1).mean():.1%} under 0.1 px; "
        f"{(ok & (errors > 3)).mean():.2%} ok but over 3 px; "
        f"{ok[right].mean():.1%} of the right ok{sample}"
    )


def false_alarms(problems, outputs):
    _, ok = outcomes(problems, outputs)
    return f"{ok.sum()} of {len(ok)} ok"


def precision(problems, outputs):
    errors, _ = outcomes(problems, outputs)
    return f"mean {errors.mean():.4f} px, worst {errors.max():.4f}"


def unrelated(count, seed):
    """Each template against the image of the next photograph."""
    related = pairs.synthetic("test", count + 1, 32, True, seed)
    return [(template, image, truth) for (template, _, truth), (_, image, _) in pairwise(related)]


def plot(curves):
    from matplotlib.figure import Figure

    figure = Figure((7, 4.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    limits = np.geomspace(0.003, 30, 400)
    styles = [("#0072b2", "-"), ("#0072b2", "--"), ("#009e73", "-"), ("#d55e00", "-")]
    for (name, errors), (colour, line) in zip(curves.items(), styles, strict=True):
        shares = 100 * (errors < limits[:, None]).mean(1)
        label = f"{name.replace('`', '')}: {(errors < 1).mean():.1%} under 1 px"
        axes.semilogx(limits, shares, line, color=colour, label=label)
    axes.set(
        title=f"{len(errors):,} pairs, corners moved by up to 32 px, lighting and noise",
        xlabel="Mean corner error (px)",
        ylabel="Pairs with a smaller error (%)",
        xlim=limits[[0, -1]],
        ylim=(0, 101),
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(PLOT)


def cases():
    synthetic = partial(numbered, pairs.synthetic, "test", PAIRS)
    curves, everyone = [], contenders(PAIRS)
    recorded = partial(accuracy, curves=curves)
    yield Case("+-32 px, lighting and noise", synthetic(32, True), everyone, recorded, timed=200)
    if curves:
        plot(dict(zip(everyone, curves, strict=True)))
    for name, inputs in [
        ("+-32 px, clean", synthetic(32, False)),
        ("+-42 px, lighting and noise", synthetic(42, True)),
        ("Real Oxford pairs", numbered(pairs.oxford, PAIRS)),
    ]:
        yield Case(name, inputs, contenders(PEER_PAIRS), accuracy, timed=50)
    yield Case("Unrelated pairs", numbered(unrelated, 500), contenders(100), false_alarms, timed=10)
    for side, count in [(512, 8), (2048, 2)]:
        for model in pair_peers.MOTIONS:
            yield Case(
                f"{side} x {side}, {model}",
                numbered(pairs.large, side, model, count),
                {
                    "pycongeal": ours(model=model),
                    'pycongeal, `method="lk"`': ours(model=model, method="lk"),
                    "findTransformECCMultiScale": peer(
                        partial(pair_peers.ecc_multiscale, model=model)
                    ),
                },
                precision,
                timed=count // 2,
            )

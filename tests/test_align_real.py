"""`align` by the benchmark's protocol, on the training photographs: the others are held out."""

from itertools import pairwise

import numpy as np
import pytest

import pycongeal as pc
from bench import pairs


def outcomes(problems, **options):
    results = [pc.align(template, image, **options) for template, image, _ in problems]
    errors = [
        pairs.corner_error(result.best_guess, truth, template.shape)
        for result, (template, _, truth) in zip(results, problems, strict=True)
    ]
    return np.array(errors), np.array([result.ok for result in results])


@pytest.mark.parametrize(
    ("make", "method", "share"),
    [
        (lambda: pairs.synthetic("train", 150, 32, True), "auto", 0.97),
        (lambda: pairs.synthetic("train", 50, 32, True), "lk", 0.9),
        (lambda: pairs.synthetic("train", 50, 42, True), "auto", 0.92),
        (lambda: pairs.oxford(52), "auto", 0.96),
    ],
    ids=["lighting", "no learning", "far", "oxford"],
)
def test_most_are_found_and_the_rest_are_flagged(make, method, share):
    errors, ok = outcomes(make(), method=method)
    assert (ok & (errors < 1)).mean() >= share
    assert not (ok & (errors > 3)).any()


def test_unrelated_photographs_are_flagged():
    problems = pairs.synthetic("train", 40, 32, True)
    assert not any(pc.align(one[0], other[1]).ok for one, other in pairwise(problems))


@pytest.mark.parametrize("model", pairs.LARGE_MOTIONS)
def test_large_photographs(model):
    errors, ok = outcomes(pairs.large(512, model, 2), model=model)
    assert ok.all()
    assert errors.mean() <= 0.03

"""`align` by the benchmark's protocol."""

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
        (lambda: pairs.synthetic("test", 400, 32, True), "auto", 0.99),
        (lambda: pairs.synthetic("test", 100, 32, True), "lk", 0.97),
        (lambda: pairs.synthetic("test", 200, 42, True), "auto", 0.97),
        (lambda: pairs.oxford(400), "auto", 0.98),
    ],
    ids=["lighting", "no learning", "far", "oxford"],
)
def test_most_are_found_and_the_rest_are_flagged(make, method, share):
    errors, ok = outcomes(make(), method=method)
    assert (errors < 1).mean() >= share
    assert ok[errors < 1].mean() >= 0.98
    assert not (ok & (errors > 3)).any()


def test_photographs_with_little_detail():
    """The training photographs hold skies and graphics, where a corner can be a guess."""
    errors, ok = outcomes(pairs.synthetic("train", 430, 32, True))
    assert (ok & (errors < 1)).mean() >= 0.96
    assert (ok & (errors > 3)).mean() <= 0.005


def test_unrelated_photographs_are_flagged():
    problems = pairs.synthetic("train", 40, 32, True)
    assert not any(pc.align(one[0], other[1]).ok for one, other in pairwise(problems))


@pytest.mark.parametrize("model", pairs.LARGE_MOTIONS)
def test_large_photographs(model):
    errors, ok = outcomes(pairs.large(512, model, 2), model=model)
    assert ok.all()
    assert errors.mean() <= 0.03

"""Faint scenes that drift behind a pattern, and sets with no pattern that could pass for one."""

from collections import Counter
from itertools import product

import numpy as np

import pycongeal as pc
from bench import data, planted, sensor
from bench.harness import Case

SHAPE = (128, 160)
# Frames, pixels of drift, and the scene's contrast and photons in a pixel.
TRIALS = list(product((2, 3, 4, 10, 50), (1, 3, 8, 25), ((0.05, 2000), (0.15, 300), (0.15, 2e4))))


def drifting(kinds):
    rng, inputs = np.random.default_rng(0), []
    for photo, (count, length, light) in zip(data.photos("test", len(TRIALS)), TRIALS, strict=True):
        poses, fixed = sensor.drift(count, length, rng), sensor.pattern(kinds, SHAPE, rng)
        bleaching = 0.6 * (count == 50)
        inputs.append(
            (sensor.film(1.0 * photo, poses, SHAPE, fixed, rng, *light, bleaching), poses)
        )
    return inputs


def at_rest(make):
    rng, inputs = np.random.default_rng(0), []
    for photo, (count, length, _) in zip(data.photos("test", len(TRIALS)), TRIALS, strict=True):
        frames = make(photo[: SHAPE[0], : SHAPE[1]] / 255, count, length, rng)
        inputs.append((frames, np.tile(np.eye(3), (count, 1, 1))))
    return inputs


def crossed(still, count, length, rng):
    return sensor.crossed(still, planted.texture((40, 40), rng), count, length, rng)


def by_set(call):
    def run(one, threads):
        result = call(one[0], threads)
        return [t.matrix for t in result.transforms], np.array(result.ok), one[1]

    return run


def by_pair(one, threads):
    result = pc.align(one[0][-1], one[0][0], model="rigid", workers=threads)
    found = [np.eye(3), result.transform.matrix if result.ok else np.eye(3)]
    return found, np.full(2, result.ok), one[1][[0, -1]]


def outcome(found, ok, poses) -> str:
    error = sensor.worst_error(np.array(found)[ok], poses[ok], SHAPE) if ok.sum() > 1 else 0
    return "far" if error > 1.5 else "near" if error > 0.5 else "right" if ok.all() else "flagged"


def quality(_inputs, outputs) -> str:
    counts = Counter(outcome(*output) for output in outputs)
    return " / ".join(str(counts[name]) for name in ("right", "flagged", "near", "far"))


CONTENDERS = {
    "congeal": by_set(lambda frames, threads: pc.congeal(frames, model="rigid", workers=threads)),
    "align, first and last": by_pair,
    "compound": by_set(lambda frames, threads: pc.compound(frames, method="mean", workers=threads)),
}


def cases():
    patterns = {"no pattern": (), **{kind: (kind,) for kind in sensor.KINDS}, "all": sensor.KINDS}
    for name, kinds in patterns.items():
        yield Case(name.capitalize(), lambda kinds=kinds: drifting(kinds), CONTENDERS, quality, 1)
    for name, make in {"an object": crossed, "crawling cells": sensor.crawling}.items():
        yield Case(f"At rest, {name}", lambda make=make: at_rest(make), CONTENDERS, quality, 1)

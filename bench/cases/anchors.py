"""`find_anchors` on real brains, and `locate` in subjects left out, against random points."""

import dataclasses
import itertools
from functools import cache

import numpy as np
from scipy import ndimage

import pycongeal as pc
from bench import anchors as measures
from bench import mri
from bench.harness import Case

COUNT = 20
TOLERANCE = 1.5  # mm
RMS = (3, 4, 5)  # mm
# The loader, how many subjects make the anchors, the first and the number of those left out, and
# how many deformations each gets. No default was chosen on those left out.
SETS = {"OASIS": (mri.oasis, 12, (12, 3), 3), "IXI": (mri.ixi, 15, (16, 8), 1)}


@cache
def study(name):
    load, known, _, _ = SETS[name]
    scans, labels = load(0, known)
    return pc.congeal(scans), labels


@cache
def chosen(name):
    return pc.find_anchors(study(name)[0], count=COUNT)


@cache
def at_random(name):
    """Anchors at random places 6 mm or more inside the brain."""
    fit, labels = study(name)
    brain = pc.warp(labels[0], fit.transforms[0], like=fit.template, order=0)
    inside = ndimage.binary_erosion(ndimage.binary_closing(brain.dataobj), iterations=3)
    points = measures.random_points(inside, brain.affine, COUNT, chosen(name).window, seed=0)
    return pc.find_anchors(fit, points=points)


def left_out(name):
    load, _, which, repeats = SETS[name]
    subjects = [*zip(*load(*which), strict=True)]
    trials = zip([one for one in subjects for _ in range(repeats)], itertools.cycle(RMS))
    return [
        (scan, labels, *measures.deformed(scan, labels, rms, seed))
        for seed, ((scan, labels), rms) in enumerate(trials)
    ]


@dataclasses.dataclass
class Locator:
    """Locates one kind of anchors; or, if not `local`, places them by their affine fit alone."""

    name: str
    kind: object
    local: bool = True

    def locate(self, scan, threads=None):
        anchors = self.kind(self.name)
        located = anchors.locate(scan, workers=threads)
        if self.local:
            return located
        points = located.best_guess.inverse(anchors.points)
        return dataclasses.replace(located, points=points)

    def known_labels(self):
        (fit, labels), anchors = study(self.name), self.kind(self.name)
        places = anchors.item_points if self.local else [anchors.points] * len(labels)
        return [
            measures.labels_around(one, t.inverse(points), t.matrix)
            for one, t, points in zip(labels, fit.transforms, places, strict=True)
        ]

    def __call__(self, trial, threads):
        return self, self.locate(trial[2], threads)


def followed(trials, outputs):
    locator, misses, around = outputs[0][0], [], []
    for (scan, labels, _, to_plain), (_, bent) in zip(trials, outputs, strict=True):
        plain = locator.locate(scan)
        misses.append(measures.misses(plain, bent, to_plain))
        around.append(measures.labels_around(labels, plain.points, plain.best_guess.matrix))
    at, near = measures.label_agreement(locator.known_labels(), around)
    ok = np.mean([bent.ok for _, bent in outputs])
    return (
        f"{np.mean(np.less(misses, TOLERANCE)):.1%} within {TOLERANCE} mm, median "
        f"{np.median(misses):.2f}; same label {at:.0%}, nearby {near:.0%}; {ok:.0%} of scans ok"
    )


def find(fit, threads):
    return pc.find_anchors(fit, count=COUNT, workers=threads)


def described(_fits, outputs):
    anchors = outputs[0]
    return f"{len(anchors)} anchors, scores {anchors.scores[-1]:.2f} to {anchors.scores[0]:.2f}"


def cases():
    for name, (_, known, (_, count), _) in SETS.items():
        yield Case(
            f"{name}, find in {known}",
            lambda name=name: [study(name)[0]],
            {"pycongeal": find},
            described,
        )
        contenders = {
            "pycongeal": Locator(name, chosen),
            "at random points": Locator(name, at_random),
            "the affine fit alone": Locator(name, chosen, local=False),
        }
        title = f"{name}, locate in {count} others, bent by 3-5 mm"
        yield Case(title, lambda name=name: left_out(name), contenders, followed)

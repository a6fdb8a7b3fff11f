"""Learning from one example, alignment before recognition, and congealing under a scorer."""

import numpy as np

import pycongeal as pc
from bench import data, planted, recognition
from bench.harness import Case


def classify(task, threads, **options):
    classifier = pc.OneShotClassifier(workers=threads).fit(task.examples, task.labels, **options)
    return classifier.predict(task.tests)


CLASSIFIERS = {
    "OneShotClassifier": classify,
    "the same, with support": lambda task, threads: classify(task, threads, support=task.support),
    "pixel nearest neighbour": lambda task, _: recognition.nearest_neighbour(task),
}


def accuracy(tasks, answers):
    shares = [100 * np.mean(got == task.truth) for task, got in zip(tasks, answers, strict=True)]
    return f"{np.mean(shares):.1f}% ± {np.std(shares, ddof=1) / len(shares) ** 0.5:.1f}"


def recovery(perturbed, aligned):
    clean = recognition.leave_one_out(data.orl_faces())
    before, after = (np.mean([*map(recognition.leave_one_out, s)]) for s in (perturbed, aligned))
    share = (after - before) / (clean - before)
    return f"{after:.1%} (unperturbed {clean:.1%}); {share:.0%} recovered"


class MeanImage:
    """The simplest scorer, so that the time is nearly all the search's."""

    def fit(self, aligned):
        self.mean = aligned.mean(0)

    def score(self, aligned):
        residuals = (aligned - self.mean).reshape(len(aligned), -1)
        return -np.einsum("ij,ij->i", residuals, residuals)


def entropy(_, results):
    return f"{np.mean([planted.binary_entropy(result.aligned) for result in results]):.3f} bits"


def cases():
    for name, tasks in {
        "Digits, 10 classes, 1 example": lambda: recognition.digit_tasks(40),
        "Digits, 5 classes, 1 example": lambda: recognition.digit_tasks(40, ways=5, tests=25),
        "Digits, 10 classes, 5 examples": lambda: recognition.digit_tasks(10, shots=5, tests=20),
        "Faces, 20 classes, 1 example": lambda: recognition.face_tasks(10),
    }.items():
        yield Case(name, tasks, CLASSIFIERS, accuracy, timed=1)
    yield Case(
        "Perturbed faces",
        lambda: [recognition.perturbed_faces(seed) for seed in range(10, 15)],
        {
            "congeal, template out of view": lambda faces, n: (
                pc.congeal(faces, fill="template", workers=n).aligned
            ),
            "congeal, black out of view": lambda faces, n: pc.congeal(faces, workers=n).aligned,
            "no alignment": lambda faces, _: faces.copy(),
        },
        recovery,
        timed=1,
    )
    yield Case(
        "Digits under a scorer",
        lambda: [data.digits(digit, 200) for digit in range(10)],
        {
            "congeal_with, mean image": lambda x, n: pc.congeal_with(x, MeanImage(), workers=n),
            "congeal": lambda x, n: pc.congeal(x, workers=n),
        },
        entropy,
        timed=1,
    )

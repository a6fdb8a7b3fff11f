"""Recognition tasks, and nearest neighbour on raw pixels."""

from typing import NamedTuple

import numpy as np

from bench import data, planted


class Task(NamedTuple):
    examples: np.ndarray
    labels: np.ndarray
    tests: np.ndarray
    truth: np.ndarray
    support: tuple[np.ndarray, np.ndarray]


def _labelled(images, classes):
    """Images of shape (class, count, rows, cols) along one axis, and their labels."""
    return np.concatenate(images), np.repeat(classes, images.shape[1])


def digit_tasks(draws, ways=10, shots=1, tests=50):
    """Random examples and test digits, none of which the constants were chosen on.

    The support is the classes that a task leaves out or, if it has all ten, their mirror images.
    """
    rng, digits = np.random.default_rng(0), np.array([data.digits(d, 0, 500) for d in range(10)])
    tasks = []
    for _ in range(draws):
        chosen, others = np.split(rng.permutation(10), [ways])
        examples = np.array([rng.choice(digits[c, 200:300], shots, False) for c in chosen])
        tested = np.array([rng.choice(digits[c, 300:], tests, False) for c in chosen])
        support = digits[others, :30] if len(others) else digits[:, :30, :, ::-1]
        support = _labelled(support, range(len(support)))
        tasks.append(Task(*_labelled(examples, chosen), *_labelled(tested, chosen), support))
    return tasks


def orl_subjects():
    return np.load(data.locate("congeal/orl_faces/orl.npz", "the AT&T Database of Faces"))[
        "subject"
    ]


def face_tasks(draws):
    """Half of the people, each from one random portrait. The other half are the support."""
    rng, faces, who = np.random.default_rng(0), data.orl_faces(), orl_subjects()
    tasks = []
    for _ in range(draws):
        chosen = rng.permutation(np.unique(who))[:20]
        first = [rng.choice(np.flatnonzero(who == person)) for person in chosen]
        inside = np.isin(who, chosen)
        rest = np.setdiff1d(np.flatnonzero(inside), first)
        support = faces[~inside], who[~inside]
        tasks.append(Task(faces[first], who[first], faces[rest], who[rest], support))
    return tasks


def perturbed_faces(seed):
    """Each portrait under its own random similarity."""
    faces, rng = data.orl_faces(), np.random.default_rng(seed)
    poses = planted.random_poses(len(faces), faces.shape[1:], rng, shift=6, degrees=12, scale=0.08)
    return np.concatenate([planted.render(f, [pose]) for f, pose in zip(faces, poses, strict=True)])


def _distances(tests, examples):
    """Squared, less a constant for each test image."""
    tests, examples = (x.reshape(len(x), -1).astype(float) for x in (tests, examples))
    return (examples**2).sum(1) - 2 * tests @ examples.T


def nearest_neighbour(task):
    return task.labels[_distances(task.tests, task.examples).argmin(1)]


def leave_one_out(faces):
    """The share of the portraits whose nearest other one shows the same person."""
    distances, who = _distances(faces, faces), orl_subjects()
    np.fill_diagonal(distances, np.inf)
    return np.mean(who[distances.argmin(1)] == who)

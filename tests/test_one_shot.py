"""OneShotClassifier: planted shapes, real digits and faces, sampling and bad input."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import pycongeal as pc
from bench import data, planted, recognition

THREES = np.asarray(pc.io.read_images(Path(__file__).parents[1] / "examples/digits/threes.tif"))
# Four classes: the handwritten threes, in each of four positions.
TURNED = np.array([np.rot90(THREES, k, (1, 2)) for k in range(4)])
EXAMPLES, LABELS = TURNED[:, 0], list("abcd")
TESTS, TRUTH = np.concatenate(TURNED[:, 50:70]), np.repeat(LABELS, 20)


@pytest.fixture(scope="module")
def classifier():
    return pc.OneShotClassifier().fit(EXAMPLES, LABELS)


def test_scores_probabilities_and_labels_agree(classifier):
    logs, chances = classifier.decision_function(TESTS), classifier.predict_proba(TESTS)
    found = classifier.predict(TESTS)
    assert logs.shape == chances.shape == (80, 4)
    assert np.allclose(chances.sum(1), 1)
    assert np.array_equal(classifier.classes_[chances.argmax(1)], found)
    assert classifier.score(TESTS, TRUTH) == np.mean(found == TRUTH) >= 0.95
    assert np.allclose(np.diag(classifier.decision_function(EXAMPLES)), 0, atol=0.01)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: 255 - x,
        lambda x: x * 1e-9 - 3e-7,
        lambda x: x.astype(">u2") * 200,
        lambda x: np.stack([x, x, 0 * x], -1),
        lambda x: np.pad(x, [(0, 0), (3, 20), (30, 1)]),
    ],
    ids=["inverted", "units", "big-endian", "colour", "off-centre"],
)
def test_tone_polarity_and_place_change_nothing(classifier, change):
    expected = classifier.predict_proba(TESTS)
    assert np.allclose(classifier.predict_proba(change(TESTS)), expected, atol=0.05)
    changed = pc.OneShotClassifier().fit(change(EXAMPLES), LABELS)
    assert np.allclose(changed.predict_proba(TESTS), expected, atol=0.05)


def test_other_sizes_noise_and_missing_pixels(classifier, rng):
    sized = [ndimage.zoom(x, rng.choice([0.7, 2, 9]), order=1) for x in TESTS]
    noisy = TESTS + rng.normal(0, 25, TESTS.shape)
    holed = np.where(rng.random(TESTS.shape) < 0.05, np.nan, TESTS)
    for images in (sized, noisy, holed):
        assert classifier.score(images, TRUTH) >= 0.9


def test_textures_under_planted_transforms(rng):
    scenes = [planted.texture((90, 110), rng, grain=2) for _ in range(8)]
    poses = planted.random_poses(5, (64, 80), rng, shift=3, degrees=8, scale=0.06)
    views = np.array([planted.render(scene, poses, (64, 80)) for scene in scenes])
    fitted = pc.OneShotClassifier().fit(views[:, 0], range(8))
    assert fitted.score(np.concatenate(views[:, 1:]), np.repeat(range(8), 4)) == 1


@pytest.mark.parametrize(
    "labels", [[3, 1, 2, 0], [(1, 2), (0, 5), (3, 3), (2, 1)], [None, "1", 1, frozenset()]]
)
def test_any_hashable_labels(labels):
    assert pc.OneShotClassifier().fit(EXAMPLES, labels).predict(EXAMPLES).tolist() == labels


def test_a_large_class_does_not_swamp_a_small_one():
    uneven = pc.OneShotClassifier().fit([*THREES[:40], *EXAMPLES[1:]], [*"a" * 40, *"bcd"])
    assert uneven.score(TESTS, TRUTH) >= 0.9


def test_an_image_is_judged_alike_in_any_company():
    classifier = pc.OneShotClassifier().fit([*THREES[:9], *TURNED[1, :9]], [*"a" * 9, *"b" * 9])
    images = np.concatenate([np.zeros_like(THREES[:1]), *TURNED[:3]])[:270]
    chosen = [0, 1, 16, 255, 256, 269]
    alone = [classifier.decision_function(images[[i]])[0] for i in chosen]
    np.testing.assert_array_equal(classifier.decision_function(images)[chosen], alone)
    assert (classifier.decision_function(THREES[:9])[:, 0] > -3).all()  # Each finds itself.


def test_threads_pickling_and_later_changes_to_the_input_change_no_bit():
    images, labels = np.concatenate(TURNED[:, :5]), np.repeat(LABELS, 5)
    one, three = (pc.OneShotClassifier(workers=n).fit(images, labels) for n in (1, 3))
    images[:] = 0
    for other in (three, pickle.loads(pickle.dumps(one))):
        assert np.array_equal(other.decision_function(TESTS), one.decision_function(TESTS))
        assert np.array_equal(other.sample("b", 3), one.sample("b", 3))


def test_samples_are_seeded_new_members_of_their_class(classifier):
    drawn = classifier.sample("c", 20, rng=1)
    assert (drawn.shape, drawn.dtype) == ((20, 28, 28), np.uint8)
    assert classifier.score(drawn, ["c"] * 20) == 1
    assert len({image.tobytes() for image in drawn}) == 20
    assert np.array_equal(drawn, classifier.sample("c", 20, rng=1))
    assert not np.array_equal(drawn, classifier.sample("c", 20, rng=np.random.default_rng(2)))
    inverted = pc.OneShotClassifier().fit(255 - EXAMPLES, LABELS).sample("c", 20, rng=1)
    assert np.allclose(255 - inverted, drawn, atol=1)


def test_samples_vary_as_the_support_does(rng):
    poses = np.tile(np.eye(3), (60, 1, 1))
    poses[:, 1, 2] = rng.normal(0, 2, 60)  # Sideways only.
    support = planted.render(np.pad(THREES[1], 6), poses), [0] * 60
    fitted = pc.OneShotClassifier().fit([np.pad(THREES[0], 6)], ["x"], support=support)
    down, across = np.std([ndimage.center_of_mass(x) for x in fitted.sample("x", 200)], axis=0)
    assert down < 0.6
    assert across == pytest.approx(2, rel=0.25)


def test_blank_tiny_and_no_images(classifier):
    assert np.array_equal(classifier.predict_proba(np.ones((1, 28, 28))), [[0.25] * 4])
    assert classifier.predict([]).shape == (0,)
    odd = [np.eye(2), np.arange(9.0)[None], np.full((9, 9), np.nan), np.pad([[1]], 5)]
    assert np.isfinite(classifier.predict_proba(odd)).all()


def test_progress_ends_at_one_and_can_cancel(classifier):
    seen = []
    pc.OneShotClassifier().fit(EXAMPLES, LABELS, progress=seen.append)
    assert seen[-1] == 1
    with pytest.raises(ZeroDivisionError):
        classifier.predict(TESTS, progress=lambda _: 1 / 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.fit(EXAMPLES, "abc"), "3 entries for 4 images"),
        (lambda c: c.fit([], []), "at least one example"),
        (lambda c: c.fit(EXAMPLES, np.eye(4)), "hashable"),
        (lambda c: c.fit(EXAMPLES, [0, 1, 2, np.nan]), "NaN"),
        (lambda c: c.fit([THREES[0], 0 * THREES[0]], "ab"), "image 1 is blank"),
        (lambda c: c.fit(TURNED, LABELS), "2-D images"),
        (lambda c: c.fit(EXAMPLES, LABELS, support=THREES), "a pair"),
        (lambda c: c.fit(EXAMPLES, LABELS, support=(EXAMPLES, LABELS)), "three or more"),
        (lambda c: c.predict(TESTS), "not fitted"),
        (lambda c: c.fit(EXAMPLES, LABELS).predict(TESTS[0]), "lone image in a list"),
        (lambda c: c.fit(EXAMPLES, LABELS).sample("z"), "'z' is not one of"),
        (lambda c: c.fit(EXAMPLES, LABELS).sample("a", 0), "at least 1"),
        (lambda c: c.fit([THREES[0], THREES[1, 2:]], "aa").sample("a"), "differ in shape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(pc.OneShotClassifier())


def mean_accuracy(tasks):
    fitted = (pc.OneShotClassifier().fit(task.examples, task.labels) for task in tasks)
    return np.mean([c.score(task.tests, task.truth) for c, task in zip(fitted, tasks, strict=True)])


def test_real_digits_from_one_example():
    assert mean_accuracy(recognition.digit_tasks(40, tests=8)) >= 0.76


def test_real_digits_from_five_examples():
    assert mean_accuracy(recognition.digit_tasks(3, shots=5, tests=10)) >= 0.92


def test_real_faces_from_one_example():
    tasks = recognition.face_tasks(3)
    pixels = np.mean([np.mean(recognition.nearest_neighbour(t) == t.truth) for t in tasks])
    assert mean_accuracy(tasks) > pixels + 0.03


def test_congealing_perturbed_faces_restores_their_recognition():
    faces = recognition.perturbed_faces(10)
    aligned = pc.congeal(faces, fill="template").aligned
    clean, before, after = map(recognition.leave_one_out, (data.orl_faces(), faces, aligned))
    assert after - before >= 0.9 * (clean - before)

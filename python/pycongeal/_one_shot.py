"""Classification from one example of each class."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, ChannelAxis, Layout
from pycongeal._items import Items, item_layout, read_items
from pycongeal._options import Progress, Rng, count_of, part_of, seed_of, thread_count
from pycongeal._resampler import Resampler


class _Fitted(NamedTuple):
    """All that a fit keeps. The core's classifier is made from it, again after unpickling."""

    #: A stack of one for each example.
    stacks: list[Array]
    layouts: list[Layout]
    numbers: list[int]
    labels: list[Hashable]
    variations: list[Any]

    def classifier(self, workers: int, progress: Progress = None) -> _core.OneShotClassifier:
        return _core.OneShotClassifier(
            self.stacks, self.numbers, self.variations, workers, progress
        )


class OneShotClassifier:
    """Classify 2-D images by their shape, from as little as one example of each class.

    An image is taken to be a latent image under an affine transform. Each class has a kernel
    density over latent images, and all share one over transforms, which is learned by congealing.

    Parameters
    ----------
    channel_axis : int, None or "auto"
        The axis of one image that holds channels. By default the last, if its length is 1, 3 or 4.
    workers : int, optional
        Threads to use; by default every CPU that the process may use. The result is the same.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`: sorted, if they can be.

    Notes
    -----
    Images are compared in grey, at 32 x 32 pixels. If the examples show a figure on a plain ground,
    its place, size, slant and polarity do not matter; otherwise images must be framed alike.

    References
    ----------
    E. Miller, N. Matsakis and P. Viola, "Learning from one example through shared densities on
    transforms", CVPR 2000.
    """

    def __init__(self, *, channel_axis: ChannelAxis = "auto", workers: int | None = None) -> None:
        thread_count(workers)
        self.channel_axis, self.workers = channel_axis, workers
        self._fitted: _Fitted | None = None
        self._classifier: _core.OneShotClassifier | None = None

    def fit(
        self,
        images: Items,
        labels: Iterable[Hashable],
        *,
        support: tuple[Items, Iterable[Hashable]] | None = None,
        progress: Progress = None,
    ) -> OneShotClassifier:
        """Learn the classes from one or more examples of each, and return the classifier.

        Parameters
        ----------
        images : array_like of shape (N, rows, cols), or a sequence of arrays or paths
            The examples, of any sizes, with or without channels. None may be blank.
        labels : sequence of hashable
            The class of each.
        support : (images, labels), optional
            Other classes, with three or more images each, from which to learn how images vary. By
            default that is learned from any such classes among the examples; with none, small
            transforms of any kind are taken to be likely.
        progress : callable, optional
            Called now and then with the fraction done.
        """
        workers = thread_count(self.workers)
        stacks, layouts = self._read(images, "images")
        if not stacks:
            raise ValueError("images is empty; fit needs at least one example")
        numbers, names = _numbered(labels, len(stacks), "labels")
        others, groups = stacks, numbers
        if support is not None:
            if not isinstance(support, tuple | list) or len(support) != 2:
                raise TypeError("support must be a pair, (images, labels)")
            others = self._read(support[0], "support images")[0]
            groups = _numbered(support[1], len(others), "support labels")[0]
        variations = _core.learn_variations(others, groups, workers, part_of(progress, 0, 0.5))
        if support is not None and not variations:
            raise ValueError("support has no class of three or more images that match each other")
        fitted = _Fitted([stack.copy() for stack in stacks], layouts, numbers, names, variations)
        self._classifier = fitted.classifier(workers, part_of(progress, 0.5, 1))
        self._fitted = fitted
        return self

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        if self._fitted is None:
            raise AttributeError("the classifier has no classes yet; call fit(images, labels)")
        labels = self._fitted.labels
        plain = len(set(map(type, labels))) == 1 and np.isscalar(labels[0])
        return np.array(labels) if plain else np.fromiter(labels, object)

    def decision_function(self, images: Items, *, progress: Progress = None) -> Array:
        """Return each image's log-likelihood under each class, as an array (N, classes).

        It is at most about 0, for a perfect match. A blank image gets minus infinity for all.
        """
        classifier, stacks = self._ready()[1], self._read(images, "images")[0]
        return classifier.log_likelihoods(stacks, thread_count(self.workers), progress)

    def predict_proba(self, images: Items, *, progress: Progress = None) -> Array:
        """Return each class's probability, as an array (N, classes); equal for a blank image."""
        logs = np.nan_to_num(self.decision_function(images, progress=progress))
        odds = np.exp(logs - logs.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def predict(self, images: Items, *, progress: Progress = None) -> Array:
        """Return the likeliest label of each image; for a blank one, the first of `classes_`."""
        best = self.decision_function(images, progress=progress).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def score(self, images: Items, labels: Iterable[Hashable]) -> float:
        """Return the share of the images that `predict` gets right."""
        found = self.predict(images)
        numbers, names = _numbered(labels, len(found), "labels")
        return float(np.mean([one == names[k] for one, k in zip(found, numbers, strict=True)]))

    def sample(self, label: Hashable, count: int = 1, *, rng: Rng = 0) -> Array:
        """Return new members of a class: its examples, under transforms drawn from the density.

        Parameters
        ----------
        label : hashable
            One of `classes_`.
        count : int
            How many to draw.
        rng : int, numpy.random.Generator or None
            The seed; None draws a fresh one.

        Returns
        -------
        ndarray of shape (count, *shape)
            The class's examples must share that shape. Beyond an example's edge, its rim's median
            is used.
        """
        fitted, classifier = self._ready()
        if label not in fitted.labels:
            raise ValueError(f"label {label!r} is not one of the classifier's classes")
        count = count_of("count", count)
        number = fitted.labels.index(label)
        members = zip(fitted.stacks, fitted.layouts, fitted.numbers, strict=True)
        if len({(stack.shape, layout) for stack, layout, k in members if k == number}) > 1:
            raise ValueError(f"the examples of {label!r} differ in shape; sample needs one shape")
        examples, matrices = classifier.sample(number, count, seed_of(rng))
        drawn = [_moved(fitted.stacks[i], m) for i, m in zip(examples, matrices, strict=True)]
        return fitted.layouts[examples[0]].from_stack(np.concatenate(drawn))

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_classifier": None}

    def __repr__(self) -> str:
        if (fitted := self._fitted) is None:
            return "OneShotClassifier(not fitted)"
        return (
            f"OneShotClassifier(classes={len(fitted.labels)}, examples={len(fitted.numbers)}, "
            f"learned_transforms={len(fitted.variations)})"
        )

    def _ready(self) -> tuple[_Fitted, _core.OneShotClassifier]:
        if self._fitted is None:
            raise ValueError("the classifier is not fitted; call fit(images, labels) first")
        if self._classifier is None:
            self._classifier = self._fitted.classifier(thread_count(self.workers))
        return self._fitted, self._classifier

    def _read(self, images: Items, name: str) -> tuple[list[Array], list[Layout]]:
        """Return each image as a stack of one, and its layout."""
        groups, channel_axis = read_items(images, self.channel_axis, self.workers, name)
        stacks: list[Array] = []
        layouts: list[Layout] = []
        for group in groups:
            layout = item_layout(group.shape[1:], channel_axis)
            if layout.ndim != 2:
                raise ValueError(
                    f"{name} must be 2-D images, as an array (N, rows, cols) or a list, but one "
                    f"has shape {group.shape[1:]}. Put a lone image in a list, reshape flattened "
                    "ones, and name any channels with channel_axis"
                )
            stacks.extend(layout.to_stack(group)[:, None])
            layouts.extend([layout] * len(group))
        return stacks, layouts


def _numbered(labels: Iterable[Any], count: int, name: str) -> tuple[list[int], list[Hashable]]:
    """Return the number of each of `count` labels' class, and the classes' labels."""
    try:
        # Tensors are hashable, but by identity, so they too become plain values.
        given = list(labels.tolist() if hasattr(labels, "tolist") else labels)
        names = list(dict.fromkeys(given))
    except TypeError as error:
        raise TypeError(f"{name} must be a sequence of hashable values: {error}") from None
    if len(given) != count:
        raise ValueError(f"{name} has {len(given)} entries for {count} images")
    if any(one != one for one in names):
        raise ValueError(f"{name} holds NaN; leave out the images that have no label")
    with contextlib.suppress(TypeError):
        names = sorted(names)
    numbers = {label: k for k, label in enumerate(names)}
    return [numbers[label] for label in given], names


def _moved(stack: Array, matrix: Array) -> Array:
    """Return a stack of one image warped onto its own grid, on the median of its rim."""
    image = stack[0, 0]
    rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    moved, valid = Resampler([stack], [], stack.shape[1:4], 1, 0, 1).at(matrix[None])
    return np.where(valid, moved, np.sort(rim, axis=0)[len(rim) // 2])

"""Joint alignment under a model that the user supplies."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, ChannelAxis, Layout
from pycongeal._fit import FIT_SHARE, Fit
from pycongeal._items import Items, gather_items, init_matrices
from pycongeal._options import (
    FEATURES,
    MODELS,
    ORDERS,
    Fill,
    Progress,
    bound,
    choice,
    count_of,
    fill_value,
    number,
    part_of,
    spacing_matrix,
    spatial_shape,
    thread_count,
)
from pycongeal._result import CongealResult
from pycongeal._second_pass import arrays_result
from pycongeal._stream.runner import Runner
from pycongeal._transform import Transform

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Scorer(Protocol):
    """A model of aligned items."""

    def fit(self, aligned: Array, /) -> object:
        """Learn from the items as they are aligned now."""

    def score(self, aligned: Array, /) -> ArrayLike:
        """Return a score for each item; higher is better."""


def congeal_with(
    items: Items,
    scorer: Scorer,
    *,
    model: str = "auto",
    spacing: ArrayLike | None = None,
    init: Iterable[Transform] | None = None,
    shape: Sequence[int] | None = None,
    max_shift: float | None = None,
    max_rotation: float | None = None,
    max_scale: float = 2,
    max_rounds: int = 50,
    order: int = 1,
    fill: Fill = 0,
    channel_axis: ChannelAxis = "auto",
    workers: int | None = None,
    progress: Progress = None,
) -> CongealResult:
    """Align images or volumes to each other, under any model that can be fitted and can score them.

    Each round fits the model, then makes the small changes of pose that raise each item's score.
    The mean pose stays as it started, so the set cannot shrink or drift.

    Parameters
    ----------
    items : array_like of shape (N, *shape), or a sequence of arrays or paths
        Two or more 2-D or 3-D images, of any sizes.
    scorer : object with ``fit(aligned)`` and ``score(aligned)``
        Both get a new float32 array of all N items, in order, with the items' axes and units.
        Pixels that are missing or out of view, and blank items, hold the mean of the set. `score`
        returns N finite numbers, higher for a better fit. If it returns one, as in scikit-learn,
        ``score_samples`` is used. The scorer is left fitted to the final poses.
    model : {"auto", "translation", "rigid", "similarity", "affine", "homography"}
        What may change; "auto" is affine. Homographies are for 2-D.
    max_shift, max_rotation, max_scale : float, optional
        How far an item may move from its start, as in `congeal`. By default the shift is at most a
        third of the template's longest side.
    max_rounds : int
        A round calls `fit` once, and `score` twice for each parameter of `model` and once more.
    spacing, init, shape, order, fill, channel_axis, workers, progress
        As in `congeal`. The scorer is called on the caller's thread.

    Returns
    -------
    CongealResult
        Its `scores` are the scorer's (NaN for a blank item), and `entropy` has a value for the
        start and for each round. An item is `ok` if it came to rest inside the bounds, and
        `congeal`, started from the result, accepts it and finds no far better pose for it.

    Raises
    ------
    RuntimeError
        If the scorer raises; its exception is the cause.
    ValueError
        If its scores are not N finite numbers.

    Notes
    -----
    The search is local, and a model that can describe misalignment, such as PCA with many
    components, leaves it in place. To start closer, pass ``init=congeal(items).transforms``.
    """
    model = MODELS[choice("model", model, MODELS)].replace("auto", "affine")
    threads = thread_count(workers)
    given = gather_items(items, channel_axis, threads, "congeal_with")
    layout, count, ndim = given.layout, given.size, given.layout.ndim
    calls = _Calls(scorer, layout)
    choice("order", order, ORDERS)
    fill_value(fill)
    found = _core.congeal_with(
        given.stacks,
        calls.fit,
        calls.score,
        world_from_index=spacing_matrix(spacing, ndim)[None],
        model=MODELS.index(model) - 1,
        shape=None if shape is None else (1, *spatial_shape(shape, ndim))[-3:],
        init=None if init is None else init_matrices(init, count, ndim),
        max_shift=None if max_shift is None else number("max_shift", max_shift),
        max_rotation=bound("max_rotation", max_rotation),
        max_scale=number("max_scale", max_scale),
        max_rounds=count_of("max_rounds", max_rounds),
        workers=threads,
        progress=part_of(progress, 0, FIT_SHARE),
    )

    features, entropy = FEATURES[found["features"]], np.array(found["entropy"])
    chosen = {"model": model, "features": features, "criterion": "scorer", "entropy": entropy}
    fit = Fit.of(found, count, {}, **chosen)
    return arrays_result(given, [], fit, None, order, fill, Runner(threads), None, progress)


class _Calls:
    """The scorer's methods, on the core's stacks."""

    def __init__(self, scorer: object, layout: Layout) -> None:
        if isinstance(scorer, type):
            raise TypeError(f"scorer is a class; pass an instance, such as {scorer.__name__}()")
        self.scorer, self.layout = scorer, layout
        self.scoring = [name for name in ("score", "score_samples") if self._has(name)]
        if not (self._has("fit") and self.scoring):
            raise TypeError(
                f"scorer must have the methods fit(aligned) and score(aligned); "
                f"{type(scorer).__name__} has no {'score' if self._has('fit') else 'fit'}"
            )

    def fit(self, stack: Array) -> None:
        self._call("fit", stack)

    def score(self, stack: Array) -> Array:
        name, spare = self.scoring[0], len(self.scoring) > 1
        answer = self._call(name, stack.copy() if spare else stack)
        wanted = f"scorer.{name} must return a number for each of the {len(stack)} items"
        try:
            scores = np.asarray(answer)
        except Exception as error:
            raise ValueError(f"{wanted}, in a form that numpy can read: {error}") from error
        if scores.dtype.kind not in "biuf":
            kind = scores.dtype if scores.ndim else type(answer).__name__
            raise ValueError(f"{wanted}, not {kind}")
        if spare:
            del self.scoring[0 if scores.size == 1 else 1]
            if scores.size == 1:
                return self.score(stack)
        if scores.squeeze().shape != (len(stack),):
            got = "one for the whole set" if scores.size == 1 else f"shape {scores.shape}"
            raise ValueError(f"{wanted}, not {got}")
        return scores

    def _has(self, name: str) -> bool:
        return callable(getattr(self.scorer, name, None))

    def _call(self, name: str, stack: Array) -> Any:
        aligned = self.layout.from_stack(stack)
        try:
            return getattr(self.scorer, name)(aligned)
        except Exception as error:
            raise RuntimeError(
                f"scorer.{name} failed on an array of shape {aligned.shape}, with "
                f"{type(error).__name__}: {error}"
            ) from error

"""Every public call that computes, on small data whose answer is plain."""

import dataclasses
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import numpy as np

import pycongeal as pc
from bench import planted
from sets import moved_set

_RNG = np.random.default_rng(0)


def _levels(values):
    """Whole numbers from 20 to 120, which every type holds exactly."""
    return np.round(20 + 100 * (values - values.min()) / np.ptp(values)).astype(np.float32)


FRAMES = _levels(moved_set("rigid", 4, (40, 48), shift=2, degrees=3)[0])
COLOURS = np.stack([FRAMES, 140 - FRAMES, FRAMES[:, ::-1]], -1)
VOLUMES = _levels(moved_set("translation", 3, (14, 18, 20), margin=8, shift=1)[0])
_SCENE = _levels(planted.texture((70, 110), _RNG, grain=1))
TILES = np.stack([_SCENE[:64, :72], _SCENE[5:69, 30:102]])
TRIALS = _levels(np.exp(-(((np.arange(60) - _RNG.uniform(26, 34, (6, 1))) / 4) ** 2)))
MASK = np.pad(np.ones((34, 42), bool), 3)
TURN = pc.Transform.rotation(3, center=(20, 24))
_GROUND = _RNG.uniform(0, 100, (500, 2))
CLOUD = np.round([*_GROUND.T, 50 + 14 * np.sin(_GROUND / (11, 17)).sum(1)]).T.astype(np.float32)
MOVED = CLOUD + np.float32([2, 1, 3])
_EDGES = np.triu(_RNG.random((30, 30)) < 0.5, 1)


class Call(NamedTuple):
    """`function` takes the arrays `data`, and options. Those that are arrays are in `options`."""

    function: Callable
    data: tuple
    options: dict = {}  # noqa: RUF012

    def run(self, form=np.asarray, **options):
        arrays = {k: form(v) if isinstance(v, np.ndarray) else v for k, v in self.options.items()}
        return self.function(*map(form, self.data), **arrays | options)


class Mean:
    def fit(self, aligned):
        self.mean = aligned.mean(axis=0, dtype=float)

    def score(self, aligned):
        return -np.square(aligned - self.mean).reshape(len(aligned), -1).mean(axis=1)


@cache
def fitted():
    """What is fitted once and then used, perhaps by several threads."""
    sets = pc.points.HashIndex(0.5)
    sets.add("moved", MOVED[:60])
    return {
        "funnel": pc.congeal(FRAMES).funnel,
        "anchors": pc.find_anchors(FRAMES[[0, 0]], window=11),
        "signals": pc.congeal_signals(TRIALS),
        "mosaic": pc.mosaic(TILES, model="translation"),
        "classifier": pc.OneShotClassifier().fit(FRAMES[:2], "ab"),
        "index": sets,
        "target": pc.points.Target(MOVED),
    }


def method(owner, name):
    return lambda *data, **options: getattr(fitted()[owner], name)(*data, **options)


def written(frames, **options):
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "in.npy"), frames)
        result = pc.congeal(path, **{"out": Path(folder, "out.npy")} | options)
        return dataclasses.replace(
            result, aligned=np.array(result.aligned), valid=np.array(result.valid)
        )


def scans(volumes, **options):
    return pc.congeal(
        [nib.Nifti1Image(one, np.eye(4), dtype=one.dtype) for one in volumes], **options
    )


def classify(examples, **options):
    classifier = pc.OneShotClassifier(**options).fit(examples, range(len(examples)))
    return classifier.predict_proba(examples), classifier.sample(0, 2)


def indexed(points, **options):
    sets = pc.points.HashIndex(**options)
    sets.add("points", points)
    return sets.query(points[:12])


IMAGE_CALLS = {
    "warp": Call(lambda image, **options: pc.warp(image, TURN, **options), (COLOURS[0],)),
    "congeal": Call(pc.congeal, (FRAMES,), {"mask": MASK, "item_masks": MASK[None].repeat(4, 0)}),
    "series": Call(
        pc.congeal,
        (COLOURS,),
        {"ordered": True, "lock": "shear", "model": "affine", "channels": [0], "extent": "union"},
    ),
    "volumes": Call(
        pc.congeal,
        (VOLUMES,),
        {"ordered": True, "lock": "rotation", "extent": "common", "spacing": np.array([2.0, 1, 1])},
    ),
    "streamed": Call(written, (FRAMES,), {"memory": 20_000}),
    "scans": Call(scans, (VOLUMES,), {"model": "translation"}),
    "funnel": Call(method("funnel", "align"), (FRAMES[:2],)),
    "congeal_with": Call(
        lambda items, **options: pc.congeal_with(items, Mean(), **options),
        (FRAMES,),
        {"model": "rigid"},
    ),
    "align": Call(pc.align, (FRAMES[0], FRAMES[1]), {"source_mask": MASK, "target_mask": MASK}),
    "align_many": Call(pc.align_many, (VOLUMES[:2], VOLUMES[2]), {"model": "translation"}),
    "remove_bias": Call(pc.remove_bias, (FRAMES[:2],), {"mask": MASK}),
    "find_anchors": Call(pc.find_anchors, (FRAMES[[0, 0]],), {"mask": MASK, "window": 11}),
    "locate": Call(method("anchors", "locate"), (FRAMES[1],)),
    "compound": Call(pc.compound, (FRAMES,)),
    "mosaic": Call(pc.mosaic, (TILES,), {"model": "translation"}),
    "mosaic_apply": Call(method("mosaic", "apply"), (TILES,)),
    "signals": Call(pc.congeal_signals, (TRIALS,), {"times": np.arange(60.0)}),
    "signals_apply": Call(method("signals", "apply"), (TRIALS,)),
    "classify": Call(classify, (FRAMES[:2],)),
    "predict": Call(method("classifier", "predict_proba"), (FRAMES[:2],)),
}
POINT_CALLS = {
    "icp": Call(pc.points.icp, (CLOUD, MOVED)),
    "target": Call(
        lambda source, **options: pc.points.icp(source, fitted()["target"], **options), (CLOUD,)
    ),
    "register": Call(pc.points.register, (CLOUD, MOVED)),
    "landmarks": Call(
        pc.points.register,
        (CLOUD[:12], MOVED[:20]),
        {"source_labels": np.arange(12) % 3, "target_labels": np.arange(20) % 3},
    ),
    "find_instances": Call(pc.points.find_instances, (CLOUD[:12], MOVED[:30])),
    "ransac": Call(pc.points.ransac, (CLOUD[:40], MOVED[:40]), {"quality": CLOUD[:40, 0]}),
    "indexed": Call(indexed, (CLOUD[:40],)),
    "query": Call(method("index", "query"), (CLOUD[:12],)),
    "max_clique": Call(pc.points.max_clique, (_EDGES | _EDGES.T,)),
}
CALLS = IMAGE_CALLS | POINT_CALLS


def fields(result):
    """All that a result shows, as nested lists and dictionaries of arrays."""
    if dataclasses.is_dataclass(result):
        names = (field.name for field in dataclasses.fields(result))
        return {n: fields(getattr(result, n)) for n in names if not n.startswith("_")}
    if isinstance(result, list | tuple):
        return [*map(fields, result)]
    if isinstance(result, pc.Transform | pc.Lazy) or hasattr(result, "dataobj"):
        return np.asarray(getattr(result, "dataobj", result))
    if isinstance(result, pc.Funnel):
        return repr(result)
    return result

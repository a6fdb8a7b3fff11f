"""The core's steps, which let a set be fitted a part at a time."""

import math
import pickle

import numpy as np
import pytest

import pycongeal as pc
from bench import planted
from pycongeal import _core
from sets import many_frames

OPTIONS = {
    "world_from_index": np.eye(3)[None],
    **dict.fromkeys(["shape", "reference", "init", "progress"]),
    **dict.fromkeys(["features", "criterion", "lock"], 0),
    "model": 1,
    "clusters": 16,
    "mask": [],
    "item_masks": [],
    "bounds": [math.inf] * 3,
    "scanner": False,
    "workers": 2,
}


def sent(message):
    return pickle.loads(pickle.dumps(message))


@pytest.mark.parametrize("ordered", [False, True])
def test_the_steps_give_what_one_call_does(ordered):
    stack, options = many_frames()[0][:, None, :, :, None], OPTIONS | {"ordered": ordered}
    sample, parts = _core.plan_parts(len(stack), stack.shape[1:4], **options)
    assert len(sample) < len(stack)
    if not ordered:
        parts = [parts[0][100:], parts[0][:100]]
    lead = sent(_core.fit_sample([stack[sample]], sample, len(stack), **options))
    fitted = [sent(_core.fit_part([stack[part]], part, lead, **options)) for part in parts[::-1]]
    joined, whole = _core.join_parts(lead, fitted, **options), _core.congeal([stack], **options)
    np.testing.assert_array_equal(joined["transforms"], whole["transforms"])
    assert joined["status"] == whole["status"]
    with pytest.raises(ValueError, match="of the set's 1300 items"):
        _core.join_parts(lead, fitted[1:], **options)


@pytest.mark.parametrize("reference", [None, 777])
def test_items_outside_the_sample_are_aligned_as_well(reference):
    frames, poses = many_frames()
    result = pc.congeal(frames, model="rigid", reference=reference)
    assert result.ok.all()
    assert planted.errors(result.transforms, poses, (32, 32)).max() < 0.1
    moved = np.array([t([15.5, 15.5]) - 15.5 for t in result.transforms])
    np.testing.assert_allclose(moved[reference] if reference else moved.mean(0), 0, atol=1e-6)

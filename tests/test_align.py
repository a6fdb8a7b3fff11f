"""`align` recovers planted motion."""

import pickle
from dataclasses import FrozenInstanceError
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pycongeal as pc
from bench import pairs, planted
from pycongeal._weights import SHIPPED, load_weights, save_weights
from sets import MOTIONS

SHAPE, VOLUME = (96, 128), (36, 44, 52)


def moved_pair(model="affine", shape=SHAPE, seed=0, margin=32, channels=0, pose=None, **motion):
    """Two noisy views of a random scene, and the matrix from the first to the second."""
    rng = np.random.default_rng(seed)
    if pose is None:
        pose = planted.random_poses(1, shape, rng, **(motion or MOTIONS[model]))[0]
    scenes = [planted.texture([n + margin for n in shape], rng) for _ in range(channels or 1)]
    views = np.stack([planted.render(s, [pose, np.eye(len(pose))], shape) for s in scenes], -1)
    views += rng.normal(0, 0.002, views.shape).astype(np.float32)
    return *(views if channels else views[..., 0]), pose


def shift(*offset):
    return pc.Transform.translation(offset).matrix


def error(result, truth, shape=SHAPE):
    """The largest displacement at a corner of the source."""
    corners = np.array(list(product(*[(0, n - 1) for n in shape])), float)
    return np.linalg.norm(result.transform(corners) - planted.move(truth, corners), axis=1).max()


def fields(result):
    return result.status, result.score, result.best_guess, result.model, result.method


@pytest.mark.parametrize("method", ["auto", "lk", "clkn"])
@pytest.mark.parametrize("model", MOTIONS)
def test_every_model(model, method):
    source, target, truth = moved_pair(model)
    result = pc.align(source, target, model=model, method=method)
    assert error(result, truth) < 0.08
    assert (result.model, result.transform.space) == (model, "index")
    assert result.method in (("lk", "clkn") if method == "auto" else (method,))
    assert 0.8 < result.score <= 1


@pytest.mark.parametrize("model", ["translation", "rigid", "similarity", "affine"])
def test_every_model_in_3d(model):
    source, target, truth = moved_pair(model, VOLUME, margin=16)
    assert error(pc.align(source, target, model=model), truth, VOLUME) < 0.1


def test_default_models():
    assert pc.align(*moved_pair()[:2]).model == "homography"
    result = pc.align(*moved_pair(shape=(20, 24, 28), margin=8, shift=1)[:2])
    assert (result.model, result.method) == ("affine", "lk")


def test_only_the_model_changes():
    source, target, _ = moved_pair(shift=3, degrees=1, scale=0.01, shear=0.01)
    found = {m: pc.align(source, target, model=m).best_guess.matrix for m in MOTIONS}
    assert_allclose(found["translation"][:, :2], np.eye(3, 2), atol=1e-12)
    assert_allclose(found["rigid"][:2, :2] @ found["rigid"][:2, :2].T, np.eye(2), atol=1e-9)
    (a, b), (c, d) = found["similarity"][:2, :2]
    assert_allclose((a, b), (d, -c), atol=1e-9)
    assert_array_equal(found["affine"][2], (0, 0, 1))


def test_the_transform_warps_the_source_onto_the_target():
    source, target, _ = moved_pair("homography")
    moved = pc.warp(source, pc.align(source, target).transform, like=target, fill=np.nan)
    assert np.nanmean(np.abs(moved - target)) < 0.01 < np.abs(source - target).mean()


def test_an_image_matches_itself():
    image = moved_pair()[0]
    assert error(pc.align(image, image), np.eye(3)) < 1e-3


@pytest.mark.parametrize("model", ["translation", "auto"])
@pytest.mark.parametrize("offset", [(30.3, -20.6), (-2.5, 60.2)])
def test_large_shifts_with_partial_overlap(offset, model):
    source, target, truth = moved_pair(pose=shift(*offset), margin=128)
    assert error(pc.align(source, target, model=model), truth) < 0.3


def test_a_large_shift_in_3d():
    source, target, truth = moved_pair(shape=VOLUME, pose=shift(-7.5, 10.2, 14.4), margin=32)
    assert error(pc.align(source, target, model="rigid"), truth, VOLUME) < 0.15


def test_different_sizes_either_way_round():
    source, target, truth = moved_pair(shape=(150, 210))
    part, truth = source[25:106, 70:175], truth @ shift(25, 70)
    assert error(pc.align(part, target, model="affine"), truth, part.shape) < 0.08
    reverse = pc.align(target, part, model="affine")
    assert error(reverse, np.linalg.inv(truth), target.shape) < 0.15


def test_a_large_image():
    source, target, truth = moved_pair("homography", (420, 640), margin=64)
    assert error(pc.align(source, target), truth, source.shape) < 0.03


@pytest.mark.parametrize(("gain", "bias"), [(0.3, 5), (1e-6, 0), (1e6, -1e6)])
def test_gain_and_bias(gain, bias):
    source, target, truth = moved_pair()
    assert error(pc.align(source * gain + bias, target), truth) < 0.08
    assert error(pc.align(source, target * gain + bias), truth) < 0.08


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i4", "f2", "f8"])
def test_any_type_and_strides(dtype):
    source, target, truth = moved_pair()
    odd = np.asfortranarray((source[::-1] * 250).astype(dtype))[::-1]
    odd.flags.writeable = False
    assert error(pc.align(odd, target), truth) < 0.08


@pytest.mark.parametrize("covered", [0, 1])
def test_an_occluder_is_outvoted(covered):
    *images, truth = moved_pair()
    images[covered][20:55, 30:75] = moved_pair(seed=1)[0][:35, :45]
    assert error(pc.align(*images, model="affine"), truth) < 0.15


@pytest.mark.parametrize("how", ["mask", "nan", "masked array"])
@pytest.mark.parametrize("side", ["source", "target"])
def test_masks_hide_a_larger_part_that_moves_otherwise(side, how):
    source, target, truth = moved_pair(pose=shift(3.3, -2.4))
    decoy = moved_pair(pose=shift(-4, 3), seed=1)
    source[:, 50:], target[:, 50:] = decoy[0][:, 50:], decoy[1][:, 50:]
    assert error(pc.align(source, target, model="translation"), decoy[2]) < 1
    valid = np.indices(SHAPE)[1] < 46
    arguments = {"source": source, "target": target}
    arguments |= {
        "mask": {f"{side}_mask": valid},
        "nan": {side: np.where(valid, arguments[side], np.nan)},
        "masked array": {side: np.ma.array(arguments[side], mask=~valid)},
    }[how]
    assert error(pc.align(**arguments, model="translation"), truth) < 0.05


def test_masks_on_both_volumes():
    source, target, truth = moved_pair("rigid", VOLUME, margin=16)
    source[:10], target[:, :, 40:] = 1e4, -1e4
    masks = {"source_mask": source < 10, "target_mask": target > -10}
    assert error(pc.align(source, target, model="rigid", **masks), truth, VOLUME) < 0.1


def test_colour_is_used_where_grey_is_blank():
    source, target, truth = moved_pair()
    # Neither the luma nor the mean of these weights differs from zero.
    hue = np.cross(pairs.LUMA, (1, 1, 1)).astype(np.float32)
    assert error(pc.align(source[..., None] * hue, target[..., None] * hue), truth) < 0.08


def test_channels_in_any_arrangement():
    source, target, truth = moved_pair(channels=3)
    first = np.moveaxis(source, -1, 0)
    with_alpha = np.dstack([source, np.ones(SHAPE)])
    for result in [
        pc.align(source, target),
        pc.align(first, np.moveaxis(target, -1, 0), channel_axis=0),
        pc.align(source[..., :2], target[..., :2], channel_axis=-1),
        pc.align(with_alpha, target),
        pc.align(with_alpha, np.dstack([target, np.ones(SHAPE)])),
        pc.align(source @ pairs.LUMA, target),
        pc.align(first, target @ pairs.LUMA, channel_axis=0),
    ]:
        assert error(result, truth) < 0.08


@pytest.mark.parametrize(("shape", "spacing"), [(SHAPE, (2, 1)), (VOLUME, (1.5, 1, 0.8))])
def test_rigid_means_rigid_in_physical_space(shape, spacing):
    world = pc.Transform.scaling(spacing)
    centre, axis = world((np.array(shape) - 1) / 2), (0, 1, 0) if len(shape) == 3 else None
    truth = (world.inverse @ pc.Transform.rotation(7, axis=axis, center=centre) @ world).matrix
    source, target, _ = moved_pair(shape=shape, pose=truth, margin=20)
    assert error(pc.align(source, target, model="rigid", spacing=spacing), truth, shape) < 0.1


@pytest.mark.parametrize("method", ["lk", "clkn"])
def test_init_reaches_what_is_far_away(method):
    centre = (np.array(SHAPE) - 1) / 2
    truth = pc.Transform.rotation(140, center=centre) @ pc.Transform.scaling(0.6, center=centre)
    source, target, _ = moved_pair(pose=truth.matrix)
    init = pc.Transform.translation((2, -3)) @ truth
    assert error(pc.align(source, target, init=init, method=method), truth.matrix) < 0.15


def test_weights_come_from_the_file(tmp_path):
    source, target, _ = moved_pair("homography")
    built_in = fields(pc.align(source, target, method="clkn"))
    assert fields(pc.align(source, target, method="clkn", weights=SHIPPED)) == built_in
    shipped = load_weights(SHIPPED)
    save_weights(tmp_path / "other.npz", shipped._replace(weights=shipped.weights[::-1]))
    other = pc.align(source, target, method="clkn", weights=tmp_path / "other.npz")
    assert fields(other) != built_in


def test_results_are_frozen_and_pickle():
    result = pc.align(*moved_pair()[:2])
    assert fields(pickle.loads(pickle.dumps(result))) == fields(result)
    assert repr(result).startswith("AlignResult(OK, score=")
    with pytest.raises(FrozenInstanceError):
        result.score = 0


@pytest.fixture(scope="module")
def movie():
    """Five views and a stray, their target, and the five poses."""
    rng = np.random.default_rng(0)
    poses = planted.random_poses(5, SHAPE, rng, shift=20, degrees=15)
    views = planted.render(planted.texture((190, 220), rng), [np.eye(3), *poses], SHAPE)
    return np.array([*views[1:], planted.texture(SHAPE, rng)], np.float32), views[0], poses


def test_many_equal_one_by_one_at_any_thread_count(movie):
    sources, target, poses = movie
    singly = [pc.align(source, target, workers=1) for source in sources]
    assert [result.ok for result in singly] == [True] * 5 + [False]
    assert max(map(error, singly, poses)) < 0.1
    for workers, given_as in [(1, np.array), (2, list), (5, iter)]:
        together = pc.align_many(given_as(sources), target, workers=workers)
        assert list(map(fields, together)) == list(map(fields, singly))


@pytest.mark.parametrize("shape", [(400, 520), (48, 64, 72)])
def test_one_pair_has_the_same_bits_at_any_thread_count(shape):
    source, target, _ = moved_pair(shape=shape, margin=8, shift=3)
    first, *others = (pc.align(source, target, workers=n) for n in (1, 2, 3))
    assert first.ok
    assert [fields(other) for other in others] == [fields(first)] * 2


def test_many_take_one_init_and_mask_or_one_each(movie):
    sources, target, poses = movie[0][:2], *movie[1:]
    starts, mask = [pc.Transform(pose) for pose in poses[:2]], np.indices(SHAPE)[0] > 20
    for options, each in [
        ({"init": starts[0]}, [{"init": starts[0]}] * 2),
        ({"init": starts}, [{"init": start} for start in starts]),
        ({"source_mask": mask}, [{"source_mask": mask}] * 2),
        ({"source_mask": [None, mask]}, [{}, {"source_mask": mask}]),
        (
            {"source_mask": np.array([mask, mask[::-1]])},
            [{"source_mask": m} for m in (mask, mask[::-1])],
        ),
    ]:
        singly = [pc.align(s, target, **own) for s, own in zip(sources, each, strict=True)]
        together = pc.align_many(sources, target, **options)
        assert list(map(fields, together)) == list(map(fields, singly))


def test_paths_and_image_sets_of_any_sizes(movie, tmp_path):
    sources, target, poses = movie
    paths = [tmp_path / name for name in ("a.png", "b.png", "target.png")]
    for path, image in zip(paths, (sources[0], sources[1][:80, :100], target), strict=True):
        Image.fromarray((image * 255).astype(np.uint8)).save(path)
    assert error(pc.align(paths[0], str(paths[2])), poses[0]) < 0.1
    for listed in (paths[:2], pc.io.read_images(paths[:2])):
        results = pc.align_many(listed, paths[2])
        assert len(results) == 2
        assert max(map(error, results, poses)) < 0.2


def test_progress_rises_to_one_and_can_cancel(movie):
    seen = []
    pc.align_many(*movie[:2], progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 1
    with pytest.raises(ZeroDivisionError):
        pc.align_many(*movie[:2], progress=lambda _: 1 / 0)


@settings(max_examples=30)
@given(
    st.sampled_from(list(MOTIONS)),
    st.tuples(st.integers(48, 140), st.integers(48, 140)),
    st.integers(0, 2**16),
    st.floats(0.01, 100),
)
def test_any_small_motion_is_found(model, shape, seed, gain):
    source, target, truth = moved_pair(model, shape, seed)
    assert error(pc.align(gain * source, target, model=model), truth, shape) < 0.25


def test_shared_padding_does_not_hold_the_pair_in_place(rng):
    scene = planted.texture((110, 130), rng) + 2
    source, target = (
        np.pad(part, ((9, 4), (6, 0))) for part in (scene[:100, 7:], scene[5:105, :123])
    )
    for init in (None, pc.Transform.translation((-4, 6))):
        found = pc.align(source, target, model="rigid", init=init).transform
        np.testing.assert_allclose(found.matrix, [[1, 0, -5], [0, 1, 7], [0, 0, 1]], atol=0.02)

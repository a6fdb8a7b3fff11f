"""The output's field of view."""

import json
from itertools import combinations

import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycongeal as pc
from bench import planted
from pycongeal import _core
from pycongeal.cli import main
from sets import MOTIONS, moved_set

PAD = 20


def in_view(poses, shape):
    """Where each item is in view, on a grid that reaches PAD beyond the template's."""
    shift, wide = pc.Transform.translation([PAD] * len(shape)), np.add(shape, 2 * PAD).tolist()
    moves = (shift @ pc.Transform(pose) for pose in poses)
    return np.array([pc.warp(np.ones(shape, "u1"), move, shape=wide) > 0 for move in moves])


def box(poses, shape, common):
    corner, size = _core.extent([(1, *shape)[-3:]] * len(poses), poses, common)
    ends = zip(corner[-len(shape) :], size[-len(shape) :], strict=True)
    return tuple(slice(PAD + low, PAD + low + length) for low, length in ends)


def largest_rectangle(region):
    """By trying every pair of rows. A convex region's columns between them are adjacent."""
    return max(
        region[top:end].all(axis=0).sum() * (end - top)
        for top in range(len(region))
        for end in range(top + 1, len(region) + 1)
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", MOTIONS)
def test_boxes_against_brute_force(model, seed):
    shape = 40, 56
    poses = planted.random_poses(6, shape, np.random.default_rng(seed), **MOTIONS[model])
    seen = in_view(poses, shape)
    common, union = (seen[:, *box(poses, shape, common)] for common in (True, False))
    assert common.all()
    assert common[0].size >= 0.96 * largest_rectangle(seen.all(axis=0))
    assert union.sum() == seen.sum()
    assert (union.shape[1:] <= np.ptp(np.argwhere(seen.any(axis=0)), axis=0) + 3).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("planes", [3, 8])
def test_boxes_of_volumes(planes, seed):
    shape, rng = (planes, 24, 30), np.random.default_rng(seed)
    poses = planted.random_poses(4, shape, rng, shift=planes / 6, degrees=planes / 3)
    seen, common = in_view(poses, shape), box(poses, shape, True)
    assert seen[:, *common].all()
    region = seen.all(axis=0)[PAD - 3 : 3 - PAD, PAD - 3 : 3 - PAD]
    slabs = (region[low:high] for low, high in combinations(range(len(region) + 1), 2))
    most = max(len(s) * largest_rectangle(s.all(axis=0)) for s in slabs if s.all(axis=0).any())
    assert seen[0][common].size >= 0.9 * most
    assert seen[:, *box(poses, shape, False)].sum() == seen.sum()


def test_boxes_that_do_not_exist():
    apart = np.array([np.eye(3), pc.Transform.translation((0, 10)).matrix])
    assert _core.extent([(1, 8, 10)] * 2, apart, True) is None
    assert _core.extent([(1, 8, 11)] * 2, apart, True) == ([0, 0, 10], [1, 8, 1])
    horizon = np.array([[[1, 0, 0], [0, 1, 0], [0, -0.2, 1]]])
    assert _core.extent([(1, 8, 10)], horizon, False) is None
    assert _core.extent([(1, 8, 10)], np.diag([1e5, 1e5, 1])[None], False) is None


@pytest.mark.parametrize("extent", ["union", "common"])
@pytest.mark.parametrize("model", ["rigid", "homography"])
def test_everything_refers_to_the_new_grid(model, extent, tmp_path):
    items = moved_set(model, count=6)[0]
    items[4] = 0
    same, result = (pc.congeal(items, model=model, reference=1, extent=e) for e in ("same", extent))
    offset = result.transforms[1].matrix[:2, 2]
    assert_allclose(offset, offset.round(), atol=1e-9)
    shift = pc.Transform.translation(offset)
    assert_allclose(result.transforms, [shift @ t for t in same.transforms], atol=1e-9)
    assert result.extent == extent
    shape = result.template.shape
    assert shape == result.before.shape == result.funnel.shape != same.template.shape
    assert_array_equal(result.aligned[2], pc.warp(items[2], result.transforms[2], shape=shape))
    if extent == "common":
        assert result.valid[result.ok].all()
    else:
        assert_allclose(result.aligned[1][result.valid[1]], items[1].ravel(), atol=1e-6)
    result.funnel.save(tmp_path / "funnel.npz")
    for init in None, result.transforms[:2]:
        again = pc.Funnel.load(tmp_path / "funnel.npz").align(items[:2], init=init)
        assert again.template.shape == shape
        for new, old in zip(again.transforms, result.transforms, strict=False):
            assert_allclose(new([36, 48]), old([36, 48]), atol=0.1)


@pytest.mark.parametrize("extent", ["union", "common"])
def test_scans_keep_their_world(extent):
    volumes = moved_set("rigid", count=3, shape=(20, 24, 28), margin=8, shift=2, degrees=3)[0]
    series = nib.Nifti1Image(volumes.T, np.diag([-2.0, 2, 2, 1]))
    same, result = (pc.congeal(series, extent=e) for e in ("same", extent))
    assert result.transforms == same.transforms
    corner = np.linalg.solve(same.template.affine, result.template.affine)[:3, 3]
    assert_allclose(corner, corner.round(), atol=1e-6)
    assert result.valid.all() if extent == "common" else result.valid.sum() > same.valid.sum()
    moved = pc.warp(series, result.transforms, like=result.template)
    assert_array_equal(moved.dataobj, result.aligned.dataobj)
    assert result.funnel.align(series).aligned.shape == result.aligned.shape


def test_an_extent_that_does_not_exist_does_not_cost_the_fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    items = moved_set(count=4)[0]
    np.save("in.npy", items)
    assert main(["congeal", "in.npy", "-o", "out", "--extent", "union"]) == 0
    saved = pc.io.read_transforms("out")
    assert saved.shape == np.load("out/aligned/in.npy").shape[1:] > items.shape[1:]
    with pytest.raises(ValueError, match="not both"):
        pc.congeal(items, extent="union", shape=(50, 50))

    monkeypatch.setattr(_core, "extent", lambda *_: ([0, 0, 0], [1, 9000, 9000]))
    with pytest.raises(ValueError, match="100 times"):
        pc.congeal(items, extent="union")
    monkeypatch.setattr(_core, "extent", lambda *_: None)
    with pytest.raises(ValueError, match="no common extent") as error:
        pc.congeal(items, extent="common")
    assert error.value.result.transforms == pc.congeal(items).transforms
    capsys.readouterr()
    assert main(["congeal", "in.npy", "-o", "none", "--extent", "common", "--json"]) == 3
    assert "no common extent" in json.loads(capsys.readouterr().out)["notes"][0]
    assert np.load("none/aligned/in.npy").shape == items.shape

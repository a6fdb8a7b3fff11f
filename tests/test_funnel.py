"""Funnels: new items end where they would have in the run."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import heads
import pycongeal as pc
from bench import data, planted
from pycongeal.cli import main
from sets import MOTIONS, moved_set


def joint_error(run, new, poses):
    found = np.array([*run.transforms, *new.transforms])
    return planted.errors(found, poses, run.valid.shape[1:]).max()


@pytest.mark.parametrize("model", MOTIONS)
@pytest.mark.parametrize("reference", [None, 2])
def test_new_items_join_the_runs_frame(model, reference):
    images, poses = moved_set(model, 14)
    run = pc.congeal(images[:8], model=model, reference=reference)
    new = run.funnel.align(2 * images[8:] + 3)
    assert new.ok.all()
    assert joint_error(run, new, poses) < 0.06
    assert (new.model, new.funnel, new.aligned.shape) == (model, run.funnel, (6, 72, 96))


@pytest.mark.parametrize("features", ["contrast", "bins", "orientation", "sift", "given"])
def test_every_kind_of_feature(features):
    images, poses = moved_set("rigid", 16, shift=2, degrees=4)
    run = pc.congeal(images[:12], model="rigid", features=features)
    new = run.funnel.align(images[12:])
    assert run.ok.all()
    assert new.ok.all()
    assert joint_error(run, new, poses) < 0.2


@pytest.mark.parametrize(("shape", "features"), [((28, 32, 36), "auto"), ((28, 32, 36), "sift")])
def test_volumes(shape, features):
    images, poses = moved_set("rigid", 7, shape, margin=10, shift=1, degrees=3)
    run = pc.congeal(images[:5], model="rigid", features=features)
    assert joint_error(run, run.funnel.align(images[5:]), poses) < 0.2


@pytest.mark.parametrize("features", ["orientation", "sift"])
def test_a_volume_of_one_plane(features):
    images, _ = moved_set("translation", 10, shift=1)
    run = pc.congeal(images[:8, None], model="translation", features=features)
    assert len(run.funnel.align(images[8:, None]).ok) == 2


def test_large_images_whose_fine_levels_are_tiles():
    images, poses = moved_set("rigid", 5, (700, 900), shift=6, degrees=1)
    run = pc.congeal(images[:3], model="rigid")
    assert joint_error(run, run.funnel.align(images[3:]), poses) < 0.02


def test_a_far_item_is_found_and_a_stray_flagged(rng):
    scene = planted.texture((200, 220), rng)
    near = planted.random_poses(8, (96, 112), rng, shift=3, degrees=4)
    poses = np.concatenate([near, planted.random_poses(4, (96, 112), rng, shift=18, degrees=120)])
    images = planted.render(scene, poses, (96, 112))
    run = pc.congeal(images[:8], model="rigid")
    new = run.funnel.align(images[8:])
    assert new.ok.all()
    assert joint_error(run, new, poses) < 0.1
    others = run.funnel.align([planted.texture((96, 112), rng), np.zeros((96, 112))])
    assert others.status == (pc.Status.NO_MATCH, pc.Status.UNDERCONSTRAINED)


def test_an_item_does_not_depend_on_its_batch_or_on_threads():
    images, _ = moved_set("affine", 12)
    funnel = pc.congeal(images[:6]).funnel
    alone, among = funnel.align([images[9]], workers=1), funnel.align(images[6:], workers=3)
    np.testing.assert_array_equal(alone.transforms[0], among.transforms[3])


def test_spacing_masks_starts_and_bounds_hold():
    images, poses = moved_set("translation", 10)
    run = pc.congeal(
        images[:8], model="translation", mask=np.pad(np.ones((50, 70)), ((11,), (13,)))
    )
    spoiled, valid = images[8:].copy(), np.ones((2, 72, 96), bool)
    spoiled[:, :30], valid[:, :30] = 50, False
    init = [pc.Transform.translation((1, 1))] * 2
    assert joint_error(run, run.funnel.align(spoiled, item_masks=valid, init=init), poses) < 0.05
    held = pc.congeal(images[[0, 0, 0]], model="translation", max_shift=1, spacing=(2, 2)).funnel
    moved = held.align([np.roll(images[0], 3, 1)])
    assert np.linalg.norm(moved.transforms[0].matrix[:2, 2]) <= 0.501
    assert not moved.ok[0]


def test_scans_in_any_pose_and_grid(tmp_path):
    scans = [heads.scan(pose, where) for pose, where in zip(heads.POSES, heads.GRIDS, strict=True)]
    run = pc.congeal(scans[:3], model="rigid")
    run.funnel.save(tmp_path / "heads.npz")
    turned = heads.pose(7, degrees=70)
    new = pc.Funnel.load(tmp_path / "heads.npz").align([scans[3], heads.scan(turned)])
    assert new.ok.all()
    assert heads.spread([*run.transforms, *new.transforms], [*heads.POSES, turned]) < 0.5
    np.testing.assert_allclose(new.aligned[0].affine, run.template.affine)
    assert run.funnel.align(scans[3]).aligned[0].shape == run.template.shape
    with pytest.raises(TypeError, match="made from scans"):
        run.funnel.align(np.zeros((2, 9, 9, 9)))


def half_size_edges(image):
    """Channels first, as a network gives them."""
    small = image.reshape(36, 2, 48, 2).mean((1, 3))
    return np.stack([small, *np.gradient(small)])


def test_feature_maps_drive_the_fit(rng):
    images, poses = moved_set("translation", 10)
    blank = np.zeros_like(images[:8])
    maps = [half_size_edges(image) for image in images]
    for form in (maps[:8], np.moveaxis(maps[:8], 1, -1)):
        run = pc.congeal(blank, model="translation", features=form, mask=np.ones((72, 96)))
        assert (run.features, run.aligned.shape) == ("given", blank.shape)
        new = run.funnel.align(images[8:], features=half_size_edges)
        assert joint_error(run, new, poses) < 0.15
    with pytest.raises(ValueError, match="made from feature maps"):
        run.funnel.align(images[8:])
    with pytest.raises(ValueError, match="proportions"):
        pc.congeal(blank, features=rng.random((8, 40, 12, 5)))
    with pytest.raises(ValueError, match="7 maps for 8"):
        pc.congeal(blank, features=maps[:7])


@pytest.mark.parametrize("reference", [None, 77])
def test_a_large_set_of_edges_keeps_its_gauge(reference):
    images, poses = moved_set("translation", 100, (40, 48), shift=1.5)
    run = pc.congeal(images, model="translation", features="orientation", reference=reference)
    shifts = np.array(run.transforms)[:, :2, 2]
    assert planted.errors(np.array(run.transforms), poses, (40, 48)).max() < 0.2
    np.testing.assert_allclose(shifts[reference] if reference else shifts.mean(0), 0, atol=1e-6)
    again = np.array(run.funnel.align(images).transforms)
    np.testing.assert_allclose(again[:, :2, 2], shifts, atol=0.15)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    images, _ = moved_set("rigid", 6, (40, 48), shift=1, degrees=2)
    funnel = pc.congeal(images, model="rigid", features="sift").funnel
    funnel.save(path := tmp_path_factory.mktemp("funnel") / "funnel.npz")
    return images, funnel, path


def test_saving_and_pickling_change_nothing(saved):
    images, funnel, path = saved
    for copy in (pc.Funnel.load(path), pickle.loads(pickle.dumps(funnel))):
        np.testing.assert_array_equal(copy.align(images).aligned, funnel.align(images).aligned)
    assert "sift" in repr(funnel)


def test_a_released_file_aligns_as_it_did():
    folder = Path(__file__).with_name("released")
    with np.load(folder / "funnel-1-items.npz") as known:
        found = pc.Funnel.load(folder / "funnel-1.npz").align(known["items"])
        np.testing.assert_allclose(found.transforms, known["matrices"], atol=0.01)


def test_items_of_the_wrong_kind(saved):
    images, funnel, _ = saved
    for items, message in [
        (np.stack([images, images, 2 * images], -1), "3 channel"),
        (np.zeros((2, 9, 9, 9)), "are 3-D"),
        (images[0], r"\[item\]"),
        ([], "at least one"),
    ]:
        with pytest.raises(ValueError, match=message):
            funnel.align(items)


@pytest.mark.parametrize(
    ("made", "spare"), [("g", "ggg"), ("g", "ggga"), ("g", "ga"), ("gbg", "gbga")]
)
def test_channels_that_add_nothing_are_set_aside(made, spare):
    grey = moved_set("translation", 6)[0].astype("f4")
    planes = {"g": grey, "b": grey**2, "a": np.ones_like(grey)}
    plain, padded = (np.stack([planes[c] for c in names], -1) for names in (made, spare))
    funnel = pc.congeal(plain, model="translation").funnel
    found, expected = funnel.align(padded, channel_axis=-1), funnel.align(plain)
    np.testing.assert_array_equal(found.transforms, expected.transforms)
    np.testing.assert_allclose(found.aligned[..., 0], expected.aligned[..., 0], atol=1e-5)
    padded[-1, 5, 5, 1 if spare == "ggga" else -1] = 0.123
    with pytest.raises(ValueError, match=f"{len(spare)} channel"):
        funnel.align(padded, channel_axis=-1)


def test_damaged_and_newer_files(saved, tmp_path):
    arrays, path = dict(np.load(saved[2])), tmp_path / "bad.npz"
    path.write_bytes(saved[2].read_bytes()[:5000])
    with pytest.raises(ValueError, match=r"bad\.npz: damaged"):
        pc.Funnel.load(path)
    np.savez(path, **arrays | {"format_version": 3})
    with pytest.raises(ValueError, match="upgrade"):
        pc.Funnel.load(path)
    for name in arrays:
        np.savez(path, **{key: value for key, value in arrays.items() if key != name})
        with pytest.raises(ValueError, match=r"bad\.npz"):
            pc.Funnel.load(path)


@given(st.data())
def test_a_changed_field_raises_or_gives_a_result(saved, draw):
    images, _, path = saved
    arrays = dict(np.load(path))
    name = draw.draw(st.sampled_from(sorted(k for k, v in arrays.items() if v.dtype.kind != "U")))
    value = draw.draw(st.sampled_from([-1, 0, 3, 2**31 - 1, np.nan]))
    size = draw.draw(st.sampled_from([arrays[name].size, 3]))
    np.savez(path := path.with_name("changed.npz"), **arrays | {name: np.full(size, value)})
    try:
        assert len(pc.Funnel.load(path).align(images[:1]).ok) == 1
    except ValueError as error:
        assert str(error)  # noqa: PT017


def test_the_command(tmp_path, capsys):
    images, poses = moved_set("rigid", 9)
    images = (images * 40000).clip(0).astype("u2")
    tifffile.imwrite(tmp_path / "old.tif", images[:8], metadata={"axes": "TYX"})
    tifffile.imwrite(tmp_path / "new.tif", images[8])
    run, out = tmp_path / "run", tmp_path / "out"
    assert main(["congeal", str(tmp_path / "old.tif"), "--model", "rigid", "-o", str(run)]) == 0
    assert main(["funnel", str(run), str(tmp_path / "new.tif"), "-o", str(out)]) == 0
    items = [
        i for f in (run, out) for i in json.loads((f / "transforms.json").read_text())["items"]
    ]
    assert planted.errors(np.array([i["matrix"] for i in items]), poses, (72, 96)).max() < 0.05
    assert tifffile.imread(out / "aligned" / "new.tif").dtype == np.uint16
    assert main(["funnel", str(out / "transforms.json"), str(run), "-o", f"{out}2"]) == 2
    assert "not NPZ" in capsys.readouterr().err


def test_the_command_on_scans(tmp_path):
    paths = [str(tmp_path / f"{i}.nii") for i in range(3)]
    for i, path in enumerate(paths):
        heads.scan(heads.POSES[i], heads.GRIDS[i]).to_filename(path)
    assert main(["congeal", *paths[:2], "-o", str(tmp_path / "run")]) == 0
    assert main(["funnel", str(tmp_path / "run"), paths[2], "-o", str(tmp_path / "out")]) == 0
    assert (tmp_path / "out" / "aligned" / "2.nii").exists()


def test_unseen_digits_and_faces_do_as_well_as_jointly():
    entropies = []
    for digit in range(10):
        new = data.digits(digit, 200)
        results = pc.congeal(data.digits(digit)).funnel.align(new), pc.congeal(new)
        entropies.append([planted.binary_entropy(result.aligned) for result in results])
    assert np.divide(*np.mean(entropies, 0)) < 1.02
    faces, landmarks = data.lfw_faces()
    options = {"model": "similarity", "features": "sift", "mask": np.pad(np.ones((24, 24)), 28)}
    funnel = pc.congeal(faces[:300], **options).funnel
    results = funnel.align(faces[300:600]), pc.congeal(faces[300:600], **options)
    assert (
        np.divide(*(planted.landmark_spread(r.transforms, landmarks[300:600]) for r in results))
        < 1.02
    )

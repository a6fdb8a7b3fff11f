"""`compound`, against planted truth."""

import pickle

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import pycongeal as pc
from bench import data, fuse_peers, noise, planted
from bench.noise import psnr

METHODS = ["spectral", "independence", "mean"]
INSIDE = np.s_[5:-5, 5:-5]


def scene(shape=(120, 152), seed=0):
    """Flat regions with sharp edges, and some soft texture."""
    rng = np.random.default_rng([seed, 1])  # Not the stream of the noise.
    blobs, texture = (ndimage.gaussian_filter(rng.normal(size=shape), s) for s in (6, 2))
    levels = np.digitize(blobs / blobs.std(), [-0.8, 0, 0.8])
    return ndimage.gaussian_filter(50.0 + 45 * levels, 0.8) + 5 * texture / texture.std()


CLEAN = scene()


def score(frames, truth=CLEAN, **options):
    return psnr(pc.compound(frames, **options).image[INSIDE], truth[INSIDE])


@pytest.mark.parametrize("count", [2, 3, 8])
@pytest.mark.parametrize("model", noise.MODELS)
def test_the_methods_rank_as_they_should(model, count, rng):
    frames = noise.MODELS[model](CLEAN, count, rng)
    spectral, independence, mean = (score(frames, method=method) for method in METHODS)
    assert spectral > independence + 0.3 > mean + 2.3
    assert mean == pytest.approx(psnr(frames.mean(0)[INSIDE], CLEAN[INSIDE]), abs=0.1)


def test_plain_map_solves_its_equation(rng):
    frames = noise.white(CLEAN, 3, rng)
    found = pc.compound(frames, method="independence", independence=0, smoothness=3, reject=False)
    around = ndimage.convolve(found.image, [[0, 0.25, 0], [0.25, 0, 0.25], [0, 0.25, 0]])
    np.testing.assert_allclose(found.image, (frames.mean(0) + 3 * around) / 4, atol=0.3)


def test_the_independence_term_and_its_window_matter(rng):
    frames = noise.varying(CLEAN, 3, rng)
    off, weak, on = (score(frames, method="independence", independence=w) for w in (0, 1, 100))
    assert off < weak < on
    assert score(frames, method="independence", window=3) < on


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_independence_smooths_along_edges_and_not_across(axis, rng):
    clean = 100.0 * (np.indices((24, 24, 24))[axis] // 2 % 2)
    frames = noise.white(clean, 3, rng)
    image = pc.compound(frames, method="independence", align=None).image
    assert psnr(image, clean) > psnr(frames.mean(0), clean) + 2


def test_frames_at_rest_are_not_resampled(rng):
    frames = noise.white(CLEAN, 5, rng)
    result = pc.compound(frames, method="mean", reject=False)
    assert result.model is None
    assert result.ok.all()
    np.testing.assert_array_equal([t.matrix for t in result.transforms], [np.eye(3)] * 5)
    np.testing.assert_allclose(result.image, frames.mean(0), atol=1e-3)


def test_a_jump_by_whole_pixels_is_undone_exactly(rng):
    frames = CLEAN + rng.normal(0, 5, (4, *CLEAN.shape))
    moved = frames.copy()
    moved[0] = np.roll(frames[0], (3, -2), (0, 1))
    result = pc.compound(moved, method="mean", reject=False)
    assert result.model == "translation"
    np.testing.assert_allclose(result.image[INSIDE], frames.mean(0)[INSIDE], atol=1e-3)


@pytest.mark.parametrize("count", [2, 3, 8])
def test_shifted_frames_lose_little(count, rng):
    frames, shifts = noise.white(CLEAN, count, rng), rng.uniform(-3, 3, (count, 2))
    moved = frames - CLEAN + noise.shifted(CLEAN, shifts - shifts.mean(0))
    assert score(moved) > score(frames) - 0.5
    assert np.isfinite(pc.compound(moved, reference=1).image).all()
    truth = noise.shifted(CLEAN, [shifts[1] - shifts.mean(0)])[0]
    assert score(moved, truth, reference=1) > score(frames) - 0.7


def test_a_few_beads_without_noise_are_followed():
    shape = (160, 200)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        beads = ndimage.gaussian_filter(1.0 * (rng.random((200, 240)) < 4e-4), 1)
        poses = planted.random_poses(4, shape, rng, shift=2)
        result = pc.compound(planted.render(beads, poses, shape), method="mean")
        assert planted.errors(result.transforms, poses, shape).max() < 0.15


def test_turned_frames_get_a_richer_model(rng):
    turned = [ndimage.rotate(CLEAN, a, reshape=False, order=5, mode="mirror") for a in (0, 2, -1)]
    frames = noise.white(CLEAN, 3, rng)
    assert pc.compound(frames - CLEAN + turned).model == "homography"
    for align in ("auto", "rigid"):
        assert score(frames - CLEAN + turned, reference=0, align=align) > score(frames) - 0.7


def test_frames_of_different_sizes(rng):
    frames = noise.white(CLEAN, 3, rng)
    cut = [frames[0], frames[1, 3:, :-6], frames[2, :-2, 5:]]
    assert score(cut, reference=0) > score(frames) - 0.5


@pytest.mark.parametrize("count", [2, 3, 8])
@pytest.mark.parametrize("value", [255, 60000])
@pytest.mark.parametrize("shift", [0, 1.4])
def test_hot_pixels_are_rejected(count, value, shift, rng):
    shifts = shift * np.linspace([-1, 1], [1, -1], count)
    frames = noise.shifted(CLEAN, shifts) + rng.normal(0, 15, (count, *CLEAN.shape))
    hot = frames.copy()
    places = rng.permutation(np.argwhere(np.ones(CLEAN.shape))[::7])[: 90 * count]
    hot[np.arange(len(places)) % count, *places.T] = value
    result = pc.compound(hot)
    error = np.sort(np.abs(result.image - CLEAN)[INSIDE], axis=None)
    # Frames that move can bring their hot pixels together, where no vote can be taken.
    error = error[:-6] if shift else error
    assert psnr(error, 0) > score(frames) - 0.7
    assert result.rejected.min() > 0.001


@pytest.mark.parametrize("count", [2, 3, 8])
@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("place", [np.s_[40:64, 60:90], np.s_[70:72, :]])
def test_a_thing_in_one_frame_leaves_no_ghost(count, which, place, rng):
    frames = CLEAN + rng.normal(0, 10, (count, *CLEAN.shape))
    frames[which][place] += 120
    for method in ("spectral", "mean"):
        error = (pc.compound(frames, method=method).image - CLEAN)[place]
        assert abs(error.mean()) < 3
    kept = pc.compound(frames, method="mean", reject=False).image - CLEAN
    assert kept[place].mean() > 60 / count


def test_of_two_frames_the_detailed_one_is_not_blamed_for_a_plain_intruder(rng):
    clean = CLEAN + 150 * ndimage.gaussian_filter(rng.normal(size=CLEAN.shape), 2)
    gains = []
    for _ in range(30):
        top, left = rng.integers(15, 75, 2)
        place = np.s_[top : top + 30, left : left + 40]
        frames = np.array([clean, clean])
        frames[rng.integers(2)][place] = rng.uniform(40, 200)
        frames += rng.normal(0, 4, frames.shape)
        image = pc.compound(frames, method="mean", align=None).image
        gains.append(psnr(image[place], clean[place]) - psnr(frames.mean(0)[place], clean[place]))
    assert np.count_nonzero(np.less(gains, -3)) <= 7  # A coin would give 15.
    assert np.mean(gains) > 0


@pytest.mark.parametrize("count", [2, 5])
def test_stars_keep_their_flux(count, rng):
    sky = np.zeros((128, 160))
    sky[8::16, 8::16] = 10 ** rng.uniform(2.5, 5, (8, 10))
    frames = rng.poisson(ndimage.gaussian_filter(sky, 0.7) + 5, (count, *sky.shape))

    def fluxes(image):
        return (image - 5).reshape(8, 16, 10, 16)[:, 5:12, :, 5:12].sum((1, 3))

    for method, tolerance in (("mean", 0), ("spectral", 100)):
        result = pc.compound(frames, method=method)
        assert not result.speckle
        np.testing.assert_allclose(fluxes(result.image), fluxes(frames.mean(0)), 0.02, tolerance)


def test_a_bright_point_does_not_blur_its_surroundings(rng):
    frames = noise.white(CLEAN, 3, rng)
    points = np.zeros(CLEAN.shape)
    points[12::24, 12::24] = 1e5
    assert score(frames + points, CLEAN + points) > score(frames) - 1.5


@pytest.mark.parametrize("amplified", [False, True])
def test_rare_photons_are_not_hot_pixels(amplified, rng):
    frames = rng.poisson(CLEAN / 2000, (8, *CLEAN.shape))
    if amplified:
        frames = rng.gamma(frames + 1e-9, 50) + rng.normal(0, 3, frames.shape)
    assert pc.compound(frames, align=None).image.mean() == pytest.approx(frames.mean(), rel=0.02)


@pytest.mark.parametrize("count", [2, 4])
def test_unequal_noise_and_gain(count, rng):
    sigmas, gains = np.resize([8, 30], count), np.resize([0.7, 1.3], count)
    own = CLEAN + sigmas[:, None, None] * rng.normal(size=(count, *CLEAN.shape))
    offsets = np.resize([12, -12], count)[:, None, None]
    result = pc.compound(own * gains[:, None, None] + offsets, method="mean")
    np.testing.assert_allclose(result.gains, gains, rtol=0.03)
    assert psnr(result.image, CLEAN) > psnr(np.average(own, 0, sigmas**-2.0), CLEAN) - 0.3


def test_a_blurred_frame_gains_no_weight(rng):
    detailed = CLEAN + 40 * ndimage.gaussian_filter(rng.normal(size=CLEAN.shape), 1)
    frames = [detailed, detailed, ndimage.gaussian_filter(detailed, 1.5)]
    assert pc.compound(frames + rng.normal(0, 2, (3, *CLEAN.shape))).weights[2] < 0.35


@pytest.mark.parametrize("count", [2, 8])
@pytest.mark.parametrize("method", METHODS)
def test_speckle_is_found_and_leaves_no_bias(count, method, rng):
    truth = np.kron([[10.0, 1000], [300, 40]], np.ones((96, 96)))
    frames = truth * noise.speckle_field(truth.shape, count, rng)
    result = pc.compound(frames, method=method)
    assert result.speckle
    means = (result.image / frames.mean(0).mean()).reshape(2, 96, 2, 96)[:, 12:-12, :, 12:-12]
    plain = (frames.mean(0) / frames.mean()).reshape(2, 96, 2, 96)[:, 12:-12, :, 12:-12]
    np.testing.assert_allclose(means.mean((1, 3)), plain.mean((1, 3)), rtol=0.035)
    if method == "spectral":
        assert (result.image / truth)[12:84, 12:84].std() < 0.15
        assert not pc.compound(rng.poisson(truth / 50, frames.shape)).speckle


def test_the_noise_map(rng):
    frames = noise.varying(np.tile(CLEAN, (2, 2)), 4, rng)
    ratio = pc.compound(frames).noise / (noise.varying_sigma(frames.shape[1:]) / 2)
    assert np.quantile(ratio, [0.05, 0.95]) == pytest.approx([1, 1], abs=0.12)


def test_colour_gains_from_shared_detail_and_stains_stay_apart(rng):
    colour = CLEAN[..., None] * [1, 0.8, 0.6]
    frames = noise.white(colour, 3, rng)
    apart = np.dstack([pc.compound(frames[..., c]).image for c in range(3)])
    assert psnr(pc.compound(frames).image, colour) > psnr(apart, colour) + 1
    stains = noise.white(np.stack([CLEAN, scene(seed=1)]), 3, rng)
    both = pc.compound(stains, channel_axis=0, align=None, reject=False).image
    alone = pc.compound(stains[:, 1], align=None, reject=False).image
    np.testing.assert_allclose(both[1], alone, atol=0.01)


def test_volumes_gain_from_their_depth_unless_slices_are_unrelated(rng):
    for clean, gain in [(scene((20, 40, 48)), 1), ([scene((40, 48), s) for s in range(6)], -0.1)]:
        frames = noise.white(np.array(clean), 3, rng)
        slices = [pc.compound(frames[:, z], align=None).image for z in range(len(clean))]
        assert psnr(pc.compound(frames).image, clean) > psnr(np.array(slices), clean) + gain


def test_scans_keep_their_place(rng):
    clean, affine = scene((40, 36, 24)), np.diag([2.0, 2, 3, 1])
    frames = noise.white(clean, 3, rng).astype("f4")
    series = pc.compound(nib.Nifti1Image(np.moveaxis(frames, 0, -1), affine))
    scans = [nib.Nifti1Image(frame, affine) for frame in frames]
    scans[2] = scans[2].slicer[::-1]
    result = pc.compound(scans)
    for one in (series, result):
        np.testing.assert_array_equal(one.image.affine, affine)
        assert psnr(one.image.get_fdata(), clean) > psnr(frames.mean(0), clean) + 6
    np.testing.assert_allclose(result.transforms[2].matrix, np.eye(4), atol=1e-6)
    with pytest.raises(ValueError, match="different grids"):
        pc.compound(scans, align=None)


@pytest.mark.parametrize("method", METHODS)
def test_identical_frames_return_that_frame(method, rng):
    frame = noise.white(CLEAN, 1, rng)[0].astype("f4")
    result = pc.compound([frame] * 3, method=method)
    np.testing.assert_array_equal(result.image, frame)
    assert not result.noise.any()


def test_repeats_are_no_evidence(rng):
    frames = noise.white(CLEAN, 3, rng)
    expected = pc.compound(frames).image
    for repeat in (frames[0], frames[0] + rng.normal(0, 1, CLEAN.shape)):
        result = pc.compound([*frames, repeat, frames[1]])
        np.testing.assert_allclose(result.weights, [1 / 3] * 3 + [0, 0])
        np.testing.assert_allclose(result.image, expected, atol=1)


def test_two_clean_frames_are_not_repeats(rng):
    frames = CLEAN + np.reshape([2, 2, 30], (3, 1, 1)) * rng.normal(size=(3, *CLEAN.shape))
    assert (pc.compound(frames).weights[:2] > 0.35).all()


@pytest.mark.parametrize("stray", [scene(seed=5), np.zeros(CLEAN.shape)])
def test_a_stray_frame_is_flagged_and_left_out(stray, rng):
    frames = noise.white(CLEAN, 4, rng)
    result = pc.compound([stray, *frames])
    assert result.ok.tolist() == [False] + [True] * 4
    assert result.weights[0] == 0
    assert psnr(result.image[INSIDE], CLEAN[INSIDE]) > score(frames) - 0.1


def test_frames_with_nothing_to_align_are_taken_as_they_lie(rng):
    result = pc.compound(rng.normal(100, 5, (3, 64, 80)))
    assert not result.ok.any()
    assert result.image.std() < 0.6


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shift", [0, 1.4])
def test_missing_pixels_stay_local(method, shift, rng):
    frames = noise.shifted(CLEAN, [(0, 0), (shift, 0), (0, -shift)]) + noise.white(
        0 * CLEAN, 3, rng
    )
    holed = frames.copy()
    holed[0, 20:30, 20:30], holed[1, 50, 50], holed[:, 80:90, 100:110] = np.nan, np.inf, np.nan
    image = pc.compound(holed, method=method, reference=0).image
    lost = np.isnan(image)
    assert lost[82:88, 102:108].all()
    assert lost.sum() == lost[80:90, 100:110].sum()
    whole = pc.compound(frames, method=method, reference=0).image
    assert psnr(image[~lost], CLEAN[~lost]) > psnr(whole, CLEAN) - 0.3


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e200, 0), (1, 1e9), (1, -500)])
def test_units_do_not_matter(scale, offset, rng):
    frames = noise.white(CLEAN, 3, rng)
    base, other = pc.compound(frames), pc.compound(frames * scale + offset)
    assert psnr((other.image - offset) / scale, base.image) > 60
    np.testing.assert_allclose(other.noise / scale, base.noise, rtol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_same_bits_at_any_thread_count(method, rng):
    clean = np.tile(CLEAN, (3, 2))
    frames = noise.shifted(clean, [(0, 0), (1.3, 0.4), (0, 2)]) + noise.white(0 * clean, 3, rng)
    untouched, steps = frames.copy(), []
    one = pc.compound(frames, method=method, workers=1, progress=steps.append)
    many = pickle.loads(pickle.dumps(pc.compound(frames, method=method, workers=5)))
    np.testing.assert_array_equal(one.image, many.image)
    np.testing.assert_array_equal(frames, untouched)
    assert steps == sorted(steps)
    assert steps[-1] == 1


@settings(max_examples=120)
@given(
    shape=st.lists(st.sampled_from([1, 2, 5, 9, 17, 40]), min_size=2, max_size=3),
    count=st.integers(2, 6),
    dtype=st.sampled_from(["u1", ">u2", "i4", "f2", "f4", "f8"]),
    method=st.sampled_from(METHODS),
    speckle=st.booleans(),
    align=st.sampled_from(["auto", None]),
)
def test_any_shape_gives_a_finite_image_near_the_data(shape, count, dtype, method, speckle, align):
    shape[-1] += 2 * (shape[-1] == 2)  # Two columns would be a point set.
    frames = np.random.default_rng(count).uniform(50, 100, (count, *shape)).astype(dtype)[:, ::-1]
    result = pc.compound(frames, method=method, speckle=speckle, align=align, channel_axis=None)
    assert result.image.shape == result.noise.shape == tuple(shape)
    assert result.image.dtype.kind == "f"
    assert ((result.image > 35) & (result.image < 115)).all()


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        ([CLEAN], {}, "at least two frames"),
        (CLEAN, {}, "one image"),
        ([CLEAN, CLEAN[1:]], {"align": None}, "differ in shape"),
        ([CLEAN] * 2, {"method": "median"}, "method must be"),
        ([CLEAN] * 2, {"align": True}, "align must be"),
        ([CLEAN] * 2, {"window": 5}, "only for method='independence'"),
        ([CLEAN] * 2, {"method": "independence", "window": 4}, "odd"),
        ([CLEAN] * 2, {"method": "independence", "smoothness": 0}, "positive"),
        ([CLEAN] * 2, {"reference": 2}, "reference"),
    ],
)
def test_bad_input(frames, options, message):
    with pytest.raises(ValueError, match=message):
        pc.compound(frames, **options)


@pytest.mark.parametrize("name", ["epi_spine", "sar_kalimantan", "camera_burst"])
@pytest.mark.parametrize("count", [2, 3, 8])
def test_real_captures_beat_the_plain_mean(name, count):
    for frames, truth in data.captures(name, count):
        assert psnr(pc.compound(frames).image, truth) > psnr(frames.mean(0), truth)


def test_independence_beats_the_papers_baseline(rng):
    clean, gains = data.clean_image("mr"), []
    for model in noise.MODELS.values():
        frames = model(clean, 3, rng)
        image = pc.compound(frames, method="independence").image
        gains.append(psnr(image, clean) - psnr(fuse_peers.wiener(frames), clean))
    assert np.mean(gains) > 4

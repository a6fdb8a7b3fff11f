"""`remove_bias` against planted fields, on scenes made of a few uniform tissues."""

import pickle

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import ndimage

import pycongeal as pc
from bench.cases import bias as bench

SLICE, VOLUME = (120, 150), (44, 52, 48)


def anatomy(shape, seed=0, tissues=(0.3, 0.65, 1.0)):
    """An ellipsoid of three winding tissues, and where it is."""
    blobs = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2.5)
    body = sum(axis**2 for axis in np.ix_(*(np.linspace(-1, 1, n) for n in shape))) < 0.75
    kinds = np.digitize(blobs, np.quantile(blobs, (0.15, 0.55)))
    return ndimage.gaussian_filter(np.take(tissues, kinds) * body, 0.5), body


def shaded(clean, body, seed):
    """The image under a planted field and noise, and the log field."""
    rng = np.random.default_rng(seed)
    field = bench.planted_field(body, rng)
    return np.abs(clean * np.exp(field) + rng.normal(0, 0.02, clean.shape)), field


def scene(shape=SLICE, seed=0, **options):
    clean, body = anatomy(shape, seed, **options)
    return *shaded(clean, body, seed), body


def error(field, truth, body):
    return (np.log(field) - truth)[body].std()


def population(shape, count):
    """Images of one anatomy with a bright centre, their log fields, and the body."""
    clean, body = anatomy(shape)
    distance = sum(axis**2 for axis in np.ix_(*(np.linspace(-1, 1, n) for n in shape)))
    clean = clean * (1 + 0.5 * np.exp(-3 * distance))
    images, fields = zip(*(shaded(clean, body, seed) for seed in range(count)), strict=True)
    return np.array(images), np.array(fields), body


@pytest.mark.parametrize("basis", ["cosine", "polynomial"])
@pytest.mark.parametrize("shape", [SLICE, VOLUME, (2, 100, 90)])
def test_full_recovers_a_planted_field(shape, basis):
    image, truth, body = scene(shape[-2:] if shape[0] == 2 else shape)
    image, truth, body = (np.broadcast_to(one, shape) for one in (image, truth, body))
    result = pc.remove_bias([image], basis=basis)
    (field,), (corrected,), (mask,) = result.fields, result.corrected, result.masks
    assert result.ok.all()
    assert error(field, truth, body) < 0.015
    assert field.dtype == corrected.dtype == np.float32
    np.testing.assert_allclose(corrected * field, image, rtol=1e-6)
    assert abs(np.log(field[mask]).mean()) < 0.005
    assert np.abs(np.log(field)).max() < np.abs(np.log(field[mask])).max() + 0.15
    assert (mask == body).mean() > 0.85


def test_contrast_may_be_inverted_and_the_ground_absent():
    image, truth, body = scene(tissues=(1.0, 0.55, 0.4))
    assert error(pc.remove_bias(image).fields, truth, body) < 0.015
    middle = np.s_[30:90, 35:115]
    assert error(pc.remove_bias(image[middle]).fields, truth[middle], body[middle]) < 0.015


def test_large_images_are_fitted_at_a_lower_resolution():
    image, truth, body = (np.kron(one, np.ones((9, 9), one.dtype))[:-2] for one in scene())
    result = pc.remove_bias(image)
    assert error(result.fields, truth, body) < 0.015
    assert (result.masks == body).mean() > 0.9


@pytest.mark.parametrize("shape", [SLICE, VOLUME])
def test_joint_removes_the_differences_and_keeps_what_is_shared(shape):
    images, truths, body = population(shape, 5)
    result = pc.remove_bias(images, mode="joint")
    assert result.ok.all()
    assert np.log(result.fields).mean(axis=0)[body].std() < 0.002
    for field, truth in zip(result.fields, truths - truths.mean(axis=0), strict=True):
        assert error(field, truth, body) < 0.01
    assert error(pc.remove_bias(images[:1]).fields[0], truths[0], body) > 0.05


def test_joint_aligns_scans_on_their_own_grids():
    images, truths, body = population(VOLUME, 4)
    scans = [nib.Nifti1Image(image, np.diag([2.0, 2, 2, 1])) for image in images]
    turned = [[0, 2, 0, 5e6], [2, 0, 0, 9], [0, 0, -2, -7], [0, 0, 0, 1]]
    scans[1] = nib.Nifti1Image(900 * images[1].transpose(1, 0, 2)[..., ::-1], np.array(turned))
    result = pc.remove_bias(scans, mode="joint", equalise=True)
    assert result.ok.all()
    np.testing.assert_array_equal(result.fields[1].affine, turned)
    field = result.fields[1].get_fdata()[..., ::-1].transpose(1, 0, 2)
    assert error(field, truths[1] - truths.mean(axis=0), body) < 0.01
    pairs = zip(result.corrected, result.masks, strict=True)
    medians = [np.median(image.get_fdata()[mask.get_fdata() > 0]) for image, mask in pairs]
    np.testing.assert_allclose(medians, medians[0], rtol=0.03)


def test_strays_are_flagged_and_bend_nothing(rng):
    images, _, body = population(SLICE, 6)
    strays = [np.zeros(SLICE), ndimage.gaussian_filter(rng.uniform(size=SLICE), 2) ** 4]
    clean, mixed = (pc.remove_bias([*images, *more], mode="joint") for more in ([], strays))
    assert mixed.status[6:] == (pc.Status.UNDERCONSTRAINED, pc.Status.NO_MATCH)
    np.testing.assert_array_equal(mixed.fields[6:], 1)
    np.testing.assert_allclose(mixed.corrected[7], strays[1], rtol=1e-6)
    assert np.abs(np.log(np.divide(mixed.fields[:6], clean.fields)))[:, body].std() < 0.002


@pytest.mark.parametrize("value", [0, -1, 7, np.nan])
def test_a_blank_image_is_left_as_it_is(value):
    result = pc.remove_bias([np.full(SLICE, value, float), scene()[0]])
    assert result.status == (pc.Status.UNDERCONSTRAINED, pc.Status.OK)
    np.testing.assert_array_equal(result.fields[0], 1)
    np.testing.assert_array_equal(result.corrected[0], value)
    assert result.plot().width > 0


def test_bad_pixels_are_left_out(rng):
    image, truth, body = scene()
    for value in (0, -5, np.nan, np.inf):
        image[rng.uniform(size=SLICE) < 0.02] = value
    image[60, 70] = 1e6
    result = pc.remove_bias(image)
    assert error(result.fields, truth, body) < 0.02
    image[np.isinf(image)] = np.nan
    np.testing.assert_allclose(result.corrected * result.fields, image, rtol=1e-6)


@settings(max_examples=40)
@given(
    arrays.arrays(np.float32, arrays.array_shapes(min_dims=2, max_dims=3, min_side=5, max_side=14)),
    st.sampled_from(["full", "joint"]),
    st.sampled_from(["cosine", "polynomial"]),
)
def test_fields_are_always_finite_and_positive(image, mode, basis):
    fields = np.array(pc.remove_bias([image, image[::-1]], mode=mode, basis=basis).fields)
    assert (np.isfinite(fields) & (fields > 0)).all()


def test_a_mask_says_where_to_fit():
    image, truth, body = scene()
    left = body & (np.arange(SLICE[1]) < 80)
    image[:, 80:] *= np.linspace(1, 3, 70)
    result = pc.remove_bias([image, image], mask=[left, None])
    np.testing.assert_array_equal(result.masks[0], left)
    assert error(result.fields[0], truth, left) < 0.015
    assert result.masks[1][:, 80:].any()
    np.testing.assert_array_equal(pc.remove_bias(image, mask=left).fields, result.fields[0])
    assert not pc.remove_bias(image, mask=np.zeros(SLICE)).ok.any()


def test_stiffness_smooths_the_field():
    image, _, body = scene()
    limp, stiff = (np.log(pc.remove_bias(image, stiffness=s).fields) for s in (1, 100))
    assert ndimage.laplace(stiff)[body].std() < ndimage.laplace(limp)[body].std() / 2


@pytest.mark.parametrize("mode", ["full", "joint"])
def test_threads_units_and_layout_change_nothing(mode):
    images = population(VOLUME, 3)[0]
    fields = pc.remove_bias(images, mode=mode, workers=1).fields
    same = np.asfortranarray(images).astype(">f8")
    np.testing.assert_array_equal(pc.remove_bias(same, mode=mode, workers=3).fields, fields)
    scaled = pc.remove_bias(images * 1e-6, mode=mode, spacing=(1e-3,) * 3)
    np.testing.assert_allclose(scaled.fields, fields, rtol=3e-3)


def test_results_come_in_the_kind_of_the_input(tmp_path):
    image, volume = scene()[0], (1000 * scene(VOLUME)[0]).astype(np.int16)
    assert pc.remove_bias(image).corrected.shape == SLICE
    assert pc.remove_bias(image[None, ..., None]).fields.shape == (1, *SLICE, 1)
    assert [one.shape for one in pc.remove_bias(iter([image, image.T])).masks] == [
        SLICE,
        SLICE[::-1],
    ]

    series = nib.Nifti1Image(np.stack([volume, 0 * volume], -1), np.diag([1.0, 2, 3, 1]))
    series.to_filename(tmp_path / "series.nii")
    result = pc.remove_bias(tmp_path / "series.nii", mask=volume > 200)
    assert result.ok.tolist() == [True, False]
    product = result.corrected.get_fdata() * result.fields.get_fdata()
    np.testing.assert_allclose(product, series.dataobj, rtol=1e-6)
    np.testing.assert_array_equal(result.masks.dataobj[..., 0], volume > 200)
    assert repr(pickle.loads(pickle.dumps(result))).startswith("BiasResult(1 of 2 ok")
    assert result.plot().width > 0


def test_progress_can_cancel():
    def stop(fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pc.remove_bias(scene()[0], progress=stop)


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("memory", [None, "2MB"])
def test_grey_saved_as_colour(tmp_path, channels, memory):
    grey = population(SLICE, 3)[0]
    np.save(path := tmp_path / "colour.npy", np.stack([grey] * channels, -1))
    stored = np.load(path, mmap_mode="r+")
    found = pc.remove_bias(stored, mask=grey[0] > 0, memory=memory)
    np.testing.assert_array_equal(found.corrected, pc.remove_bias(grey, mask=grey[0] > 0).corrected)
    stored[..., 1] /= 2
    with pytest.raises(ValueError, match="colour"):
        pc.remove_bias(stored, memory=memory)


ONES = np.ones((20, 30))
SCAN = nib.Nifti1Image(np.ones((8, 9, 10)), np.eye(4))


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        ([], {}, "empty"),
        (np.ones(9), {}, "2-D or 3-D"),
        (np.ones((20, 30, 3)), {}, "colour"),
        ([ONES, np.ones((5, 6, 7))], {}, "item 1"),
        (ONES, {"mode": "joint"}, "two or more"),
        (ONES, {"mode": "n4"}, "mode"),
        (ONES, {"stiffness": np.nan}, "stiffness"),
        (ONES, {"mask": ONES.T}, "mask has shape"),
        ([ONES] * 3, {"mask": [ONES] * 2}, "2 masks for 3"),
        (SCAN, {"spacing": (1, 1, 1)}, "its header"),
        (SCAN, {"mask": nib.Nifti1Image(SCAN.dataobj, np.diag([2, 1, 1, 1]))}, "grid"),
    ],
)
def test_bad_input_names_its_cause(items, options, message):
    with pytest.raises(ValueError, match=message):
        pc.remove_bias(items, **options)


def test_real_heads_lose_their_bias():
    for head in bench.heads(count=2):
        assert bench.cjv(head, bench.with_ours(head, 1)) < 0.75 * bench.cjv(head, 1)

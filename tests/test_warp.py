import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import pycongeal as pc
from bench import planted
from pycongeal._arrays import Layout

DTYPES = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", ">u2", ">f8", "?"]


def scipy_warp(image, transform, shape, order=1, fill=0.0):
    """The reference, and where the answer does not hang on rounding at the edge or at a tie."""
    places = transform.inverse(np.stack(np.indices(shape), -1))
    at = np.moveaxis(places, -1, 0)
    values = ndimage.map_coordinates(image.astype(float), at, order=order, mode="nearest")
    beyond = np.maximum(-places, places + 1 - image.shape) - 0.5
    values[(beyond > 0).any(-1)] = fill
    doubt = np.abs(beyond) < 1e-3
    if order == 0:
        doubt |= np.abs(places % 1 - 0.5) < 1e-3
    return values, ~doubt.any(-1)


@st.composite
def problems(draw):
    ndim = draw(st.sampled_from([2, 2, 3]))
    lengths = st.tuples(*[st.integers(1, 300 if ndim == 2 else 24)] * ndim)
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    motion = draw(
        st.sampled_from(
            [
                {"shift": 9},
                {"shift": 3, "scale": 0.6},
                {"shift": 3, "degrees": 12, "shear": 0.1},
                {"shift": 3, "degrees": 180, "scale": 0.7},
                {"shift": 3, "degrees": 20, "tilt": 0.5},
            ]
        )
    )
    shape = draw(lengths)
    transform = pc.Transform(planted.random_poses(1, shape, rng, **motion)[0])
    return rng.uniform(0, 120, shape), transform, draw(st.just(shape) | lengths)


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "f4", "f8"])
@given(problem=problems())
def test_agrees_with_scipy(problem, dtype, order):
    image, transform, shape = problem
    image = (image - 60 * (dtype[0] == "i")).astype(dtype)
    expected, clear = scipy_warp(image, transform, shape, order, fill=7)
    found = pc.warp(image, transform, shape=shape, order=order, fill=7, channel_axis=None)
    assert found.dtype == image.dtype
    tolerance = {"f8": 1e-8, "f4": 0.03}.get(dtype, 0.53)
    np.testing.assert_allclose(found[clear], expected[clear], rtol=0, atol=tolerance)


@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(37, 150), (5, 9, 80)])
def test_whole_pixel_shifts_are_exact(rng, shape, dtype, order):
    image = (rng.uniform(0, 100, shape) * rng.integers(0, 2, shape)).astype(dtype)
    shift = (1, -2, 3)[-len(shape) :]
    found = pc.warp(image, pc.Transform.translation(shift), order=order)
    assert found.dtype == image.dtype
    np.testing.assert_array_equal(found, ndimage.shift(image.astype(float), shift, order=0))


@pytest.mark.parametrize("order", [0, 1, 3])
def test_a_slight_shift_loses_no_plane(order):
    slab = np.ones((3, 8, 80), "u1")
    assert pc.warp(slab, pc.Transform.translation((0.01, -0.4, 0.4)), order=order).all()


def test_images_move_as_points_do():
    image = np.zeros((60, 90))
    image[20, 31] = 1
    transform = pc.Transform.translation((3.3, -7.1)) @ pc.Transform.rotation(25, center=(30, 40))
    found = pc.warp(ndimage.gaussian_filter(image, 2), transform)
    np.testing.assert_allclose(ndimage.center_of_mass(found), transform([20, 31]), atol=0.01)


def test_agrees_with_opencv_in_colour(rng):
    image = np.stack([planted.texture((80, 130), rng) for _ in range(3)], -1).astype("f4")
    transform = pc.Transform(planted.random_poses(1, (80, 130), rng, 3, 10, tilt=0.2)[0])
    found = pc.warp(image, transform, fill=np.nan)
    expected = cv2.warpPerspective(image, transform.to_opencv(), (130, 80))
    assert np.isfinite(found).mean() > 0.8
    inside = ndimage.binary_erosion(np.isfinite(found[..., 0]), iterations=2)
    assert np.abs(found - expected)[inside].max() < 5e-3


@pytest.mark.parametrize("shape", [(40, 50), (14, 18, 22)])
def test_cubic_reproduces_a_quadratic(rng, shape):
    def surface(points):
        return ((points + 3) ** 2).sum(-1) + points[..., 0] * points[..., -1]

    grid = np.stack(np.indices(shape), -1).astype(float)
    transform = pc.Transform(planted.random_poses(1, shape, rng, 1, 10)[0])
    places = transform.inverse(grid)
    inside = ((places > 1) & (places < np.array(shape) - 2)).all(-1)
    found = pc.warp(surface(grid), transform, order=3)
    np.testing.assert_allclose(found[inside], surface(places)[inside], rtol=1e-12)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "u8"])
def test_cubic_stays_in_range(rng, dtype):
    high = 255 if dtype == "f4" else np.iinfo(dtype).max
    image = np.where(rng.random((40, 40)) < 0.5, 0, np.array(high, dtype)).astype(dtype)
    shift = pc.Transform.translation((0.4, 0.3))
    found = pc.warp(image, shift, order=3)
    np.testing.assert_allclose(found / high, pc.warp(image / high, shift, order=3), atol=0.003)
    assert (found.min(), found.max()) == (0, high)


def test_wide_labels_stay_exact():
    labels = np.arange(2**62, 2**62 + 600).reshape(20, 30)
    found = pc.warp(labels, pc.Transform.rotation(10, center=(10, 15)), order=0)
    assert set(found.flat) <= {0, *labels.flat}
    assert len(set(found.flat)) > 450


@pytest.mark.parametrize("order", [0, 1, 3])
def test_a_nan_does_not_spread_when_nothing_moves(rng, order):
    image = rng.random((30, 100), np.float32)
    image[[0, 7, 29, 28], [0, 50, 99, 98]] = np.nan, np.inf, np.nan, np.nan
    found = pc.warp(image, pc.Transform.identity(), order=order)
    np.testing.assert_array_equal(found, image)


def test_far_pixels_of_a_large_image_are_placed_precisely(rng):
    image = rng.random((8, 60_000), np.float32)
    transform = pc.Transform.translation((0.25, 0.3)) @ pc.Transform.scaling((1, 0.9999))
    expected, clear = scipy_warp(image, transform, image.shape)
    np.testing.assert_allclose(pc.warp(image, transform)[clear], expected[clear], atol=1e-4)


def test_a_horizon_inside_the_output(rng):
    image = rng.random((50, 70), np.float32)
    transform = pc.Transform([[1, 0, -20], [0, 1, -30], [0.013, 0.021, -1.00317]]).inverse
    expected, clear = scipy_warp(image, transform, image.shape)
    np.testing.assert_allclose(pc.warp(image, transform)[clear], expected[clear], atol=5e-3)


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
        lambda a: a[::-1].copy()[::-1],
        lambda a: a.repeat(2, 1)[:, ::2],
        lambda a: np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    ],
)
def test_memory_layout_changes_nothing(rng, layout):
    image = rng.random((45, 70), np.float32)
    transform = pc.Transform.rotation(9, center=(20, 30))
    np.testing.assert_array_equal(pc.warp(layout(image), transform), pc.warp(image, transform))


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize("channels", [3, 4])
@given(problem=problems().filter(lambda problem: problem[0].ndim == 2))
def test_interleaved_colour_moves_as_its_planes_do(problem, dtype, channels):
    image, transform, shape = problem
    colour = np.stack([(image * (c + 2)) % 255 for c in range(channels)], -1).astype(dtype)
    found = pc.warp(colour, transform, shape=shape, fill=200)
    planes = [
        pc.warp(plane, transform, shape=shape, fill=200) for plane in colour.transpose(2, 0, 1)
    ]
    np.testing.assert_allclose(
        found, np.stack(planes, -1), rtol=0, atol=1 if dtype == "u1" else 0.02
    )


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
@given(problem=problems())
def test_cubic_is_the_same_in_every_type(problem, dtype):
    image, transform, shape = problem
    image = image.astype("i8")  # Wide integers go pixel by pixel, in doubles.
    options = {"shape": shape, "order": 3, "channel_axis": None}
    clear = scipy_warp(image, transform, shape)[1]
    found, expected = (pc.warp(image.astype(kind), transform, **options) for kind in (dtype, "i8"))
    np.testing.assert_allclose(found[clear], expected[clear], rtol=0, atol=1)


@pytest.mark.parametrize("axes", [(3, 2, 1, 0), (0, 3, 2, 1), (0, 1, 3, 2), (1, 3, 0, 2)])
def test_large_transposed_stacks_are_read_whole(rng, axes):
    stack = rng.random((18, 17, 70, 45)).astype(">f4")
    stored = np.ascontiguousarray(stack.transpose(axes)).transpose(np.argsort(axes))
    np.testing.assert_array_equal(Layout(3, None).to_stack(stored)[..., 0], stack)


def test_channels_on_any_axis_and_like(rng):
    image = rng.random((5, 30, 40))
    transform = pc.Transform.rotation(9)
    found = pc.warp(image, transform, channel_axis=0, like=np.empty((20, 50)))
    np.testing.assert_array_equal(found, [pc.warp(c, transform, shape=(20, 50)) for c in image])


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"transform": np.eye(3)}, TypeError, "must be a Transform"),
        ({"transform": pc.Transform(np.eye(3), space="world")}, ValueError, "world space"),
        ({"transform": pc.Transform.identity(3)}, ValueError, "3-D"),
        ({"image": np.zeros((9, 9, 9))}, ValueError, "channel_axis"),
        ({"image": np.zeros((0, 9))}, ValueError, "no pixels"),
        ({"image": np.zeros((9, 9), complex)}, TypeError, "real numbers"),
        ({"order": 2}, ValueError, "order"),
        ({"fill": -1}, ValueError, "fill"),
        ({"fill": np.nan}, ValueError, "fill"),
        ({"shape": (10**6, 10**6)}, ValueError, "limit"),
        ({"shape": (9, 9), "like": np.zeros((9, 9))}, ValueError, "not both"),
        ({"workers": 0}, ValueError, "workers"),
    ],
)
def test_bad_input_is_named(change, error, words):
    arguments = {"image": np.zeros((9, 9), "u1"), "transform": pc.Transform.identity()}
    with pytest.raises(error, match=words):
        pc.warp(**{**arguments, **change})

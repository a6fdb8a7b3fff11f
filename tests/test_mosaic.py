"""`mosaic`: the picture, against planted tiles, and the call as a whole."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import pycongeal as pc
from bench import panoramas
from pycongeal._mosaic_result import MosaicLayout

TILE, STEP = (128, 160), (96, 120)


def scene(shape=(330, 410), seed=0, channels=()):
    """Texture at several scales, between about 40 and 200."""
    noise = np.random.default_rng(seed).normal(size=(3, *shape, *channels))
    layers = [
        ndimage.gaussian_filter(one, sigma, axes=(0, 1)) * sigma
        for one, sigma in zip(noise, (1, 3, 8), strict=True)
    ]
    return 120 + 80 * np.tanh(sum(layers))


SCENE, COLOUR = scene(), scene(channels=(3,))


def corners(rows=3, cols=3):
    return np.array([(r, c) for r in range(rows) for c in range(cols)]) * STEP


def cut(image, places, tile=TILE):
    return [image[r : r + tile[0], c : c + tile[1]].copy() for r, c in places]


def blend(images, places, shape=None, **options):
    """Blend at known places, which are shifts or transforms."""
    moves = [p if isinstance(p, pc.Transform) else pc.Transform.translation(p) for p in places]
    shapes, count = tuple(image.shape[:2] for image in images), len(images)
    layout = MosaicLayout(
        shape=shape or tuple(np.add(places, shapes).max(0)),
        item_shapes=shapes,
        transforms=tuple(moves),
        status=(pc.Status.OK,) * count,
        placed=np.ones(count, bool),
        groups=np.zeros(count, int),
        scores=np.ones(count),
        reference=0,
        model="homography",
    )
    return layout.apply(images, **options)


def within(truth, result):
    return truth[: result.shape[0], : result.shape[1]]


def cover(images, places, shape):
    counts = np.zeros(shape, int)
    for image, (r, c) in zip(images, places, strict=True):
        counts[r : r + len(image), c : c + image.shape[1]] += 1
    return counts


@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "i2", "i4", "u8", "f2", "f4", "f8"])
def test_tiles_of_one_image_give_it_back(dtype):
    truth = COLOUR.astype(dtype)
    result = blend(cut(truth, corners()), corners())
    assert result.image.dtype == truth.dtype
    assert result.valid.all()
    assert (result.gains == 1).all()
    np.testing.assert_array_equal(result.image, within(truth, result))


@given(st.integers(0, 10_000), st.integers(2, 20))
def test_lone_pixels_keep_their_values(seed, count):
    rng = np.random.default_rng(seed)
    images = [rng.random(rng.integers(5, 90, 2), "f4") + k for k in range(count)]
    places = rng.integers(0, 100, (count, 2))
    result = blend(images, places, compensate=False, fill=-1, channel_axis=None)
    counts = cover(images, places, result.shape)
    np.testing.assert_array_equal(result.valid, counts > 0)
    assert (result.image[counts == 0] == -1).all()
    assert np.isfinite(result.image).all()
    for image, place in zip(images, places, strict=True):
        lone, found = (cut(whole, [place], image.shape)[0] for whole in (counts == 1, result.image))
        np.testing.assert_array_equal(found[lone], image[lone])


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_gains_are_found_without_darkening(unit, rng):
    gains = np.exp(rng.normal(0, 0.2, (9, 3)))
    gains /= np.exp(np.log(gains).mean(0))
    tiles = np.array(cut(COLOUR, corners())) * gains[:, None, None]
    result = blend(unit * (tiles + rng.normal(0, 2, tiles.shape)), corners())
    np.testing.assert_allclose(result.gains, gains, rtol=0.003)
    assert np.std(result.image / unit - within(COLOUR, result)) < 2.2
    assert result.image.mean() / unit == pytest.approx(within(COLOUR, result).mean(), rel=0.002)


def test_noise_is_not_taken_for_gain(rng):
    tiles = np.array(cut(SCENE, corners()))
    assert (blend(tiles + rng.normal(0, 10, tiles.shape), corners()).gains == 1).all()


def test_gains_ignore_clipping_and_what_moved():
    places = [(0, 0), (0, 60)]
    dark, bright = cut(SCENE, places)
    bright = (2 * bright).clip(0, 255)
    dark[20:60, 80:130] = 30
    gains = blend([dark.round().astype("u1"), bright.round().astype("u1")], places).gains
    assert gains[1] / gains[0] == pytest.approx(2, rel=0.005)


def test_a_failed_tile_does_not_darken_the_others():
    tiles = (
        np.array(cut(SCENE, corners()))
        * np.array([1.1, 0.9, 1.1, 0.9, 1, 0.9, 1.1, 0.9, 1.1])[:, None, None]
    )
    tiles[4] = 2
    result = blend(tiles, corners())
    assert result.gains[4] == 1
    np.testing.assert_allclose(result.image[:64], within(SCENE, result)[:64], rtol=0.03)


def test_shared_shading_does_not_build_up():
    tiles = np.array(cut(SCENE, corners())) * np.linspace(0.9, 1.1, TILE[1])
    np.testing.assert_allclose(blend(tiles, corners()).gains, 1, atol=0.01)


def falloff(corner):
    """The fourth power of the cosine of each pixel's angle from a lens's axis."""
    rows, cols = np.indices(TILE) - (np.reshape(TILE, (2, 1, 1)) - 1) / 2
    squares = (rows**2 + cols**2) / (rows**2 + cols**2).max()
    return (1 + (corner**-0.5 - 1) * squares) ** -2


@pytest.mark.parametrize("corner", [0.5, 0.85])
@pytest.mark.parametrize("dtype", ["u1", "f8"])
def test_vignetting_leaves_no_bands(corner, dtype, rng):
    gains = rng.uniform(0.9, 1.1, (9, 1, 1, 1))
    tiles = gains * falloff(corner)[..., None] * cut(COLOUR, corners())
    tiles = (tiles + rng.normal(0, 1, tiles.shape)).round().astype(dtype)
    result = blend(
        np.concatenate([tiles, np.full_like(tiles[..., :1], 255)], -1), corners(), alpha=True
    )
    assert result.vignetting == pytest.approx(corner, abs=0.02)
    assert (result.image[..., 3] == 255).all()
    ratio = ndimage.gaussian_filter(result.image[..., 1] / within(COLOUR, result)[..., 1], 3)
    assert np.ptp(ratio) < 0.025
    assert blend(tiles, corners(), compensate=False).vignetting == 1


@pytest.mark.parametrize("seed", range(8))
def test_noise_slips_and_offsets_are_not_taken_for_vignetting(seed):
    rng = np.random.default_rng(seed)
    tiles = np.array(cut(SCENE, corners() + rng.integers(0, 1 + seed % 4, (9, 2))))
    tiles += rng.normal(0, 10, (9, 1, 1)) + rng.normal(0, 5, tiles.shape)
    assert blend(tiles, corners()).vignetting == 1


@pytest.mark.parametrize("compensate", [False, True])
def test_a_step_is_spread(compensate):
    shading = np.linspace(0, 1, TILE[0])[:, None] + np.zeros(TILE)
    result = blend(
        [100 + 20 * shading, 130 - 10 * shading], [(0, 0), (0, 80)], compensate=compensate
    )
    assert np.abs(np.diff(result.image[12:-12])).max() < 1.5


@pytest.mark.parametrize("left", [70, 85, 100, 115, 130, 145])
@pytest.mark.parametrize("holder", [0, 1])
def test_what_moved_is_whole_or_absent(left, holder, rng):
    places, spot = [(0, 0), (0, 60)], np.s_[50:80, left : left + 24]
    views = [SCENE.copy(), SCENE.copy()]
    views[holder][spot] = 255
    tiles = [cut(view, [place])[0] for view, place in zip(views, places, strict=True)]
    result = blend([tile + rng.normal(0, 2, TILE) for tile in tiles], places)
    assert min(np.abs(result.image - within(view, result)).max() for view in views) < 12


@pytest.mark.parametrize("order", [0, 1, 3])
def test_homographies_agree_with_warp_at_any_thread_count(order):
    tilt = pc.Transform([[1.1, 0.2, 20.3], [-0.1, 0.9, 90.6], [4e-4, -3e-4, 1]])
    moves, shape = [pc.Transform.identity(), tilt], (170, 260)
    smooth = ndimage.gaussian_filter(SCENE, 2)
    images = [pc.warp(smooth, move.inverse, shape=TILE, order=3) for move in moves]
    one, many = (blend(images, moves, shape, order=order, fill=np.nan, workers=n) for n in (1, 3))
    np.testing.assert_array_equal(one.image, many.image)
    seen = [pc.warp(np.ones(TILE), move, shape=shape) for move in moves]
    np.testing.assert_array_equal(one.valid, sum(seen) > 0)
    assert np.nanstd(one.image - within(smooth, one)) < (1.5 if order == 0 else 0.5)


@pytest.mark.parametrize("kind", ["nan", "alpha"])
def test_missing_pixels_come_from_a_neighbour(kind):
    places = [(0, 0), (0, 60)]
    truth = COLOUR.copy() if kind == "nan" else np.dstack([COLOUR, 0 * SCENE + 255]).astype("u1")
    tiles = cut(truth, places)
    for hole in (np.s_[10:31, 41:99], np.s_[70, 80]):
        tiles[0][hole] = np.nan if kind == "nan" else 0
    result = blend(tiles, places, fill=7)
    absent = np.zeros(result.shape, bool)
    absent[10:31, 41:60] = True
    assert result.alpha == (kind == "alpha")
    np.testing.assert_array_equal(result.valid, ~absent)
    np.testing.assert_array_equal(result.image[~absent], within(truth, result)[~absent])
    assert (result.image[absent] == ([7, 7, 7, 0] if result.alpha else 7)).all()


def test_a_fourth_measured_channel_is_not_alpha():
    truth = np.dstack([COLOUR, (SCENE - 120).clip(0)]).astype("u1")
    result = blend(cut(truth, corners(2, 2)), corners(2, 2))
    np.testing.assert_array_equal(result.image, within(truth, result))


def test_shuffled_tiles_and_a_stray(rng):
    places = rng.permutation(corners() + rng.integers(0, 8, (9, 2)))
    tiles = [*cut(SCENE.astype("u1"), places), scene((90, 100), seed=5).astype("u1")]
    fractions = []
    result = pc.mosaic(tiles, model="translation", progress=fractions.append)
    assert result.ok.tolist() == result.placed.tolist() == [True] * 9 + [False]
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)
    found = np.array([move((0, 0)) for move in result.transforms[:9]])
    np.testing.assert_allclose(found - found[0], places - places[0], atol=0.05)
    for tile, shown in zip(tiles, cut(result.image, found.round().astype(int)), strict=False):
        assert np.abs(shown - tile.astype(int)).mean() < 0.5
    assert "9 of 10" in repr(pickle.loads(pickle.dumps(result)))
    assert (np.asarray(result.plot()) == (0xE0, 0x30, 0x1E)).all(-1).any()

    other = result.apply([np.stack([t, t // 2]).astype("u2") for t in tiles], channel_axis=0)
    assert other.image.shape == (2, *result.shape)
    np.testing.assert_allclose(other.image[0], result.image, atol=1)
    with pytest.raises(ValueError, match="laid out for 10"):
        result.apply(tiles[:9])
    with pytest.raises(ValueError, match="its transform is for"):
        result.apply(tiles[::-1])


@pytest.mark.parametrize(
    ("path", "visits"),
    [
        ("rows", [0, 1, 2, 3, 4, 5]),
        ("snake", [0, 1, 2, 5, 4, 3]),
        ("columns", [0, 3, 1, 4, 2, 5]),
        ("column-snake", [0, 3, 4, 1, 2, 5]),
    ],
)
def test_a_blank_tile_stays_on_its_grid(path, visits):
    places = corners(2, 3)[visits]
    tiles = cut(SCENE, places)
    tiles[3][:] = 120
    result = pc.mosaic(tiles, model="translation", grid=(2, 3), overlap=0.25, path=path)
    assert result.placed.all()
    assert np.flatnonzero(~result.ok).tolist() == [3]
    found = np.array([move((0, 0)) for move in result.transforms])
    np.testing.assert_allclose(found - found[0], places, atol=0.1)


def test_files_are_turned_upright(tmp_path):
    tiles = cut(COLOUR.astype("u1"), [(0, 0), (10, 70)])
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(tiles[0]).save(tmp_path / "a.png")
    Image.fromarray(np.rot90(tiles[1])).save(tmp_path / "b.png", exif=exif)
    result = pc.mosaic(tmp_path, model="translation")
    assert result.names == ("a.png", "b.png")
    np.testing.assert_array_equal(result.image, pc.mosaic(tiles, model="translation").image)


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        ([SCENE], {}, "at least two"),
        (SCENE, {}, "one image"),
        (COLOUR, {}, "one image"),
        (np.zeros((2, 9, 20, 20)), {}, "a volume"),
        ([SCENE, COLOUR], {}, "same channels"),
        ([COLOUR, COLOUR[..., :2]], {}, "same channels"),
        ([SCENE] * 2, {"model": "auto"}, "model must be"),
        ([SCENE] * 2, {"positions": [(0, 0)]}, "each of the 2"),
        ([SCENE] * 2, {"grid": (2, 2), "overlap": 0.1}, "hold the 2"),
        ([SCENE] * 2, {"grid": (1, 2), "overlap": 15}, "such as 0.15"),
        ([SCENE] * 2, {"overlap": 0.1}, "describe a grid"),
        ([SCENE] * 2, {"alpha": True}, "two or more channels"),
        ([SCENE.astype("u1")] * 2, {"fill": -1, "model": "translation"}, "does not fit"),
    ],
)
def test_bad_input(images, options, message):
    with pytest.raises(ValueError, match=message):
        pc.mosaic(images, **options)


@pytest.mark.parametrize("name", panoramas.NAMES)
def test_real_panoramas(name):
    photos = panoramas.load(name)
    result = pc.mosaic(photos, workers=2)
    assert result.ok.all()
    np.testing.assert_array_equal(result.image, pc.mosaic(photos, workers=1).image)
    shown = pc.warp(result.image, result.transforms[1].inverse, like=photos[1])
    assert np.corrcoef(shown[::3, ::3].ravel(), photos[1][::3, ::3].ravel())[0, 1] > 0.97

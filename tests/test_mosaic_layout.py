"""Where `mosaic` puts its images, against planted truth."""

import numpy as np
import pytest
from PIL import Image

from bench import data
from bench.tiles import MODELS, cut, errors, lay_out, photo


def texture(rng, side=700):
    """Detail at every scale, as a photograph has."""
    layers = [
        np.asarray(Image.fromarray(rng.standard_normal((n, n), "f4")).resize((side, side), 3))
        for n in (side // 2, side // 5, side // 12, side // 40)
    ]
    return np.clip(128 + 22 * sum(layers), 0, 255)


def worst(tiles, layout):
    return errors(tiles, layout.matrices[: len(tiles.places)], layout.ok[: len(tiles.places)])


def seen(scene, scene_from_image, shape):
    """What a camera sees of a flat scene."""
    half = np.array([[0, 1, -0.5], [1, 0, -0.5], [0, 0, 1]])
    matrix = np.linalg.inv(half) @ scene_from_image @ half
    coefficients = tuple((matrix / matrix[2, 2]).ravel()[:8])
    picture = Image.fromarray(scene.astype("f4"))
    return np.asarray(picture.transform(shape[::-1], Image.PERSPECTIVE, coefficients, 3))


def moved(matrix, points):
    mapped = np.c_[points, np.ones(len(points))] @ matrix.T
    return mapped[:, :2] / mapped[:, 2:]


def panned(rng, degrees, side=160, focal=170):
    """Views from a camera that turns inside a textured cylinder."""
    wall = np.hstack([texture(rng, 400) for _ in range(3)])
    rows, cols = np.indices((side, side)) - (side - 1) / 2
    radius, views = wall.shape[1] / (2 * np.pi), []
    for turn in np.radians(degrees):
        col = (turn + np.arctan(cols / focal)) * radius % (wall.shape[1] - 1)
        row = 200 + rows / np.hypot(cols, focal) * radius
        top, left, down, right = row.astype(int), col.astype(int), row % 1, col % 1
        upper, lower = (
            wall[r, left] * (1 - right) + wall[r, left + 1] * right for r in (top, top + 1)
        )
        views.append(upper * (1 - down) + lower * down)
    return views


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("prior", [False, True])
def test_shuffled_tiles_are_placed_under_every_model(rng, model, prior):
    tiles = cut(texture(rng), 4, 112, rng)
    layout = lay_out(tiles.images, model, positions=tiles.grid if prior else None)
    assert layout.ok.all()
    assert layout.placed.all()
    assert not layout.groups.any()
    assert worst(tiles, layout).max() < 0.1
    assert np.allclose(layout.shape, np.ptp(tiles.places, axis=0) + 112, atol=1.5)
    middle = np.abs(tiles.places - tiles.places.mean(0)).max(1) < 60
    assert middle[layout.reference]


def test_a_hundred_tiles_of_a_photograph(rng):
    tiles = cut(photo("oxford/boat/img1.png"), 10, 128, rng)
    layout = lay_out(tiles.images)
    assert layout.ok.all()
    assert worst(tiles, layout).max() < 0.3


@pytest.mark.parametrize("noise", [2, 10])
@pytest.mark.parametrize("prior", [False, True])
def test_tiles_of_sky_are_never_ok_in_a_wrong_place(rng, noise, prior):
    tiles = cut(photo("oxford/ubc/img1.png"), 7, 100, rng, noise=noise)
    layout = lay_out(tiles.images, positions=tiles.grid if prior else None)
    assert layout.ok.sum() > 30
    assert worst(tiles, layout)[layout.ok].max() < 0.5


def test_pixel_types_colour_units_and_unequal_sizes(rng):
    tiles = cut(texture(rng), 3, 128, rng, overlap=0.3)
    cropped = [image[: 128 - 2 * k, : 112 + k] for k, image in enumerate(tiles.images)]
    plain = lay_out(cropped, reference=0)
    assert plain.ok.all()
    assert worst(tiles, plain).max() < 0.1
    for change in (
        lambda image: image.astype(np.uint16) * 200 + 999,
        lambda image: image * 1e-9,
        lambda image: np.dstack([0 * image, image, image // 2]),
        lambda image: np.where(rng.random(image.shape) < 0.002, np.nan, image),
    ):
        layout = lay_out([change(image) for image in cropped], reference=0)
        assert layout.ok.all()
        assert np.allclose(layout.matrices, plain.matrices, atol=0.05)


@pytest.mark.parametrize("model", MODELS[1:])
def test_turned_and_tilted_views_close_their_loop(rng, model):
    scene, truth, level = texture(rng, 900), [], MODELS.index(model)
    for angle in np.arange(9) * 2 * np.pi / 9:
        turn, zoom = rng.uniform(-3, 3), 1 + (level > 1) * rng.uniform(-0.1, 0.1)
        pose = np.eye(3)
        pose[:2, :2] = zoom * np.array(
            [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
        )
        pose[:2, :2] += (level > 2) * rng.uniform(-0.05, 0.05, (2, 2))
        pose[2, :2] = (level > 3) * rng.uniform(-2e-4, 2e-4, 2)
        place, centre = np.eye(3), np.eye(3)
        place[:2, 2], centre[:2, 2] = 450 + 220 * np.array([np.cos(angle), np.sin(angle)]), -120
        truth.append(place @ pose @ centre)
    views = [seen(scene, pose, (240, 240)) + rng.normal(0, 2, (240, 240)) for pose in truth]
    layout = lay_out(views, model)
    assert layout.ok.all()
    corners = np.array([[0, 0], [0, 239], [239, 0], [239, 239]])
    plane = layout.matrices[layout.reference] @ np.linalg.inv(truth[layout.reference])
    for found, pose in zip(layout.matrices, truth, strict=True):
        assert np.abs(moved(found, corners) - moved(plane @ pose, corners)).max() < 1


@pytest.mark.parametrize("name", ["arch_a", "arch_b", "petra"])
def test_hand_held_panoramas(name):
    folder = data.locate(f"images/panoramas/{name}", "github.com/scikit-image/skimage-tutorials")
    layout = lay_out([np.asarray(Image.open(p)) for p in sorted(folder.iterdir())], "homography")
    assert layout.ok.all()
    assert layout.reference == 1


@pytest.mark.parametrize("model", ["translation", "homography"])
def test_threads_change_no_bit(rng, model):
    tiles = cut(texture(rng), 4, 112, rng, overlap=0.3)
    one, many = (lay_out(tiles.images, model, workers=n) for n in (1, 3))
    assert np.array_equal(one.matrices, many.matrices)


def test_a_featureless_tile_is_carried_along_by_its_neighbours(rng):
    tiles = cut(texture(rng), 5, 100, rng, overlap=0.2, jitter=0)
    blank = np.abs(tiles.grid - tiles.grid.mean(0) - 80).sum(1).argmin()
    tiles.images[blank] = rng.normal(100, 2, (100, 100)).astype(np.uint8)
    layout = lay_out(tiles.images, positions=tiles.grid * 1.04 - 500)
    assert layout.placed.all()
    assert list(np.flatnonzero(~layout.ok)) == [blank]
    assert layout.groups[blank] == -1
    assert worst(tiles, layout).max() < 0.2


def test_blank_tiles_stay_at_their_positions_even_across_a_gap():
    positions = np.array([[0, 0], [0, 40], [300, 7.0]])
    layout = lay_out([np.zeros((50, 50))] * 3, positions=positions)
    assert layout.placed.all()
    assert not layout.ok.any()
    assert layout.shape == (350, 90)
    assert np.allclose(layout.matrices[:, :2, 2], positions, atol=1e-3)


def test_positions_may_be_wrong_by_some_percent_of_a_tile(rng):
    tiles = cut(texture(rng), 4, 160, rng, overlap=0.2, jitter=0.05)
    layout = lay_out(tiles.images, positions=tiles.grid)
    assert layout.ok.all()
    assert worst(tiles, layout).max() < 0.1


@pytest.mark.parametrize("period", [13, 40])
def test_a_repeated_pattern_does_not_mislead(rng, period):
    pattern = np.tile(texture(rng, 80)[:period, :period], (800 // period, 800 // period))
    tiles = cut(pattern, 4, 128, rng, overlap=0.2, jitter=0.01)
    layout = lay_out(tiles.images, positions=tiles.grid)
    assert layout.ok.all()
    assert worst(tiles, layout).max() < 0.1
    for model in ("translation", "homography"):
        assert not lay_out(tiles.images, model).ok.any()


@pytest.mark.parametrize("model", ["translation", "homography"])
def test_strangers_other_groups_and_duplicates(rng, model):
    tiles, others = (cut(texture(rng), n, 112, rng, overlap=0.25) for n in (3, 2))
    stranger, blank = texture(rng, 112).astype(np.uint8), np.zeros((30, 9), np.uint8)
    images = [*tiles.images, *tiles.images[:3], *others.images, stranger, blank]
    layout = lay_out(images, model)
    assert list(layout.groups) == [0] * 12 + [1] * 4 + [-1] * 2
    assert list(layout.ok) == list(layout.placed) == [True] * 12 + [False] * 6
    assert worst(tiles, layout).max() < 0.1
    assert np.allclose(layout.matrices[9:12], layout.matrices[:3], atol=0.02)
    assert np.array_equal(layout.matrices[12:], [np.eye(3)] * 6)

    chosen = lay_out(images, model, reference=13)
    assert list(chosen.groups) == [1] * 12 + [0] * 4 + [-1] * 2
    assert chosen.ok.sum() == 4


@pytest.mark.parametrize("model", ["translation", "homography"])
def test_unrelated_photographs_give_no_mosaic(model):
    images = data.photos("test", 12)
    layout = lay_out(images, model)
    assert not layout.placed.any()
    assert (layout.groups == -1).all()
    assert layout.shape == images[layout.reference].shape


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (7, 5), (13, 200)])
def test_tiny_images(rng, shape):
    images = list(rng.random((3, *shape)))
    for positions in (None, np.zeros((3, 2))):
        assert not lay_out(images, "homography", positions=positions).ok.any()


def test_a_view_too_wide_for_a_plane_is_refused(rng):
    views = panned(rng, np.arange(0, 360, 20))
    assert lay_out(views[:4], "homography").ok.all()
    for count in (8, 11, 18):
        with pytest.raises(ValueError, match="too wide for a plane"):
            lay_out(views[:count], "homography")


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (1, {}, "at least 2 images"),
        (2, {"reference": 2}, "reference must be"),
        (2, {"positions": np.zeros((3, 2))}, "positions must have"),
        (2, {"positions": [[0, 0], [0, np.nan]]}, "positions must be finite"),
        (2, {"positions": [[0, 0], [1e6, 1e6]]}, "check that positions are in pixels"),
    ],
)
def test_bad_input(rng, count, options, message):
    with pytest.raises(ValueError, match=message):
        lay_out(list(rng.random((count, 40, 40))), **options)

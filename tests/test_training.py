"""The parts of training: the networks, the Lucas-Kanade layer, the pairs and the losses."""

import numpy as np
import pytest
from scipy import ndimage

from pycongeal import _core
from pycongeal._weights import SHIPPED, Weights, check_architecture, load_weights
from pycongeal.training._recipe import Recipe

torch = pytest.importorskip("torch")

from pycongeal.training._geometry import SQUARE, corners_of, through_corners  # noqa: E402
from pycongeal.training._losses import hinge_loss, score, unrolled_loss  # noqa: E402
from pycongeal.training._lucas_kanade import MAX_STEP, LucasKanade  # noqa: E402
from pycongeal.training._network import Cascade  # noqa: E402
from pycongeal.training._pairs import Dice, make_pairs, prepare  # noqa: E402
from pycongeal.training._trainer import Trainer  # noqa: E402

CPU = torch.device("cpu")
IDENTITY = torch.eye(3, dtype=torch.float64)[None, None]


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def photos(rng, side):
    """Clouds with detail at several scales."""
    clouds = (
        sum(s * ndimage.gaussian_filter(rng.normal(size=(200, 260)), s) for s in (2, 5, 12))
        for _ in range(4)
    )
    return [prepare(cloud, side) for cloud in clouds]


def cascade_of(weights):
    cascade = Cascade(weights.layers)
    cascade.set_flat(weights.weights)
    return cascade


def other_weights(rng):
    layers = [[0, 1, 5, 3, 2], [0, 5, 19, 1, 2], [0, 19, 33, 3, 2], [0, 33, 3, 3, 1]]
    layers += [[1, 1, 7, 1, 1], [1, 7, 2, 3, 2], [2, 1, 1, 3, 1]]
    layers, staging = np.array(layers, np.int32), np.array([4], np.int32)
    count = check_architecture(64, staging, layers)
    return Weights(64, staging, layers, 0.3 * rng.standard_normal(count, np.float32))


@pytest.mark.parametrize("shape", [(64, 64), (37, 50), (96, 21), (5, 131)])
@pytest.mark.parametrize("shipped", [True, False])
def test_the_core_and_pytorch_agree(rng, shape, shipped):
    weights = load_weights(SHIPPED) if shipped else other_weights(rng)
    image = rng.standard_normal(shape, np.float32)
    for index, level in enumerate(cascade_of(weights).levels):
        expected = level(torch.tensor(image)[None, None])[0].detach().numpy()
        features = _core.network_features(image, *weights, index)
        assert features.shape == expected.shape
        np.testing.assert_allclose(features, expected, atol=2e-5 * abs(expected).max())


def test_weights_are_in_the_order_of_the_format(rng):
    flat = rng.standard_normal(18 + 2 + 2 + 1, np.float32)
    cascade = cascade_of(Weights(64, [4], np.array([[0, 1, 2, 3, 2], [0, 2, 1, 1, 1]]), flat))
    image = rng.standard_normal((7, 10), np.float32)
    hidden = [
        np.maximum(ndimage.correlate(image, kernel, mode="nearest")[::2, ::2] + bias, 0)
        for kernel, bias in zip(flat[:18].reshape(2, 3, 3), flat[18:20], strict=True)
    ]
    features = cascade.levels[0](torch.tensor(image)[None, None]).detach()
    expected = flat[20] * hidden[0] + flat[21] * hidden[1] + flat[22]
    np.testing.assert_allclose(features[0, 0], expected, atol=1e-5)
    np.testing.assert_array_equal(cascade.flat(), flat)


def test_the_default_recipe_is_the_shipped_architecture():
    shipped = load_weights(SHIPPED)
    np.testing.assert_array_equal(Recipe().layers, shipped.layers)
    np.testing.assert_array_equal(Recipe().models, shipped.staging)


def test_a_recipe_reaches_the_size_of_the_paper():
    layers = Recipe(side=128, stride=8, levels=4, width=64, depth=7, taper=False).layers
    levels = [layers[layers[:, 0] == level] for level in range(4)]
    assert [level[:, 4].prod() for level in levels] == [8, 4, 2, 1]
    assert [level[:, 2].tolist() for level in levels] == 4 * [7 * [64] + [8]]


def waves(warp, side, stride):
    """Smooth features of a `side` pixel image, for a template of 32, seen through `warp`."""
    axis = (np.arange(0, side, stride) - (side - 1) / 2) / 16
    x, y, depth = np.tensordot(warp, [*np.meshgrid(axis, axis), np.ones(2 * [len(axis)])], 1)
    x, y = x / depth, y / depth
    return torch.tensor(np.array([[np.sin(2 * x + y), np.cos(x - 2 * y), np.sin(x * y + x)]]))


def layer_for(warp, stride=2):
    templates, images = waves(warp, 32, stride), waves(np.eye(3), 48, stride)
    return LucasKanade(templates, images, stride=stride, side=32, image_side=48)


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize(
    ("model", "warp"),
    [
        (0, [[1, 0, 0.3], [0, 1, -0.2], [0, 0, 1]]),
        (0, [[1, 0, 0.8], [0, 1, 0], [0, 0, 1]]),  # Partly out of view.
        (1, [[0.96, -0.28, 0.1], [0.28, 0.96, 0], [0, 0, 1]]),
        (2, [[0.85, 0.2, 0], [-0.2, 0.85, 0.1], [0, 0, 1]]),
        (3, [[1.1, 0.2, 0], [0.1, 0.8, 0.1], [0, 0, 1]]),
        (4, [[1.1, 0.1, 0], [0, 0.9, 0.1], [0.1, -0.05, 1]]),
    ],
)
def test_the_layer_finds_a_warp_of_its_model_and_no_richer(model, warp, stride):
    def error(model):
        found = layer_for(warp, stride).fit(IDENTITY, [model], 15)[-1]
        return (corners_of(found) - corners_of(torch.tensor(warp).double())).abs().max()

    assert error(model) < 0.01
    assert model == 0 or error(model - 1) > 0.05


def test_a_step_is_capped():
    layer = layer_for([[1, 0, 0.4], [0, 1, 0.2], [0, 0, 1]], stride=1)
    (warp,) = layer.fit(IDENTITY, [0], 1)
    assert warp[0, 0, :2, 2].norm().item() == pytest.approx(MAX_STEP / 16)


def test_gradients_through_the_layer_match_finite_differences():
    warp = [[1.05, 0.1, 0.3], [0, 0.9, 0.1], [0.05, 0, 1]]
    features = waves(warp, 32, 4).requires_grad_(), waves(np.eye(3), 48, 4).requires_grad_()

    def fit(templates, images):
        layer = LucasKanade(templates, images, stride=4, side=32, image_side=48)
        return layer.fit(IDENTITY + 0.01, [0, 4], 1)[-1]

    assert torch.autograd.gradcheck(fit, features, fast_mode=True)


def test_a_blank_template_stays_where_it_is():
    images = waves(np.eye(3), 48, 2)
    layer = LucasKanade(0 * images[..., :16, :16], images, stride=2, side=32, image_side=48)
    assert torch.equal(layer.fit(IDENTITY, [4], 2)[-1], IDENTITY)


def test_pairs_match_under_their_corners(rng):
    templates, images, corners = make_pairs(photos(rng, 64), 24, 64, 0.25, Dice(0, device=CPU))
    assert 0.45 < (corners - SQUARE).abs().max() <= 0.5
    for batch in (templates, images):
        np.testing.assert_allclose(batch.mean((1, 2, 3)), 0, atol=1e-4)
        np.testing.assert_allclose(batch.std((1, 2, 3)), 1, atol=1e-3)
    warps = through_corners(corners)
    torch.testing.assert_close(corners_of(warps), corners)
    y, x = (np.indices((64, 64)) - 31.5) / 32

    def match(shift):
        scores = []
        for template, image, warp in zip(templates, images, warps, strict=True):
            u, v, depth = np.tensordot(warp, [x, y, np.ones_like(x)], 1)
            places = 32 * np.array([v, u]) / depth + 47.5 + np.reshape(shift, (2, 1, 1))
            seen = ndimage.map_coordinates(image[0], places, order=1, mode="nearest")
            scores.append(np.corrcoef(seen.ravel(), template.numpy().ravel())[0, 1])
        return np.mean(scores)

    assert match((0, 0)) > 0.93
    assert match((0, 0)) > max(map(match, [(0.3, 0), (-0.3, 0), (0, 0.3), (0, -0.3)]))


def test_the_hinge_asks_for_half_a_pixel_a_step():
    def loss(before, after):
        return hinge_loss(torch.tensor(before**2), torch.tensor(after**2)).item()

    assert loss(3.0, 2.4) == 0
    assert loss(3.0, 3.0) == pytest.approx(9 - 2.5**2)
    assert loss(0.3, 0.2) == pytest.approx(0.04)


def test_the_unrolled_loss_prefers_a_good_end_to_a_good_start():
    assert unrolled_loss(torch.tensor([[4.0], [1.0]])) < unrolled_loss(torch.tensor([[1.0], [4.0]]))


@pytest.mark.parametrize(("steps", "tuning_steps"), [(120, 0), (0, 60)])
def test_each_loss_teaches_the_networks_to_align(rng, steps, tuning_steps):
    sizes = {"side": 32, "stride": 2, "levels": 1, "width": 16, "depth": 3, "batch": 8}
    recipe = Recipe(**sizes, motion=0.25, steps=steps, tuning_steps=tuning_steps)
    pictures = photos(rng, 32)
    trainer = Trainer(pictures[:3], recipe, CPU)
    (before,) = score(trainer.cascade, pictures[3:], recipe, CPU)
    while trainer.step < trainer.steps:
        trainer.advance()
    (after,) = score(trainer.cascade, pictures[3:], recipe, CPU)
    assert after > before + 0.2


def test_the_shipped_weights_align_pairs_from_one_start(rng):
    cascade = cascade_of(load_weights(SHIPPED))
    assert score(cascade, photos(rng, 64), Recipe(motion=0.25), CPU)[-1] > 0.9

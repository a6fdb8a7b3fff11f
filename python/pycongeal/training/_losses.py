"""What a level is trained to do with a batch of pairs, and how the whole cascade is scored."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from pycongeal.training._geometry import SQUARE, corners_of, through_corners
from pycongeal.training._lucas_kanade import LucasKanade
from pycongeal.training._network import Cascade, Level
from pycongeal.training._pairs import Dice, Pairs, make_pairs
from pycongeal.training._recipe import STAGES, Recipe

# Several starts share the cost of a pair's features.
_STARTS = 4
# How far the coarsest level's starts are shifted, in half template sides.
_SHIFT = 0.2
# The rest are in feature pixels. How far from the truth a finer level's corners start:
_JITTER = 3.0
# The RMS corner error that the hinge loss asks each step to remove (the paper's alpha).
_GAIN = 0.5
# An error that the next level removes with ease, so that less earns little.
_ENOUGH = 0.25

_HOMOGRAPHY = [STAGES.index("homography")]
_SCORING_STEPS = 12
_SCORING_BATCHES, _SCORING_BATCH = 20, 25
_SCORING_SEED = 0


def hinge_loss(before: Tensor, after: Tensor) -> Tensor:
    """Return the paper's loss on one step, given mean squared corner errors in feature pixels."""
    wanted = (before.sqrt() - _GAIN).relu().square()
    return (after - wanted).relu().mean()


def unrolled_loss(errors: Tensor) -> Tensor:
    """Return the log of the errors (steps, ...) along a path; later steps count for more."""
    weights = torch.arange(1, len(errors) + 1).to(errors)
    return (errors + _ENOUGH**2).log().flatten(1).mean(1) @ weights / weights.sum()


def level_loss(
    cascade: Cascade, index: int, pairs: Pairs, recipe: Recipe, dice: Dice, *, unrolled: bool
) -> Tensor:
    """Return the loss of level `index`, from starts like those that it will be given."""
    layer = _layer(cascade.levels[index], pairs, bfloat16=recipe.bfloat16)
    truth = pairs.corners[:, None]
    shape = (len(truth), _STARTS)
    if index == 0:
        # A path mostly starts from a square, as a search's does; a lone step, anywhere along it.
        along = dice.uniform(0, 1, *shape, 1, 1)
        squares = SQUARE.to(truth) + dice.uniform(-_SHIFT, _SHIFT, *shape, 1, 2)
        starts = truth.lerp(squares, (2 * along).clamp_max(1) if unrolled else along**2)
    else:
        jitter = dice.uniform(-_JITTER, _JITTER, *shape, 4, 2) * dice.uniform(0.3, 1, *shape, 1, 1)
        starts = truth + layer.pixel * jitter

    def error(corners: Tensor) -> Tensor:
        return ((corners - truth) / layer.pixel).square().sum(-1).mean(-1)

    if not unrolled:
        (warps,) = layer.fit(through_corners(starts), _HOMOGRAPHY, 1)
        return hinge_loss(error(starts), error(corners_of(warps)))
    path = layer.fit(through_corners(starts), _staging(index, recipe), recipe.unroll)
    return unrolled_loss(error(corners_of(torch.stack(path))))


@torch.no_grad()
def score(
    cascade: Cascade, photos: Sequence[Tensor], recipe: Recipe, device: torch.device
) -> list[float]:
    """Return, after each level, the share of pairs that one start brings within a pixel.

    The pixel is the networks' input's, and the error is the mean of the corner distances.
    """
    hits = torch.zeros(len(cascade.levels), device=device)
    for batch in range(_SCORING_BATCHES):
        dice = Dice(_SCORING_SEED, batch, device=device)
        pairs = make_pairs(photos, _SCORING_BATCH, recipe.side, recipe.motion, dice)
        warps = torch.eye(3, device=device).expand(_SCORING_BATCH, 1, 3, 3)
        for index, level in enumerate(cascade.levels):
            warps = _layer(level, pairs).fit(warps, _staging(index, recipe), _SCORING_STEPS)[-1]
            errors = (corners_of(warps[:, 0]) - pairs.corners).norm(dim=-1).mean(-1)
            hits[index] += (errors < 2 / recipe.side).sum()
    return [count / (_SCORING_BATCHES * _SCORING_BATCH) for count in hits.tolist()]


def _staging(index: int, recipe: Recipe) -> list[int]:
    return recipe.models.tolist() if index == 0 else _HOMOGRAPHY


def _layer(level: Level, pairs: Pairs, *, bfloat16: bool = False) -> LucasKanade:
    with torch.autocast(pairs.images.device.type, torch.bfloat16, enabled=bfloat16):
        templates, images = level(pairs.templates).float(), level(pairs.images).float()
    side, image_side = pairs.templates.shape[-1], pairs.images.shape[-1]
    return LucasKanade(templates, images, stride=level.stride, side=side, image_side=image_side)

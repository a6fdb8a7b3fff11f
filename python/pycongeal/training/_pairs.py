"""Synthetic pairs with a known homography, made at the size that the networks see."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pycongeal.training._geometry import SQUARE, lattice, project, through_corners

# Lengths in units of the template's side.
_IMAGE_SIDE = 1.5
_PHOTO_SIDE = 1.875
# The least depth of a template's corner, its centre's being 1; at 0 the template folds over.
_LEAST_DEPTH = 0.3
_BLUR_RADIUS = 4


class Pairs(NamedTuple):
    """Standardised (B, 1, n, n) templates and images, and the templates' (B, 4, 2) corners."""

    templates: Tensor
    images: Tensor
    corners: Tensor


class Dice:
    """Random tensors that depend on `keys` and the device alone."""

    def __init__(self, *keys: int, device: torch.device) -> None:
        self.generator = torch.Generator(device)
        self.generator.manual_seed(int(np.random.SeedSequence(keys).generate_state(1)[0]))
        self._device = device

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, device=self._device).uniform_(low, high, generator=self.generator)

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability


def prepare(picture: NDArray[Any], side: int) -> Tensor:
    """Return a picture as uint8 (3, rows, cols), resized and smoothed ready for halving."""
    pixels = torch.tensor(np.atleast_3d(picture).astype(np.float32)).permute(2, 0, 1)
    pixels = (pixels[:3] if len(pixels) >= 3 else pixels[:1]).nan_to_num(0, 0, 0)
    zoom = 2 * _PHOTO_SIDE * side / min(pixels.shape[1:])
    shape = [round(zoom * length) for length in pixels.shape[1:]]
    pixels = functional.interpolate(pixels[None], shape, mode="bilinear", antialias=True)
    pixels = _convolve(pixels, torch.tensor([1.0, 4, 6, 4, 1]).expand(len(pixels[0]), 5))[0]
    low, high = pixels.aminmax()
    pixels = (pixels - low) / (high - low) if high > low else torch.zeros_like(pixels)
    return (255 * pixels).round().byte().expand(3, -1, -1)


def make_pairs(photos: Sequence[Tensor], count: int, side: int, motion: float, dice: Dice) -> Pairs:
    """Cut pairs from prepared photos, moving each corner by up to `motion` times the side."""
    corners = _random_corners(count, motion, dice)
    image_side = round(_IMAGE_SIDE * side)
    template_points, image_points = (
        lattice(axis, axis)
        for n in (side, image_side)
        for axis in [(2 * torch.arange(n).to(corners) - (n - 1)) / side]
    )
    views = _random_views(count, dice)
    points = torch.cat(
        [project(views @ through_corners(corners), template_points), project(views, image_points)],
        dim=1,
    )
    choices = dice.uniform(0, len(photos), count).long().clamp_max(len(photos) - 1).tolist()
    mixes = dice.uniform(-2, 2, count, 3).softmax(1) / 255
    places = dice.uniform(-1, 1, count, 2)
    scenes = torch.stack(
        [_sample(photos[n], *rest) for n, *rest in zip(choices, mixes, places, points, strict=True)]
    )
    scenes = (scenes + 1e-3) ** dice.uniform(-0.4, 0.4, count, 1).exp()
    scenes = torch.where(dice.chance(0.2, count, 1), 1 - scenes, scenes)
    templates, images = scenes.split_with_sizes([side**2, image_side**2], dim=1)
    return Pairs(
        _photograph(templates.reshape(count, 1, side, side), dice),
        _photograph(images.reshape(count, 1, image_side, image_side), dice),
        corners,
    )


def _random_corners(count: int, motion: float, dice: Dice) -> Tensor:
    while True:
        moves = dice.uniform(-2 * motion, 2 * motion, 2 * count, 4, 2)
        corners = SQUARE.to(moves) + moves
        tilts = through_corners(corners)[:, 2, :2].abs().sum(1)
        corners = corners[tilts < 1 - _LEAST_DEPTH]
        if len(corners) >= count:
            return corners[:count]


def _random_views(count: int, dice: Dice) -> Tensor:
    """Return turns, zooms and flips, onto coordinates in which a photo's short side is 2 long."""
    quarters = dice.uniform(0, 4, count)
    # Upright and level edges are common in photos, so half of the views keep them so.
    angles = torch.where(dice.chance(0.5, count), quarters.floor(), quarters) * math.pi / 2
    zooms = dice.uniform(-0.6, 0.2, count).exp() / _PHOTO_SIDE
    flips = torch.where(dice.chance(0.5, count), -1, 1)
    cos, sin, zero = zooms * angles.cos(), zooms * angles.sin(), torch.zeros_like(zooms)
    entries = [flips * cos, -sin, zero, flips * sin, cos, zero, zero, zero, zero + 1]
    return torch.stack(entries, 1).view(count, 3, 3)


def _sample(photo: Tensor, mix: Tensor, place: Tensor, points: Tensor) -> Tensor:
    """Return a grey `mix` of the colours at `points` about `place`, mirroring beyond the edges."""
    _, rows, cols = photo.shape
    grey = (mix @ photo.to(mix.device).flatten(1).float()).view(1, 1, rows, cols)
    aspect = min(rows, cols) / mix.new_tensor([cols, rows])
    grid = (points.mT * aspect[:, None] + (place * (1 - 0.6 * aspect))[:, None]).mT[None, None]
    return functional.grid_sample(grey, grid, "bilinear", "reflection", False).flatten()


def _photograph(scenes: Tensor, dice: Dice) -> Tensor:
    """Give each scene its own lighting, clipping, blur and noise, and standardise it."""
    count, _, side, _ = scenes.shape

    def each(low: float, high: float, probability: float = 1) -> Tensor:
        return dice.uniform(low, high, count, 1, 1, 1) * dice.chance(probability, count, 1, 1, 1)

    def blotches(across: int) -> Tensor:
        values = dice.uniform(-1, 1, count, 1, across, across)
        smooth: Tensor = functional.interpolate(values, side, mode="bilinear", align_corners=True)
        return smooth

    images = scenes * (1 + each(-0.4, 0.4, 0.6)) * (1 + each(0, 0.3, 0.3) * blotches(3))
    mean = images.mean((2, 3), keepdim=True)
    images = (mean + (images - mean) * (1 + each(-0.4, 0.4, 0.6))).clamp(1e-3, 1)
    images = (images.log() * each(-0.5, 0.5, 0.3).exp()).exp()
    sigmas = each(0, 1.6, 0.3).view(count, 1) + 0.2
    offsets = torch.arange(-_BLUR_RADIUS, _BLUR_RADIUS + 1).to(sigmas)
    taps = (-0.5 * (offsets / sigmas).square().clamp_max(50)).exp()
    images = _convolve(images.view(1, count, side, side), taps).view_as(images)
    # Halving leaves little of a sensor's noise, and turns JPEG's blocks into blotches.
    images += (0.002 + each(0, 0.015, 0.6)) * dice.uniform(-1, 1, *images.shape)
    images += each(0, 0.025, 0.3) * blotches(side // 3 + 1)
    return functional.layer_norm(images, images.shape[1:], eps=1e-12)


def _convolve(images: Tensor, taps: Tensor) -> Tensor:
    """Smooth each channel of (1, C, rows, cols) on both axes with its own row of `taps`."""
    channels, length = taps.shape
    taps = (taps / taps.sum(1, keepdim=True)).view(channels, 1, 1, length)
    images = functional.pad(images, (length // 2,) * 4, mode="replicate")
    images = functional.conv2d(images, taps, groups=channels)
    return functional.conv2d(images, taps.mT, groups=channels)

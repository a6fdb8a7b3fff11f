"""Batches of homographies.

Points are (x, y) from an image's centre, in units of half the template's side. So the template is
the square from -1 to 1, and the identity makes the two centres coincide.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

SQUARE = torch.tensor([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])

# Keeps a point on or beyond the horizon finite, and far out of view.
_NEAREST_DEPTH = 0.02


def lattice(xs: Tensor, ys: Tensor) -> Tensor:
    """Return the points (rows * cols, 2) of a grid, row by row."""
    return torch.cartesian_prod(ys, xs).flip(1)


def project(warps: Tensor, points: Tensor) -> Tensor:
    """Move points (P, 2) by warps (..., 3, 3), giving (..., P, 2)."""
    moved = warps @ functional.pad(points, (0, 1), value=1.0).T
    return (moved[..., :2, :] / moved[..., 2:, :].clamp_min(_NEAREST_DEPTH)).mT


def corners_of(warps: Tensor) -> Tensor:
    return project(warps, SQUARE.to(warps))


def through_corners(corners: Tensor) -> Tensor:
    """Return the warps that take the template's corners to `corners` (..., 4, 2)."""
    square = SQUARE.to(corners)
    rows = motions(square.expand_as(corners), corners).flatten(-3, -2)
    entries = torch.linalg.solve_ex(rows, corners.flatten(-2)).result
    return functional.pad(entries, (0, 1), value=1.0).view(*corners.shape[:-2], 3, 3)


def motions(points: Tensor, moved: Tensor) -> Tensor:
    """Return the derivatives (..., 2, 8) of a moved point by a warp's first eight entries."""
    (x, y), (u, v) = points.unbind(-1), moved.unbind(-1)
    zero, one = torch.zeros_like(x), torch.ones_like(x)
    along_x = torch.stack([x, y, one, zero, zero, zero, -u * x, -u * y], -1)
    along_y = torch.stack([zero, zero, zero, x, y, one, -v * x, -v * y], -1)
    return torch.stack([along_x, along_y], -2)

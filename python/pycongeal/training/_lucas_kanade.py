"""The Lucas-Kanade layer: inverse compositional Gauss-Newton steps that gradients pass through."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from pycongeal.training._geometry import lattice, motions, project

# The longest step, as an RMS displacement in feature pixels.
MAX_STEP = 1.5

# Relative to the Hessian's trace; it only keeps blank and one-directional templates solvable.
_DAMPING = 1e-5
# The most by which the secant may shorten or lengthen a step.
_LEAST_BOOST, _MOST_BOOST = 0.4, 3.0
_TINY = 1e-12
_LEAST_IN_VIEW = 0.05

# For each model, its directions of change among a warp's first eight entries.
_ENTRIES = torch.eye(8)
_SHIFT = [_ENTRIES[2], _ENTRIES[5]]
_TURN, _ZOOM = _ENTRIES[3] - _ENTRIES[1], _ENTRIES[0] + _ENTRIES[4]
_BASES = (
    torch.stack(_SHIFT),
    torch.stack([*_SHIFT, _TURN]),
    torch.stack([*_SHIFT, _TURN, _ZOOM]),
    _ENTRIES[:6],
    _ENTRIES,
)


class LucasKanade:
    """Fits warps (B, starts, 3, 3) from templates to images, both given as (B, C, rows, cols).

    Feature i lies at pixel ``stride * i``; `side` and `image_side` are the sizes in pixels.
    """

    def __init__(
        self, templates: Tensor, images: Tensor, *, stride: int, side: int, image_side: int
    ) -> None:
        self.pixel = 2 * stride / side
        self._images = images.contiguous()
        # From our coordinates to those of grid_sample, where -1 and 1 are the outermost features.
        self._zoom = 2 / (self.pixel * (images.shape[-1] - 1))
        self._offset = self._zoom * (image_side - 1) / side - 1

        inner = torch.arange(1, templates.shape[-1] - 1).to(templates) * self.pixel
        inner -= (side - 1) / side
        self._points = lattice(inner, inner)
        self._motions = motions(self._points, self._points)
        self._metric = torch.einsum("pdi,pdj->ij", self._motions, self._motions) / len(inner) ** 2

        templates = templates.contiguous()
        self._templates = templates[..., 1:-1, 1:-1].flatten(2)[:, :, None]
        along_x = templates[..., 1:-1, 2:] - templates[..., 1:-1, :-2]
        along_y = templates[..., 2:, 1:-1] - templates[..., :-2, 1:-1]
        self._slopes = [d.flatten(2)[:, :, None] / (2 * self.pixel) for d in (along_x, along_y)]
        tensor = torch.cat([(a * b).sum(1) for a in self._slopes for b in self._slopes], 1)
        products = torch.einsum("pdi,pej->depij", self._motions, self._motions)
        self._hessians = (tensor.flatten(1) @ products.reshape(-1, 64)).view(-1, 8, 8)
        energy = (tensor[:, :1] + tensor[:, 3:]).detach()
        self._shares = energy / (energy.sum(-1, keepdim=True) + _TINY)

    def fit(self, warps: Tensor, models: Iterable[int], steps: int) -> list[Tensor]:
        """Take `steps` steps with each of `models`; return the warps after every step."""
        path = []
        for model in models:
            inverse = self._inverse_hessians(model)
            boost = torch.ones_like(warps[..., 0, :1])
            last_newton = last_step = None
            for _ in range(steps):
                newton = self._newton(warps, inverse)
                if last_newton is not None and last_step is not None:
                    boost = self._secant(boost, last_step, last_newton - newton)
                step = boost * newton
                excess = self._dot(step, step) / (MAX_STEP * self.pixel) ** 2
                last_newton, last_step = newton, step * excess.clamp_min(1).rsqrt()
                warps = warps @ _undoing(last_step)
                path.append(warps)
        return path

    def _inverse_hessians(self, model: int) -> Tensor:
        basis = _BASES[model].to(self._hessians)
        hessians = basis @ self._hessians @ basis.T
        damping = _DAMPING * hessians.diagonal(dim1=1, dim2=2).sum(1) + _TINY
        hessians = hessians + damping[:, None, None] * torch.eye(len(basis)).to(basis)
        inverses: Tensor = torch.linalg.inv_ex(hessians).inverse
        return basis.T @ inverses @ basis

    def _sample(self, warps: Tensor) -> tuple[Tensor, Tensor]:
        places = project(warps, self._points) * self._zoom + self._offset
        in_view = (places.detach().abs().amax(-1) <= 1).to(places)
        return functional.grid_sample(self._images, places, align_corners=True), in_view

    def _newton(self, warps: Tensor, inverse_hessians: Tensor) -> Tensor:
        sampled, in_view = self._sample(warps)
        residuals = sampled - self._templates
        along_x, along_y = (
            ((slope * residuals).sum(1) * in_view) @ self._motions[:, axis]
            for axis, slope in enumerate(self._slopes)
        )
        share = (self._shares * in_view).sum(-1, keepdim=True).clamp_min(_LEAST_IN_VIEW)
        return (along_x + along_y) @ inverse_hessians / share

    @torch.no_grad()
    def _secant(self, boost: Tensor, step: Tensor, gained: Tensor) -> Tensor:
        """Return the factor on the next step, from how much of the last one's aim was gained."""
        wanted = self._dot(step, step) / self._dot(step, gained).clamp_min(_TINY)
        return wanted.minimum(2 * boost).clamp(_LEAST_BOOST, _MOST_BOOST)

    def _dot(self, a: Tensor, b: Tensor) -> Tensor:
        """Return the mean product of the displacements that two steps cause."""
        return (a @ self._metric * b).sum(-1, keepdim=True)


def _undoing(steps: Tensor) -> Tensor:
    """Return the warps exp(-step), to second order."""
    change = functional.pad(steps, (0, 1)).view(*steps.shape[:-1], 3, 3)
    return torch.eye(3).to(steps) - change + change @ change / 2

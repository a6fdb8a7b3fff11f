"""The feature networks, and their passage to and from a weights file."""

from __future__ import annotations

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

# Differences between neighbours are about a third of a photo's contrast.
_EDGE_GAIN = 3


class Level(nn.Module):
    """A chain of convolutions from grey images (B, 1, rows, cols) to features."""

    def __init__(self, layers: list[list[int]]) -> None:
        super().__init__()
        self.layers = [tuple(row[1:]) for row in layers]
        self.stride = math.prod(stride for *_, stride in self.layers)
        # Kernels are kept as matrices, which is what the Muon optimiser takes.
        self.kernels = nn.ParameterList(torch.zeros(n, m * k * k) for m, n, k, _ in self.layers)
        self.biases = nn.ParameterList(torch.zeros(n) for _, n, _, _ in self.layers)

    def forward(self, images: Tensor) -> Tensor:
        maps = images.to(memory_format=torch.channels_last)  # The faster layout.
        for index, (inputs, outputs, size, stride) in enumerate(self.layers):
            if index:
                maps = maps.relu_()
            if size == 3:
                maps = functional.pad(maps, (1, 1, 1, 1), mode="replicate")
            kernel = self.kernels[index].view(outputs, inputs, size, size)
            maps = functional.conv2d(maps, kernel, self.biases[index], stride)
        return maps


class Cascade(nn.Module):
    """Every level's network, from coarse to fine."""

    def __init__(self, layers: NDArray[np.int32]) -> None:
        super().__init__()
        self.levels = [Level(layers[layers[:, 0] == n].tolist()) for n in np.unique(layers[:, 0])]
        for index, level in enumerate(self.levels):
            self.add_module(str(index), level)

    def randomise(self, generator: torch.Generator) -> None:
        for level in self.levels:
            for kernel in level.kernels:
                nn.init.kaiming_normal_(kernel, generator=generator)
            # Brightness differs within a pair, so the first layer starts out seeing only edges.
            first = level.kernels[0].detach()
            first.sub_(first.mean(1, keepdim=True)).mul_(_EDGE_GAIN)

    def flat(self) -> NDArray[np.float32]:
        """Return the weights in a file's order."""
        return torch.cat([part.detach().flatten() for part in self._parts()]).cpu().numpy()

    def set_flat(self, weights: NDArray[np.float32]) -> None:
        parts = self._parts()
        values = torch.tensor(weights).split_with_sizes([part.numel() for part in parts])
        for part, value in zip(parts, values, strict=True):
            part.detach().copy_(value.view_as(part))

    def _parts(self) -> list[Tensor]:
        pairs = (zip(level.kernels, level.biases, strict=True) for level in self.levels)
        return [part for level in pairs for layer in level for part in layer]

"""Everything but the photos that decides what training produces."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pycongeal._options import MODELS
from pycongeal._weights import MAX_CHANNELS, MAX_LAYERS, check_architecture

STAGES = MODELS[1:]

# Each finer level has an easier task, so it gets half the width and channels, down to these.
_NARROWEST = 16
_FEWEST_CHANNELS = 4


@dataclass(frozen=True)
class Recipe:
    """The options of ``pycongeal train``. Sizes and steps are those of the coarsest level."""

    side: int = 64
    stride: int = 4
    levels: int = 2
    width: int = 32
    depth: int = 5
    channels: int = 8
    taper: bool = True
    staging: tuple[str, ...] = ("translation", "affine", "homography")
    motion: float = 0.33
    steps: int = 0
    tuning_steps: int = 10000
    unroll: int = 3
    batch: int = 16
    rate: float = 0.01
    bfloat16: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name, low, high in (
            ("levels", 1, self.stride.bit_length()),
            ("width", 1, MAX_CHANNELS),
            ("depth", max(1, self.stride.bit_length() - 1), MAX_LAYERS),
            ("channels", 1, MAX_CHANNELS),
            ("motion", 0.01, 0.4),
            ("steps", 0, 10**9),
            ("tuning_steps", 0 if self.steps else 1, 10**9),
            ("unroll", 1, 100),
            ("batch", 1, 2**16),
            ("rate", 1e-9, 1),
            ("seed", 0, 2**63 - 1),
        ):
            if not low <= (value := getattr(self, name)) <= high:
                option = name.replace("_", "-")
                raise ValueError(f"--{option} must be from {low} to {high} here, not {value}")
        check_architecture(self.side, self.models, self.layers)

    @property
    def models(self) -> NDArray[np.int32]:
        """The staging, as a weights file holds it."""
        return np.array([STAGES.index(name) for name in self.staging], np.int32)

    @property
    def layers(self) -> NDArray[np.int32]:
        """The layers, as a weights file holds them: 3x3 convolutions, then one of 1x1."""
        rows = []
        width, depth, channels = self.width, self.depth, self.channels
        for level in range(self.levels):
            halvings = self.stride.bit_length() - 1 - level
            inputs = 1
            for index in range(max(depth, halvings)):
                # The first layer has the most pixels and the least to say.
                outputs = min(width, _NARROWEST) if self.taper and index == 0 else width
                rows.append((level, inputs, outputs, 3, 2 if index < halvings else 1))
                inputs = outputs
            rows.append((level, inputs, channels, 1, 1))
            if self.taper:
                width = max(width // 2, min(width, _NARROWEST))
                channels = max(channels // 2, min(channels, _FEWEST_CHANNELS))
                depth = (depth + 1) // 2
        return np.array(rows, np.int32)

"""The training loop, level by level, and its checkpoints."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pycongeal._storage import StrPath, load_npz, save_npz
from pycongeal._weights import MAX_BYTES, Weights
from pycongeal.training._losses import level_loss
from pycongeal.training._network import Cascade
from pycongeal.training._pairs import Dice, make_pairs
from pycongeal.training._recipe import Recipe

# A finer level has the easier task, and gets this share of the coarsest level's steps.
_FINE_SHARE = 1 / 6
_WARM_UP_STEPS = 30
_WEIGHT_DECAY = 0.01
# A start on the edge of a basin has a huge gradient. Clipping this low keeps only the direction.
_GRADIENT_NORM = 0.01


class _Phase(NamedTuple):
    level: int
    unrolled: bool
    steps: range


class Trainer:
    """Each step draws its pairs from (seed, step), so a resumed run repeats an unbroken one."""

    def __init__(self, photos: Sequence[Tensor], recipe: Recipe, device: torch.device) -> None:
        self._photos, self._recipe, self._device = photos, recipe, device
        self._phases = _phases(recipe)
        self.step, self.steps = 0, self._phases[-1].steps.stop
        self.cascade = Cascade(recipe.layers)
        self.cascade.randomise(torch.Generator().manual_seed(recipe.seed))
        self.cascade.to(device)
        # Parameters without a gradient are left alone, so these serve every level.
        kernels = [kernel for level in self.cascade.levels for kernel in level.kernels]
        biases = [bias for level in self.cascade.levels for bias in level.biases]
        self._optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Muon(kernels, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.Adam(biases),
        ]
        digest = hashlib.sha256()
        for photo in photos:
            digest.update(photo.numpy().tobytes())
        self._identity = {**dataclasses.asdict(recipe), "photos": digest.hexdigest()}

    def advance(self) -> None:
        """Take one step."""
        recipe = self._recipe
        level, unrolled, steps = next(phase for phase in self._phases if self.step in phase.steps)
        dice = Dice(recipe.seed, level, self.step + 1, device=self._device)
        pairs = make_pairs(self._photos, recipe.batch, recipe.side, recipe.motion, dice)
        loss = level_loss(self.cascade, level, pairs, recipe, dice, unrolled=unrolled)
        self.cascade.zero_grad()
        torch.autograd.backward(loss)
        norm = torch.nn.utils.clip_grad_norm_(self.cascade.parameters(), _GRADIENT_NORM)
        done = self.step - steps.start
        rate = recipe.rate * min((done + 1) / _WARM_UP_STEPS, 1 - done / len(steps))
        for optimiser in self._optimisers if norm.isfinite() else ():
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        self.step += 1

    def weights(self) -> Weights:
        recipe = self._recipe
        return Weights(recipe.side, recipe.models, recipe.layers, self.cascade.flat())

    def save(self, path: StrPath) -> None:
        """Write a checkpoint."""
        moments = {
            f"{number}.{parameter}.{name}": value.cpu().numpy()
            for number, optimiser in enumerate(self._optimisers)
            for parameter, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        run = np.array(json.dumps({"identity": self._identity, "step": self.step}))
        save_npz(path, {"run": run, "weights": self.cascade.flat(), **moments})

    def resume(self, path: StrPath) -> None:
        """Go on from a checkpoint of the same photos and recipe."""
        load_npz(path, self._restore, max_bytes=2 * MAX_BYTES)

    def _restore(self, arrays: dict[str, Any]) -> None:
        run = json.loads(arrays.pop("run").item())
        for name, value in json.loads(json.dumps(self._identity)).items():
            if (saved := run["identity"][name]) != value:
                was = "other photos" if name == "photos" else f"{name} = {saved}"
                raise ValueError(f"this run began with {was}; repeat that, or pass --force")
        self.step = run["step"]
        self.cascade.set_flat(arrays.pop("weights"))
        saved_states = [optimiser.state_dict() for optimiser in self._optimisers]
        for key, value in arrays.items():
            number, parameter, name = key.split(".")
            state = saved_states[int(number)]["state"].setdefault(int(parameter), {})
            state[name] = torch.tensor(value)
        for optimiser, saved_state in zip(self._optimisers, saved_states, strict=True):
            optimiser.load_state_dict(saved_state)


def _phases(recipe: Recipe) -> list[_Phase]:
    phases, start = [], 0
    for level in range(recipe.levels):
        for unrolled, count in ((False, recipe.steps), (True, recipe.tuning_steps)):
            stop = start + (int(np.ceil(count * _FINE_SHARE)) if level else count)
            phases.append(_Phase(level, unrolled, range(start, stop)))
            start = stop
    return phases

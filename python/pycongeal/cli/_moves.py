"""The saved transforms that ``pycongeal apply`` hands out to images and points."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field

from pycongeal._transform import Transform
from pycongeal.cli._matching import pair, required_item
from pycongeal.io import _transforms


@dataclass(frozen=True)
class Move:
    """A transform in the direction asked for, with the grids that it joins if they are known."""

    transform: Transform
    name: str
    status: str = "OK"
    source_shape: tuple[int, ...] | None = None
    target_shape: tuple[int, ...] | None = None


@dataclass
class Moves:
    """Hands out the moves, and remembers which of those handed out had been flagged."""

    moves: list[Move]
    flagged: dict[str, str] = field(default_factory=dict)

    @property
    def ndim(self) -> int:
        return self.moves[0].transform.ndim

    @property
    def names(self) -> list[str]:
        return [move.name for move in self.moves]

    def take(self, index: int) -> Move:
        move = self.moves[index]
        if move.status != "OK":
            self.flagged[move.name] = move.status
        return move

    def indices_for(self, inputs: Sequence[str]) -> list[int]:
        return [0] * len(inputs) if len(self.moves) == 1 else pair(inputs, self.names, "transforms")


def read_moves(options: argparse.Namespace) -> list[Move]:
    bare = options.transforms.suffix.lower() == ".txt"
    saved = (_transforms.read_pose if bare else _transforms.read_set_or_single)(options.transforms)
    if isinstance(saved, Transform):
        moves = [Move(saved, options.transforms.name)]
    else:
        fields = saved.transforms, saved.names, saved.status, saved.item_shapes
        moves = [Move(*item, saved.shape) for item in zip(*fields, strict=True)]
    if options.item is not None:
        moves = [moves[required_item(options.item, [move.name for move in moves])]]
    if options.inverse:
        moves = [
            Move(m.transform.inverse, m.name, m.status, m.target_shape, m.source_shape)
            for m in moves
        ]
    return moves

"""transforms.json: the transforms of a set, with the grids that they join."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pycongeal._storage import StrPath, load_json, save_json
from pycongeal._transform import Transform
from pycongeal.io._paths import abridge

FILE_NAME = "transforms.json"


@dataclass(frozen=True, repr=False)
class TransformSet:
    """What a transforms.json holds. Every field but `shape` has one entry per item.

    Attributes
    ----------
    shape : tuple of int
        The size of the template's grid; empty, like the items' shapes, for point sets.
    names : tuple of str
    item_shapes : tuple of tuple of int
        The size of each item's own grid.
    transforms : tuple of Transform
        From item to template.
    ok : tuple of bool
    status : tuple of str
        Names of members of `pycongeal.Status`.
    scores : tuple of float
    """

    shape: tuple[int, ...]
    names: tuple[str, ...]
    item_shapes: tuple[tuple[int, ...], ...]
    transforms: tuple[Transform, ...]
    ok: tuple[bool, ...]
    status: tuple[str, ...]
    scores: tuple[float, ...]

    def __repr__(self) -> str:
        return f"TransformSet({len(self.names)} items: {abridge(self.names)})"


def read_transforms(path: StrPath) -> TransformSet:
    """Read the transforms.json that the command line writes.

    Parameters
    ----------
    path : path
        The file, or the result folder that holds it.

    Returns
    -------
    TransformSet

    Raises
    ------
    ValueError
        If the file is damaged, or was written in a newer format.
    """
    return load_json(locate(path), _parse)


def read_set_or_single(path: StrPath) -> TransformSet | Transform:
    """Read a transforms.json, or a file written by `Transform.save`."""

    def parse(fields: dict[str, Any]) -> TransformSet | Transform:
        return _parse(fields) if "items" in fields else Transform._from_fields(fields)

    return load_json(locate(path), parse)


def read_pose(path: Path) -> Transform:
    """Read one transform of points: a result, a saved transform, or a bare matrix as text."""
    if locate(path).suffix.lower() != ".json":
        try:
            text = path.read_text("utf-8-sig").translate(str.maketrans(",;[]", "    "))
            return Transform(np.array([*filter(None, map(str.split, text.splitlines()))], float))
        except ValueError as error:
            raise ValueError(f"{path}: not a 4x4 or 3x3 matrix, a row a line ({error})") from None
    saved = read_set_or_single(path)
    poses = saved.transforms if isinstance(saved, TransformSet) else (saved,)
    if len(poses) > 1 or poses[0].space == "index":
        raise ValueError(f"{path} must hold one transform, and of points, not of images")
    return poses[0]


def locate(path: StrPath) -> Path:
    path = Path(path)
    return path / FILE_NAME if path.is_dir() else path


def write_transforms(path: StrPath, saved: TransformSet, settings: Mapping[str, object]) -> None:
    """Write `saved`, with `settings` as a record of how it was made."""
    items = [
        {
            "name": name,
            "ok": saved.ok[index],
            "status": saved.status[index],
            "score": saved.scores[index] if math.isfinite(saved.scores[index]) else None,
            "shape": saved.item_shapes[index] or None,
            "matrix": saved.transforms[index].matrix.tolist(),
        }
        for index, name in enumerate(saved.names)
    ]
    space, grid = saved.transforms[0].space, {"shape": saved.shape} if saved.shape else None
    save_json(path, {"space": space, "grid": grid, **settings, "items": items})


def _parse(fields: dict[str, Any]) -> TransformSet:
    items = fields["items"]
    if not items:
        raise ValueError("it lists no items")
    transforms = tuple(Transform(item["matrix"], space=fields["space"]) for item in items)

    def shape_of(grid: dict[str, Any], transform: Transform) -> tuple[int, ...]:
        if fields["grid"] is None:
            return ()
        shape = tuple(grid["shape"])
        if len(shape) != transform.ndim or not all(type(n) is int and n > 0 for n in shape):
            raise ValueError(f"{list(shape)} is not the shape of a {transform.ndim}-D grid")
        return shape

    if len({transform.ndim for transform in transforms}) > 1:
        raise ValueError("it mixes 2-D and 3-D transforms")
    return TransformSet(
        shape=shape_of(fields["grid"], transforms[0]),
        names=tuple(str(item["name"]) for item in items),
        item_shapes=tuple(map(shape_of, items, transforms)),
        transforms=transforms,
        ok=tuple(bool(item["ok"]) for item in items),
        status=tuple(str(item["status"]) for item in items),
        scores=tuple(math.nan if item["score"] is None else float(item["score"]) for item in items),
    )

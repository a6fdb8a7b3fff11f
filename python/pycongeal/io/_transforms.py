"""transforms.json: the transforms of a set, with the grids that they join."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pycongeal._scans.grid import Grid
from pycongeal._storage import StrPath, load_json, save_json
from pycongeal._transform import Transform
from pycongeal.io._paths import abridge
from pycongeal.io._transform_files import is_json, load, read_foreign

FILE_NAME = "transforms.json"


@dataclass(frozen=True, repr=False)
class TransformSet:
    """What a transforms.json holds. Every field but `shape` and `grid` has one entry per item.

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
    grid : Grid or None
        For scans, the template's: its `shape`, always of three lengths, and its `affine`.
    item_grids : tuple of Grid
        For scans, each item's own.
    """

    shape: tuple[int, ...]
    names: tuple[str, ...]
    item_shapes: tuple[tuple[int, ...], ...]
    transforms: tuple[Transform, ...]
    ok: tuple[bool, ...]
    status: tuple[str, ...]
    scores: tuple[float, ...]
    grid: Grid | None = None
    item_grids: tuple[Grid, ...] = ()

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

    path = locate(path)
    return load_json(path, parse) if is_json(path) else load(path, None, None)


def read_pose(path: Path) -> Transform:
    """Read one transform of points: a result, a saved transform, or a bare matrix as text."""
    if not is_json(locate(path)) and (found := read_foreign(path)).kind == "matrix":
        return found.transforms[0]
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
            **(_placement(saved.item_grids[index]) if saved.grid else {}),
            "matrix": saved.transforms[index].matrix.tolist(),
        }
        for index, name in enumerate(saved.names)
    ]
    space, grid = saved.transforms[0].space, {"shape": saved.shape} if saved.shape else None
    if grid and saved.grid:
        grid |= _placement(saved.grid)
    save_json(path, {"space": space, "grid": grid, **settings, "items": items})


def _placement(grid: Grid) -> dict[str, Any]:
    return {"affine": grid.affine.tolist(), "xform_code": grid.code}


def _parse(fields: dict[str, Any]) -> TransformSet:
    items = fields["items"]
    if "times" in fields:
        raise ValueError(
            "it holds the lags of signals, which move no images or points; to move other "
            "recordings of those trials, use SignalResult.apply in Python"
        )
    if not items:
        raise ValueError("it lists no items")
    transforms = tuple(Transform(item["matrix"], space=fields["space"]) for item in items)

    placed = "affine" in (fields["grid"] or ())

    def shape_of(grid: dict[str, Any], transform: Transform) -> tuple[int, ...]:
        if fields["grid"] is None:
            return ()
        shape = tuple(grid["shape"])
        if len(shape) != (3 if placed else transform.ndim) or not all(
            type(n) is int and n > 0 for n in shape
        ):
            raise ValueError(f"{list(shape)} is not the shape of a {transform.ndim}-D grid")
        return shape

    def grid_of(grid: dict[str, Any]) -> Grid:
        return Grid.stored(shape_of(grid, transforms[0]), grid["affine"], grid["xform_code"])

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
        grid=grid_of(fields["grid"]) if placed else None,
        item_grids=tuple(map(grid_of, items)) if placed else (),
    )

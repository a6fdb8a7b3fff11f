"""Points, what is known of each, and the rest of the file that they came from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from pycongeal._arrays import Array
from pycongeal._transform import Transform
from pycongeal.io._paths import abridge
from pycongeal.points._inputs import as_points

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

T = TypeVar("T")

# What programs call a normal's components, in lower case and with {} for the axis.
_NORMALS = ("n{}", "normal_{}", "normal{}", "normal {}", "normal.{}", "n_{}", "scalar_n{}")
#: Attributes that hold a whole normal in each row.
NORMAL_TABLES = ("normal", "normals")


@dataclass(frozen=True)
class Origin:
    """What a reader leaves for the writer of the same format."""

    rest: object
    #: How many rows were read; None once some have been picked, so that nothing may refer to them.
    count: int | None
    #: What has been applied since.
    motion: Transform | None = None


@dataclass(frozen=True, eq=False, repr=False)
class PointSet:
    """Points with their attributes. It can be passed wherever an array of points is expected.

    A set from `read_points` also carries the rest of its file, which `write_points` puts back.

    Attributes
    ----------
    points : ndarray of float64, shape (N, 2) or (N, 3)
        A row for each point of the file, in its order. Missing points are NaN.
    attributes : dict of str to ndarray
        Arrays of length N, each in its own dtype: colours, normals, intensities, atom names.
    """

    points: NDArray[np.float64]
    attributes: dict[str, Array] = field(default_factory=dict)
    _origin: Origin = Origin(None, None)

    def __post_init__(self) -> None:
        points = as_points(self.points, "points").astype(np.float64, copy=False)
        attributes = {name: np.asarray(values) for name, values in self.attributes.items()}
        for name, values in attributes.items():
            if values.shape[:1] != points.shape[:1]:
                raise ValueError(
                    f"the attribute {name!r} must have an entry for each of {len(points)} points, "
                    f"not shape {values.shape}"
                )
        object.__setattr__(self, "points", points)
        object.__setattr__(self, "attributes", attributes)

    def transformed(self, transform: Transform) -> PointSet:
        """Return the set moved by `transform`, with its normals turned.

        A structure's other models and anisotropic B factors follow when it is written.
        """
        if not isinstance(transform, Transform):
            raise TypeError("transform must be a Transform; make one with Transform(matrix)")
        if transform.space == "index":
            raise ValueError(
                "the transform is in index space, for pixels; if the points are in index order "
                "too, use Transform(t.matrix)"
            )
        points = transform(self.points)
        attributes = self.attributes | dict(self._turned_normals(transform))
        earlier = self._origin.motion
        motion = transform @ earlier if earlier else transform
        return PointSet(points, attributes, replace(self._origin, motion=motion))

    def select(self, rows: ArrayLike | slice) -> PointSet:
        """Return some of the points, by mask, indices or slice, with their attributes.

        Whatever in the file refers to its rows, such as faces, is no longer written.
        """
        picked = rows if isinstance(rows, slice) else np.asarray(rows)
        attributes = {name: values[picked] for name, values in self.attributes.items()}
        return PointSet(self.points[picked], attributes, replace(self._origin, count=None))

    def _rest(self, kind: type[T]) -> T | None:
        """Return the rest of the file, if its format is the one that `kind` belongs to."""
        return self._origin.rest if isinstance(self._origin.rest, kind) else None

    @property
    def _whole(self) -> bool:
        """Whether the rows are still those of the file."""
        return self._origin.count == len(self)

    def _turned_normals(self, transform: Transform) -> Iterator[tuple[str, Array]]:
        def turn(normals: Array) -> Array:
            # A normal is part of a plane's equation, on which the inverse acts from the right.
            inverse = transform.inverse.matrix
            turned = normals @ inverse[:-1, :-1]
            if inverse[-1, :-1].any():
                turned -= (normals * self.points).sum(axis=1, keepdims=True) * inverse[-1, :-1]
            before, after = (np.linalg.norm(n, axis=1, keepdims=True) for n in (normals, turned))
            turned *= before / np.where(after > 0, after, 1)
            return np.asarray(turned, normals.dtype if normals.dtype.kind == "f" else np.float64)

        numeric = {n.casefold(): n for n, v in self.attributes.items() if v.dtype.kind in "fi"}
        for name in filter(None, map(numeric.get, NORMAL_TABLES)):
            if self.attributes[name].shape == self.points.shape:
                yield name, turn(self.attributes[name])
        for pattern in _NORMALS:
            names = [numeric.get(pattern.format(axis), "") for axis in "xyz"[: transform.ndim]]
            if all(names):
                turned = turn(np.column_stack([self.attributes[name] for name in names]))
                yield from zip(names, turned.T.copy(), strict=True)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.points, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        names = f"; {abridge([*self.attributes], 8)}" if self.attributes else ""
        return f"PointSet({len(self)} points in {self.points.shape[1]}-D{names})"

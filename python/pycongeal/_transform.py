"""The one transform type: a homogeneous matrix from source to target coordinates."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from pycongeal._storage import StrPath

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

    from pycongeal._scans.headers import NibabelImage

ScanOrPath: TypeAlias = "NibabelImage | StrPath"
Space: TypeAlias = Literal["index", "world"] | None

# Past this condition number fewer than three digits of the inverse are right.
_MAX_CONDITION = 1e13
_SWAP_XY = np.ix_([1, 0, 2], [1, 0, 2])


class Transform:
    """An invertible map from source coordinates to target coordinates, in 2-D or 3-D.

    ``t(points)`` moves points and ``warp(image, t)`` moves an image the same way. Array
    coordinates are in index order, ``(row, col)`` or ``(plane, row, col)``, with pixel centres at
    integers. ``t @ u`` applies `u` first. Transforms are immutable.

    Parameters
    ----------
    matrix : array_like, shape (3, 3) or (4, 4)
        Homogeneous matrix that acts on column vectors. It is copied.
    space : {"index", "world", None}
        What the coordinates measure. A transform with None serves in either space.

    Raises
    ------
    ValueError
        If the matrix has another shape, is not finite or is singular.

    Examples
    --------
    >>> t = Transform.translation((0, 5)) @ Transform.scaling(2, center=(10, 10))
    >>> t([11, 10])
    array([12., 15.])
    """

    __slots__ = ("_matrix", "_space")
    # Makes `t @ array` an error rather than a matrix product that looks like moved points.
    __array_ufunc__ = None

    _matrix: NDArray[np.float64]
    _space: Space

    def __init__(self, matrix: ArrayLike, *, space: Space = None) -> None:
        values = _real(matrix, "matrix").copy()
        if values.shape not in ((3, 3), (4, 4)):
            raise ValueError(f"matrix must be 3x3 (2-D) or 4x4 (3-D), not of shape {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError("matrix must be finite, but holds NaN or infinity")
        if not _is_invertible(values):
            raise ValueError("matrix is singular; a transform must be invertible")
        if space not in ("index", "world", None):
            raise ValueError(f"space must be 'index', 'world' or None, not {space!r}")
        values.flags.writeable = False
        self._matrix = values
        self._space = space

    @classmethod
    def _trusted(cls, matrices: NDArray[np.float64], space: Space) -> tuple[Transform, ...]:
        """Wrap an (N, d+1, d+1) array that nothing else will write to, with no check or copy."""
        frozen = matrices.view()
        frozen.flags.writeable = False
        transforms = []
        for matrix in frozen:
            transform = object.__new__(cls)
            transform._matrix = matrix
            transform._space = space
            transforms.append(transform)
        return tuple(transforms)

    @classmethod
    def identity(cls, ndim: int = 2) -> Transform:
        """Return the transform that moves nothing, in `ndim` dimensions (2 or 3)."""
        if ndim not in (2, 3):
            raise ValueError(f"ndim must be 2 or 3, not {ndim!r}")
        return cls(np.eye(ndim + 1))

    @classmethod
    def translation(cls, shift: ArrayLike) -> Transform:
        """Return the transform that adds `shift`, of length 2 or 3, to every point."""
        offset = _vector(shift, "shift", (2, 3))
        matrix = np.eye(len(offset) + 1)
        matrix[:-1, -1] = offset
        return cls(matrix)

    @classmethod
    def rotation(
        cls, degrees: float, *, axis: ArrayLike | None = None, center: ArrayLike | None = None
    ) -> Transform:
        """Return a rotation.

        Parameters
        ----------
        degrees : float
            A positive angle turns an image anticlockwise as it is displayed, row 0 at the top.
        axis : array_like, shape (3,), optional
            Makes a 3-D rotation, right-handed about this direction. ``(1, 0, 0)`` turns each
            plane of a volume as the 2-D rotation would.
        center : array_like, optional
            The point that stays put, by default the origin. An image's centre is
            ``(np.array(image.shape) - 1) / 2``.
        """
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        if axis is None:
            return cls.linear([[cos, -sin], [sin, cos]], center=center)
        direction = _vector(axis, "axis", (3,))
        if not direction.any():
            raise ValueError("axis must not be zero")
        cross = np.cross(np.eye(3), direction / np.linalg.norm(direction))
        return cls.linear(np.eye(3) + sin * cross + (1 - cos) * cross @ cross, center=center)

    @classmethod
    def scaling(cls, factor: ArrayLike, *, center: ArrayLike | None = None) -> Transform:
        """Return a change of scale.

        Parameters
        ----------
        factor : float or array_like
            One factor, or one per axis. A lone factor is 2-D unless `center` is 3-D.
        center : array_like, optional
            The point that stays put, by default the origin.
        """
        if np.ndim(factor) == 0:
            factor = np.full(2 if center is None else np.size(center), factor)
        return cls.linear(np.diag(_vector(factor, "factor", (2, 3))), center=center)

    @classmethod
    def linear(cls, matrix: ArrayLike, *, center: ArrayLike | None = None) -> Transform:
        """Return any linear map, such as a shear.

        Parameters
        ----------
        matrix : array_like, shape (2, 2) or (3, 3)
            Acts on column vectors measured from `center`.
        center : array_like, optional
            The point that stays put, by default the origin.
        """
        block = _real(matrix, "matrix")
        if block.shape not in ((2, 2), (3, 3)):
            raise ValueError(f"matrix must be 2x2 or 3x3, not of shape {block.shape}")
        homogeneous = np.eye(len(block) + 1)
        homogeneous[:-1, :-1] = block
        if center is not None:
            point = _vector(center, "center", (len(block),))
            homogeneous[:-1, -1] = point - block @ point
        return cls(homogeneous)

    @classmethod
    def from_opencv(cls, matrix: ArrayLike) -> Transform:
        """Convert a 2x3 or 3x3 matrix in (x, y), as ``cv2.warpAffine`` takes it by default.

        The result is in index space. ``cv2.findTransformECC`` returns the opposite direction, so
        take the `inverse` of what this gives for it.
        """
        values = _real(matrix, "matrix")
        if values.shape == (2, 3):
            values = np.vstack([values, [0, 0, 1]])
        if values.shape != (3, 3):
            raise ValueError(f"an OpenCV matrix is 2x3 or 3x3, not of shape {values.shape}")
        return cls(values[_SWAP_XY], space="index")

    def to_opencv(self) -> NDArray[np.float64]:
        """Return the 3x3 matrix in (x, y), for ``cv2.warpPerspective`` and ``skimage.transform``.

        For ``cv2.warpAffine``, take its first two rows.
        """
        if self.ndim != 2 or self._space == "world":
            raise ValueError("only a 2-D transform in index space has an OpenCV matrix")
        return self._matrix[_SWAP_XY]

    @classmethod
    def from_fsl(cls, matrix: ArrayLike, source: ScanOrPath, target: ScanOrPath) -> Transform:
        """Convert a FLIRT matrix to world space; `source` is its -in and `target` its -ref."""
        from pycongeal.io._fsl import from_fsl

        return from_fsl(cls(matrix), source, target)

    def to_fsl(self, source: ScanOrPath, target: ScanOrPath) -> NDArray[np.float64]:
        """Return the 4x4 matrix for ``flirt -in source -ref target -applyxfm``."""
        from pycongeal.io._fsl import to_fsl

        return to_fsl(self, source, target)

    @classmethod
    def load(
        cls, path: StrPath, *, source: ScanOrPath | None = None, target: ScanOrPath | None = None
    ) -> Transform:
        """Read our JSON, a linear ITK or ANTs transform (.tfm, .txt, .mat), or an FSL matrix.

        The content tells the format. ITK's map from fixed to moving LPS becomes ours, from moving
        to fixed RAS. An FSL matrix means nothing without its `source` and `target` images.

        Raises
        ------
        ValueError
            If the file is damaged, newer or not linear, or an FSL matrix lacks its images.
        """
        from pycongeal.io._transform_files import load

        return load(Path(path), source, target)

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Transform:
        if "items" in fields:
            raise ValueError("holds a set of transforms; read it with pycongeal.io.read_transforms")
        return cls(fields["matrix"], space=fields["space"])

    def save(
        self, path: StrPath, *, source: ScanOrPath | None = None, target: ScanOrPath | None = None
    ) -> None:
        """Write ``.json``, which is exact, or for ITK and ANTs ``.tfm``, ``.txt`` or ``.mat``.

        With `source` and `target`, the images that it joins, write FSL's text matrix instead.
        """
        from pycongeal.io._transform_files import save

        save(self, Path(path), source, target)

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The homogeneous matrix, of shape (ndim + 1, ndim + 1); read-only."""
        return self._matrix

    @property
    def ndim(self) -> int:
        """The number of coordinates of a point: 2 or 3."""
        return len(self._matrix) - 1

    @property
    def space(self) -> Space:
        """What the coordinates measure: "index", "world", or None for either."""
        return self._space

    @property
    def inverse(self) -> Transform:
        """The transform from target back to source."""
        return self._trusted(np.linalg.inv(self._matrix).astype(np.float64)[None], self._space)[0]

    def __call__(self, points: ArrayLike) -> NDArray[np.float64]:
        """Map points of shape (..., ndim) from source to target coordinates."""
        source = _real(points, "points")
        if source.shape[-1:] != (self.ndim,):
            raise ValueError(f"points must have shape (..., {self.ndim}), not {source.shape}")
        matrix = self._matrix
        target = source @ matrix[:-1, :-1].T
        target += matrix[:-1, -1]
        if matrix[-1, :-1].any() or matrix[-1, -1] != 1:
            target /= source @ matrix[-1:, :-1].T + matrix[-1, -1]
        return target

    def __matmul__(self, other: Transform) -> Transform:
        if not isinstance(other, Transform):
            raise TypeError("`@` joins two Transforms; to move points, call t(points)")
        if other.ndim != self.ndim:
            raise ValueError(f"cannot compose a {self.ndim}-D and a {other.ndim}-D transform")
        if {self._space, other._space} == {"index", "world"}:
            raise ValueError("cannot compose transforms in index space and in world space")
        return Transform(self._matrix @ other._matrix, space=self._space or other._space)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._matrix, dtype) if copy else np.asarray(self._matrix, dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Transform):
            return NotImplemented
        return self._space == other._space and np.array_equal(self._matrix, other._matrix)

    def __hash__(self) -> int:
        return hash((self._space, *self._matrix.flat))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Transform, space=self._space), (self._matrix,)

    def __repr__(self) -> str:
        rows = ", ".join(f"[{', '.join(f'{v + 0:.6g}' for v in row)}]" for row in self._matrix)
        return f"Transform([{rows}]{f', space={self._space!r}' if self._space else ''})"


def matrix_in(space: Space, transform: Transform, name: str) -> NDArray[np.float64]:
    """Return the matrix of the argument `name`, which is to act on arrays ("index") or on scans."""
    if not isinstance(transform, Transform):
        ways = "from (row, col) order, or Transform.from_opencv(matrix) from (x, y)"
        raise TypeError(
            f"{name} must be a Transform, not {type(transform).__name__}; make one with "
            f"Transform(matrix) {ways if space == 'index' else 'in RAS millimetres'}"
        )
    if transform.space == "world" != space:
        raise ValueError(
            f"{name} is in world space, but an array has only indices; pass a nibabel image"
        )
    if transform.space == "index" != space:
        raise ValueError(
            f"{name} is in index space, but a scan lies in world millimetres; pass its array, "
            "numpy.asarray(image.dataobj), or find the transform from the scans themselves"
        )
    return transform.matrix


def _real(values: ArrayLike, name: str) -> NDArray[np.float64]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return np.asarray(array, np.float64, order="C")


def _vector(values: ArrayLike, name: str, lengths: tuple[int, ...]) -> NDArray[np.float64]:
    vector = _real(values, name)
    if vector.ndim != 1 or len(vector) not in lengths:
        wanted = " or ".join(map(str, lengths))
        raise ValueError(f"{name} must be {wanted} numbers, not of shape {vector.shape}")
    return vector


def _is_invertible(matrix: NDArray[np.float64]) -> bool:
    # The spectral radius of |inv(A)| |A| is the least condition number that any scaling of rows
    # and columns can give, so the verdict does not depend on the units of source or target.
    try:
        with np.errstate(all="ignore"):
            growth = np.abs(np.linalg.inv(matrix)) @ np.abs(matrix)
        return bool(np.abs(np.linalg.eigvals(growth)).max() < _MAX_CONDITION)
    except np.linalg.LinAlgError:
        return False

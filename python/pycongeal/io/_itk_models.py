"""What the parameters of ITK's linear transforms mean."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pycongeal._arrays import Array
from pycongeal._transform import Transform


class Record(NamedTuple):
    """A transform as a file has it: a type such as Euler3DTransform_double_3_3, and its numbers."""

    kind: str
    parameters: Array
    #: The centre, if the type has one.
    fixed: Array


def _turn(radians: float, axis: int | None = None) -> Array:
    about = None if axis is None else np.eye(3)[axis]
    return Transform.rotation(np.degrees(radians), axis=about).matrix[:-1, :-1]


def _euler(angles: Array, fixed: Array) -> Array:
    x, y, z = map(_turn, angles[:3], range(3))
    return np.asarray(z @ y @ x if fixed[3:].any() else z @ x @ y)


def _quaternion(vector: Array, scalar: float) -> Array:
    cross = np.cross(np.eye(3), vector)
    return np.asarray(np.eye(3) + 2 * scalar * cross + 2 * cross @ cross)


def _versor(p: Array) -> Array:
    return _quaternion(p[:3], np.sqrt(max(0, 1 - p[:3] @ p[:3])))


def _scaled_versor(p: Array) -> Array:
    """ITK adds these scales and skews to the rotation, where one would expect a product."""
    matrix = _versor(p) + np.diag(p[6:9] - 1)
    matrix[~np.eye(3, dtype=bool)] += p[9:] if len(p) > 9 else 0
    return np.asarray(matrix)


def _composed_versor(p: Array) -> Array:
    skew = np.eye(3)
    skew[np.triu_indices(3, 1)] = p[9:]
    return np.asarray(_versor(p) @ np.diag(p[6:9]) @ skew)


_Model = tuple[int, Callable[[Array, Array], Array], int | None]
_MATRIX_TYPES = (
    "Affine",
    "MatrixOffset",
    "FixedCenterOfRotationAffine",
    "ScalableAffine",
)


def _models(n: int) -> dict[str, _Model]:
    """For each type in `n` dimensions: its count of parameters, its matrix, where its shift is."""
    models: dict[str, _Model] = {
        "Identity": (0, lambda p, _: np.eye(n), None),
        "Translation": (n, lambda p, _: np.eye(n), 0),
        "Scale": (n, lambda p, _: np.diag(p), None),
        **dict.fromkeys(_MATRIX_TYPES, (n * n + n, lambda p, _: p[:-n].reshape(n, n), n * n)),
    }
    if n == 2:
        return models | {
            **dict.fromkeys(("Euler2D", "Rigid2D"), (3, lambda p, _: _turn(p[0]), 1)),
            "Similarity2D": (4, lambda p, _: p[0] * _turn(p[1]), 2),
        }
    return models | {
        "Euler3D": (6, _euler, 3),
        "Versor": (3, lambda p, _: _versor(p), None),
        "VersorRigid3D": (6, lambda p, _: _versor(p), 3),
        "QuaternionRigid": (7, lambda p, _: _quaternion(p[:3], p[3]), 4),
        "Similarity3D": (7, lambda p, _: p[6] * _versor(p), 3),
        "ScaleVersor3D": (9, lambda p, _: _scaled_versor(p), 3),
        "ScaleSkewVersor3D": (15, lambda p, _: _scaled_versor(p), 3),
        "ComposeScaleSkewVersor3D": (12, lambda p, _: _composed_versor(p), 3),
    }


def to_matrix(record: Record) -> Array:
    """Return the homogeneous matrix of y = M (x - centre) + centre + shift, in ITK's own terms."""
    kind, parameters, fixed = record
    parts = re.fullmatch(r"(\w+?)Transform(?:Base)?_(?:double|float)_([23])_\2", kind)
    if not parts or parts[1] not in (models := _models(ndim := int(parts[2]))):
        raise ValueError(
            f"{kind!r} is not one of ITK's linear transforms in 2-D or 3-D that are read; apply "
            "it with ITK or ANTs, or save it as an AffineTransform"
        )
    count, linear, shift = models[parts[1]]
    if len(parameters) != count:
        raise ValueError(f"{kind} has {count} parameters, but the file has {len(parameters)}")
    if parts[1] in ("Identity", "Translation"):
        fixed = np.zeros(ndim)
    if not ndim <= len(fixed) <= ndim + (parts[1] == "Euler3D"):
        raise ValueError(f"{kind} needs a centre of {ndim} fixed parameters, not {len(fixed)}")
    if not np.isfinite([*parameters, *fixed]).all():
        raise ValueError("its parameters must be finite, but hold NaN or infinity")
    matrix = Transform.linear(linear(parameters, fixed), center=fixed[:ndim]).matrix.copy()
    if shift is not None:
        matrix[:-1, -1] += parameters[shift : shift + ndim]
    return matrix

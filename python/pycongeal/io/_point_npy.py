"""Points in NumPy's .npy files: plain tables, organised clouds and structured arrays."""

from __future__ import annotations

from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO

import numpy as np

from pycongeal._storage import read_npy
from pycongeal.io._columns import as_records, coordinates, fields_of, from_columns
from pycongeal.io._file import UnsupportedFileError
from pycongeal.io._point_set import PointSet


@dataclass(frozen=True)
class _Rest:
    #: The axes along which the points lie: rows and columns, for an organised cloud.
    shape: tuple[int, ...]


def read(data: bytes, suffix: str) -> PointSet:
    array = read_npy(BytesIO(data), len(data))
    shape, dtype = array.shape, array.dtype
    if not (dtype.names or dtype.kind in "iuf"):
        raise UnsupportedFileError(f"it holds {dtype}, not real numbers")
    if dtype.names:
        return from_columns(fields_of(array.ravel()), _Rest(shape))
    table = len(shape) == 2 and shape[1] >= 2
    if not (table or (len(shape) == 3 and shape[2] in (2, 3))):
        raise UnsupportedFileError(f"an array of shape {shape} does not have a row for each point")
    if table and shape[0] in (2, 3) and shape[1] > 3:
        raise UnsupportedFileError(
            f"an array of shape {shape} may have a column for each point; save it as (N, 3)"
        )
    columns = array.reshape(-1, shape[-1]).T
    names = [*"xyz", *_extra_names(shape[-1] - 3)]
    return from_columns(dict(zip(names, columns, strict=False)), _Rest(shape[:-1]))


def write(stream: BinaryIO, cloud: PointSet, suffix: str) -> None:
    rest, attributes = cloud._rest(_Rest), cloud.attributes
    shape = rest.shape if rest and cloud._whole else (len(cloud),)
    if not attributes or (rest and [*attributes] == _extra_names(len(attributes))):
        array = np.column_stack([cloud.points, *attributes.values()])
    else:
        plain = {n: v.astype(str) if v.dtype == object else v for n, v in attributes.items()}
        array = as_records(coordinates(cloud.points) | plain)
    np.save(stream, array.reshape(*shape, *array.shape[1:]), allow_pickle=False)


def _extra_names(count: int) -> list[str]:
    return [f"column{3 + place}" for place in range(count)]

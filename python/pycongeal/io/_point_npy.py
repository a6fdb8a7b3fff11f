"""Points in NumPy's .npy files: plain tables, organised clouds and structured arrays."""

from __future__ import annotations

import math
from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO

import numpy as np

from pycongeal.io._columns import as_records, coordinates, fields_of, from_columns, require_held
from pycongeal.io._file import UnsupportedFileError
from pycongeal.io._point_set import PointSet


@dataclass(frozen=True)
class _Rest:
    #: The axes along which the points lie: rows and columns, for an organised cloud.
    shape: tuple[int, ...]


def read(data: bytes, suffix: str) -> PointSet:
    stream, npy = BytesIO(data), np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject or not (dtype.names or dtype.kind in "iuf"):
        raise UnsupportedFileError(f"it holds {dtype}, not real numbers")
    require_held(math.prod(shape), (len(data) - stream.tell()) // dtype.itemsize, "values")
    array = np.load(BytesIO(data))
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

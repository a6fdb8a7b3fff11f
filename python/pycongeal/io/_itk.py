"""ITK's and ANTs' transform files: text, and MATLAB version 4."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from functools import reduce

import numpy as np

from pycongeal._arrays import Array
from pycongeal._transform import Transform, matrix_in
from pycongeal.io._itk_models import Record, to_matrix

# A variable in a MATLAB file starts with its type, rows, columns, whether it is complex, and the
# length of its name. The type's thousands tell the byte order, and its tens the precision.
_MATLAB_TYPES = {b"\0\0\0\0": "<f8", b"\n\0\0\0": "<f4", b"\0\0\3\xe8": ">f8", b"\0\0\3\xf2": ">f4"}
_MATLAB_HEAD = 20
_TYPE_LINE = re.compile(r"^\s*Transform\s*:", re.MULTILINE)


def is_matlab(data: bytes) -> bool:
    return data[:4] in _MATLAB_TYPES


def is_text(text: str) -> bool:
    return "#Insight Transform File" in text or bool(_TYPE_LINE.search(text))


def from_text(text: str) -> list[Transform]:
    records = []
    for block in _TYPE_LINE.split(text)[1:]:
        kind, _, rest = block.partition("\n")
        fields = dict(re.findall(r"^\s*(\w+)\s*:(.*)", rest, re.MULTILINE))
        # ITK's own parser stops quietly at a comma, so a number with one is not guessed at.
        numbers = [fields.get(name, "").split() for name in ("Parameters", "FixedParameters")]
        records.append(Record(kind.strip(), *(np.array(words, float) for words in numbers)))
    return _transforms(records)


def from_matlab(data: bytes) -> list[Transform]:
    variables = list(_matlab_variables(data))
    if len(variables) % 2:
        raise ValueError("truncated, or not from ITK: a transform lacks its fixed parameters")
    pairs = zip(variables[::2], variables[1::2], strict=True)
    return _transforms([Record(kind, values, fixed) for (kind, values), (_, fixed) in pairs])


def to_text(transform: Transform) -> bytes:
    record = _record(transform)
    parameters, fixed = (" ".join(map(repr, values.tolist())) for values in record[1:])
    return (
        f"#Insight Transform File V1.0\n#Transform 0\nTransform: {record.kind}\n"
        f"Parameters: {parameters}\nFixedParameters: {fixed}\n"
    ).encode()


def to_matlab(transform: Transform) -> bytes:
    kind, parameters, fixed = _record(transform)
    return b"".join(
        struct.pack("<5i", 0, len(values), 1, 0, len(name) + 1)
        + f"{name}\0".encode()
        + values.astype("<f8").tobytes()
        for name, values in ((kind, parameters), ("fixed", fixed))
    )


def affine_matrix(transform: Transform, name: str) -> Array:
    """Return the matrix of a transform that is to be written in the format `name`."""
    matrix = matrix_in("world", transform, f"a transform for {name}")
    if matrix[-1, :-1].any():
        raise ValueError(f"{name} has no homographies; save this transform as .json")
    return np.asarray(matrix / matrix[-1, -1])


def _other_convention(matrix: Array) -> Array:
    """Turn ITK's map from fixed to moving LPS into ours from moving to fixed RAS, or back."""
    signs = np.array([-1, -1, 1, 1][: len(matrix)])
    return np.asarray(signs[:, None] * Transform(matrix).inverse.matrix * signs + 0.0)


def _record(transform: Transform) -> Record:
    matrix, ndim = _other_convention(affine_matrix(transform, "ITK")), transform.ndim
    parameters = np.concatenate([matrix[:-1, :-1].ravel(), matrix[:-1, -1]])
    return Record(f"AffineTransform_double_{ndim}_{ndim}", parameters, np.zeros(ndim))


def _transforms(records: list[Record]) -> list[Transform]:
    """Return one transform for a composite, whose last part acts first; else one for each."""
    composite = bool(records) and records[0].kind.startswith("CompositeTransform")
    matrices = [to_matrix(record) for record in records[composite:]]
    if not matrices:
        raise ValueError("it holds no transform")
    if composite:
        matrices = [reduce(np.matmul, matrices)]
    return [Transform(_other_convention(matrix), space="world") for matrix in matrices]


def _matlab_variables(data: bytes) -> Iterator[tuple[str, Array]]:
    while data:
        kind = _MATLAB_TYPES.get(data[:4])
        if kind is None or len(data) < _MATLAB_HEAD:
            raise ValueError("damaged or truncated")
        _, rows, cols, _, letters = struct.unpack_from(f"{kind[0]}5I", data)
        start = _MATLAB_HEAD + letters
        end = start + rows * cols * np.dtype(kind).itemsize
        if end > len(data):
            raise ValueError("damaged or truncated")
        name = data[_MATLAB_HEAD:start].rstrip(b"\0").decode("ascii", "replace")
        yield name, np.frombuffer(data[start:end], kind).astype(float)
        data = data[end:]

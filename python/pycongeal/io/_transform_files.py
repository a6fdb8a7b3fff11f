"""One transform in a file: ours, ITK's or FSL's, told apart by content and never by name."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from pycongeal._storage import load_json, replacing, save_json
from pycongeal._transform import Transform
from pycongeal.io import _fsl, _itk

# The transforms of ten thousand volumes take less; a deformation field takes more.
_MAX_BYTES = 1 << 23
_ITK_WRITERS = {".tfm": _itk.to_text, ".txt": _itk.to_text, ".mat": _itk.to_matlab}
_NOT_READ = {
    b"\x89HDF": "an HDF5 transform, which is not read; if it is linear, save it as .tfm or .mat",
    b"MATLAB": "a MATLAB 5 file, such as SPM writes; only the version 4 files of ITK are read",
    b"\x1f\x8b": "compressed, like a deformation field; only linear transforms are read",
}


class Foreign(NamedTuple):
    """What a file that is not JSON holds: ITK's transforms in our terms, or a matrix as it is."""

    kind: Literal["itk", "matrix"]
    transforms: list[Transform]


def is_json(path: Path) -> bool:
    if path.suffix.lower() == ".json":
        return True
    with path.open("rb") as file:
        return file.read(64).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{")


def read_foreign(path: Path) -> Foreign:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    with _naming(path):
        for mark, what in _NOT_READ.items():
            if data.startswith(mark):
                raise ValueError(what)
        if not data:
            raise ValueError("the file is empty")
        if len(data) > _MAX_BYTES:
            raise ValueError("too large for a linear transform; deformation fields are not read")
        if _itk.is_matlab(data):
            return Foreign("itk", _itk.from_matlab(data))
        text = "\n".join(data.decode(json.detect_encoding(data), "replace").splitlines())
        if _itk.is_text(text):
            return Foreign("itk", _itk.from_text(text))
        return Foreign("matrix", [_matrix(text)])


def load(path: Path, source: Any, target: Any) -> Transform:
    if is_json(path):
        return load_json(path, Transform._from_fields)
    kind, (first, *others) = read_foreign(path)
    if others:
        raise ValueError(f"{path}: holds {len(others) + 1} separate transforms, not one")
    if kind == "itk":
        return first
    if source is None or target is None:
        raise ValueError(
            f"{path}: a bare matrix, as FSL writes, means nothing without the two images that it "
            "joins; pass source= (flirt's -in) and target= (its -ref)"
        )
    with _naming(path):
        return _fsl.from_fsl(first, source, target)


def save(transform: Transform, path: Path, source: Any, target: Any) -> None:
    suffix = path.suffix.lower()
    if source is not None or target is not None:
        if source is None or target is None or suffix in (".json", ".tfm"):
            raise ValueError(f"{path}: an FSL matrix needs source, target and a name such as x.mat")
        rows = _fsl.to_fsl(transform, source, target)
        data = "".join("  ".join(f"{v:.12f}" for v in row) + "\n" for row in rows).encode()
    elif suffix in _ITK_WRITERS:
        data = _ITK_WRITERS[suffix](transform)
    elif suffix == ".json":
        return save_json(path, {"space": transform.space, "matrix": transform.matrix.tolist()})
    else:
        raise ValueError(f"{path}: end the name in .json, or for ITK and ANTs .tfm, .txt or .mat")
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def _matrix(text: str) -> Transform:
    def number(word: str) -> float:  # Some versions of FLIRT write hexadecimal.
        return float.fromhex(word) if "0x" in word else float(word)

    lines = text.translate(str.maketrans(",;[]", "    ")).splitlines()
    rows = filter(None, (line.partition("#")[0].split() for line in lines))
    try:
        return Transform(np.array([[*map(number, row)] for row in rows]))
    except ValueError as error:
        raise ValueError(
            "not a 4x4 or 3x3 matrix, a row a line; also not JSON, or an ITK transform "
            f"({str(error)[:120]})"
        ) from None


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None

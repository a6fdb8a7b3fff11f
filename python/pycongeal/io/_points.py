"""Point files: which format a name means, and what is common to reading and writing them all."""

from __future__ import annotations

import gzip
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pycongeal._storage import StrPath, replacing
from pycongeal.io._file import UnsupportedFileError, naming_faults
from pycongeal.io._paths import format_suffix
from pycongeal.io._point_set import PointSet

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

TEXT_SUFFIXES = (".xyz", ".csv", ".tsv", ".txt", ".pts", ".asc")
STRUCTURE_SUFFIXES = (".pdb", ".ent", ".pdb1", ".cif", ".mmcif")
# Each module has read(data, suffix) and write(stream, cloud, suffix), and is imported when needed.
_MODULES = {
    **{".ply": "_ply", ".pcd": "_pcd", ".las": "_las", ".laz": "_las", ".npy": "_point_npy"},
    **dict.fromkeys(TEXT_SUFFIXES, "_text"),
    **dict.fromkeys(STRUCTURE_SUFFIXES, "_structure"),
}
SUFFIXES = tuple(suffix + end for suffix in _MODULES for end in ("", ".gz"))

# gzip's own default, 9, takes several times as long for a few percent.
_GZIP_LEVEL = 4


def read_points(path: StrPath, *, columns: Sequence[str | int] | None = None) -> PointSet:
    """Read a point cloud, a table of points or the atoms of a structure.

    Parameters
    ----------
    path : path
        A PLY, PCD, LAS, LAZ, NPY, PDB or mmCIF file, or text (.xyz, .csv, .tsv, .txt, .pts, .asc).
        Any of them may be compressed, with .gz added to its name.
    columns : sequence of str or int, optional
        The two or three columns of a text file that hold the coordinates, by name or by position
        from 0. By default they are x, y and z or, with no header, the first that hold numbers.

    Returns
    -------
    PointSet

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous.
    ImportError
        If the format needs a library of the ``points`` extra that is not installed.
    """
    path = Path(path)
    with _format(path) as (module, suffix):
        if columns is not None and suffix not in TEXT_SUFFIXES:
            raise ValueError(f"{path}: columns can be chosen only in a text file")
        data = path.read_bytes()
        with naming_faults(path):
            # Browsers unpack a download and leave its name.
            data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
            if not data or data.isspace():
                raise UnsupportedFileError("the file is empty")
            cloud: PointSet = module.read(data, suffix, *([] if columns is None else [columns]))
    return cloud


def read_any(path: Path, columns: Sequence[str | int] | None) -> PointSet:
    """Read one of several files, of which only those that are text take `columns`."""
    return read_points(path, columns=columns if kind_of(path) in TEXT_SUFFIXES else None)


def write_points(
    path: StrPath,
    points: PointSet | ArrayLike,
    *,
    attributes: Mapping[str, ArrayLike] | None = None,
) -> None:
    """Write points in the format that the name of `path` says. The file is whole or absent.

    A set that was read from the same format is written with the rest of its file, such as faces,
    header records and further models. What the format cannot hold is left out with a warning.

    Parameters
    ----------
    path : path
        With any of the extensions that `read_points` takes.
    points : PointSet or array_like, shape (N, 2) or (N, 3)
    attributes : mapping of str to array_like, optional
        Values for each point, in addition to those of a `PointSet`.
    """
    path = Path(path)
    cloud = points if isinstance(points, PointSet) else PointSet(points)  # type: ignore[arg-type]
    cloud = replace(cloud, attributes={**cloud.attributes, **(attributes or {})})  # type: ignore[dict-item]
    with _format(path) as (module, suffix), replacing(path) as temporary:
        try:
            if path.suffix.lower() == ".gz":
                module.write(buffer := BytesIO(), cloud, suffix)
                temporary.write_bytes(gzip.compress(buffer.getbuffer(), _GZIP_LEVEL, mtime=0))
            else:
                with temporary.open("w+b") as stream:
                    module.write(stream, cloud, suffix)
        except UnsupportedFileError as error:
            raise ValueError(f"{path}: {error}") from None


def kind_of(path: Path) -> str:
    """Return the extension that gives a file's format, in lower case and without any .gz."""
    return format_suffix(path).removesuffix(".gz")


@contextmanager
def _format(path: Path) -> Iterator[tuple[Any, str]]:
    suffix = kind_of(path)
    if suffix not in _MODULES:
        raise ValueError(f"{path}: not a point file; the types are {' '.join(_MODULES)}")
    try:
        yield import_module(f"pycongeal.io.{_MODULES[suffix]}"), suffix
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{path}: {suffix} files need {error.name}; in a clone of pycongeal, run "
            'pip install ".[points]"',
            name=error.name,
        ) from None

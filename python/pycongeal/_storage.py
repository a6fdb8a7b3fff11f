"""Versioned JSON and NPZ files that are either whole or absent."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias, TypeGuard, TypeVar

import numpy as np
from numpy.typing import NDArray

FORMAT_VERSION = 1

StrPath: TypeAlias = str | os.PathLike[str]
T = TypeVar("T")


def is_path(obj: object) -> TypeGuard[StrPath]:
    """Return whether `obj` names a file or a folder."""
    return isinstance(obj, str | os.PathLike)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` if the block succeeds."""
    path = Path(path)
    temporary = path.with_name(f".{os.urandom(6).hex()}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    except FileNotFoundError as error:
        raise FileNotFoundError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def save_json(path: StrPath, fields: Mapping[str, object]) -> None:
    """Write `fields` and the format version, with each entry of a list on a line of its own."""
    encode = json.JSONEncoder(allow_nan=False).encode

    def lay_out(value: object) -> str:
        if isinstance(value, list):
            return "[\n    " + ",\n    ".join(map(encode, value)) + "\n  ]"
        return encode(value)

    fields = {"format_version": FORMAT_VERSION, **fields}
    body = ",\n".join(f"  {encode(key)}: {lay_out(value)}" for key, value in fields.items())
    with replacing(path) as temporary:
        temporary.write_text(f"{{\n{body}\n}}\n", encoding="utf-8")


def load_json(path: StrPath, parse: Callable[[dict[str, Any]], T]) -> T:
    """Return `parse` of a file's fields; any fault in them is a ValueError that names the file."""
    try:
        fields = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: damaged, or not JSON ({error})") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    return _parsed(path, version, fields, parse)


def save_npz(
    path: StrPath, arrays: Mapping[str, NDArray[Any]], version: int = FORMAT_VERSION
) -> None:
    """Write `arrays` and the format version, uncompressed."""
    fields = {"format_version": np.array(version, "<i4"), **arrays}
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **fields)


def load_npz(
    path: StrPath,
    parse: Callable[[dict[str, Any]], T],
    *,
    max_bytes: int,
    added: Sequence[Mapping[str, Any]] = (),
) -> T:
    """As `load_json`, for a file of arrays that unpack to at most `max_bytes`.

    `added` has, for each version after the first, its new fields as older files imply them.
    """
    import zipfile

    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(entry.file_size for entry in archive.infolist())
                fields = {
                    entry.filename.removesuffix(".npy"): read_npy(
                        archive.open(entry), entry.file_size
                    )
                    for entry in archive.infolist()
                    if size <= max_bytes
                }
        except Exception as error:  # Damage shows as any of a dozen types.
            raise ValueError(f"{path}: damaged, truncated or not NPZ ({error})") from None
    if size > max_bytes:
        raise ValueError(f"{path}: unpacks to {size} bytes; the limit is {max_bytes}")
    version = fields.pop("format_version", np.array(None)).tolist()
    return _parsed(path, version, fields, parse, added)


def read_npy(stream: IO[bytes], size: int) -> NDArray[Any]:
    """Read an array from the `size` bytes of an .npy file, whose header may not claim more."""
    npy = np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if math.prod(shape) * dtype.itemsize > size - stream.tell():
        raise ValueError(f"its header claims shape {shape}, which is more than it holds")
    stream.seek(0)
    return npy.read_array(stream)


def _parsed(
    path: StrPath,
    version: object,
    fields: dict[str, Any],
    parse: Callable[[dict[str, Any]], T],
    added: Sequence[Mapping[str, Any]] = (),
) -> T:
    if type(version) is not int or version < 1:
        raise ValueError(f"{path}: not a pycongeal file (no valid format_version)")
    if version > (newest := FORMAT_VERSION + len(added)):
        raise ValueError(
            f"{path}: format_version {version} is newer than this pycongeal reads "
            f"({newest}); upgrade pycongeal"
        )
    for more in added[version - FORMAT_VERSION :]:
        fields |= more
    try:
        return parse(fields)
    except KeyError as error:
        raise ValueError(f"{path}: the field {error} is missing") from None
    except (TypeError, ValueError, OverflowError, IndexError) as error:
        raise ValueError(f"{path}: {error}") from None

"""The volumes of a scan's file, read and written a few at a time."""

from __future__ import annotations

import math
import weakref
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from pycongeal._arrays import Array
from pycongeal._stream.lazy import Lazy, Stack
from pycongeal._stream.sources import Raw
from pycongeal.io._file import UnsupportedFileError, naming_faults

# Deflate cannot pack more tightly than this.
_MAX_GZIP_RATIO = 1032
# Memory is touched a piece at a time, so a header that claims too much costs no more than the file.
_PIECE = 1 << 24
# Higher levels take several times as long, to save a few percent.
GZIP_LEVEL = 1
_PACKED_SUFFIXES = (".gz", ".mgz", ".bz2", ".zst")
# A label map is flat regions, which pack at least this well.
_MIN_LABEL_RATIO = 4


def stored_volumes(proxy: Any, shape: tuple[int, ...]) -> Lazy:
    """Return the voxels behind nibabel's proxy for a file, unscaled, as a stack of `shape`."""
    raw = Raw.packed(proxy.file_like, proxy.offset, shape, proxy.dtype)
    path, wanted = Path(proxy.file_like), math.prod(shape) * raw.dtype.itemsize
    packed, size = path.suffix.lower() in _PACKED_SUFFIXES, path.stat().st_size
    short = (
        f"truncated: its header claims {' x '.join(map(str, proxy.shape))} voxels of "
        f"{proxy.dtype.name}, which is more than the file holds"
    )
    most = _MAX_GZIP_RATIO * size if packed else size - raw.offset
    if wanted > most and path.suffix not in (".bz2", ".zst"):
        raise ValueError(f"{path}: {short}")
    return Lazy(_Packed(raw, short), shape, raw.dtype) if packed else raw.lazy()


def label_sample(proxy: Any, stack: Lazy) -> Stack | None:
    """Return the cheapest stack by which to tell a label map; None if it cannot be one."""
    path = Path(proxy.file_like)
    if path.suffix.lower() in _PACKED_SUFFIXES:
        if stack.size * proxy.dtype.itemsize < _MIN_LABEL_RATIO * path.stat().st_size:
            return None
    elif (proxy.slope, proxy.inter) == (1, 0):
        return Raw.packed(path, proxy.offset, stack.shape, proxy.dtype).view()
    return stack[:1]


class _Packed:
    """A compressed file, which can only be read from its start, so it stays open between reads."""

    def __init__(self, raw: Raw, short: str) -> None:
        self._raw, self._short = raw, short
        self._streams: list[Any] = []
        weakref.finalize(self, _close, self._streams)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Packed, (self._raw, self._short)

    def __call__(self, rows: Array) -> Array:
        from nibabel.openers import ImageOpener

        raw = self._raw
        with naming_faults(Path(raw.path)):
            data = np.empty((len(rows), raw.strides[0]), np.uint8)
            try:
                stream = self._streams.pop()
            except IndexError:
                stream = ImageOpener(raw.path)
            try:
                for row, volume in zip(rows.tolist(), data, strict=True):
                    stream.seek(raw.offset + row * len(volume))
                    for start in range(0, len(volume), _PIECE):
                        piece = volume[start : start + _PIECE]
                        if stream.readinto(piece.data) != len(piece):
                            raise UnsupportedFileError(self._short)
                if rows[-1] + 1 < raw.shape[0]:
                    self._streams.append(stream)
                else:
                    stream.read(_PIECE)  # Reaching the end checks gzip's sum.
            finally:
                if stream not in self._streams:
                    stream.close()
        return data.view(raw.dtype).reshape(len(rows), *raw.shape[1:])


def _close(streams: list[Any]) -> None:
    for stream in streams:
        stream.close()


def write_series(path: Path, image: Any, volumes: Lazy, scaling: tuple[float, float]) -> None:
    """Write a .nii or .nii.gz file, with the slope and intercept of its source."""
    import imagecodecs

    image.update_header()
    header, start = image.header.copy(), BytesIO()
    dtype, (slope, inter) = header.get_data_dtype(), scaling
    rounds = dtype.kind in "iu" and volumes.dtype.kind == "f"
    header.set_slope_inter(*(scaling if rounds else (1, 0)))
    header.write_to(start)
    with path.open("wb") as file:

        def put(data: Any) -> None:  # Each piece is a member of a gzip file, which readers join.
            packed = path.suffix.lower() == ".gz"
            file.write(imagecodecs.gzip_encode(data, level=GZIP_LEVEL) if packed else data)

        put(start.getvalue().ljust(header.get_data_offset(), b"\0"))
        for piece in volumes.pieces():
            if rounds:
                limits = np.iinfo(dtype)
                piece = np.rint((np.nan_to_num(piece) - inter) / slope).clip(limits.min, limits.max)
            put(np.ascontiguousarray(piece, dtype).reshape(-1).view(np.uint8).data)

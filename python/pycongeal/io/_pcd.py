"""The Point Cloud Library's PCD files, through pypcd4."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from pypcd4.pypcd4 import Encoding, MetaData, PointCloud

from pycongeal._arrays import Array
from pycongeal.io import _columns
from pycongeal.io._columns import fields_of, require_held
from pycongeal.io._point_set import PointSet

# LZF turns 3 bytes into at most 264.
_MAX_EXPANSION = 88
# PCL's point types hold float32 only. A cloud that came so stays so if rounding moves it by less
# than this share of its size, as it does unless the cloud lies far from the origin.
_NEGLIGIBLE = 1e-6
# pypcd4 gives padding, which the file calls _, a random name with this start.
_PADDING = "#$%&~~"


@dataclass(frozen=True)
class _Rest:
    metadata: MetaData


def read(data: bytes, suffix: str) -> PointSet:
    end = re.search(rb"^DATA[ \t]+\w+[ \t]*(\r?\n|$)", data, re.MULTILINE)
    if not end:
        raise ValueError("no header that ends in a DATA line")
    lines = [line.strip() for line in _columns.filled_lines(data[: end.end()])]
    # The reader knows only version 0.7, which adds nothing that it needs to the earlier ones.
    header = {line.split()[0]: line for line in lines if line[0] != "#"} | {"VERSION": "VERSION .7"}
    header.setdefault("COUNT", "COUNT" + " 1" * (len(header.get("FIELDS", "").split()) - 1))
    metadata = MetaData.parse_header([*header.values()])
    body = data[end.end() :]
    require_held(sum(metadata.count), max(len(body), len(metadata.count)), "values a point")
    dtype = metadata.build_dtype()
    if metadata.data == Encoding.ASCII:
        rows = _columns.filled_lines(body)
        require_held(metadata.points, len(rows))
        fields = [(name, dtype[name]) for name in dtype.names or ()]
        records = _columns.parse_lines(rows[: metadata.points], fields)
    else:
        require_held(metadata.points, _unpacked_size(metadata, body) // dtype.itemsize)
        stream: Any = BytesIO(metadata.compose_header().encode() + body)
        records = PointCloud.from_fileobj(stream).pc_data
    return _columns.from_columns(dict(_fields(records, metadata)), _Rest(metadata))


def _unpacked_size(metadata: MetaData, body: bytes) -> int:
    if metadata.data == Encoding.BINARY or not body:
        return len(body)
    packed, unpacked = struct.unpack_from("<II", body)
    require_held(packed, len(body) - 8, "compressed bytes")
    require_held(unpacked, _MAX_EXPANSION * packed, "bytes")
    return int(unpacked)


def _fields(records: Array, metadata: MetaData) -> Iterator[tuple[str, Array]]:
    """Rejoin the columns that pypcd4 makes of a field of several values, such as a histogram."""
    columns = iter(fields_of(records).values())
    for name, count in zip(metadata.fields, metadata.count, strict=True):
        parts = list(islice(columns, count))
        if name.startswith(_PADDING):
            continue
        if count == 1:
            yield name, parts[0]
        elif metadata.data in (Encoding.ASCII, Encoding.BINARY):
            yield name, np.column_stack(parts)
        else:  # PCL compresses such a field point by point, but pypcd4 takes it column by column.
            yield name, np.concatenate(parts).reshape(-1, count)


def write(stream: BinaryIO, cloud: PointSet, suffix: str) -> None:
    rest = cloud._rest(_Rest)
    old = rest.metadata if rest else None
    error = 0.0
    if old and old.size[0] == 4 and len(finite := cloud.points[np.isfinite(cloud.points).all(1)]):
        error = _NEGLIGIBLE * np.ptp(finite, axis=0).max()
    columns = _columns.coordinates(_columns.narrowed(cloud.points, error))
    attributes = cloud.attributes if old else _columns.flat_attributes(cloud, "normal_{}")
    columns |= _columns.numeric_attributes(attributes, "PCD")
    counts = [int(np.prod(values.shape[1:])) for values in columns.values()]
    height = old.height if old and cloud._whole and old.width * old.height == len(cloud) > 0 else 1
    encoding = old.data if old else Encoding.BINARY
    if encoding != Encoding.ASCII and max(counts) > 1:
        encoding = Encoding.BINARY  # See _fields.
    metadata = MetaData(
        fields=tuple(columns),
        size=tuple(values.itemsize for values in columns.values()),
        type=tuple(values.dtype.kind.upper() for values in columns.values()),  # type: ignore[misc]
        count=tuple(counts),
        points=len(cloud),
        width=len(cloud) // height,
        height=height,
        data=encoding,
    )
    metadata = metadata.derive(viewpoint=old.viewpoint) if old else metadata
    if encoding == Encoding.ASCII:
        stream.write(metadata.compose_header().encode())
        columns |= _columns.coordinates(cloud.points)
        tables = (v.reshape(len(v), n) for v, n in zip(columns.values(), counts, strict=True))
        lines = _columns.as_lines([column for table in tables for column in table.T])
        stream.writelines(lines)
    else:
        records = _columns.as_records(columns).view(metadata.build_dtype())
        PointCloud(metadata, records).save(stream, encoding)

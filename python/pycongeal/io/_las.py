"""LAS and LAZ surveys, through laspy."""

from __future__ import annotations

import copy
import struct
from dataclasses import replace
from importlib import import_module
from io import BytesIO
from typing import Any, BinaryIO

import laspy  # type: ignore[import-untyped]
import numpy as np

from pycongeal._arrays import Array
from pycongeal.io import _columns
from pycongeal.io._columns import require_held
from pycongeal.io._point_set import Origin, PointSet

# A LAZ file's size says little of its count, so memory is taken only as points arrive.
_POINTS_AT_ONCE = 1 << 20
_MAX_STEPS = 2**31 - 2
# A finer scale than this share of the coordinates would be lost in their own rounding.
_FINEST = 1e-15
_MAX_NAME = 32
# A chunk of each of these point formats is compressed in so many layers, and one per extra byte.
_LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}


def read(data: bytes, suffix: str) -> PointSet:
    _check_records(data)
    with laspy.open(BytesIO(data), laz_backend=_backend(suffix)) as reader:
        header = reader.header
        if not header.are_points_compressed:
            room = len(data) - header.offset_to_point_data
            require_held(header.point_count, room // header.point_format.size)
        elif header.point_count:
            _check_chunks(data, header.offset_to_point_data)
            _check_layers(data, header)
        blocks = [block.array for block in reader.chunk_iterator(_POINTS_AT_ONCE)]
    array = np.concatenate(blocks or [np.empty(0, header.point_format.dtype())])
    require_held(header.point_count, len(array))
    points = np.column_stack([array[axis] for axis in "XYZ"]) * header.scales + header.offsets
    record = laspy.ScaleAwarePointRecord(array, header.point_format, header.scales, header.offsets)
    names = list(header.point_format.dimension_names)[3:]
    return PointSet(points, {n: np.array(record[n]) for n in names}, Origin(header, len(points)))


def _check_records(data: bytes) -> None:
    """laspy would go on reading header records for as long as the header says."""
    if not data.startswith(b"LASF"):
        raise ValueError("it does not start with LASF")
    require_held(struct.unpack_from("<I", data, 100)[0], len(data) // 54, "header records")
    if data[25] >= 4:
        require_held(struct.unpack_from("<I", data, 243)[0], len(data) // 60, "extended records")


def _check_chunks(data: bytes, start: int) -> None:
    """lazrs ends the process if it cannot allocate the table of chunks that a file claims."""
    (table,) = struct.unpack_from("<q", data, start)
    if table == -1:  # A writer that could not go back puts the table's place at the end.
        (table,) = struct.unpack("<q", data[-8:])
    require_held(table + 8, len(data), "bytes")
    require_held(struct.unpack_from("<I", data, table + 4)[0], len(data), "chunks")


def _check_layers(data: bytes, header: Any) -> None:
    """lazrs likewise fills as much memory as a chunk claims for each of its layers."""
    form, place, left = header.point_format, header.offset_to_point_data + 8, header.point_count
    while form.id in _LAYERS and left > 0:
        # A chunk is its first point as it is, its count, the sizes of its layers, and those.
        fields = struct.Struct(f"<{form.size}x{1 + _LAYERS[form.id] + form.num_extra_bytes}I")
        count, *sizes = fields.unpack_from(data, place)
        place, left = place + fields.size + sum(sizes), left - count
        require_held(place, len(data), "bytes")


def _backend(suffix: str) -> Any:
    if suffix == ".laz":
        import_module("lazrs")  # So that its absence is told like that of the other libraries.
    # The parallel one ignores limits on threads, and its pool does not survive a fork.
    return laspy.LazBackend.Lazrs


def write(stream: BinaryIO, cloud: PointSet, suffix: str) -> None:
    finite = np.isfinite(cloud.points).all(axis=1)
    if not finite.all():
        _columns.warn_left_out([f"{np.count_nonzero(~finite)} points that are not finite"], "LAS")
        cloud = cloud.select(finite)
    points = _columns.in_space(cloud.points)
    old = cloud._rest(laspy.LasHeader)
    header = _renewed(old) if old else _new_header(cloud)
    if len(points) and not (old and _on_grid(points, header)):
        header.scales, header.offsets = _grid(points)
    known = set(header.point_format.extra_dimension_names)
    columns = {name: values for name, values in cloud.attributes.items() if name in known}
    others = replace(
        cloud, attributes={n: v for n, v in cloud.attributes.items() if n not in known}
    )
    for name, values in _columns.numeric_attributes(
        _columns.flat_attributes(others), "LAS"
    ).items():
        columns[_place(header, name, values)] = values
    record = laspy.ScaleAwarePointRecord.zeros(len(points), header=header)
    for name, values in (columns | dict(zip("XYZ", _steps(points, header).T, strict=True))).items():
        record[name] = values
    compress = suffix == ".laz"
    laspy.LasData(header, record).write(stream, do_compress=compress, laz_backend=_backend(suffix))


def _new_header(cloud: PointSet) -> Any:
    header = laspy.LasHeader(version="1.4", point_format=7 if "red" in cloud.attributes else 6)
    header.generating_software = "pycongeal"
    return header


def _renewed(old: Any) -> Any:
    header = copy.deepcopy(old)
    for records in (header.vlrs, header.evlrs or []):
        # A COPC file's records index the points by where they were.
        records[:] = [record for record in records if record.user_id != "copc"]
    if header.version == "1.0":  # Which laspy does not write, and which 1.1 includes.
        header.version = laspy.header.Version(1, 1)
    return header


def _steps(points: Array, header: Any) -> Array:
    return np.asarray(np.rint((points - header.offsets) / header.scales))


def _on_grid(points: Array, header: Any) -> bool:
    steps = _steps(points, header)
    exact = np.array_equal(steps * header.scales + header.offsets, points)
    return exact and bool(np.abs(steps).max() <= _MAX_STEPS + 1)


def _grid(points: Array) -> tuple[Array, Array]:
    """Return the finest scale, a power of ten, and round offsets at which all points fit."""
    low, high = points.min(axis=0), points.max(axis=0)
    reach = max((high - low).max(), _FINEST * _MAX_STEPS * np.abs(points).max()) or 1.0
    # Half of the range is for the points, and the other half for rounding the offsets.
    scale = 10.0 ** np.ceil(np.log10(reach / _MAX_STEPS))
    unit = scale * 1e8
    return np.full(3, scale), np.rint((low + high) / 2 / unit) * unit


def _place(header: Any, name: str, values: Array) -> str:
    """Return the dimension that holds an attribute, adding one if no standard one can."""
    known = header.point_format
    if name in known.dimension_names:
        info = known.dimension_by_name(name)
        whole = values.dtype.kind != "f" or np.array_equal(values, np.rint(values))
        in_range = not len(values) or (info.min <= values.min() and values.max() <= info.max)
        if info.kind == laspy.DimensionKind.FloatingPoint or (whole and in_range):
            return name
        name = f"extra_{name}"
    name = name[:_MAX_NAME]
    header.add_extra_dim(laspy.ExtraBytesParams(name, values.dtype))
    return name

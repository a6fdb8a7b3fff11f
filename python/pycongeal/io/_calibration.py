"""What ImageJ and OME headers say of voxel sizes, the time between frames, and channels."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

from pycongeal.io._file import Calibration

# Inches are absent: they come from a printer's resolution, such as 72 dpi.
_METRES = {"m": 1, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "angstrom": 1e-10, "pm": 1e-12}
_SECONDS = {"d": 86400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_SPELLINGS = {
    **{"micron": "um", "micrometer": "um", "micrometre": "um", "nanometer": "nm", "meter": "m"},
    **{"å": "angstrom", "a": "angstrom", "": "pixel", "px": "pixel", "usec": "us", "msec": "ms"},
    **{"sec": "s", "second": "s", "minute": "min", "hr": "h", "hour": "h", "day": "d"},
}


def from_imagej(
    fields: Mapping[str, Any], resolution: list[tuple[int, int]], axes: str
) -> Calibration:
    """Read ImageJ's fields, and the fractions of pixels per unit along x and y."""
    sizes = {
        axis: length / pixels if pixels else 1.0
        for axis, (pixels, length) in zip("XY", resolution, strict=True)
    }
    unit = _unit(fields.get("unit", ""))
    units = {axis: _unit(fields.get(f"{axis.lower()}unit", unit)) for axis in "XYZ"}
    if "spacing" in fields or (unit in _METRES and "Z" in axes):  # ImageJ omits a spacing of 1.
        sizes["Z"] = abs(_number(fields.get("spacing", 1)))
    # A label belongs to a page; it names a channel if it recurs with that channel.
    labels, count = fields.get("Labels"), fields.get("channels", 1)
    named = isinstance(labels, list) and labels == labels[:count] * (len(labels) // count)
    return Calibration(
        *_in_one_unit(sizes, units),
        _seconds(fields.get("finterval"), fields.get("tunit", "s")),
        tuple(fields["Labels"][:count]) if named else (),
    )


def from_ome(fields: Mapping[str, Any]) -> Calibration:
    """Read the attributes of OME's Pixels, with those of each of its channels."""
    sizes = {axis: _number(fields.get(f"PhysicalSize{axis}")) for axis in "XYZ"}
    units = {axis: _unit(fields.get(f"PhysicalSize{axis}Unit", "um")) for axis in "XYZ"}
    names = tuple(channel.get("Name", "") for channel in fields.get("Channel", ()))
    return Calibration(
        *_in_one_unit(sizes, units),
        _seconds(fields.get("TimeIncrement"), fields.get("TimeIncrementUnit", "s")),
        names if any(names) else (),
    )


def _in_one_unit(
    sizes: dict[str, float], units: dict[str, str]
) -> tuple[dict[str, float], str | None]:
    """Return the sizes that can be put in the unit of x, and that unit, if it is a length."""
    unit = units["X"]
    scales = _METRES if unit in _METRES else {"pixel": 1}
    known = {
        axis: size * (scales[units[axis]] / scales[unit])
        for axis, size in sizes.items()
        if 0 < size < math.inf and {unit, units[axis]} <= scales.keys()
    }
    if unit in _METRES:
        return known, unit
    return known if "Z" in known else {}, None


def _seconds(value: object, unit: object) -> float | None:
    seconds = _number(value) * _SECONDS.get(_unit(unit), 0)
    return seconds if 0 < seconds < math.inf else None


def _unit(text: object) -> str:
    name = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(text))
    name = re.sub("[\u00b5\u03bc]", "u", name.strip()).lower()
    name = name.removesuffix("s") if len(name) > 2 else name
    return _SPELLINGS.get(name, name)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan

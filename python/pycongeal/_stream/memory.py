"""How much memory there is, and the option that says how much of it to use."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path

_POWERS = "kmgt"
# Assumed where the system does not say.
_LAPTOP_BYTES = 8 << 30


def parse_size(memory: float | str) -> float:
    """Return the option `memory` in bytes."""
    if isinstance(memory, str):
        found = re.fullmatch(rf"\s*(\d+\.?\d*)\s*(?:([{_POWERS}])(i?))?b?\s*", memory.lower())
        if found:
            base, power = 1024 if found[3] else 1000, _POWERS.find(found[2] or "-") + 1
            memory = float(found[1]) * base**power
    if isinstance(memory, str) or not memory > 0:
        raise ValueError(f"memory must be a number of bytes or a size like '2GB', not {memory!r}")
    return float(memory)


@cache
def machine_bytes() -> int:
    """Return the machine's memory, or the limit of this process's control group if that is less."""
    try:
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError):
        total = _LAPTOP_BYTES
    return min([total, *group_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])


def group_limits(membership: Path, root: Path) -> list[int]:
    """Return the limits of the control groups that a file lists, and of those above them."""
    files = []
    for line in _text(membership).splitlines():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                files.append(root / folder / "memory.max")
            elif "memory" in controllers.split(","):
                files.append(root / "memory" / folder / "memory.limit_in_bytes")
    return [int(text) for text in map(_text, files) if text.isdecimal()]


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""

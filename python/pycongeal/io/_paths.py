"""Which files a list of paths means, in what order, and under what names."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from pycongeal._storage import StrPath


def natural_key(path: StrPath) -> tuple[list[str | int], str]:
    """Sort key that puts frame2 before frame10, whatever the case."""
    text = os.fspath(path)
    parts = re.split(r"(\d+)", text.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], text


def format_suffix(path: Path) -> str:
    """Return the extension in lower case, with the one before it if it is .gz: .pdb.gz."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() + suffix if suffix == ".gz" else suffix


def find_files(
    paths: Iterable[StrPath], suffixes: Collection[str]
) -> tuple[list[Path], list[Path]]:
    """Expand folders, one level deep and in natural order; return (files, skipped entries)."""
    files: list[Path] = []
    skipped: list[Path] = []
    for path in map(Path, paths):
        if path.is_dir():
            for entry in sorted(path.iterdir(), key=natural_key):
                wanted = format_suffix(entry) in suffixes and not entry.name.startswith(".")
                (files if wanted and not entry.is_dir() else skipped).append(entry)
        elif path.exists():
            files.append(path)
        else:
            raise FileNotFoundError(errno.ENOENT, "no such file or folder", str(path))
    return files, skipped


def distinct_names(files: Sequence[Path]) -> list[str]:
    """Name files by their base names or, if two share one, by their paths below a common folder."""
    # Case is ignored so that the names can be used on any file system.
    if len({file.name.casefold() for file in files}) == len(files):
        return [file.name for file in files]
    absolute = [Path(os.path.abspath(file)) for file in files]
    root = os.path.commonpath([file.parent for file in absolute])
    names: dict[str, None] = {}
    for file in absolute:
        name = file.relative_to(root).as_posix()
        if name in names:
            raise ValueError(f"{file}: given twice")
        names[name] = None
    return list(names)


def without_suffix(name: str) -> str:
    """Drop the extension from an item's name: a.png gives a, and a.tif[3] gives a[3]."""
    return re.sub(r"\.[A-Za-z]\w*(?i:\.gz)?(?=(\[\d+\])?$)", "", name)


def abridge(names: Sequence[object], limit: int = 3) -> str:
    """List the first few names for a one-line message."""
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(map(str, names[:limit])) + rest

"""The result folder: written whole or not at all, and never at the cost of other files."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pycongeal._storage import load_json, save_json

# Lists the files of a result, which are the only ones that --force may replace.
MANIFEST = ".pycongeal.json"


class OutputFolder:
    """Refuses at once, before any work is done, a folder that holds a result without `force`."""

    def __init__(self, path: Path, *, force: bool) -> None:
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file; -o takes a folder")
        self._path = path
        self._earlier: list[str] = []
        if (path / MANIFEST).exists():
            if not force:
                raise ValueError(f"{path} holds an earlier result; pass --force to replace it")
            listed = [MANIFEST, *load_json(path / MANIFEST, _listed_files)]
            self._earlier = [name for name in listed if (path / name).is_file()]

    def protect(self, inputs: Iterable[Path]) -> None:
        """Refuse to go on if replacing the earlier result would remove an input."""
        if not self._earlier:
            return
        doomed = {(self._path / name).resolve() for name in self._earlier}
        for path in inputs:
            if path.resolve() in doomed:
                raise ValueError(f"{path} is an input and would be replaced; choose another -o")

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield an empty folder whose files become the result if the block succeeds."""
        folder = self._path.resolve()
        # On the result's own file system, so that files arrive by renaming.
        home = next(path for path in (folder, *folder.parents) if path.exists())
        with tempfile.TemporaryDirectory(prefix=".pycongeal-", dir=home) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            names = sorted(p.relative_to(new).as_posix() for p in new.rglob("*") if p.is_file())
            save_json(new / MANIFEST, {"files": names})
            if not folder.exists():
                _move_all([(new, folder)])
                return
            for name in sorted(set(names) - set(self._earlier)):
                if os.path.lexists(folder / name):
                    raise ValueError(
                        f"{self._path / name} is not from an earlier result and will not be "
                        "overwritten; choose another -o"
                    )
            _move_all(
                [(folder / name, old / name) for name in self._earlier]
                + [(new / name, folder / name) for name in (*names, MANIFEST)]
            )


def _listed_files(fields: dict[str, Any]) -> list[str]:
    names: list[str] = fields["files"]
    if any(Path(name).anchor or ".." in Path(name).parts for name in names):
        raise ValueError("it lists files outside its folder; choose another -o")
    return names


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or, after a failure or an interrupt, none."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            os.renames(source, target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                os.renames(target, source)
        raise

"""The result folder: written whole or not at all, and never at the cost of other files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pycongeal._storage import load_json, save_json
from pycongeal._stream.staging import check_room, clear_dead, move_all, scratch_for

# Lists the files of a result, which are the only ones that --force may replace.
MANIFEST = ".pycongeal.json"


class OutputFolder:
    """Refuses at once, before any work is done, a folder that holds a result without `force`."""

    def __init__(self, path: Path, *, force: bool) -> None:
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file; -o takes a folder")
        clear_dead(path)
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

    def expect(self, names: Iterable[str], like: Iterable[Path] = ()) -> None:
        """Refuse to go on if these files may not be written, or ones `like` those would not fit."""
        for name in sorted(set(names) - set(self._earlier)):
            if os.path.lexists(self._path / name):
                raise ValueError(
                    f"{self._path / name} is not from an earlier result and will not be "
                    "overwritten; choose another -o"
                )
        check_room(self._path, sum(path.stat().st_size for path in like))

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield an empty folder whose files become the result if the block succeeds."""
        folder = self._path.resolve()
        with scratch_for(self._path) as scratch:
            new, old = scratch / "new", scratch / "old"
            new.mkdir()
            yield new
            names = sorted(p.relative_to(new).as_posix() for p in new.rglob("*") if p.is_file())
            save_json(new / MANIFEST, {"files": names})
            if not folder.exists():
                move_all(scratch, [(new, folder)])
                return
            self.expect(names)
            move_all(
                scratch,
                [(folder / name, old / name) for name in self._earlier]
                + [(new / name, folder / name) for name in (*names, MANIFEST)],
            )


def _listed_files(fields: dict[str, Any]) -> list[str]:
    names: list[str] = fields["files"]
    if any(Path(name).anchor or ".." in Path(name).parts for name in names):
        raise ValueError("it lists files outside its folder; choose another -o")
    return names

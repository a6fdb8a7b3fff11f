"""Hidden folders in which results are made, and which a killed run does not leave for good."""

from __future__ import annotations

import errno
import json
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

_PREFIX = ".pycongeal-"
# The system drops a lock when its process dies, however that happens. Some shared file systems keep
# locks for each machine apart, so only the machine that took one can tell that.
_LOCK = f"lock-{quote(platform.node(), safe='')}"
# The moves that are under way, so that another run can undo them.
_JOURNAL = "moves.json"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _home_of(path: Path) -> Path:
    """Return the nearest folder that exists, from which files reach `path` by renaming."""
    path = path.resolve()
    return next(one for one in (path, *path.parents) if one.is_dir())


def check_room(path: Path, needed: float) -> None:
    """Refuse to start on an output of about `needed` bytes that its disk cannot hold."""
    if needed > (free := shutil.disk_usage(_home_of(path)).free):
        raise OSError(
            errno.ENOSPC,
            f"the output needs about {needed / 1e6:,.0f} MB, and its disk has {free / 1e6:,.0f} MB "
            "free; make room, or write to another disk",
            str(path),
        )


@contextmanager
def scratch_for(path: Path) -> Iterator[Path]:
    """Yield a folder in which to make what will go to `path`."""
    clear_dead(path)
    home = _home_of(path)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=home, ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        try:
            with (scratch / "new-lock").open("wb") as lock:
                if _locks(lock):  # Only now can another run see it.
                    (scratch / "new-lock").rename(scratch / _LOCK)
                yield scratch
        except OSError as error:
            # NumPy tells of a short write in words alone.
            if error.errno not in _NO_ROOM and not (
                error.errno is None and "written" in str(error)
            ):
                raise
            message = (
                "the disk is full, or a limit on size was met; any earlier result is as it was"
            )
            raise OSError(error.errno or errno.ENOSPC, message, str(path)) from error


def clear_dead(path: Path) -> None:
    """Remove what killed runs left where `path` would be made, and undo their moves."""
    home = _home_of(path)
    for scratch in home.glob(f"{_PREFIX}*"):
        with suppress(OSError, ValueError), (scratch / _LOCK).open("r+b") as lock:
            if not _locks(lock) or scratch.stat().st_uid != os.getuid():
                continue
            if (scratch / _JOURNAL).exists():
                moves = json.loads((scratch / _JOURNAL).read_text())
                _undo([(home / source, home / target) for source, target in moves])
            shutil.rmtree(scratch)


def move_all(scratch: Path, moves: list[tuple[Path, Path]]) -> None:
    """Make every move or, after a failure, an interrupt or a kill, none."""
    listed = [[os.path.relpath(path, scratch.parent) for path in move] for move in moves]
    (scratch / "new-moves").write_text(json.dumps(listed))
    (scratch / "new-moves").rename(scratch / _JOURNAL)
    try:
        for source, target in moves:
            os.renames(source, target)
    except BaseException:
        _undo(moves)
        raise
    finally:
        (scratch / _JOURNAL).unlink()


def _undo(moves: list[tuple[Path, Path]]) -> None:
    for source, target in reversed(moves):
        if not os.path.lexists(source) and os.path.lexists(target):
            os.renames(target, source)


def _locks(file: IO[Any]) -> bool:
    try:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (ImportError, OSError):
        return False
    return True

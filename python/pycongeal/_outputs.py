"""The option `out`: where the aligned items are written as they are made."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pycongeal._arrays import Array
from pycongeal._grid import Grid
from pycongeal._lazy import Lazy
from pycongeal._scans import Scan, is_path, scaling
from pycongeal._sinks import Files, Into, OutputFile, Sink
from pycongeal._sources import Raw


def check_out(out: Any, given: Any, stacks: list[Any], shape: Sequence[int | None]) -> None:
    """Refuse before the fit an `out` that cannot take arrays of `shape`, as far as it is known."""
    if out is None or isinstance(out, Sink):
        return
    if is_path(out):
        from pycongeal._scratch import check_room

        if Path(out).suffix != ".npy" or not Path(out).parent.is_dir():
            raise ValueError(f"out must name an .npy file in a folder that exists, unlike {out}")
        check_room(Path(out), sum(stack.nbytes for stack in stacks))
    elif not (hasattr(out, "shape") and hasattr(out, "__setitem__")):
        raise TypeError(f"out must be a path or an array to write to, not {type(out).__name__}")
    elif isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ValueError("out is read-only")
    else:
        _check_shape(out, shape)
    inputs = given if isinstance(given, list | tuple) else [given]
    if any(_overlap(out, one) for one in inputs):
        raise ValueError("out is also an input, and inputs are never changed")


def _check_shape(out: Any, shape: Sequence[int | None]) -> None:
    found = tuple(out.shape)
    if len(found) != len(shape) or any(n not in (None, m) for n, m in zip(shape, found, strict=True)):
        wanted = ", ".join("any" if n is None else str(n) for n in shape)
        raise ValueError(f"out has shape {found}, but the aligned items have ({wanted})")


def _overlap(out: Any, given: Any) -> bool:
    if isinstance(out, np.ndarray) and isinstance(given, np.ndarray):
        if np.may_share_memory(out, given):
            return True
    one, other = (a if is_path(a) else getattr(a, "filename", None) for a in (out, given))
    if one and other and os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other) or os.path.samefile(Path(one).parent, other)
    return out is given


@contextmanager
def array_sink(
    out: Any, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Iterator[Sink | None]:
    """Yield the sink for `out`. A file gets its name only if the block succeeds."""
    if out is None or isinstance(out, Sink):
        yield out
    elif is_path(out):
        from pycongeal._scratch import scratch_for

        with scratch_for(Path(out)) as scratch:
            path = scratch / "aligned.npy"
            yield Into(Raw.of(np.lib.format.open_memmap(path, "w+", dtype, shape)))
            path.replace(out)
    else:
        _check_shape(out, shape)
        # Pages that are written through a map would stay in this process's memory.
        yield Into((isinstance(out, np.memmap) and Raw.of(out)) or out)


def written(out: Any) -> Any:
    """Return what holds the aligned items after `array_sink`, or None if no one array does."""
    if is_path(out):
        return np.load(out, mmap_mode="r")
    return None if isinstance(out, Sink) else out


def check_folder(out: Any, scans: Sequence[Scan]) -> None:
    """Refuse before the fit an `out` that cannot take a file for each scan."""
    if out is None:
        return
    from pycongeal._scratch import check_room

    if not is_path(out) or os.path.isfile(out):
        raise TypeError("for scans, out must name a folder")
    name, uses = Counter(_file_names(scans)).most_common(1)[0]
    if uses > 1:
        raise ValueError(f"{uses} scans are called {name}, and out holds a file for each")
    inputs = {Path(file).resolve() for scan in scans if (file := scan.image.get_filename())}
    if any(Path(out, name).resolve() in inputs for name in _file_names(scans)):
        raise ValueError(f"out={out} holds the inputs, and inputs are never changed")
    check_room(Path(out), stored_bytes(scans))


def stored_bytes(scans: Sequence[Scan]) -> int:
    """Return the size of the scans' files, or of their voxels if they have none."""
    files = [scan.image.get_filename() for scan in scans]
    return sum(
        os.path.getsize(file) if file and os.path.isfile(file) else scan.stack.nbytes
        for scan, file in zip(scans, files, strict=True)
    )


def _file_names(scans: Sequence[Scan]) -> list[str]:
    return [s.name if s.image.get_filename() else f"{i}.nii" for i, s in enumerate(scans)]


@contextmanager
def scan_sink(out: Any, scans: Sequence[Scan], grid: Grid) -> Iterator[Sink | None]:
    """Yield the sink for the folder `out`, which gets its files only if the block succeeds."""
    if out is None:
        yield None
        return
    from pycongeal._scratch import move_all, scratch_for

    with scratch_for(Path(out)) as scratch:
        new = scratch / "new"
        writers = (scan_writer(scan, partial(Scan.moved, grid=grid), scaled=True) for scan in scans)
        listed = zip(_file_names(scans), scans, writers, strict=True)
        yield Files.of([OutputFile(new / name, len(s.stack), write) for name, s, write in listed])
        made = [path for path in new.rglob("*") if path.is_file()]
        targets = [Path(out).resolve() / path.relative_to(new) for path in made]
        aside = [(t, scratch / "old" / str(i)) for i, t in enumerate(targets) if t.is_file()]
        move_all(scratch, [*aside, *zip(made, targets, strict=True)])


def scan_writer(
    scan: Scan, make: Callable[[Scan, Any], Any], *, scaled: bool = False
) -> Callable[[Path, Any], None]:
    """Return what saves ``make(scan, stack)``, with the scan's slope if `scaled`."""
    return partial(_save_scan, scan, make, scaling(scan.image) if scaled else (1, 0))


def _save_scan(scan: Scan, make: Any, slope: tuple[float, float], path: Path, items: Any) -> None:
    from pycongeal.io import _nifti

    _nifti.save(path, make(scan, stacked(items)), slope)


def stacked(items: Sequence[Array] | Lazy) -> Any:
    """Return what a sink gives to a file's writer as one array, which may be lazy."""
    if isinstance(items, Lazy | np.ndarray):
        return items
    return np.stack(items) if len(items) > 1 else items[0][None]

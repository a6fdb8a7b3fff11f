"""The option `out`: where the aligned items are written as they are made."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pycongeal._items import ItemSet
from pycongeal._scans.grid import Grid
from pycongeal._scans.scan import Scan, scaling
from pycongeal._storage import is_path
from pycongeal._stream.lazy import Lazy
from pycongeal._stream.sinks import Files, Into, OutputFile, Sink
from pycongeal._stream.sources import Raw


def check_array(out: Any, given: ItemSet, grid: Sequence[int] | None) -> None:
    """Refuse before the fit an `out` that cannot take the items on `grid`, if that is known."""
    if out is None or isinstance(out, Sink):
        return
    if is_path(out):
        from pycongeal._stream.staging import check_room

        if Path(out).suffix != ".npy" or not Path(out).parent.is_dir() or Path(out).is_dir():
            raise ValueError(f"out must name an .npy file in a folder that exists, unlike {out}")
        if grid is not None:
            check_room(Path(out), np.prod(_shape(given, grid), dtype=float) * given.dtype.itemsize)
    elif not all(hasattr(out, name) for name in ("shape", "dtype", "__setitem__")):
        raise TypeError(f"out must be a path or an array to write to, not {type(out).__name__}")
    elif isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ValueError("out is read-only")
    elif not (np.can_cast(given.dtype, out.dtype) or out.dtype.kind == "f"):
        raise TypeError(f"out holds {out.dtype}, which cannot hold the items' {given.dtype}")
    elif grid is not None:
        _check_shape(out, _shape(given, grid))


def check_apart(out: Any, items: Any) -> None:
    """Refuse an `out` that is one of the `items`, or lies in their folder."""
    inputs = items if isinstance(items, list | tuple) else [items]
    if out is not None and any(_overlap(out, one) for one in inputs):
        raise ValueError("out is also an input, and inputs are never changed")


def _shape(given: ItemSet, grid: Sequence[int]) -> tuple[int, ...]:
    none = np.empty((0, *grid, given.stacks[0].shape[-1]))
    return (given.size, *given.layout.from_stack(none).shape[1:])


def _check_shape(out: Any, shape: tuple[int, ...]) -> None:
    if tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the aligned items have {shape}")


def _overlap(out: Any, given: Any) -> bool:
    one, other = (a if is_path(a) else getattr(a, "filename", None) for a in (out, given))
    if one and other and os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other) or os.path.samefile(Path(one).parent, other)
    if isinstance(out, np.ndarray) and isinstance(given, np.ndarray):
        return np.may_share_memory(out, given)
    # Two handles on one HDF5 dataset or zarr array are equal in these.
    names = [name for name in ("id", "store_path") if hasattr(out, name) and hasattr(given, name)]
    return out is given or any(getattr(out, name) == getattr(given, name) for name in names)


@contextmanager
def array_sink(out: Any, given: ItemSet, grid: Sequence[int]) -> Iterator[Sink | None]:
    """Yield the sink for `out`. A file gets its name only if the block succeeds."""
    if out is None or isinstance(out, Sink):
        yield out
    elif is_path(out):
        from pycongeal._stream.staging import scratch_for

        with scratch_for(Path(out)) as scratch:
            path, shape = scratch / "aligned.npy", _shape(given, grid)
            yield Into(Raw.of(np.lib.format.open_memmap(path, "w+", given.dtype, shape)))
            path.replace(Path(out).resolve())
    else:
        _check_shape(out, _shape(given, grid))
        # Pages that are written through a map would stay in this process's memory.
        yield Into((isinstance(out, np.memmap) and Raw.of(out)) or out)


def written(out: Any, otherwise: Any) -> Any:
    """Return the array that holds the aligned items after `array_sink`, if one does."""
    if is_path(out):
        return np.load(out, mmap_mode="r")
    return otherwise if out is None or isinstance(out, Sink) else out


class Staged(NamedTuple):
    """A folder for scans that the caller will move into place."""

    folder: Path


def check_folder(out: Any, scans: Sequence[Scan]) -> None:
    """Refuse before the fit an `out` that cannot take a file for each scan."""
    if out is None or isinstance(out, Sink | Staged):
        return
    if not is_path(out) or os.path.isfile(out):
        raise TypeError("for scans, out must name a folder")
    name, uses = Counter(_file_names(scans)).most_common(1)[0]
    if uses > 1:
        raise ValueError(f"{uses} scans are called {name}, and out holds a file for each")
    inputs = {Path(file).resolve() for scan in scans if (file := scan.image.get_filename())}
    if any(Path(out, name).resolve() in inputs for name in _file_names(scans)):
        raise ValueError(f"out={out} holds the inputs, and inputs are never changed")


def _file_names(scans: Sequence[Scan]) -> list[str]:
    return [s.name if s.image.get_filename() else f"{i}.nii" for i, s in enumerate(scans)]


@contextmanager
def scan_sink(out: Any, scans: Sequence[Scan], grid: Grid) -> Iterator[Sink | None]:
    """Yield the sink for the folder `out`, which gets its files only if the block succeeds."""

    def files(folder: Path) -> Files:
        return Files.of(
            [
                OutputFile(folder / name, len(scan.stack), partial(_save_scan, scan, grid))
                for name, scan in zip(_file_names(scans), scans, strict=True)
            ]
        )

    if out is None or isinstance(out, Sink):
        yield out
    elif isinstance(out, Staged):
        yield files(out.folder)
    else:
        from pycongeal._stream.staging import move_all, scratch_for

        with scratch_for(Path(out)) as scratch:
            yield files(new := scratch / "new")
            made = [path for path in new.rglob("*") if path.is_file()]
            targets = [Path(out).resolve() / path.relative_to(new) for path in made]
            aside = [(t, scratch / "old" / str(i)) for i, t in enumerate(targets) if t.is_file()]
            move_all(scratch, [*aside, *zip(made, targets, strict=True)])


def _save_scan(scan: Scan, grid: Grid, path: Path, items: Any) -> None:
    from pycongeal.io import _nifti

    if not isinstance(items, Lazy):
        items = np.stack(items) if len(items) > 1 else items[0][None]
    _nifti.save(path, scan.moved(items, grid), scaling(scan.image))

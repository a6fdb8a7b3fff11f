"""A set of images from any mixture of folders and files."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, overload

from pycongeal._arrays import Array
from pycongeal._items import indexed_names
from pycongeal._options import Progress, thread_count
from pycongeal._storage import StrPath
from pycongeal._stream.lazy import Joined, Stack, admitted, any_lazy
from pycongeal.io import _npy
from pycongeal.io._colour import harmonise
from pycongeal.io._file import Calibration, ImageFile, UnsupportedFileError, naming_faults
from pycongeal.io._paths import abridge, distinct_names, find_files, format_suffix
from pycongeal.io._threads import map_files

_TIFF_SUFFIXES = (".tif", ".tiff")
_PILLOW_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pbm", ".pgm", ".ppm")
SUFFIXES = (*_PILLOW_SUFFIXES, *_TIFF_SUFFIXES, ".npy")
SCAN_SUFFIXES = (".nii", ".nii.gz", ".mgz", ".mgh", ".hdr")
# A stage reports slightly different steps in z from one stack to the next.
_SIZE_TOLERANCE = 0.01


@dataclass(frozen=True, repr=False, eq=False)
class ImageSet(Sequence[Array]):
    """The images or volumes that `read_images` found: a sequence of arrays.

    Attributes
    ----------
    names : tuple of str
        A distinct name per item: ``frame.png``, ``stack.tif[3]``, or ``day1/frame.png`` where
        two files share a base name.
    channel_axis : {None, -1, "auto"}
        Whether the last axis holds channels, as the files state it; "auto" for .npy files, which
        do not.
    spatial_ndim : int
        2 for images, 3 for volumes.
    notes : tuple of str
        What was skipped or converted.
    has_time_axis : bool
        Whether the set is one file, whose items lie along an axis that it or `axes` calls T.
    spacing : tuple of float, or None
        The size of a pixel along each spatial axis, if ImageJ or OME files state it, and agree.
    unit : str or None
        The unit of `spacing`, such as "um" or "nm"; None if only the proportions are stated.
    interval : float or None
        Seconds from one item to the next, if the set is one file that states them.
    channel_names : tuple of str
        Empty, unless the files name their channels, and agree.
    """

    names: tuple[str, ...]
    channel_axis: Literal[-1, "auto"] | None
    spatial_ndim: int
    notes: tuple[str, ...]
    _items: Joined
    has_time_axis: bool = False
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    interval: float | None = None
    channel_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> Array: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Array]: ...
    def __getitem__(self, index: int | slice) -> Array | Sequence[Array]:
        found: Array | Sequence[Array] = self._items[index]
        return found

    def __iter__(self) -> Iterator[Array]:
        return iter(self._items)

    @property
    def _stacks(self) -> list[Stack]:
        return self._items.stacks

    def __repr__(self) -> str:
        return f"ImageSet({len(self)} items: {abridge(self.names)})"


class StoredFiles(NamedTuple):
    """Files by their distinct names, with their items as they are stored."""

    files: dict[str, ImageFile]
    notes: list[str]
    axes_guessed: bool


def read_images(
    paths: StrPath | Iterable[StrPath],
    *,
    axes: str | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> ImageSet:
    """Read images or volumes at their full bit depth.

    Pictures are turned upright as their EXIF tag says, palettes are looked up, and a grey picture
    among colour ones, or the reverse, is converted to match the majority.

    Parameters
    ----------
    paths : path or iterable of paths
        Folders, image files, multi-page TIFFs and .npy files, read in the order given. A folder
        is read in natural order (2 before 10), without its hidden files, subfolders and files of
        other types. A lone .npy is a stack of items; one among several files is a single item.
    axes : str, optional
        One letter per axis of each TIFF or .npy file, in place of what it says: T counts items,
        Z, Y and X are space, and C is channels.
    workers : int, optional
        Threads to decode with; by default, the CPUs that the process may use.
    progress : callable, optional
        Called with the fraction of the files that have been read.

    Returns
    -------
    ImageSet
        A sequence of arrays of shape ``([planes,] rows, cols[, channels])``.

    Raises
    ------
    FileNotFoundError
        If a path does not exist.
    ValueError
        If there is no image, a file is damaged or ambiguous, or images are mixed with volumes.
    """
    return gather(read_files(paths, axes=axes, workers=workers, progress=progress))


def read_files(
    paths: StrPath | Iterable[StrPath],
    *,
    axes: str | None = None,
    workers: int | None = None,
    progress: Progress = None,
    ordered: bool = False,
    room: float = math.inf,
) -> StoredFiles:
    """Read as `read_images` does, but keep each file's own kind of pixel.

    If `ordered`, a series is wanted, and the planes of a lone volume are its items. If the pixels
    take more than `room` bytes, only the headers are read, and the stacks are lazy.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    found, skipped = find_files(given, SUFFIXES)
    if not found:
        where = f" in {abridge(given)}" if given else ""
        raise ValueError(
            f"no images{where}; the types read are {' '.join(SUFFIXES + SCAN_SUFFIXES)}"
        )
    names = distinct_names(found)
    threads = thread_count(workers)
    if not isinstance(axes, str | None):
        raise TypeError(f"axes must be a letter for each axis, such as 'TYX', not {axes!r}")
    letters = axes.upper() if axes else None

    def read(path: Path) -> ImageFile:
        with naming_faults(path):
            return _read_file(path, letters, threads, room / len(found), alone=len(found) == 1)

    size = sum(path.stat().st_size for path in found)
    files = map_files(read, found, size=size, workers=threads, progress=progress)
    _check_axes(files)
    layout = files[0].layout
    if ordered and not axes and len(files) == len(files[0].items) == 1 and "Z" in layout.inner_axes:
        letters, sections = layout.axes.replace("Z", "T"), files.pop().calibration
        files = [replace(read(found[0]), calibration=sections._replace(interval=None))]
    if any_lazy(stacks := [stack for file in files for stack in file.stacks]):
        # Some were over their share of the room, but all may fit.
        held = iter(admitted(stacks, room, threads))
        files = [replace(file, stacks=[next(held) for _ in file.stacks]) for file in files]
    notes = [f"skipped, as not images: {abridge([p.name for p in skipped])}"] if skipped else []
    guessed = axes is None and all(path.suffix.lower() == ".npy" for path in found)
    return StoredFiles(dict(zip(names, files, strict=True)), notes, guessed)


def gather(stored: StoredFiles) -> ImageSet:
    """Make one set of comparable items."""
    files, notes, guessed = stored
    stacks, conversions = harmonise(list(files.values()))
    first, *others = files.values()
    ndim = len(first.layout.spatial_axes)
    stated: Literal[-1] | None = -1 if stacks[0].ndim > ndim + 1 else None
    calibration = first.calibration
    spacing = _spacing(calibration, first.layout.spatial_axes)
    if not all(_same_size(first, other) for other in others):
        spacing, notes = None, [*notes, "the files state different pixel sizes, so none is used"]
    names = calibration.channel_names
    named = len(names) == (stacks[0].shape[-1] if stated else 1) and all(
        other.calibration.channel_names == names for other in others
    )
    return ImageSet(
        item_names(files),
        "auto" if guessed else stated,
        ndim,
        (*notes, *conversions),
        Joined(stacks),
        has_time_axis=not (others or guessed) and first.layout.item_axis == "T",
        spacing=spacing,
        unit=calibration.unit if spacing else None,
        interval=None if others else calibration.interval,
        channel_names=names if named else (),
    )


def _spacing(calibration: Calibration, axes: str) -> tuple[float, ...] | None:
    sizes = calibration.sizes
    return tuple(sizes[axis] for axis in axes) if sizes.keys() >= set(axes) else None


def _same_size(one: ImageFile, other: ImageFile) -> bool:
    ours, theirs = (_spacing(f.calibration, f.layout.spatial_axes) for f in (one, other))
    if ours is None or theirs is None:
        return ours == theirs
    return one.calibration.unit == other.calibration.unit and all(
        math.isclose(a, b, rel_tol=_SIZE_TOLERANCE) for a, b in zip(ours, theirs, strict=True)
    )


def item_names(files: dict[str, ImageFile]) -> tuple[str, ...]:
    return indexed_names((name, len(file.items)) for name, file in files.items())


def _read_file(
    path: Path, axes: str | None, threads: int, room: float, *, alone: bool
) -> ImageFile:
    # The decoders are imported here because each costs as much as aligning a small set.
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return _npy.read(path, axes, room, alone=alone)
    if suffix in _TIFF_SUFFIXES:
        from pycongeal.io import _tiff

        return _tiff.read(path, axes, threads if alone else 1, room)
    if suffix in _PILLOW_SUFFIXES:
        from pycongeal.io import _pillow

        return _pillow.read(path, room)
    if format_suffix(path) in SCAN_SUFFIXES:
        raise UnsupportedFileError(
            "a scan, which lies in world millimetres and cannot mix with other images; give scans "
            "straight to congeal, align or warp"
        )
    raise UnsupportedFileError(f"not an image; the types read are {' '.join(SUFFIXES)}")


def _check_axes(files: Sequence[ImageFile]) -> None:
    unlabelled = [file.path for file in files if file.layout.item_axis in ("I", "Q")]
    if len(unlabelled) > 1:
        raise ValueError(
            f"{abridge(unlabelled)} do not say what their pages are; pass --axes (axes= in Python) "
            "ZYX if each file is a volume, or TYX if each page is an image"
        )
    by_axes = {file.layout.spatial_axes: file.path for file in reversed(files)}
    if len(by_axes) > 1:
        raise ValueError(
            f"{by_axes['ZYX']} is a volume but {by_axes['YX']} is 2-D; a set cannot mix the two"
        )

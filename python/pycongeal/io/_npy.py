"""NumPy's .npy files, which say nothing of their axes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from pycongeal._arrays import Array
from pycongeal._stream.lazy import Lazy, mapped, stand_in
from pycongeal._stream.sources import Raw
from pycongeal.io._file import FileLayout, ImageFile, UnsupportedFileError


def load(path: Path) -> Array:
    """Map the file; a header that claims more than the file holds fails here, at no cost."""
    array = np.lib.format.open_memmap(path, mode="r")
    if array.dtype.kind not in "biuf":
        raise UnsupportedFileError(f"it holds {array.dtype}, not real numbers")
    return np.asarray(array)


def save(path: Path, array: Array) -> None:
    with path.open("wb") as stream:  # Given a name, numpy would append .npy to FRAME.NPY.
        np.save(stream, array)


def read(path: Path, axes: str | None, room: float, *, alone: bool) -> ImageFile:
    """Read a lone file as a stack of items, and one of several as a single item."""
    array = load(path)
    layout = FileLayout(array.shape, axes or _usual_axes(array.shape, alone))
    if array.nbytes > room and (raw := Raw.of(array)):
        stack = mapped(raw.slabs(layout.item_place).lazy(), layout.split)
    else:
        stack = layout.split(array.copy())
    return ImageFile(path, layout, [stack], partial(write, layout))


def write(layout: FileLayout, target: Path, items: Sequence[Array] | Lazy) -> None:
    """Write items with the axes of `layout`."""
    if isinstance(items, Lazy):
        shape, descr = layout.join(stand_in(items)).shape, items.dtype.str
        with target.open("wb") as file:
            header = {"descr": descr, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(page.data for page in layout.pages(items, 2, target.parent))
        return
    if len({item.shape for item in items}) > 1:
        raise ValueError(f"{target.name}: its items now differ in size, which an .npy cannot hold")
    save(target, layout.join(items))


def _usual_axes(shape: tuple[int, ...], alone: bool) -> str:
    colour = len(shape) > 2 and shape[-1] in (3, 4)
    axes = {2: "YX", 3: "TYX" if alone else "ZYX", 4: "TZYX", 5: "TZYXC"}.get(len(shape) - colour)
    if axes is None:
        raise UnsupportedFileError(f"an array of shape {shape} is neither images nor volumes")
    return axes + "S" * colour

"""Voxels that are worked out when they are first read, as nibabel defers reading a file."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pycongeal._arrays import Array
from pycongeal._stream.lazy import Lazy, mapped


class Deferred:
    """A nibabel array proxy for the voxels that `make` returns, which will be like `sample`."""

    is_proxy = True

    def __init__(self, make: Callable[[], Array], sample: Array) -> None:
        self._source: Callable[[], Array] | Array = make
        self.shape, self.ndim, self.dtype = sample.shape, sample.ndim, sample.dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if callable(source := self._source):
            source = self._source = source().reshape(self.shape, order="F")
        return np.array(source, dtype, copy=copy)

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.asarray(self),)


class Volumes:
    """A nibabel array proxy for a lazy stack. A slice of it costs only the volumes that it cuts."""

    is_proxy = True

    def __init__(self, stack: Lazy, shape: tuple[int, ...]) -> None:
        self.stack, self.shape, self.ndim, self.dtype = stack, shape, len(shape), stack.dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.stack, dtype).reshape(self.shape[::-1]).T

    def __getitem__(self, index: Any) -> Any:
        from nibabel.fileslice import canonical_slicers

        cuts: Any = canonical_slicers
        *space, time = index = cuts(index, self.shape)
        if len(self.stack) == 1 or None in index:
            return np.asarray(self)[index]
        volumes = mapped(self.stack, lambda stack: stack.reshape(-1, *self.shape[2::-1]))
        return volumes[(time, *space[::-1])].T

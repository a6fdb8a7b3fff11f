"""Voxels that are worked out when they are first read, as nibabel defers reading a file."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pycongeal._arrays import Array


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

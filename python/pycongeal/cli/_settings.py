"""Options that name files: masks and starting transforms."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pycongeal._arrays import Array, as_marks
from pycongeal._transform import Transform
from pycongeal.cli._matching import pair
from pycongeal.io import ImageSet, _transforms, read_images
from pycongeal.io._images import SUFFIXES, gather, read_files
from pycongeal.io._paths import find_files, natural_key


class SettingFiles:
    """Reads what goes with `images`, and lists in `paths` the files that it has read.

    With `shared`, a lone mask or transform serves every image.
    """

    def __init__(
        self, images: ImageSet, options: argparse.Namespace, *, shared: bool = False
    ) -> None:
        self._images = images
        self._options = options
        self._shared = shared
        self.paths: list[Path] = []

    def image(self, path: Path) -> Array:
        """Read an image, or a volume whose planes the file may list as pages."""
        self.paths.append(path)
        images = read_images(path)
        return images[0] if len(images) == 1 else np.stack(images)

    def mask(self, path: Path) -> Array:
        return self._as_mask(self.image(path))

    def item_masks(self, paths: Sequence[Path]) -> list[Array]:
        found, _ = find_files(sorted(paths, key=natural_key), SUFFIXES)
        self.paths += found
        # The masks are laid out like the items, less any channels.
        axes = self._options.axes and self._options.axes.upper().replace("C", "").replace("S", "")
        flat = self._images.spatial_ndim == 2
        stored = gather(read_files(found, axes=axes, workers=self._options.workers, ordered=flat))
        masks = [self._as_mask(image) for image in stored]
        return [masks[index] for index in self._pair(stored.names, "masks")]

    def starts(self, path: Path) -> list[Transform]:
        self.paths.append(_transforms.locate(path))
        saved = _transforms.read_set_or_single(path)
        if isinstance(saved, Transform):
            return [saved for _ in self._pair([path.name], "transforms")]
        return [saved.transforms[index] for index in self._pair(saved.names, "transforms")]

    def _pair(self, names: Sequence[str], what: str) -> list[int]:
        if self._shared and len(names) == 1:
            return [0] * len(self._images)
        return pair(self._images.names, names, what)

    def _as_mask(self, image: Array) -> Array:
        """Valid is whatever is neither black nor transparent."""
        lit = as_marks(image).view(bool)
        if image.ndim == self._images.spatial_ndim:
            return lit
        if image.shape[-1] in (2, 4):
            return np.asarray(lit[..., :-1].any(axis=-1) & lit[..., -1])
        return np.asarray(lit.any(axis=-1))

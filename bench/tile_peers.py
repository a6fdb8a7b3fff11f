"""ashlar's alignment of tiles, on arrays in memory."""

import sys
from unittest import mock

import numpy as np

from bench.tiles import Tiles


def ashlar(tiles: Tiles) -> np.ndarray:
    """The matrices of `EdgeAligner`, started from the grid."""
    # Only its file readers and writers use these, and the first two would start Java.
    for name in ("jnius", "jnius_config", "zarr"):
        sys.modules.setdefault(name, mock.MagicMock())
    from ashlar import reg

    class Metadata(reg.Metadata):
        _num_images, num_channels, pixel_size = len(tiles.images), 1, 1.0
        pixel_dtype = tiles.images[0].dtype

        def tile_position(self, i):
            return tiles.grid[i]

        def tile_size(self, i):
            return np.array(tiles.images[i].shape)

    class Reader(reg.Reader):
        metadata = Metadata()

        def read(self, series, c):
            return tiles.images[series]

    aligner = reg.EdgeAligner(
        Reader(), max_shift=15, filter_sigma=1, max_error=5, do_make_thumbnail=False
    )
    aligner.run()
    matrices = np.tile(np.eye(3), (len(tiles.images), 1, 1))
    matrices[:, :2, 2] = aligner.positions
    return matrices

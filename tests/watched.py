"""A source of items for Dask's workers, in a module that is quick for them to import."""

import os

import numpy as np


class Watched:
    """The frames of a file. Whoever reads some signs a file, or if it is `fatal`, may die."""

    def __init__(self, frames, folder, *, fatal=False):
        np.save(folder / "frames.npy", frames)
        self.folder, self.fatal, self.shape, self.dtype = folder, fatal, frames.shape, frames.dtype

    def __getitem__(self, span):
        (self.folder / f"{os.getpid()}.reader").touch()
        # Once while fitting a late part, and once while writing.
        death = self.folder / f"{any(self.folder.glob('.pycongeal-*'))}.death"
        if self.fatal and span.start > 900 and not death.exists():
            death.touch()
            os._exit(1)
        return np.load(self.folder / "frames.npy", mmap_mode="r")[span]

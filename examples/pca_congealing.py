"""Congeal handwritten threes under a PCA model.

python examples/pca_congealing.py [before_after.png]
"""

import sys
from pathlib import Path

import numpy as np

import pycongeal as pc


class PCA:
    """Scores an image by how little of it lies outside the set's first principal components."""

    def __init__(self, components):
        self.components = components

    def fit(self, aligned):
        rows = aligned.reshape(len(aligned), -1)
        self.mean = rows.mean(axis=0)
        centred = rows - self.mean
        # With fewer images than pixels, their Gram matrix is the smaller one to decompose.
        weights = np.linalg.eigh(centred @ centred.T)[1][:, -self.components :]
        self.basis = np.linalg.qr(centred.T @ weights)[0]

    def score(self, aligned):
        centred = aligned.reshape(len(aligned), -1) - self.mean
        return -((centred - centred @ self.basis @ self.basis.T) ** 2).mean(axis=1)


def main():
    digits = pc.io.read_images(Path(__file__).parent / "digits" / "threes.tif")
    model, pixels = PCA(components=3), np.asarray(digits, np.float32)
    model.fit(pixels)
    before = -model.score(pixels).mean()

    result = pc.congeal_with(digits, model, model="affine")

    print(result)
    print(f"RMS residual: {before**0.5:.1f} before, {(-result.scores.mean()) ** 0.5:.1f} after")
    if len(sys.argv) > 1:
        result.plot().save(sys.argv[1])


if __name__ == "__main__":
    main()

"""What is usually done to repeated frames: take their mean, then filter it."""

import numpy as np
from scipy import ndimage, signal

from bench.noise import psnr


def bm3d(frames: np.ndarray, threads: int) -> np.ndarray:
    """BM3D, given the spectrum of the noise in the mean, as measured from the frames."""
    import bm3d

    np.trapz = np.trapezoid  # noqa: NPY201, as bm3d 4.0.3 calls it by its old name
    count, mean = len(frames), frames.mean(0)
    power = (np.abs(np.fft.fft2(frames - mean)) ** 2).sum(0) / (count * (count - 1))
    profile = bm3d.BM3DProfile()
    profile.num_threads = threads
    return bm3d.bm3d(mean, ndimage.gaussian_filter(power, len(mean) / 64, mode="wrap"), profile)


def wiener(frames: np.ndarray, window: int = 15, noise: float | None = None) -> np.ndarray:
    """The adaptive Wiener filter, its borders mirrored; by default it estimates the noise."""
    padded = np.pad(frames.mean(0), window, "reflect")
    if noise is None:
        local = [ndimage.uniform_filter(frames.mean(0) ** k, window) for k in (1, 2)]
        noise = np.mean(local[1] - local[0] ** 2)
    return signal.wiener(padded, window, noise)[window:-window, window:-window]


def best(candidates, truth: np.ndarray) -> np.ndarray:
    """The result that the truth would pick."""
    return max(candidates, key=lambda image: psnr(image, truth))


def best_wiener(frames: np.ndarray, truth: np.ndarray) -> np.ndarray:
    noise = frames.var(0, ddof=1).mean() / len(frames)
    return best((wiener(frames, window, noise) for window in (3, 5, 7, 9, 11, 15)), truth)

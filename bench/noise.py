"""Repeated frames of a clean image, under the noise of cameras, CT and ultrasound."""

import numpy as np
from scipy import ndimage

SIGMA = 25


def white(clean: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return clean + SIGMA * rng.standard_normal((count, *clean.shape))


def varying_sigma(shape: tuple[int, ...]) -> np.ndarray:
    """From 5 to 50, smoothly."""
    rows, cols = np.meshgrid(*(np.linspace(0, 1, n) for n in shape[-2:]), indexing="ij")
    wave = 0.5 + 0.5 * np.sin(2 * np.pi * cols) * np.cos(np.pi * rows)
    return np.broadcast_to(5 + 45 * wave**1.5, shape)


def varying(clean: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return clean + varying_sigma(clean.shape) * rng.standard_normal((count, *clean.shape))


def streaky(clean: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The Hann-filtered back-projection of photon noise, which grows with a ray's attenuation."""
    rows, cols = (np.indices(clean.shape).T - (np.array(clean.shape) - 1) / 2).T
    bins = 2 * int(np.hypot(*clean.shape) / 2) + 4
    rays = [
        rows * np.cos(angle) + cols * np.sin(angle) + bins / 2
        for angle in np.linspace(0, np.pi, 180, endpoint=False)
    ]
    paths = np.array([np.bincount(ray.astype(int).flat, clean.flat, bins) for ray in rays])
    paths = ndimage.gaussian_filter1d(paths, 2)
    sinograms = np.exp(3.5 * paths / paths.max()) * rng.standard_normal((count, *paths.shape))
    frequency = np.fft.rfftfreq(2 * bins)
    response = frequency * np.cos(np.pi * frequency) ** 2
    filtered = np.fft.irfft(np.fft.rfft(sinograms, 2 * bins) * response)
    noise = np.zeros((count, *clean.shape))
    for ray, views in zip(rays, filtered.swapaxes(0, 1), strict=True):
        cell, share = ray.astype(int), ray % 1
        noise += views[:, cell] * (1 - share) + views[:, cell + 1] * share
    return clean + noise * SIGMA / noise.std()


def speckle_field(shape: tuple[int, ...], count: int, rng: np.random.Generator) -> np.ndarray:
    """The intensity, of mean 1, of complex Gaussian noise blurred by 0.8 x 1.5 pixels."""
    parts = rng.standard_normal((2, count, *shape))
    power = (ndimage.gaussian_filter(parts, (0.8, 1.5), mode="wrap", axes=(-2, -1)) ** 2).sum(0)
    return power / power.mean()


def speckle(clean: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """As a scanner displays it: on a log scale, at 4.25 grey levels a decibel."""
    logs = np.log(speckle_field(clean.shape, count, rng)) + np.euler_gamma
    return clean + 4.25 * 10 / np.log(10) * logs


MODELS = {"white": white, "varying": varying, "streaky": streaky, "speckle": speckle}


def shifted(clean: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Copies moved by quintic splines, which no contender interpolates with."""
    return np.array([ndimage.shift(clean, by, order=5, mode="mirror") for by in shifts])


def psnr(image: np.ndarray, truth: np.ndarray, peak: float = 255) -> float:
    return float(10 * np.log10(peak**2 / np.mean((image - truth) ** 2)))

"""The file that holds CLKN's feature networks."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pycongeal._storage import StrPath, load_npz, save_npz

SHIPPED = Path(__file__).with_name("clkn.npz")

# Far beyond the paper's networks (4 levels, 64 wide), yet harmless to load.
MAX_BYTES = 64 * 2**20
MAX_SIDE = 1024
MAX_CHANNELS = 512
MAX_LAYERS = 256
MAX_STAGES = 16
# A Lucas-Kanade step leaves out the outer ring of features, and needs some inside it.
MIN_FEATURE_SIDE = 4

_HOMOGRAPHY = 4
_STORED = {"side": ("<i4", 0), "staging": ("<i4", 1), "layers": ("<i4", 2), "weights": ("<f4", 1)}


class Weights(NamedTuple):
    """One chain of convolutions per level, from coarse to fine.

    Attributes
    ----------
    side : int
        Images are halved until the template's side is about this many pixels.
    staging : int32 array of shape (S,)
        The models to fit in turn at the coarsest level: 0 translation, 1 rigid, 2 similarity,
        3 affine, 4 homography.
    layers : int32 array of shape (L, 5)
        A row per convolution: level, channels in, channels out, kernel size, stride.
    weights : float32 array of shape (N,)
        For each layer, ``weight[out][in][k][k]`` and then ``bias[out]``.
    """

    side: int
    staging: NDArray[np.int32]
    layers: NDArray[np.int32]
    weights: NDArray[np.float32]


def load_weights(path: StrPath) -> Weights:
    """Read a weights file; any fault in it is a ValueError that names the file."""
    return load_npz(path, _checked, max_bytes=MAX_BYTES)


def save_weights(path: StrPath, weights: Weights) -> None:
    """Write a weights file, or raise ValueError if `load_weights` would refuse it."""
    arrays = {
        name: np.asarray(value, _STORED[name][0]) for name, value in weights._asdict().items()
    }
    _checked(arrays)
    save_npz(path, arrays)


def check_architecture(side: int, staging: NDArray[np.int32], layers: NDArray[np.int32]) -> int:
    """Return the number of weights in these networks, or raise ValueError if they cannot run."""
    if not MIN_FEATURE_SIDE <= side <= MAX_SIDE:
        raise ValueError(f"side must be from {MIN_FEATURE_SIDE} to {MAX_SIDE}, not {side}")
    if not 1 <= len(staging) <= MAX_STAGES or staging.min() < 0 or staging.max() > _HOMOGRAPHY:
        raise ValueError(f"staging must be 1 to {MAX_STAGES} models, each from 0 to {_HOMOGRAPHY}")
    if not 1 <= len(layers) <= MAX_LAYERS or layers.shape[1] != 5:
        raise ValueError(f"layers must be 1 to {MAX_LAYERS} rows of 5, not {layers.shape}")
    strides: list[int] = []
    count = channels = 0
    for index, (level, inputs, outputs, kernel, stride) in enumerate(layers.tolist()):
        if level == len(strides):
            strides.append(1)
            channels = 1
        elif not strides or level != len(strides) - 1:
            raise ValueError(f"layer {index}: levels must count up from 0")
        if inputs != channels:
            raise ValueError(f"layer {index} takes {inputs} channels but is given {channels}")
        if not 1 <= outputs <= MAX_CHANNELS:
            raise ValueError(f"layer {index} must have 1 to {MAX_CHANNELS} channels, not {outputs}")
        if kernel not in (1, 3) or stride not in (1, 2):
            raise ValueError(f"layer {index} must have a kernel of 1 or 3 and a stride of 1 or 2")
        strides[-1] *= stride
        channels = outputs
        count += outputs * (inputs * kernel**2 + 1)
    if strides != sorted(strides, reverse=True):
        raise ValueError(f"levels must go from coarse to fine, but their strides are {strides}")
    if side < MIN_FEATURE_SIDE * strides[0]:
        raise ValueError(f"a stride of {strides[0]} is too coarse for a side of {side}")
    if 4 * count > MAX_BYTES // 2:  # The other half is room for the rest of the file.
        raise ValueError(f"the layers have {count} weights; the limit is {MAX_BYTES // 8}")
    return count


def _checked(arrays: dict[str, NDArray[Any]]) -> Weights:
    for name, (dtype, ndim) in _STORED.items():
        if arrays[name].dtype != dtype or arrays[name].ndim != ndim:
            raise ValueError(f"{name} must be little-endian {np.dtype(dtype).name} in {ndim}-D")
    side = int(arrays["side"])
    staging, layers, weights = (np.ascontiguousarray(arrays[name]) for name in Weights._fields[1:])
    count = check_architecture(side, staging, layers)
    if len(weights) != count:
        raise ValueError(f"the layers need {count} weights, but there are {len(weights)}")
    if not np.isfinite(weights).all():
        raise ValueError("some weights are not finite")
    return Weights(side, staging, layers, weights)

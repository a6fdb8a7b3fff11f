from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Progress: TypeAlias = Callable[[float], object] | None

def default_workers() -> int: ...
def instruction_set() -> str: ...
def warp(
    stacks: list[_Array],
    matrices: _Array,
    out: _Array,
    valid: _Array | None,
    interpolation: int,
    fill: float,
    workers: int,
    progress: _Progress,
    /,
) -> None: ...
def mean_image(
    stacks: list[_Array], valid: list[_Array], chosen: Sequence[int], out: _Array, workers: int, /
) -> None: ...
def congeal(
    stacks: list[_Array],
    *,
    world_from_index: _Array,
    model: int,
    features: int,
    criterion: int,
    shape: Sequence[int] | None,
    mask: list[_Array],
    item_masks: Sequence[_Array | None],
    reference: int | None,
    init: _Array | None,
    bounds: Sequence[float],
    workers: int,
    progress: _Progress,
) -> dict[str, Any]: ...
def align(
    stacks: list[_Array],
    target: list[_Array],
    *,
    world_from_index: _Array,
    model: int,
    method: int,
    init: _Array | None,
    source_masks: Sequence[_Array | None],
    target_mask: list[_Array],
    network: tuple[Any, ...] | None,
    workers: int,
    progress: _Progress,
) -> list[tuple[_Array | None, int, float, int]]: ...
def network_features(
    image: _Array, side: int, staging: _Array, layers: _Array, weights: _Array, level: int, /
) -> _Array: ...

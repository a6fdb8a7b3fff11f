from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypedDict, Unpack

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
    order: int,
    fill: float,
    workers: int,
    progress: _Progress,
    /,
) -> None: ...
def body_brightness(stacks: list[_Array], chosen: list[int]) -> list[float]: ...
def add_images(
    stacks: list[_Array],
    valid: list[_Array],
    chosen: list[int],
    gains: list[float],
    sum: _Array,
    seen: _Array,
    workers: int,
) -> None: ...
def extent(
    shapes: Sequence[Sequence[int]], matrices: _Array, common: bool, /
) -> tuple[list[int], list[int]] | None: ...
def mean_image(
    stacks: list[_Array], valid: list[_Array], chosen: Sequence[int], out: _Array, workers: int, /
) -> None: ...

class _Congealing(TypedDict):
    world_from_index: _Array
    model: int
    features: int
    clusters: int
    criterion: int
    shape: Sequence[int] | None
    mask: list[_Array]
    item_masks: list[_Array | None]
    reference: int | None
    init: _Array | None
    bounds: Sequence[float]
    scanner: bool
    ordered: bool
    lock: int
    workers: int
    progress: _Progress

def congeal(stacks: list[_Array], /, **options: Unpack[_Congealing]) -> dict[str, Any]: ...
def plan_parts(
    count: int, largest: Sequence[int], /, **options: Unpack[_Congealing]
) -> tuple[list[int], list[list[int]]]: ...
def fit_sample(
    stacks: list[_Array], sample: Sequence[int], count: int, /, **options: Unpack[_Congealing]
) -> dict[str, Any]: ...
def fit_part(
    stacks: list[_Array],
    indices: Sequence[int],
    lead: dict[str, Any],
    /,
    **options: Unpack[_Congealing],
) -> dict[str, Any]: ...
def join_parts(
    lead: dict[str, Any], parts: list[dict[str, Any]], /, **options: Unpack[_Congealing]
) -> dict[str, Any]: ...
def align_to_funnel(
    stacks: list[_Array],
    funnel: dict[str, _Array],
    *,
    world_from_index: _Array,
    item_masks: Sequence[_Array | None],
    init: _Array | None,
    workers: int,
    progress: _Progress,
) -> dict[str, Any]: ...
def check_funnel(funnel: dict[str, _Array], /) -> None: ...
def blend(
    stacks: list[_Array],
    matrices: _Array,
    out: _Array,
    valid: _Array,
    *,
    compensate: bool,
    alpha: bool,
    order: int,
    fill: float,
    workers: int,
    progress: _Progress,
) -> tuple[list[list[float]], float]: ...
def compound(
    stacks: list[_Array],
    *,
    world_from_index: _Array,
    method: int,
    align: bool,
    model: int | None,
    reference: int | None,
    reject: bool,
    speckle: bool | None,
    smoothness: float | None,
    independence: float | None,
    window: int | None,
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
    scanner: bool = False,
    workers: int,
    progress: _Progress,
) -> list[tuple[_Array | None, int, float, int]]: ...
def network_features(
    image: _Array, side: int, staging: _Array, layers: _Array, weights: _Array, level: int, /
) -> _Array: ...
def register(
    source: _Array,
    target: _Array,
    *,
    source_labels: _Array | None,
    target_labels: _Array | None,
    method: int,
    model: int,
    tolerance: float,
    voxel_size: float,
    size: int,
    instances: int,
    time_limit: float,
    seed: int,
    workers: int,
    progress: _Progress,
) -> list[dict[str, Any]]: ...

class Target:
    def __init__(self, points: _Array, voxel_size: float | None, workers: int, /) -> None: ...
    def voxel_size(self) -> float: ...

def icp(
    source: _Array,
    target: _Array | Target,
    *,
    init: _Array | None,
    model: int,
    lock: int,
    voxel_size: float | None,
    sampling: int,
    samples: int,
    matching: int,
    weighting: int,
    max_distance: float,
    trim: float,
    metric: int,
    minimiser: int,
    coarse_to_fine: bool,
    max_iterations: int,
    time_limit: float,
    seed: int,
    workers: int,
    progress: _Progress,
) -> dict[str, Any]: ...
def text_rows(columns: list[_Array | list[str]], delimiter: str, mark: str, /) -> bytes: ...
def ransac(
    source: _Array,
    target: _Array,
    model: int,
    threshold: float,
    quality: _Array | None,
    confidence: float,
    max_iterations: int,
    time_limit: float,
    seed: int,
    workers: int,
    progress: _Progress,
) -> dict[str, Any]: ...
def max_clique(
    adjacency: _Array, *, time_limit: float, workers: int, progress: _Progress
) -> tuple[list[int], bool]: ...

class HashIndex:
    def __init__(self, tolerance: float) -> None: ...
    def __len__(self) -> int: ...
    def add(self, points: _Array, labels: _Array | None, *, workers: int) -> None: ...
    def query(
        self,
        points: _Array,
        labels: _Array | None,
        *,
        min_matched: int,
        time_limit: float,
        workers: int,
        progress: _Progress,
    ) -> tuple[list[tuple[Any, ...]], _Array | None, list[int]]: ...

def remove_bias(
    stacks: list[_Array],
    *,
    world_from_index: _Array,
    scanner: bool,
    mode: int,
    basis: int,
    stiffness: float,
    equalise: bool,
    masks: list[_Array | None],
    workers: int,
    progress: _Progress,
) -> dict[str, Any]: ...

# The steps of remove_bias, which take its keywords.
def fit_bias(stacks: list[_Array], **options: Any) -> list[bytes]: ...
def copy_for_bias(stacks: list[_Array], **options: Any) -> list[bytes]: ...
def place_for_bias(copies: list[bytes], **options: Any) -> list[bytes]: ...
def probe_bias(stacks: list[_Array], *, places: list[bytes], **options: Any) -> list[bytes]: ...
def fit_bias_jointly(probes: list[bytes], places: list[bytes], **options: Any) -> list[bytes]: ...
def finish_bias(fields: list[bytes], equalise: bool) -> tuple[list[bytes], list[int]]: ...
def divide_bias(
    stacks: list[_Array], *, fields: list[bytes], kind: str, **options: Any
) -> list[_Array]: ...
def congeal_signals(
    trials: _Array,
    *,
    model: int,
    window: tuple[int, int],
    max_shift: float | None,
    segments: int | None,
    scale: bool,
    workers: int,
    progress: _Progress,
) -> dict[str, Any]: ...
def warp_signals(
    trials: _Array,
    warps: _Array,
    *,
    length: int,
    fill: float,
    gains: Sequence[float],
    members: Sequence[bool],
    workers: int,
) -> tuple[_Array, _Array, _Array]: ...
def find_anchors(
    stacks: list[_Array],
    *,
    world_from_index: _Array,
    scanner: bool,
    count: int,
    window: float | None,
    mask: list[_Array],
    points: list[list[float]],
    workers: int,
    progress: _Progress,
) -> tuple[dict[str, Any], list[tuple[Any, Any, Any]]]: ...
def locate_anchors(
    anchors: dict[str, Any],
    stack: list[_Array],
    *,
    world_from_index: _Array,
    workers: int,
    progress: _Progress,
) -> tuple[int, _Array | None, tuple[Any, Any, Any]]: ...
def congeal_with(
    stacks: list[_Array],
    fit: Callable[[_Array], None],
    score: Callable[[_Array], _Array],
    *,
    world_from_index: _Array,
    model: int,
    shape: Sequence[int] | None,
    init: _Array | None,
    max_shift: float | None,
    max_rotation: float,
    max_scale: float,
    max_rounds: int,
    workers: int,
    progress: _Progress,
) -> dict[str, Any]: ...
def lay_out(
    stacks: list[_Array],
    *,
    model: int,
    reference: int | None,
    positions: _Array | None,
    workers: int,
    progress: _Progress,
) -> dict[str, Any]: ...
def learn_variations(
    stacks: list[_Array], classes: list[int], workers: int, progress: _Progress, /
) -> list[Any]: ...

class OneShotClassifier:
    def __init__(
        self,
        stacks: list[_Array],
        classes: list[int],
        variations: list[Any],
        workers: int,
        progress: _Progress,
        /,
    ) -> None: ...
    def log_likelihoods(
        self, stacks: list[_Array], workers: int, progress: _Progress, /
    ) -> _Array: ...
    def sample(self, which: int, count: int, seed: int, /) -> tuple[list[int], _Array]: ...

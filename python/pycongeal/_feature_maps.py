"""The caller's own features, which are fitted in place of the items."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pycongeal._arrays import Array, Layout, as_pixels
from pycongeal._fit import Fit
from pycongeal._items import ItemSet
from pycongeal._resampler import warp_stacks
from pycongeal._stream.lazy import mapped

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

FeatureMaps: TypeAlias = "Iterable[ArrayLike] | Callable[[Array], ArrayLike]"

# A network's strides round each axis by itself, so their ratios may differ by this much.
_MAX_ANISOTROPY = 1.3


class Maps:
    """A map for each item, which covers the item's extent, perhaps with fewer pixels."""

    def __init__(self, features: FeatureMaps, items: ItemSet) -> None:
        ndim = items.layout.ndim
        if callable(features):
            features = [
                features(one) for s in items.stacks for one in mapped(s, items.layout.from_stack)
            ]
        maps = [as_pixels(one, f"features[{i}]") for i, one in enumerate(features)]
        if len(maps) != items.size:
            raise ValueError(f"features has {len(maps)} maps for {items.size} items")
        if len({s.shape[1:] for s in items.stacks}) > 1 or len({m.shape for m in maps}) > 1:
            raise ValueError("with feature maps, the items must be of one shape, and the maps too")
        self.item_shape = items.stacks[0].shape[4 - ndim : 4]
        layout = _layout(maps[0].shape, self.item_shape)
        self.stacks = [layout.to_stack(one[None]) for one in maps]
        self._shape = layout.spatial(maps[0].shape)
        self._zoom = np.divide(self.item_shape, self._shape)
        self._item_from_map = np.diag([*self._zoom, 1])
        self._item_from_map[:-1, -1] = (self._zoom - 1) / 2

    def fit(
        self,
        fit: Callable[..., Fit],
        shape: Sequence[int],
        *,
        world_from_index: Array,
        item_masks: list[Array | None],
        init: Array | None,
        **options: Any,
    ) -> Fit:
        """Call `fit` on the maps, with everything else in the items' terms, the result too."""
        up, down = self._item_from_map, np.linalg.inv(self._item_from_map)
        small = [1, *np.ceil(shape[-len(self._zoom) :] / self._zoom - 1e-9).astype(int).tolist()]

        def shrunk(mask: Array | None, onto: Sequence[int]) -> Array | None:
            return None if mask is None else warp_stacks([mask], down[None], onto, 0, 0, 1)

        if "mask" in options:
            options |= {"mask": shrunk(options["mask"], small[-3:]), "shape": small[-3:]}
        found = fit(
            self.stacks,
            len(self.stacks),
            world_from_index=world_from_index @ up,
            item_masks=[shrunk(mask, self._shape) for mask in item_masks],
            init=None if init is None else down @ init @ up,
            **options,
        )
        matrices, starts = (up @ one @ down for one in found[:2])
        return found._replace(matrices=matrices, starts=starts, shape=list(shape))


def _layout(shape: tuple[int, ...], item_shape: tuple[int, ...]) -> Layout:
    """Find a map's channel axis: the one whose removal leaves the item's proportions."""
    ndim = len(item_shape)
    axes: list[int | None] = [None] if len(shape) == ndim else [ndim, 0] * (len(shape) == ndim + 1)

    def anisotropy(layout: Layout) -> float:
        zoom = np.divide(item_shape, np.maximum(layout.spatial(shape), 1))
        return float(zoom.max() / zoom.min())

    layouts = sorted((Layout(ndim, axis) for axis in axes), key=anisotropy)
    if not layouts or anisotropy(layouts[0]) > _MAX_ANISOTROPY:
        raise ValueError(
            f"a feature map of shape {shape} does not fit items of shape {item_shape}; it needs "
            "their proportions, and its channels first or last"
        )
    return layouts[0]

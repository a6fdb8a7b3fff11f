"""The models that a run of `congeal` leaves, through which new items are aligned."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, ChannelAxis
from pycongeal._channels import as_fewer, chosen_channels
from pycongeal._extent import MAX_GROWTH, Window
from pycongeal._feature_maps import FeatureMaps, Maps
from pycongeal._fit import FIT_SHARE, Fit
from pycongeal._items import (
    Items,
    ItemSet,
    gather_items,
    init_matrices,
    listed,
    mask_stacks,
    read_paths,
)
from pycongeal._options import ORDERS, Fill, Progress, choice, fill_value, part_of, spatial_shape
from pycongeal._result import CongealResult
from pycongeal._scans.grid import Grid
from pycongeal._scans.scan import Scan, as_scans
from pycongeal._scans.world import (
    check_comparable,
    masks_on,
    placements,
    to_index,
    to_world,
    world_starts,
)
from pycongeal._second_pass import arrays_result, check_outputs, scans_result
from pycongeal._storage import StrPath, load_npz, save_npz
from pycongeal._stream import fits
from pycongeal._stream.lazy import Stack
from pycongeal._stream.outputs import check_apart, check_array
from pycongeal._stream.runner import Runner
from pycongeal._transform import Transform

# The fields that came with version 2 of the file.
_ADDED = ({"locked": np.zeros(1, np.int32), "staggered": np.zeros(1, np.int32)},)
_MAX_BYTES = 8 * 2**30
# An output with no more pixels than this costs little, however small the models are.
_SMALL_OUTPUT = 2**24
_CHOICES = ("model", "features", "criterion")


class Funnel:
    """The sequence of ever sharper models that a run of `congeal` went through.

    It brings new items into that run's frame, without the items that made it. It holds their means
    and variances at each pixel, and none of them. Get one from `CongealResult.funnel` or `load`.

    Attributes
    ----------
    model, features, criterion : str
        Those of the run.
    shape : tuple of int
        The template's spatial shape.
    """

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays
        self.model, self.features, self.criterion = (str(arrays[name]) for name in _CHOICES)
        self.shape = tuple(arrays["output_shape"].tolist())
        self._grid = None
        if arrays["scanner"].item():
            code = arrays["output_code"].item()
            self._grid = Grid.stored(self.shape, arrays["output_affine"], code)
        # Only a run with an extent, or with chosen channels, stores these two.
        corner = arrays.get("output_corner", np.zeros(len(self.shape), int))
        self._window = Window(corner, (1, *self.shape)[-3:])
        fitted = arrays.get("fitted_channels")
        self._fitted = None if fitted is None else tuple(np.flatnonzero(fitted).tolist())

    @classmethod
    def _of(cls, fit: Fit, grid: Grid | None = None, window: Window | None = None) -> Funnel | None:
        """Return the funnel of a fit, whose output lies on `grid` for scans, or in `window`."""
        if not fit.funnel["steps"].item():
            return None
        ndim = len(fit.world_from_index) - 1
        arrays = fit.funnel | {name: np.array(fit.fields[name]) for name in _CHOICES}
        arrays["output_shape"] = np.array(fit.shape[-ndim:] if grid is None else grid.shape)
        if grid is not None:
            arrays |= {"output_affine": grid.affine, "output_code": np.array(grid.code)}
        if window is not None:
            arrays["output_corner"] = window.corner
        return cls(arrays)

    def align(
        self,
        items: Items,
        *,
        features: FeatureMaps | None = None,
        item_masks: Iterable[Any] | None = None,
        init: Iterable[Transform] | None = None,
        order: int = 1,
        fill: Fill = 0,
        channel_axis: ChannelAxis = "auto",
        axes: str | None = None,
        out: Any = None,
        memory: float | str | None = None,
        client: Any = None,
        workers: int | None = None,
        progress: Progress = None,
    ) -> CongealResult:
        """Take new items through the funnel, each on its own.

        Parameters
        ----------
        items : array_like of shape (N, *shape), or a sequence of arrays, nibabel images or paths
            One or more, of the kind that made the funnel and with pixels of the same size. They
            have all of its items' channels, of which the same ones drive the fit. Grey may have
            been saved as colour, and either with alpha.
        features : feature maps or a callable, optional
            Needed if, and only if, the funnel was made from such.
        item_masks, init, order, fill, channel_axis, axes, out, memory, client, workers, progress
            As in `congeal`.

        Returns
        -------
        CongealResult
            In the frame of the funnel's run. An item is `ok` if it meets the standard that the
            run's items were held to. `template` is the mean of the new items; `entropy` is empty.
        """
        choice("order", order, ORDERS)
        if (features is None) == ("from_maps" in self._arrays):
            made = "from feature maps" if features is None else "without feature maps"
            raise ValueError(f"this funnel was made {made}, and features= must follow suit")
        items, runner = listed(items), Runner(workers, memory, client, writes=out is not None)
        options = {"runner": runner, "progress": part_of(progress, 0, FIT_SHARE)}
        if not (scans := as_scans(items, workers, room=runner.room)):
            check_apart(out, items)
        items = read_paths(scans or items, axes, workers, room=runner.room)
        if bool(scans) != (self._grid is not None):
            kinds = ["arrays or pictures", "scans"][:: -1 if scans else 1]
            raise TypeError(f"the items are {kinds[0]}, but the funnel was made from {kinds[1]}")
        if scans and (grid := self._grid):
            check_comparable(scans, None, channel_axis)
            check_outputs(scans, fill, out)
            masks = masks_on(item_masks, scans, "item_masks")
            fit = self._fit_scans(scans, grid, masks, init, options)
            return scans_result(scans, masks, fit, grid, self, order, fill, runner, out, progress)

        given, stacks = self._gather(items, channel_axis, runner, features is None)
        fill_value(fill)
        check_array(out, given, (1, *self.shape)[-3:])
        count, ndim = given.size, len(self.shape)
        masks = [] if item_masks is None else mask_stacks(item_masks, count, ndim, "item_masks")
        starts = None if init is None else init_matrices(init, count, ndim)
        if starts is not None:
            starts = np.linalg.inv(self._window.shift) @ starts
        world = self._arrays["world_from_index"].reshape(1, ndim + 1, ndim + 1)
        settings: dict[str, Any] = {"item_masks": masks, "init": starts, **options}
        if features is None:
            if self._fitted is not None:
                stacks = chosen_channels(stacks, self._fitted)
            fit = self._fit(stacks, count, world_from_index=world, **settings)
        else:
            spacing = self._arrays["from_maps"][None]
            shape = (1, *self.shape)[-3:]
            fit = Maps(features, given).fit(self._fit, shape, world_from_index=spacing, **settings)
        fit = self._window.onto(fit)
        fit.fields["channels"] = self._fitted
        return arrays_result(given, masks, fit, self, order, fill, runner, out, progress)

    def _gather(
        self, items: Any, axis: ChannelAxis, runner: Runner, fitted: bool
    ) -> tuple[ItemSet, list[Stack]]:
        """Return the items and, if they are to be `fitted`, their stacks in the run's channels."""
        ndim, channels = len(self.shape), self._arrays["channels"].item()
        if self._fitted is not None:
            channels = len(self._arrays["fitted_channels"])
        made = f"{ndim}-D items" + f" with {channels} channels" * (fitted and channels > 1)
        if hasattr(items, "ndim"):
            if fitted and items.ndim == ndim + (channels > 1):
                raise ValueError(
                    f"items has shape {items.shape}, but the funnel takes a set of {made}; pass "
                    "one alone as [item]"
                )
            if axis == "auto" and fitted and items.ndim == ndim + 2 and items.shape[-1] == channels:
                axis = -1
        given = gather_items(items, axis, runner.threads, "a funnel", fewest=1, room=runner.room)
        if given.layout.ndim != ndim:
            raise ValueError(f"the items are {given.layout.ndim}-D, but the funnel takes {made}")
        other = (
            f"the items have {given.stacks[0].shape[-1]} channel(s), but the funnel takes {made}"
        )
        return given, [as_fewer(stack, channels, other) for stack in given.stacks if fitted]

    def _fit(self, stacks: list[Stack], count: int, runner: Runner, **options: Any) -> Fit:
        found = fits.align_to_funnel(runner, stacks, self._arrays, **options)
        chosen = {name: getattr(self, name) for name in _CHOICES}
        return Fit.of(found, count, self._arrays, entropy=np.empty(0), **chosen)

    def _fit_scans(
        self,
        scans: list[Scan],
        grid: Grid,
        masks: list[Array | None],
        init: Iterable[Transform] | None,
        options: dict[str, Any],
    ) -> Fit:
        arrays, ndim = self._arrays, grid.ndim
        if scans[0].ndim != ndim:
            raise ValueError(f"{scans[0].name} is {scans[0].ndim}-D, but the funnel is {ndim}-D")
        world, sources = arrays["world_from_index"].reshape(ndim + 1, -1), placements(scans)
        frame = grid.placed(arrays["shape"].tolist(), world)
        fit = self._fit(
            [scan.stack for scan in scans],
            len(sources),
            world_from_index=np.array([scan.world_from_index for scan in scans]),
            item_masks=masks,
            init=None if init is None else to_index(world_starts(init, scans), sources, frame),
            **options,
        )
        matrices, starts = (to_world(one, sources, world) for one in fit[:2])
        return fit._replace(matrices=matrices, starts=starts)

    def save(self, path: StrPath) -> None:
        """Write the funnel to an NPZ file."""
        save_npz(path, self._arrays, version=1 + len(_ADDED))

    @classmethod
    def load(cls, path: StrPath) -> Funnel:
        """Read a file that `save` wrote; a damaged or newer one is a ValueError."""

        def parse(arrays: dict[str, Array]) -> Funnel:
            if "steps" not in arrays:
                raise ValueError("not a funnel")
            _core.check_funnel(arrays)
            funnel = cls(arrays)
            funnel._check_output()
            return funnel

        return load_npz(path, parse, max_bytes=_MAX_BYTES, added=_ADDED)

    def _check_output(self) -> None:
        """Refuse damage to the fields that the core does not see."""
        arrays, corner = self._arrays, self._window.corner
        own, fitted = arrays["shape"].tolist(), arrays.get("fitted_channels")
        if self._grid is None:
            spatial_shape(self.shape, math.isqrt(arrays["world_from_index"].size) - 1)
        regridded = self._grid is not None or arrays.keys() & {"output_corner", "from_maps"}
        most = max(MAX_GROWTH * math.prod(own), _SMALL_OUTPUT)
        if math.prod(self.shape) > most if regridded else [1, *self.shape][-3:] != own:
            raise ValueError(f"the funnel is damaged: output_shape {self.shape} does not fit it")
        if corner.shape != (len(self.shape),) or corner.dtype.kind != "i":
            raise ValueError("the funnel is damaged: output_corner is malformed")
        if fitted is not None and (
            fitted.ndim != 1 or np.count_nonzero(fitted) != arrays["channels"].item()
        ):
            raise ValueError("the funnel is damaged: fitted_channels is malformed")

    def __repr__(self) -> str:
        return (
            f"Funnel({self._arrays['steps'].item()} steps, shape={self.shape}, "
            f"model={self.model!r}, features={self.features!r})"
        )

"""The core's joint fit, which arrays and scans share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pycongeal._arrays import Array
from pycongeal._options import CRITERIA, FEATURES, MODELS, Progress, bound, choice, count_of
from pycongeal._status import Status, are_ok
from pycongeal._stream import fits
from pycongeal._stream.batch import Batch, Faults
from pycongeal._stream.lazy import Stack
from pycongeal._stream.runner import Runner

# The share of the progress bar that the fit takes; resampling takes the rest.
FIT_SHARE = 0.8
_STATUSES = tuple(Status)
# In the order of the core's flags.
_PARAMETERS = (
    *(f"{kind}_{axis}" for kind in ("shift", "rotation", "shear") for axis in "zyx"),
    *("scale", "stretch", "perspective"),
)
LOCKS = ("shift", "rotation", "shear", *_PARAMETERS)


class Fit(NamedTuple):
    """What the core found. Matrices map each item's indices to the template's."""

    matrices: Array
    starts: Array
    shape: list[int]
    world_from_index: Array
    #: The items that make the template.
    members: list[int]
    #: The fields of a `CongealResult` that need no conversion.
    fields: dict[str, Any]
    #: The core's arrays.
    funnel: dict[str, Array]

    @classmethod
    def of(cls, found: dict[str, Any], count: int, funnel: dict[str, Array], **fields: Any) -> Fit:
        """Return the first `count` items of what the core gave."""
        status = tuple(_STATUSES[code] for code in found["status"][:count])
        ok = are_ok(status)
        return cls(
            found["transforms"][:count],
            found["starts"][:count],
            found["shape"],
            found["world_from_index"],
            np.flatnonzero(ok if ok.any() else ~ok).tolist(),
            {"scores": np.array(found["scores"][:count]), "ok": ok, "status": status, **fields},
            funnel,
        )

    def batch(self, stacks: list[Stack], masks: list[Array | None]) -> Batch:
        """Return the items as a `Mover` takes them."""
        members = np.zeros(len(self.matrices), bool)
        members[self.members] = True
        poses = {"matrices": self.matrices, "starts": self.starts}
        return Batch(stacks, {**poses, "masks": masks, "members": members})

    def flag(self, unread: Faults) -> None:
        """Flag the items that could not be read, which may have failed only after their fit."""
        if unread:
            self.fields["ok"][[*unread]] = False
            status = enumerate(self.fields["status"])
            self.fields["status"] = tuple(Status.NO_MATCH if i in unread else s for i, s in status)
            self.fields["unread"] = unread


class Fitter(NamedTuple):
    """The options of `congeal` that mean the same for any kind of item."""

    model: str
    features: str
    clusters: int
    criterion: str
    bounds: Sequence[float | None]
    runner: Runner
    ordered: bool = False
    lock: str | Iterable[str] = ()

    def fit(
        self,
        stacks: list[Stack],
        count: int,
        *,
        world_from_index: Array,
        shape: Sequence[int] | None,
        mask: Array | None,
        item_masks: list[Array | None],
        reference: int | None,
        init: Array | None,
        progress: Progress,
        scanner: bool = False,
    ) -> Fit:
        """Fit `count` items. A reference image follows them, and has no mask or start given."""
        if reference == count:
            item_masks = item_masks and [*item_masks, None]
            if init is not None:
                init = np.concatenate([init, np.eye(init.shape[1])[None]])
        found = fits.congeal(
            self.runner,
            stacks,
            progress,
            world_from_index=world_from_index,
            model=choice("model", self.model, MODELS) - 1,
            features=choice("features", self.features, FEATURES),
            clusters=count_of("clusters", self.clusters),
            criterion=choice("criterion", self.criterion, CRITERIA),
            shape=shape,
            mask=[] if mask is None else [mask],
            item_masks=item_masks,
            reference=reference,
            init=init,
            bounds=[*map(bound, ("max_shift", "max_rotation", "max_scale"), self.bounds)],
            scanner=scanner,
            ordered=self.ordered,
            lock=_lock_flags(self.lock),
        )
        return Fit.of(
            found,
            count,
            found["funnel"],
            entropy=np.array(found["entropy"]),
            model=self.model,
            features=FEATURES[found["features"]],
            criterion=self.criterion,
        )


def _lock_flags(lock: str | Iterable[str]) -> int:
    given = [lock] if isinstance(lock, str) else lock
    names = {LOCKS[choice("lock", name, LOCKS)] for name in given}
    return sum(1 << k for k, one in enumerate(_PARAMETERS) if names & {one, one.split("_")[0]})

"""The channels that drive a fit, and those that say nothing new."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from pycongeal._arrays import Array
from pycongeal._stream.lazy import Stack, mapped

Channels: TypeAlias = int | str | Iterable[int | str] | None


def channel_indices(channels: Channels, count: int, names: Sequence[str]) -> list[int]:
    """Return the option `channels` as distinct indices from 0, in order."""
    if channels is None:
        return list(range(count))
    given = list(channels) if isinstance(channels, Iterable) else [channels]
    indices = set()
    for channel in [channels] if isinstance(channels, str) else given:
        if isinstance(channel, str) and names.count(channel) == 1:
            indices.add(names.index(channel))
        elif type(channel) is not bool and isinstance(channel, int | np.integer):
            if not -count <= channel < count:
                raise ValueError(
                    f"channels has {channel}, but the items have {count} channel(s), counted from 0"
                )
            indices.add(operator.index(channel) % count)
        else:
            named = f", or one of the names {', '.join(map(repr, names))}" if names else ""
            raise ValueError(
                f"channels has {channel!r}, which is not a number from 0 to {count - 1}{named}"
            )
    if not indices:
        raise ValueError("channels is empty; leave it out to fit them all")
    return sorted(indices)


def chosen_channels(stacks: list[Stack], indices: Sequence[int]) -> list[Stack]:
    """Return those channels of each stack: views, if they are evenly spaced, as any two are."""
    if len(indices) == stacks[0].shape[-1]:
        return stacks
    even = range(indices[0], indices[-1] + 1, indices[1] - indices[0] if len(indices) > 1 else 1)
    chosen = slice(even.start, even.stop, even.step) if [*even] == [*indices] else [*indices]
    return [mapped(stack, operator.itemgetter((..., chosen))) for stack in stacks]


def as_fewer(stack: Stack, wanted: int, refusal: str) -> Stack:
    """Return grey that was saved as colour, or either with alpha, in the `wanted` channels.

    Anything else is a ValueError with the `refusal`; of a lazy stack, when it is read.
    """
    found = stack.shape[-1]
    if found == wanted:
        return stack
    if (found, wanted) not in ((2, 1), (3, 1), (4, 1), (4, 3)):
        raise ValueError(refusal)
    return mapped(stack, partial(_first_channels, wanted, refusal))


def _first_channels(wanted: int, refusal: str, stack: Array) -> Array:
    if stack.shape[-1] > 2 and wanted == 1:
        spare = all(np.array_equal(stack[..., 0], stack[..., c], equal_nan=True) for c in (1, 2))
    else:  # Only by being opaque does alpha differ from a measurement.
        opaque = np.iinfo(stack.dtype).max if stack.dtype.kind in "iu" else 1
        spare = bool((stack[..., -1] == opaque).all())
    if not spare:
        raise ValueError(refusal)
    return np.ascontiguousarray(stack[..., :wanted])

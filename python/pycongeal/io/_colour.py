"""Bring pictures of different kinds to one kind, so that their pixels can be compared."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from pycongeal._arrays import Array, grey
from pycongeal._stream.lazy import Stack, mapped
from pycongeal.io._file import ImageFile
from pycongeal.io._paths import abridge

_KINDS = {1: "grey", 2: "grey with alpha", 3: "colour", 4: "colour with alpha"}


def harmonise(files: Sequence[ImageFile]) -> tuple[list[Stack], list[str]]:
    """Return every stack with the commonest channels and the greatest depth, and notes on that.

    A stack that needs no change is returned as the same object.
    """
    pictures = [_colours(file) for file in files]
    ndim = len(files[0].layout.spatial_axes)
    counts = [stacks[0].shape[-1] if stacks[0].ndim > ndim + 1 else 1 for stacks in pictures]
    votes: Counter[int] = Counter()
    for count, file in zip(counts, files, strict=True):
        votes[count] += len(file.items)
    usual = max(votes, key=lambda count: (votes[count], count))
    typical = files[counts.index(usual)]
    # Arrays hold measurements; only in image files does the depth imply a white level.
    is_picture = [file.path.suffix.lower() != ".npy" for file in files]
    deep = any(
        p and stacks[0].dtype == np.uint16 for p, stacks in zip(is_picture, pictures, strict=True)
    )

    converted, deepened = [], []
    for place, (file, count) in enumerate(zip(files, counts, strict=True)):
        if deep and is_picture[place] and pictures[place][0].dtype == np.uint8:
            pictures[place] = [mapped(stack, _deepen) for stack in pictures[place]]
            deepened.append(file.path.name)
        if count == usual:
            continue
        if max(count, usual) > 4 or "C" in file.layout.channel_axis + typical.layout.channel_axis:
            raise ValueError(
                f"{file.path} has {count} channel(s) but {typical.path} has {usual}; "
                "the items of a set must have the same channels"
            )
        pictures[place] = [mapped(one, partial(_convert, count, usual)) for one in pictures[place]]
        converted.append(file.path.name)

    notes = []
    if converted:
        notes.append(f"compared as {_KINDS[usual]}, like most of the set: {abridge(converted)}")
    if deepened:
        notes.append(f"8-bit among 16-bit, so compared at 257 times the value: {abridge(deepened)}")
    return [stack for stacks in pictures for stack in stacks], notes


def _colours(file: ImageFile) -> list[Stack]:
    palette = file.palette
    if palette is None:
        return file.stacks
    if (palette == palette[:, :1]).all() and palette.shape[1] < 4:
        palette = palette[:, 0]
    return [mapped(stack, partial(palette.take, axis=0)) for stack in file.stacks]


def _deepen(items: Array) -> Array:
    return items.astype(np.uint16) * np.uint16(257)


def _convert(count: int, wanted: int, item: Array) -> Array:
    """Change between grey and colour, with or without alpha, which an even count implies."""
    if count == 1:
        item = item[..., None]
    colour = item[..., : 3 if count > 2 else 1]
    if count > 2 >= wanted:
        luma = grey(colour)
        colour = (luma if item.dtype.kind == "f" else luma.round()).astype(item.dtype)
    elif wanted > 2 >= count:
        colour = colour.repeat(3, axis=-1)
    if wanted % 2:
        return colour[..., 0] if wanted == 1 else colour
    opaque = np.iinfo(item.dtype).max if item.dtype.kind in "iu" else 1
    alpha = np.full_like(item[..., :1], opaque) if count % 2 else item[..., -1:]
    return np.concatenate([colour, alpha], axis=-1)

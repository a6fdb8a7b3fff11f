"""The layout of a hundred tiles, with and without their positions, against ashlar."""

from functools import partial

import numpy as np

from bench import tile_peers, tiles
from bench.harness import Case

PICTURES = ("oxford/boat/img2.png", "oxford/bark/img2.png", "oxford/graf/img2.png")
PICTURES += ("panoramas/arch_a/JDW_0302.jpg", "panoramas/petra/DFM_4209.jpg")


def sets(side, pictures=PICTURES, count=10, **options):
    rng = np.random.default_rng(8)
    return [tiles.cut(tiles.photo(name), count, side, rng, **options) for name in pictures]


def ours(model="translation", prior=False):
    def call(one, threads):
        positions = one.grid if prior else None
        layout = tiles.lay_out(one.images, model, positions=positions, workers=threads)
        return layout.matrices, layout.ok

    return call


def ashlar(one, _):
    return tile_peers.ashlar(one), np.ones(len(one.images), bool)


def quality(inputs, outputs):
    pairs = zip(inputs, outputs, strict=True)
    misses = np.concatenate([tiles.errors(one, matrices, ok)[ok] for one, (matrices, ok) in pairs])
    total = sum(len(one.images) for one in inputs)
    return (
        f"{(misses < 0.3).sum()} of {total}, {total - len(misses)} flagged; "
        f"{np.median(misses):.3f} / {misses.max():.2f} px"
    )


def cases():
    for side in (100, 256, 512):
        contenders = {"translation": ours()} | (
            {"homography": ours("homography")} if side == 256 else {}
        )
        yield Case(f"{side} px, shuffled", partial(sets, side), contenders, quality, 1)
    for side, noise in [(100, 2), (256, 2), (256, 8)]:
        contenders = {"translation": ours(prior=True), "ashlar": ashlar}
        inputs = partial(sets, side, noise=noise)
        yield Case(f"{side} px, positions, noise {noise}", inputs, contenders, quality, 1)
    for name, prior in [("Growth, shuffled", False), ("Growth, positions", True)]:
        yield Case(
            name,
            lambda: [[sets(128, PICTURES[:1], count)[0] for count in (10, 20)]],
            {
                f"{count} tiles": lambda one, threads, k=k, prior=prior: (
                    one[k],
                    ours(prior=prior)(one[k], threads),
                )
                for k, count in enumerate((100, 400))
            },
            lambda _, outputs: quality(*zip(*outputs, strict=True)),
        )

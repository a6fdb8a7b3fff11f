"""`compound` against the mean and a filter, on images that its constants were not chosen on."""

import numpy as np

import pycongeal as pc
from bench import data, fuse_peers, noise
from bench.harness import Case

# Only the first is timed. The most frames are the least favourable to us.
COUNTS = (8, 3, 2)


def held_out():
    return [data.clean_image(name) for name in ("astro", "brick", "cat", "mr2")]


def simulated(model):
    rng = np.random.default_rng(1)
    return [(model(clean, n, rng).astype("f4"), clean) for clean in held_out() for n in COUNTS]


def ours(**options):
    return lambda one, threads: pc.compound(one[0], workers=threads, **options).image


def best_map(one, threads):
    plain = (ours(method="independence", independence=0, smoothness=s) for s in (0.5, 1, 2, 4, 8))
    return fuse_peers.best((call(one, threads) for call in plain), one[1])


def quality(inputs, outputs, inside=np.s_[:, :]):
    """The mean PSNR for each number of frames."""
    scores = {}
    for (frames, truth), image in zip(inputs, outputs, strict=True):
        scores.setdefault(len(frames), []).append(noise.psnr(image[inside], truth[inside]))
    return " / ".join(f"{np.mean(values):.2f}" for _, values in sorted(scores.items())) + " dB"


CONTENDERS = {
    "spectral": ours(),
    "mean + BM3D": lambda one, threads: fuse_peers.bm3d(one[0], threads),
    "independence": ours(method="independence"),
    "plain MAP, best weight": best_map,
    "mean + Wiener 15 x 15": lambda one, _: fuse_peers.wiener(one[0]),
    "mean + Wiener, best window": lambda one, _: fuse_peers.best_wiener(*one),
    "plain mean": lambda one, _: one[0].mean(0),
}


def disturbed():
    """The same noise on frames at rest, on shifted ones, and with hot pixels in every frame."""
    rng, inputs = np.random.default_rng(2), []
    for frames, clean in simulated(noise.white):
        shifts = rng.uniform(-3, 3, (len(frames), 2))
        moved = frames - clean + noise.shifted(clean, shifts - shifts.mean(0))
        hot = np.where(rng.random(frames.shape) < 0.005, 255, frames)
        inputs.append((np.stack([frames, moved, hot], 1).astype("f4"), clean))
    return inputs


def sized():
    rng, clean = np.random.default_rng(3), np.block([held_out()[:2], held_out()[2:]])
    return [[noise.white(np.tile(clean, (k, k)), 3, rng).astype("f4") for k in (1, 4)]]


def cases():
    for name, model in noise.MODELS.items():
        yield Case(name.capitalize(), lambda model=model: simulated(model), CONTENDERS, quality, 1)
    for name, key, counts in [
        ("Real radar", "sar_kalimantan", COUNTS),
        ("Real camera", "camera_burst", COUNTS[1:]),
        ("Real MR", "epi_spine", COUNTS),
    ]:
        yield Case(
            name,
            lambda key=key, counts=counts: [one for n in counts for one in data.captures(key, n)],
            {k: CONTENDERS[k] for k in ("spectral", "mean + BM3D", "independence", "plain mean")},
            quality,
            timed=1,
        )
    yield Case(
        "White, disturbed",
        disturbed,
        {
            name: lambda one, threads, k=k: pc.compound(one[0][:, k], workers=threads).image
            for k, name in enumerate(["at rest", "shifted by up to 3 px", "0.5% hot pixels"])
        },
        lambda inputs, outputs: quality(inputs, outputs, np.s_[4:-4, 4:-4]),
        timed=1,
    )
    yield Case(
        "Size, 3 frames",
        sized,
        {
            name: lambda one, threads, k=k: pc.compound(one[k], workers=threads).image
            for k, name in enumerate(["512 x 512", "2048 x 2048"])
        },
        lambda *_: "",
    )

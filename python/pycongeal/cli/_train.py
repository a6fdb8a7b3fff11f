"""``pycongeal train``: learn CLKN's feature networks from a folder of photos."""

from __future__ import annotations

import argparse
import dataclasses
import importlib.util
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pycongeal._arrays import Array
from pycongeal._options import thread_count
from pycongeal._storage import save_json
from pycongeal._weights import SHIPPED, save_weights
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._output import MANIFEST, OutputFolder
from pycongeal.io import read_images
from pycongeal.io._images import SUFFIXES
from pycongeal.io._paths import abridge, find_files
from pycongeal.training._recipe import STAGES, Recipe

if TYPE_CHECKING:
    from pycongeal.training._trainer import Trainer


CHECKPOINT = "checkpoint.npz"
REPORT = "training.json"

_SHORTEST_PHOTO = 16
_LONGEST_ASPECT = 16

_HELP = {
    "side": "the template's side as the networks see it, in pixels",
    "stride": "input pixels per feature at the coarsest level; each finer level halves it",
    "levels": "levels of the cascade",
    "width": "hidden channels",
    "depth": "3x3 convolutions",
    "channels": "feature channels",
    "taper": "halve the width, depth and channels at each finer level",
    "staging": "models to fit in turn at the coarsest level",
    "motion": "largest move of a corner along an axis, as a share of the template's side",
    "steps": "steps with the hinge loss",
    "tuning_steps": "steps with the unrolled loss, after those",
    "unroll": "Lucas-Kanade steps per model in the unrolled loss",
    "batch": "pairs per step",
    "rate": "peak learning rate",
    "bfloat16": "convolve in bfloat16, which is faster where the processor has it",
    "seed": "seeds the first weights and the pairs",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("photos", metavar="PHOTOS", type=Path, nargs="+", help="folders of photos, or photos")
    add("--validation", metavar="PHOTOS", type=Path, nargs="+", help="other photos to score on")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="auto: CUDA if present")
    add("--resume", action="store_true", help="go on from the checkpoint in OUT")
    add("--checkpoint-steps", metavar="N", type=int, default=500, help="steps between checkpoints")
    add = parser.add_argument_group("recipe").add_argument
    kinds: dict[str, dict[str, object]] = {
        "stride": {"type": int, "choices": (1, 2, 4, 8, 16)},
        "taper": {"action": argparse.BooleanOptionalAction},
        "bfloat16": {"action": "store_true"},
        "staging": {"nargs": "+", "choices": STAGES, "metavar": "MODEL"},
    }
    for name, default in dataclasses.asdict(Recipe()).items():
        shown = " ".join(default) if isinstance(default, tuple) else default
        kind: dict[str, Any] = kinds.get(name, {"type": type(default), "metavar": "N"})
        flag = "--" + name.replace("_", "-")
        add(flag, default=default, help=f"{_HELP[name]} (default: {shown})", **kind)


def run(options: argparse.Namespace, console: Console) -> Exit:
    if importlib.util.find_spec("torch") is None:
        raise ValueError(
            'training needs PyTorch; in a clone of pycongeal, run pip install ".[train]"'
        )
    import torch

    from pycongeal.training._losses import score
    from pycongeal.training._pairs import prepare
    from pycongeal.training._trainer import Trainer

    recipe = Recipe(**{name: getattr(options, name) for name in _HELP})
    output = OutputFolder(options.output, force=options.force)
    checkpoint = _checkpoint(options)
    cuda = options.device != "cpu" and torch.cuda.is_available()
    if options.device == "cuda" and not cuda:
        raise ValueError("PyTorch finds no CUDA device; pass --device cpu")
    device = torch.device("cuda" if cuda else "cpu")
    torch.set_num_threads(thread_count(options.workers))

    photos, others = (
        [prepare(picture, recipe.side) for picture in _pictures(paths, console)] if paths else []
        for paths in (options.photos, options.validation)
    )
    trainer = Trainer(photos, recipe, device)
    if options.resume:
        trainer.resume(checkpoint)
    began = time.monotonic()
    _train(trainer, checkpoint, options.checkpoint_steps, console)
    seconds = round(time.monotonic() - began, 1)

    success = score(trainer.cascade, others or photos, recipe, device)
    scored_on = "validation" if others else "training"
    outcome = {
        "photos": len(photos),
        "seconds": seconds,
        "scored_on": scored_on,
        "success": success,
    }
    with output.staging() as folder:
        save_weights(folder / SHIPPED.name, trainer.weights())
        save_json(folder / REPORT, {"recipe": dataclasses.asdict(recipe), **outcome})
    checkpoint.unlink(missing_ok=True)
    path = options.output / SHIPPED.name
    summary = (
        f"trained on {len(photos)} photos in {seconds:.0f} s; one start aligns {success[-1]:.1%} "
        f"of new pairs from the {scored_on} photos; wrote {path}"
    )
    return console.finish(Exit.DONE, summary, weights=str(path), **outcome)


def _checkpoint(options: argparse.Namespace) -> Path:
    """Return the checkpoint's path, once sure that training may write there and beside it."""
    path: Path = options.output / CHECKPOINT
    if options.checkpoint_steps < 1:
        raise ValueError(f"--checkpoint-steps must be at least 1, not {options.checkpoint_steps}")
    if options.resume and not path.exists():
        raise ValueError(f"there is no {path} to resume from; leave out --resume")
    if path.exists() and not (options.resume or options.force):
        raise ValueError(f"{path} is from an unfinished run; pass --resume, or --force to restart")
    if not path.with_name(MANIFEST).exists():
        for other in map(path.with_name, (SHIPPED.name, REPORT)):
            if other.exists():
                raise ValueError(f"{other} is not from an earlier result; choose another -o")
    return path


def _pictures(paths: list[Path], console: Console) -> Iterator[Array]:
    """Yield the usable pictures one at a time, so that only their reduced copies pile up."""
    files, skipped = find_files(paths, SUFFIXES)
    unusable, count = [path.name for path in skipped], 0
    with console.progress("reading") as progress:
        for done, file in enumerate(files, 1):
            images = read_images(file, workers=1)
            if images.spatial_ndim != 2:
                raise ValueError(f"{file} is a volume; training takes 2-D photos")
            for name, picture in zip(images.names, images, strict=True):
                short, long = sorted(picture.shape[:2])
                blank = (picture == picture[0, 0]).all()
                if blank or short < max(_SHORTEST_PHOTO, long / _LONGEST_ASPECT):
                    unusable.append(name)
                else:
                    count += 1
                    yield picture
            if progress:
                progress(done / len(files))
    if not count:
        raise ValueError(f"no usable photos in {abridge(paths)}; blank and tiny ones are skipped")
    if unusable:
        console.note(f"skipped, as blank, tiny or not images: {abridge(unusable)}")


def _train(trainer: Trainer, checkpoint: Path, interval: int, console: Console) -> None:
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    with console.progress("training") as progress:
        trainer.save(checkpoint)
        while trainer.step < trainer.steps:
            trainer.advance()
            if trainer.step % interval == 0 or trainer.step == trainer.steps:
                trainer.save(checkpoint)
            if progress:
                progress(trainer.step / trainer.steps)

"""``pycongeal funnel``: bring new items into the frame of an earlier run."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import pycongeal as pc
from pycongeal.cli import _congeal, _images, _large, _scan_set, _scan_verbs
from pycongeal.cli._console import Console, Exit
from pycongeal.cli._output import OutputFolder
from pycongeal.cli._settings import SettingFiles


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("funnel", metavar="FUNNEL", type=Path, help="the folder of that run, or its funnel.npz")
    add("inputs", metavar="INPUT", type=Path, nargs="+", help="as for congeal; one is enough")
    add("--init", metavar="TRANSFORMS", type=Path, help="start from an earlier result")
    add("--item-masks", metavar="PATH", type=Path, nargs="+", help="each item's valid pixels")
    _images.add_arguments(parser, shape=False)
    _scan_set.add_arguments(parser)
    _large.add_arguments(parser)
    parser.set_defaults(spacing=None, extent="same")


def run(options: argparse.Namespace, console: Console) -> Exit:
    output = OutputFolder(options.output, force=options.force)
    path = options.funnel / _images.FUNNEL_FILE if options.funnel.is_dir() else options.funnel
    funnel = pc.Funnel.load(path)
    typed = {name: getattr(options, name) for name in ("order", "fill", "workers")}

    def align(items: Any, out: Any, **settings: Any) -> pc.CongealResult:
        with console.progress("aligning") as progress:
            return funnel.align(items, out=out, progress=progress, **settings, **typed)

    with _large.running(options) as runner:
        typed |= _large.settings(runner)
        if paths := _scan_set.find(options.inputs):
            scans = _scan_set.ScanInputs(paths, options, console, runner.room)
            masks, starts = scans.masks(options.item_masks), scans.starts(options.init)
            output.protect([path, *scans.paths])
            call = partial(align, scans.scans, item_masks=masks, init=starts)
            return _scan_verbs.write_set(output, call, scans, options, console)

        files, images = _images.read_set(options, console, room=runner.room)
        given = SettingFiles(images, options)
        settings = {
            "item_masks": options.item_masks and given.item_masks(options.item_masks),
            "init": options.init and given.starts(options.init),
        }
        output.protect([path, *(file.path for file in files.values()), *given.paths])
        call = partial(align, images, channel_axis=images.channel_axis, **settings)
        return _congeal.write(output, call, files, images, options, console)

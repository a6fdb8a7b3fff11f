"""The ``pycongeal`` command: one module per verb, each with ``add_arguments`` and ``run``."""

from __future__ import annotations

import argparse
import logging
import signal
import sys
from collections.abc import Container, Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import pycongeal as pc
from pycongeal.cli._console import Console, Exit

_VERBS = {
    "congeal": "align a set of images or volumes with one another",
    "funnel": "align new images or volumes to an earlier run of congeal",
    "signals": "align trials or curves in time",
    "debias": "remove smooth bias fields from images or MR scans",
    "anchors": "find anchor points in a set of scans, or saved ones in new scans",
    "align": "align one image or volume, or many, to a target",
    "register": "lay one point cloud, set of landmarks or structure on another",
    "search": "look for a site in many structures, or in any labelled point files",
    "compound": "make one clean image of repeated noisy frames",
    "mosaic": "join overlapping photographs or tiles into one picture",
    "apply": "put saved transforms on other images, scans, label maps, points or point files",
    "train": "learn feature networks for aligning pairs, from a folder of photos",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments after the program's name; by default, those of the process.
    """
    arguments = sys.argv[1:] if argv is None else list(argv)
    console = Console(as_json="--json" in arguments)
    if argv is None:
        _own_the_process()
    try:
        options = _parser(arguments[:1]).parse_args(arguments)
        return int(options.run(options, console))
    except KeyboardInterrupt:
        return console.fail("interrupted", Exit.INTERRUPTED)
    except MemoryError:
        return console.fail("not enough memory for this input", Exit.BAD_INPUT)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return console.fail(message, Exit.BAD_INPUT)
    except (ValueError, TypeError, ModuleNotFoundError) as error:
        return console.fail(str(error), Exit.BAD_INPUT)


def _own_the_process() -> None:
    # Being terminated then cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The readers report a damaged file themselves, in one line.
    logging.disable()
    logging.captureWarnings(True)


def _parser(wanted: Container[str] = _VERBS) -> argparse.ArgumentParser:
    """It lists every verb, but only those that are `wanted` are imported and given options."""
    parser = _Parser(
        prog="pycongeal",
        description="Bring images or point sets into one frame.",
        epilog="exit status: 0 done, 1 no alignment found, 2 bad input, 3 some items flagged",
    )
    parser.add_argument("--version", action="version", version=f"pycongeal {pc.__version__}")
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
    for name, summary in _VERBS.items():
        verb = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name not in wanted:
            continue
        add = verb.add_argument
        add("-o", "--output", metavar="OUT", type=Path, required=True, help="folder to write to")
        add("--force", action="store_true", help="replace an earlier result in OUT")
        add("--json", action="store_true", help="print the outcome as JSON")
        add("--workers", metavar="N", type=int, help="threads (default: every usable CPU)")
        module = import_module(f"pycongeal.cli._{name}")
        module.add_arguments(verb)
        verb.set_defaults(run=module.run)
    return parser

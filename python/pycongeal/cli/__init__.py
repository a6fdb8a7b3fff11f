"""The ``pycongeal`` command: one module per verb, each with ``add_arguments`` and ``run``."""

from __future__ import annotations

import argparse
import logging
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import pycongeal as pc
from pycongeal.cli import (
    _align,
    _anchors,
    _apply,
    _compound,
    _congeal,
    _debias,
    _funnel,
    _mosaic,
    _register,
    _search,
    _signals,
    _train,
)
from pycongeal.cli._console import Console, Exit

_VERBS = {
    "congeal": _congeal,
    "funnel": _funnel,
    "signals": _signals,
    "debias": _debias,
    "anchors": _anchors,
    "align": _align,
    "register": _register,
    "search": _search,
    "compound": _compound,
    "mosaic": _mosaic,
    "apply": _apply,
    "train": _train,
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
        options = _parser().parse_args(arguments)
        return int(_VERBS[options.verb].run(options, console))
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


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="pycongeal",
        description="Bring images or point sets into one frame.",
        epilog="exit status: 0 done, 1 no alignment found, 2 bad input, 3 some items flagged",
    )
    parser.add_argument("--version", action="version", version=f"pycongeal {pc.__version__}")
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
    for name, module in _VERBS.items():
        verb = verbs.add_parser(
            name, help=module.SUMMARY, description=module.SUMMARY, allow_abbrev=False
        )
        add = verb.add_argument
        add("-o", "--output", metavar="OUT", type=Path, required=True, help="folder to write to")
        add("--force", action="store_true", help="replace an earlier result in OUT")
        add("--json", action="store_true", help="print the outcome as JSON")
        add("--workers", metavar="N", type=int, help="threads (default: every usable CPU)")
        module.add_arguments(verb)
    return parser

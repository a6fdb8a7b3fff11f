"""Bring images and volumes into one frame, fast, and say when that has failed."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from pycongeal._align import align, align_many
from pycongeal._align_result import AlignResult
from pycongeal._anchors import Anchors, Located, find_anchors
from pycongeal._bias import BiasResult, remove_bias
from pycongeal._compound import CompoundResult, compound
from pycongeal._congeal import congeal
from pycongeal._congeal_with import congeal_with
from pycongeal._drift import Drift
from pycongeal._funnel import Funnel
from pycongeal._mosaic import mosaic
from pycongeal._mosaic_result import MosaicResult
from pycongeal._one_shot import OneShotClassifier
from pycongeal._result import CongealResult
from pycongeal._signal_result import SignalResult
from pycongeal._signals import congeal_signals
from pycongeal._status import AlignmentError, Status
from pycongeal._stream.lazy import Lazy
from pycongeal._transform import Transform
from pycongeal._warp import warp

if TYPE_CHECKING:
    from pycongeal import io, points

__all__ = [
    "AlignResult",
    "AlignmentError",
    "Anchors",
    "BiasResult",
    "CompoundResult",
    "CongealResult",
    "Drift",
    "Funnel",
    "Lazy",
    "Located",
    "MosaicResult",
    "OneShotClassifier",
    "SignalResult",
    "Status",
    "Transform",
    "align",
    "align_many",
    "compound",
    "congeal",
    "congeal_signals",
    "congeal_with",
    "find_anchors",
    "io",
    "mosaic",
    "points",
    "remove_bias",
    "warp",
]
__version__ = "0.1.0"


def __getattr__(name: str) -> ModuleType:
    if name in ("io", "points"):
        return import_module(f"pycongeal.{name}")
    raise AttributeError(f"module 'pycongeal' has no attribute {name!r}")

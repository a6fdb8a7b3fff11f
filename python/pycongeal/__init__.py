"""Bring images and volumes into one frame, fast, and say when that has failed."""

from typing import TYPE_CHECKING

# The core is loaded at once, so that threadpoolctl finds its OpenMP runtime.
from pycongeal import _core  # noqa: F401
from pycongeal._exports import export as _export

__version__ = "0.1.0"

if TYPE_CHECKING:
    from pycongeal import io as io
    from pycongeal import points as points
    from pycongeal._align import align as align
    from pycongeal._align import align_many as align_many
    from pycongeal._align_result import AlignResult as AlignResult
    from pycongeal._anchors import Anchors as Anchors
    from pycongeal._anchors import Located as Located
    from pycongeal._anchors import find_anchors as find_anchors
    from pycongeal._bias import BiasResult as BiasResult
    from pycongeal._bias import remove_bias as remove_bias
    from pycongeal._compound import CompoundResult as CompoundResult
    from pycongeal._compound import compound as compound
    from pycongeal._congeal import congeal as congeal
    from pycongeal._congeal_with import congeal_with as congeal_with
    from pycongeal._drift import Drift as Drift
    from pycongeal._funnel import Funnel as Funnel
    from pycongeal._mosaic import mosaic as mosaic
    from pycongeal._mosaic_result import MosaicResult as MosaicResult
    from pycongeal._motion import Motion as Motion
    from pycongeal._one_shot import OneShotClassifier as OneShotClassifier
    from pycongeal._result import CongealResult as CongealResult
    from pycongeal._signal_result import SignalResult as SignalResult
    from pycongeal._signals import congeal_signals as congeal_signals
    from pycongeal._status import AlignmentError as AlignmentError
    from pycongeal._status import Status as Status
    from pycongeal._stream.lazy import Lazy as Lazy
    from pycongeal._transform import Transform as Transform
    from pycongeal._warp import warp as warp

_export(
    __name__,
    {
        "_align": ["align", "align_many"],
        "_align_result": ["AlignResult"],
        "_anchors": ["Anchors", "Located", "find_anchors"],
        "_bias": ["BiasResult", "remove_bias"],
        "_compound": ["CompoundResult", "compound"],
        "_congeal": ["congeal"],
        "_congeal_with": ["congeal_with"],
        "_drift": ["Drift"],
        "_funnel": ["Funnel"],
        "_mosaic": ["mosaic"],
        "_mosaic_result": ["MosaicResult"],
        "_motion": ["Motion"],
        "_one_shot": ["OneShotClassifier"],
        "_result": ["CongealResult"],
        "_signal_result": ["SignalResult"],
        "_signals": ["congeal_signals"],
        "_status": ["AlignmentError", "Status"],
        "_stream.lazy": ["Lazy"],
        "_transform": ["Transform"],
        "_warp": ["warp"],
    },
    subpackages=("io", "points"),
)

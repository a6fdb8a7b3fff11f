"""Registration of 2-D and 3-D point sets: scans, landmarks and binding sites."""

from pycongeal.points._clique import Clique, max_clique
from pycongeal.points._icp import Target, icp
from pycongeal.points._index import HashIndex, Hit
from pycongeal.points._ransac import ransac
from pycongeal.points._register import find_instances, register
from pycongeal.points._result import Registration

__all__ = [
    "Clique",
    "HashIndex",
    "Hit",
    "Registration",
    "Target",
    "find_instances",
    "icp",
    "max_clique",
    "ransac",
    "register",
]

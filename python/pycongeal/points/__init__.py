"""Registration of 2-D and 3-D point sets: scans, landmarks and binding sites."""

from typing import TYPE_CHECKING

from pycongeal._exports import export as _export

if TYPE_CHECKING:
    from pycongeal.points._clique import Clique as Clique
    from pycongeal.points._clique import max_clique as max_clique
    from pycongeal.points._icp import Target as Target
    from pycongeal.points._icp import icp as icp
    from pycongeal.points._index import HashIndex as HashIndex
    from pycongeal.points._index import Hit as Hit
    from pycongeal.points._ransac import ransac as ransac
    from pycongeal.points._register import find_instances as find_instances
    from pycongeal.points._register import register as register
    from pycongeal.points._result import Registration as Registration

_export(
    __name__,
    {
        "_clique": ["Clique", "max_clique"],
        "_icp": ["Target", "icp"],
        "_index": ["HashIndex", "Hit"],
        "_ransac": ["ransac"],
        "_register": ["find_instances", "register"],
        "_result": ["Registration"],
    },
)

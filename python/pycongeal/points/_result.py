"""What the calls on point sets return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pycongeal._arrays import Array
from pycongeal._status import Checked, Status
from pycongeal._transform import Transform
from pycongeal.points._inputs import METHODS

_CAUSES = {
    Status.NO_MATCH: "no pose was found at which the sets agree better than chance explains",
    Status.UNDERCONSTRAINED: "other poses fit as well: the points are too few, flat or symmetric",
    Status.NOT_CONVERGED: "the pose was still moving when the search ended",
    Status.TIME_LIMIT: "the time limit ended the search",
}


@dataclass(frozen=True, eq=False, repr=False)
class Registration(Checked):
    """The pose found for one pair of point sets.

    Attributes
    ----------
    status : Status
        Whether the fit was checked and holds, and if not, why.
    best_guess : Transform or None
        The estimate, whatever the status; None if there is none.
    correspondences : ndarray, shape (k, 2)
        Rows of the source and of the target that lie within `tolerance` once aligned. Of a scan,
        one row for each voxel is listed.
    rmse : float
        The root-mean-square distance between those; NaN if there are none.
    overlap : float
        The share of the source, after any thinning, that has a partner.
    information : ndarray or None
        The sum of J' W J over the last matches of ICP; None if ICP did not run. Its parameters act
        on the aligned source, along the target's axes and about `center`: the shifts, then the
        rotations in radians (one in 2-D), then for a similarity the log of the scale.
    center : ndarray or None
        The point that those rotations are about.
    method, model : str
        What found the estimate, and what could change.
    tolerance, voxel_size : float
        As given, or as chosen from the data. The voxel size is 0 if nothing was thinned.
    optimal : bool
        Whether the search proved that no other subset is better.
    """

    status: Status
    best_guess: Transform | None
    correspondences: Array
    rmse: float
    overlap: float
    information: Array | None
    center: Array | None
    method: str
    model: str
    tolerance: float
    voxel_size: float
    optimal: bool

    @classmethod
    def _from_core(cls, fields: dict[str, Any], model: str) -> Registration:
        matrices = fields.pop("matrices")
        guess = None if matrices is None else Transform._trusted(matrices, None)[0]
        fields.update(status=Status(fields["status"]), method=METHODS[fields["method"]])
        return cls(best_guess=guess, model=model, **fields)

    def _failure(self) -> str:
        return f"{self.status.name} (overlap {self.overlap:.0%}): {_CAUSES[self.status]}"

    def __repr__(self) -> str:
        return (
            f"Registration({self.status.name}, overlap={self.overlap:.0%}, rmse={self.rmse:.3g}, "
            f"model={self.model!r}, method={self.method!r})"
        )

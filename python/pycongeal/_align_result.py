"""What `align` returns."""

from __future__ import annotations

from dataclasses import dataclass

from pycongeal._status import Checked, Status
from pycongeal._transform import Transform

_CAUSES = {
    Status.NO_MATCH: "no pose was found at which the images agree; if they do overlap, pass init",
    Status.UNDERCONSTRAINED: "the images are too blank, striped or small to fix the whole pose",
    Status.NOT_CONVERGED: "the pose was still moving when the search ended",
    Status.TIME_LIMIT: "a time limit ended the search",
}


@dataclass(frozen=True, eq=False, repr=False)
class AlignResult(Checked):
    """What `align` found for one pair.

    Attributes
    ----------
    status : Status
        Whether the fit was checked and holds, and if not, why.
    score : float
        How well the aligned images agree in fine detail: a correlation, at most 1.
    best_guess : Transform or None
        The estimate, whatever the status; None if there is none.
    model : str
        What could change, with "auto" resolved.
    method : str
        What found the estimate.
    """

    status: Status
    score: float
    best_guess: Transform | None
    model: str
    method: str

    def _failure(self) -> str:
        return f"{self.status.name} (score {self.score:.2f}): {_CAUSES[self.status]}"

    def __repr__(self) -> str:
        return (
            f"AlignResult({self.status.name}, score={self.score:.3f}, model={self.model!r}, "
            f"method={self.method!r})"
        )

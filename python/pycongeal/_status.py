"""The verdict on an alignment."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import Enum

import numpy as np

from pycongeal._arrays import Array
from pycongeal._transform import Transform


class Status(Enum):
    """Whether an alignment can be trusted, and if not, why.

    Attributes
    ----------
    OK
        The fit was checked and holds.
    NO_MATCH
        No pose was found at which the data agree.
    UNDERCONSTRAINED
        The data leave part of the pose free: they are blank, striped or round.
    NOT_CONVERGED
        The pose was still moving, or was held back by a bound.
    TIME_LIMIT
        A time limit ended the search.
    """

    OK = 0
    NO_MATCH = 1
    UNDERCONSTRAINED = 2
    NOT_CONVERGED = 3
    TIME_LIMIT = 4


def are_ok(status: Iterable[Status]) -> Array:
    """Return whether each is OK."""
    return np.array([one is Status.OK for one in status])


class AlignmentError(RuntimeError):
    """The transform of a failed alignment was asked for."""


class Checked(ABC):
    """A result whose transform can be read only if its fit holds."""

    status: Status
    best_guess: Transform | None

    @property
    def ok(self) -> bool:
        """Whether the fit was checked and holds."""
        return self.status is Status.OK

    @property
    def transform(self) -> Transform:
        """The map from the source to the target; an `AlignmentError` unless `ok`."""
        if self.ok and self.best_guess is not None:
            return self.best_guess
        raise AlignmentError(
            f"{self._failure()}. Test .ok first; .best_guess holds the estimate, if there is one"
        )

    @abstractmethod
    def _failure(self) -> str:
        """Return the status and its cause."""

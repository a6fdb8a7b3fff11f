"""The verdict on an alignment."""

from enum import Enum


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


class AlignmentError(RuntimeError):
    """The transform of a failed alignment was asked for."""

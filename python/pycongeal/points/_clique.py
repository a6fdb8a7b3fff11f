"""The maximum clique of a graph."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array, as_pixels
from pycongeal._options import Progress, positive, thread_count

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# The core's limit, checked here before any copy is made.
_MOST_VERTICES = 65536


@dataclass(frozen=True, eq=False, repr=False)
class Clique:
    """Vertices of a graph that are all joined to one another.

    Attributes
    ----------
    vertices : ndarray of int
        In increasing order.
    optimal : bool
        Whether the search proved that no clique is larger. If not, the time limit ended it.
    """

    vertices: Array
    optimal: bool

    def __repr__(self) -> str:
        return f"Clique(size={len(self.vertices)}, optimal={self.optimal})"


def max_clique(
    adjacency: ArrayLike,
    *,
    time_limit: float | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> Clique:
    """Find a largest clique of an undirected graph, and prove that none is larger.

    Parameters
    ----------
    adjacency : array_like of bool, or of 0 and 1, shape (N, N)
        Symmetric, with up to 65,536 rows. The diagonal is ignored.
    time_limit : float, optional
        In seconds. A search that it ends returns the best clique so far, which is not `optimal`.
    workers : int, optional
        Threads to use; by default every CPU that the process may use. Of several largest cliques,
        the same one is found with any number.
    progress : callable, optional
        Called with a rough estimate of the fraction done.

    Returns
    -------
    Clique

    Notes
    -----
    The problem is NP-hard. Thousands of vertices take milliseconds if one clique stands out, as
    among matches with a consistent subset, but a random graph of 500 vertices and density 0.9 is
    out of reach. A largest clique is usually found long before the proof ends, so give such a
    graph a `time_limit`.

    Examples
    --------
    >>> import pycongeal as pc
    >>> pc.points.max_clique([[0, 1, 0, 0], [1, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0]]).vertices
    array([1, 2, 3])
    """
    vertices, optimal = _core.max_clique(
        _as_adjacency(adjacency),
        time_limit=positive("time_limit", time_limit),
        workers=thread_count(workers),
        progress=progress,
    )
    return Clique(np.array(vertices, np.intp), optimal)


def _as_adjacency(adjacency: ArrayLike) -> Array:
    """Return a square array of bool, copied only if it was of another type."""
    matrix = as_pixels(adjacency, "adjacency")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"adjacency must be square, with a row and a column for each vertex, not {matrix.shape}"
        )
    if len(matrix) > _MOST_VERTICES:
        raise ValueError(
            f"adjacency has {len(matrix)} vertices, and the limit is {_MOST_VERTICES}; "
            "drop those of low degree, or search each connected part by itself"
        )
    if matrix.dtype == bool:
        return matrix
    joined: Array = matrix == 1
    stray = (matrix != 0) ^ joined
    np.fill_diagonal(stray, False)
    if stray.any():
        raise ValueError(
            f"adjacency must hold only 0 and 1, not {matrix.flat[stray.argmax()]}; "
            "edges have no weights, so pass a comparison such as adjacency > 0"
        )
    return joined

"""Finding one set of landmarks in many others."""

from __future__ import annotations

import json
import threading
import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pycongeal import _core
from pycongeal._arrays import Array
from pycongeal._options import Progress, count_of, number, positive, thread_count
from pycongeal._storage import StrPath, load_npz, save_npz
from pycongeal._transform import Transform
from pycongeal.points._inputs import Labels, as_points, label_codes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_MOST_BYTES = 2**33  # 300 million points, which would take 50 GB once indexed.


@dataclass(frozen=True, eq=False, repr=False)
class Hit:
    """The best match of a query in one set.

    Attributes
    ----------
    name : str
        The set's name.
    transform : Transform
        The rigid map from the query's coordinates to the set's.
    rmsd : float
        The root-mean-square distance between the matched points.
    correspondences : ndarray, shape (k, 2)
        Rows of the query and of the set that lie within the tolerance once aligned.
    ok : bool
        Whether the points fix the pose, and random points would seldom give such a hit in an index
        of this size. A part that many sets really share, such as a ring of atoms, is `ok` too.
    """

    name: str
    transform: Transform
    rmsd: float
    correspondences: Array
    ok: bool

    def __repr__(self) -> str:
        pairs = len(self.correspondences)
        return f"Hit({self.name!r}, pairs={pairs}, rmsd={self.rmsd:.3g}, ok={self.ok})"


class _Set(NamedTuple):
    name: str
    points: Array
    codes: Array | None


class HashIndex:
    """Many sets of landmarks, such as whole proteins, in which to look for a site.

    Each point is hashed with its nearest neighbours only, so memory is linear in the points.
    Several threads may add and query at once.

    Parameters
    ----------
    tolerance : float
        How far a matched point may lie from its partner once aligned.

    See Also
    --------
    register : Matches one pair of sets.

    References
    ----------
    .. [1] Lamdan and Wolfson, "Geometric hashing: a general and efficient model-based recognition
       scheme", ICCV 1988.
    """

    def __init__(self, tolerance: float = 1.5) -> None:
        self._tolerance = number("tolerance", tolerance)
        self._core = _core.HashIndex(self._tolerance)
        self._sets: list[_Set] = []
        self._codes: dict[Hashable, int] = {}
        self._adding = threading.Lock()

    @property
    def tolerance(self) -> float:
        """How far a matched point may lie from its partner once aligned."""
        return self._tolerance

    @property
    def names(self) -> list[str]:
        """The names of the sets, in the order of adding."""
        return [one.name for one in self._sets[: len(self)]]

    def __len__(self) -> int:
        return len(self._core)

    def __repr__(self) -> str:
        return f"HashIndex({len(self)} sets, tolerance={self._tolerance:g})"

    def add(
        self, name: str, points: ArrayLike, labels: Labels = None, *, workers: int | None = None
    ) -> None:
        """Add a copy of one set.

        Parameters
        ----------
        name : str
            What its hits are called.
        points : array_like, shape (N, 2) or (N, 3)
            Rows that are not finite are ignored.
        labels : sequence of hashable, optional
            Only points with equal labels may match. Either all sets have labels or none has. To be
            saved, they must be strings, numbers or tuples of them.
        workers : int, optional
            Threads to use; by default every CPU that the process may use.
        """
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, not {type(name).__name__}")
        copy = np.array(as_points(points, "points"), np.float64, order="C")
        with self._adding:
            codes = label_codes(labels, self._codes, len(copy), "labels")
            self._append(_Set(name, copy, codes), workers)

    def _append(self, one: _Set, workers: int | None = None) -> None:
        # It is listed first, since another thread's query may find it as soon as the core has it.
        self._sets.append(one)
        try:
            self._core.add(one.points, one.codes, workers=thread_count(workers))
        finally:
            del self._sets[len(self) :]

    def query(
        self,
        points: ArrayLike,
        labels: Labels = None,
        *,
        min_matched: int | None = None,
        count: int | None = None,
        time_limit: float | None = None,
        workers: int | None = None,
        progress: Progress = None,
    ) -> list[Hit]:
        """Find the best rigid match of `points` in each set.

        Parameters
        ----------
        points : array_like, shape (N, 2) or (N, 3)
            At least 3. Rows that are not finite are ignored.
        labels : sequence of hashable, optional
            Needed if the sets have them.
        min_matched : int, optional
            The pairs that a hit needs, at least 3. By default, 5 more than a third of the query or
            of the set, whichever is smaller, though one point may always be missing: 5 of 6, 8 of
            10, 15 of 30.
        count : int, optional
            The most hits to return.
        time_limit : float, optional
            In seconds.
        workers : int, optional
            Threads to use; by default every CPU that the process may use.
        progress : callable, optional
            Called with the fraction done.

        Returns
        -------
        list of Hit
            Best first: more pairs, then a lower RMSD. A set with no such match is left out.

        Warns
        -----
        RuntimeWarning
            If the search of some set was cut short, so that a hit may be missing.
        """
        query = as_points(points, "points")
        kept = None if count is None else count_of("count", count)
        known: dict[Hashable, int] = {}
        codes = label_codes(labels, known, len(query), "labels")
        if codes is not None:
            # Labels that no set has get negative codes, and stay out of the index.
            shared = [self._codes.get(label, ~code) for label, code in known.items()]
            codes = np.array(shared, np.int32)[codes]
        hits, matrices, unfinished = self._core.query(
            query,
            codes,
            min_matched=0 if min_matched is None else count_of("min_matched", min_matched),
            time_limit=positive("time_limit", time_limit),
            workers=thread_count(workers),
            progress=progress,
        )
        if unfinished:
            warnings.warn(
                f"the search of {self._sets[unfinished[0]].name!r} and {len(unfinished) - 1} other "
                "sets was cut short, so hits may be missing: the time limit passed, or the query's "
                "points are too far apart for sets so large",
                RuntimeWarning,
                stacklevel=2,
            )
        transforms = () if matrices is None else Transform._trusted(matrices[:kept], None)
        return [
            Hit(self._sets[place].name, transform, *fields)
            for (place, *fields), transform in zip(hits, transforms, strict=False)
        ]

    def save(self, path: StrPath) -> None:
        """Write the sets, their labels and the tolerance to an NPZ file."""
        tolerance, labels, sets = self.__getstate__()
        try:
            text = json.dumps(
                {"names": [one.name for one in sets], "labels": labels}, default=np.generic.item
            )
        except TypeError:
            raise TypeError(
                "labels must be strings, numbers or tuples of them to be saved"
            ) from None
        codes = [one.codes for one in sets if one.codes is not None]
        arrays = {
            "tolerance": np.array(tolerance),
            "text": np.frombuffer(text.encode(), np.uint8),
            "sizes": np.array([len(one.points) for one in sets], np.int64),
            "points": np.concatenate([one.points for one in sets] or [np.empty((0, 3))]),
            "codes": np.concatenate(codes or [np.empty(0, np.int32)]),
        }
        save_npz(path, arrays)

    @classmethod
    def load(cls, path: StrPath) -> HashIndex:
        """Read a file that `save` wrote, and index its sets again."""
        index = cls.__new__(cls)
        load_npz(path, lambda fields: index.__setstate__(_parse(fields)), max_bytes=_MOST_BYTES)
        return index

    def __getstate__(self) -> tuple[float, list[Hashable], list[_Set]]:
        with self._adding:
            return self._tolerance, list(self._codes), list(self._sets)

    def __setstate__(self, state: tuple[float, list[Hashable], list[_Set]]) -> None:
        tolerance, labels, sets = state
        HashIndex.__init__(self, tolerance)
        self._codes = {label: code for code, label in enumerate(labels)}
        for one in sets:
            self._append(one)


def _parse(fields: dict[str, Any]) -> tuple[float, list[Hashable], list[_Set]]:
    """Return the state of an index from a file's arrays, or raise ValueError."""
    try:
        text = json.loads(fields["text"].tobytes())
        names, labels = text["names"], [_hashable(label) for label in text["labels"]]
    except RecursionError:
        raise ValueError("the labels are nested too deeply") from None
    points = as_points(fields["points"], "points")
    sizes, codes = (fields[key].astype(np.int64, casting="safe") for key in ("sizes", "codes"))
    if not (
        all(isinstance(name, str) for name in names)
        and sizes.shape == (len(names),)
        and ((sizes > 0) & (sizes <= len(points))).all()
        and sizes.sum() == len(points)
        and codes.shape in ((0,), (len(points),))
        and ((codes >= 0) & (codes < len(set(labels)))).all()
    ):
        raise ValueError("damaged: the names, sizes, points and labels do not agree")
    sets = [
        _Set(name, points[a:b], codes[a:b].astype(np.int32) if len(codes) else None)
        for name, a, b in zip(names, sizes.cumsum() - sizes, sizes.cumsum(), strict=True)
    ]
    return fields["tolerance"].item(), labels, sets


def _hashable(label: Any) -> Hashable:
    """Return a label as it was before JSON turned its tuples into lists."""
    return tuple(map(_hashable, label)) if isinstance(label, list) else label

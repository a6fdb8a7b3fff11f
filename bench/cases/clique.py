"""`points.max_clique` against cliquer, on DIMACS graphs and on association graphs.

The first two contenders both start from DIMACS text. cliquer is a program with one thread: its time
includes starting it, and its memory is not seen.
"""

import re
import shutil
import subprocess
import tempfile
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

import pycongeal as pc
from bench import data, dimacs
from bench.harness import Case

# Of the 24 graphs in the data set, all on which cliquer needs between 10 ms and 10 s.
COMPARED = [
    "brock200_1",
    "brock200_2",
    "brock200_3",
    "brock200_4",
    "C125.9",
    "DSJC500_5",
    "johnson16-2-4",
    "keller4",
    "san200_0.7_1",
    "san200_0.9_1",
    "san1000",
]
# cliquer needs more than 10 s for each of these.
ALONE = [
    "gen200_p0.9_44",
    "MANN_a27",
    "p_hat300-3",
    "p_hat500-3",
    "p_hat700-2",
    "san200_0.9_3",
    "sanr200_0.9",
]


class Graph(NamedTuple):
    text: bytes
    adjacency: np.ndarray
    optimum: int | None


def published(name):
    text = dimacs.text(name)
    return [Graph(text, dimacs.parse(text), dimacs.optimum(name))]


def association(matches, true, tolerance):
    """Matches in a unit cube, joined if they keep their distance. The noise is 0.01 an axis."""
    rng = np.random.default_rng(matches + true)
    source, target = rng.random((2, matches, 3))
    target[:true] = source[:true] + 0.01 * rng.standard_normal((true, 3))
    order = rng.permutation(matches)
    adjacency = squareform(abs(pdist(source[order]) - pdist(target[order])) < tolerance)
    return [Graph(dimacs.unparse(adjacency), adjacency, None)]


def solve(adjacency, threads):
    found = pc.points.max_clique(adjacency, workers=threads)
    assert found.optimal
    return found.vertices


def cliquer(graph, _threads):
    if not shutil.which("cliquer"):
        raise data.MissingDataError("needs the program cliquer, from the Debian package")
    with tempfile.NamedTemporaryFile() as file:
        file.write(graph.text)
        file.flush()
        output = subprocess.check_output(["cliquer", "-u", "-q", "-q", file.name])
    return np.array(re.findall(rb"\d+", output.partition(b":")[2]), int) - 1


def quality(graphs, outputs):
    graph, vertices = graphs[0], outputs[0]
    size = len(vertices)
    if graph.adjacency[np.ix_(vertices, vertices)].sum() != size * (size - 1):
        return "not a clique"
    return f"size {size}" + (f" of {graph.optimum}" if graph.optimum else "")


def summary(measured):
    compared = [rows for name, rows in measured.items() if name in COMPARED]
    if not compared:
        return None
    logs = [np.log(np.divide(rows[1].milliseconds, rows[0].milliseconds)) for rows in compared]
    ratios = [f"({ratio:.1f}x)" for ratio in np.exp(np.mean(logs, axis=0))]
    return [f"Geometric mean of {len(compared)} DIMACS graphs", "cliquer", "", *ratios, ""]


def cases():
    matrix = {"pycongeal, from the matrix": lambda graph, threads: solve(graph.adjacency, threads)}
    everyone = {
        "pycongeal": lambda graph, threads: solve(dimacs.parse(graph.text), threads),
        "cliquer": cliquer,
        **matrix,
    }
    for name in COMPARED:
        yield Case(name, partial(published, name), everyone, quality)
    for name in ALONE:
        yield Case(name, partial(published, name), matrix, quality)
    for matches, true, tolerance in [(1000, 750, 0.05), (1500, 0, 0.09), (5000, 400, 0.04)]:
        name = f"{matches:,} matches, {true} true"
        yield Case(name, partial(association, matches, true, tolerance), everyone, quality)

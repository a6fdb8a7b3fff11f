"""The clique graphs of the second DIMACS challenge, and their text format."""

import csv
import gzip
import re

import numpy as np

from bench import data

SOURCE = "github.com/jamestrimble/max-weight-clique-instances, DIMACS"


def text(name: str) -> bytes:
    return gzip.decompress(data.locate(f"points/dimacs/{name}.clq.gz", SOURCE).read_bytes())


def optimum(name: str) -> int:
    """The published size of the largest clique."""
    with data.locate("points/dimacs/optima.csv", SOURCE).open() as file:
        return next(int(r["clique_number"]) for r in csv.DictReader(file) if r["name"] == name)


def parse(content: bytes) -> np.ndarray:
    """The adjacency matrix of a file with a line "p edge N M", and last the lines "e U V"."""
    size = int(re.search(rb"^p \w+\s+(\d+)", content, re.MULTILINE)[1])
    edges = np.fromstring(content.partition(b"\ne")[2].replace(b"e", b" "), int, sep=" ") - 1
    adjacency = np.zeros((size, size), bool)
    adjacency[edges[::2], edges[1::2]] = True
    return adjacency | adjacency.T


def unparse(adjacency: np.ndarray) -> bytes:
    edges = np.argwhere(np.triu(adjacency, 1)) + 1
    lines = [f"p edge {len(adjacency)} {len(edges)}", *(f"e {u} {v}" for u, v in edges.tolist())]
    return "\n".join([*lines, ""]).encode()

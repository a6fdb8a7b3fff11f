"""`HashIndex` against pyjess on catalytic triads, and each method on planted landmarks.

pyjess has one thread, and its structures are loaded beforehand, as ours are indexed.
"""

import csv
import gzip
from collections import Counter
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyjess

import pycongeal as pc
from bench import data, landmarks
from bench.harness import Case

TRIAD = {
    "ser": ["CB", "OG"],
    "his": ["CG", "ND1", "CD2", "CE1", "NE2"],
    "asp": ["CG", "OD1", "OD2"],
}


class Structure(NamedTuple):
    points: np.ndarray
    labels: list[str]
    residues: np.ndarray
    atoms: np.ndarray
    triad: dict[str, str]
    """The true residues as "chain:number", or empty."""
    molecule: pyjess.Molecule


@cache
def structures() -> dict[str, Structure]:
    folder = data.locate("points/proteins", "the Protein Data Bank")
    found = {}
    for row in csv.DictReader((folder / "triads.csv").read_text().splitlines()):
        cloud = pc.io.read_points(folder / row["file"])
        fields = cloud.attributes
        residues = [
            f"{c}:{n}" for c, n in zip(fields["chain"], fields["residue_number"], strict=True)
        ]
        # Some files have junk after the last column that pyjess needs.
        lines = gzip.decompress((folder / row["file"]).read_bytes()).decode().splitlines()
        atoms = [line[:66] for line in lines if line.startswith(("ATOM", "HETATM", "ENDMDL"))]
        found[row["file"][:4]] = Structure(
            cloud.points,
            fields["label"].tolist(),
            np.array(residues),
            fields["atom_name"],
            {role: row[role] for role in TRIAD if row[role]},
            pyjess.Molecule.loads("\n".join(atoms) + "\n", format="pdb"),
        )
    return found


def build(tolerance, threads=1):
    index = pc.points.HashIndex(tolerance)
    for name, one in structures().items():
        index.add(name, one.points, one.labels, workers=threads)
    return index


class Query(NamedTuple):
    points: np.ndarray
    labels: list[str]
    index: pc.points.HashIndex
    jess: pyjess.Jess


def queries(tolerance):
    """Chymotrypsin's triad in three poses."""
    one, index, rng = structures()["4cha"], build(tolerance), np.random.default_rng(0)
    rows = np.concatenate(
        [
            np.flatnonzero((one.residues == one.triad[role]) & np.isin(one.atoms, names))
            for role, names in TRIAD.items()
        ]
    )
    labels, found = [one.labels[row] for row in rows], []
    for _ in range(3):
        points = landmarks.random_pose(rng, 3)(one.points[rows])
        atoms = [
            pyjess.TemplateAtom(
                chain_id=one.residues[row].split(":")[0],
                residue_number=int(one.residues[row].split(":")[1]),
                **dict(zip("xyz", point, strict=True)),
                residue_names=[label[:3]],
                atom_names=["OD1", "OD2"] if "OD" in label else [str(one.atoms[row])],
            )
            for row, point, label in zip(rows, points, labels, strict=True)
        ]
        found.append(Query(points, labels, index, pyjess.Jess([pyjess.Template(atoms)])))
    return found


# Each contender returns its hits as (structure, what gives their residues), best first.


def with_index(query, threads, min_matched=None):
    hits = query.index.query(query.points, query.labels, min_matched=min_matched, workers=threads)
    return [(hit.name, hit) for hit in hits]


def with_pyjess(query, _threads):
    hits = [
        (name, hit)
        for name, one in structures().items()
        for hit in query.jess.query(one.molecule, 2, 2, 2, ignore_chain="residues", best_match=True)
    ]
    return sorted(hits, key=lambda hit: hit[1].rmsd)


def pairwise(query, threads):
    search = partial(pc.points.register, tolerance=query.index.tolerance, workers=threads)
    hits = [
        (
            name,
            search(query.points, one.points, source_labels=query.labels, target_labels=one.labels),
        )
        for name, one in structures().items()
    ]
    return sorted(hits, key=lambda hit: (-len(hit[1].correspondences), hit[1].rmse))


def is_triad(name, hit):
    one = structures()[name]
    if isinstance(hit, pyjess.Hit):
        found = {f"{atom.chain_id}:{atom.residue_number}" for atom in hit.atoms(transform=False)}
    else:
        found = set(one.residues[hit.correspondences[:, 1]])
    # A second copy of the protein has the same numbers in other chains.
    return {one.split(":")[1] for one in found} == {one.split(":")[1] for one in one.triad.values()}


def ranking(_inputs, outputs):
    true = sum(bool(one.triad) for one in structures().values())
    right = min(sum(is_triad(*hit) for hit in hits[:true]) for hits in outputs)
    return f"{right} of the first {true} hits are triads, with the right residues"


def planted(count, dims, **options):
    return lambda: [
        landmarks.plant(np.random.default_rng(k), count, dims, **options) for k in range(10)
    ]


def with_method(method, model, problem, threads):
    return pc.points.register(*problem[:2], method=method, model=model, workers=threads)


def outcomes(inputs, outputs):
    counts = Counter(
        len(problem.pairs) > 0 and bool(problem.error(found.transform) < 0.5)
        for problem, found in zip(inputs, outputs, strict=True)
        if found.ok
    )
    return f"{counts[True]} of {len(inputs)} right, {counts[False]} wrong but ok"


def cases():
    for tolerance in (1.5, 2.0):
        contenders = {
            "HashIndex.query": with_index,
            "the same, min_matched=10": partial(with_index, min_matched=10),
            "the same, min_matched=6": partial(with_index, min_matched=6),
            "pyjess": with_pyjess,
            "20 calls of register": pairwise,
        }
        name = f"triad in 20 structures, tolerance {tolerance}"
        yield Case(name, partial(queries, tolerance), contenders, ranking)
    yield Case(
        "index of 20 structures",
        lambda: [sum(len(one.points) for one in structures().values())],
        {"HashIndex.add": lambda _, threads: build(1.5, threads)},
        lambda inputs, _: f"{inputs[0]:,} atoms",
    )

    large = ["hashing", "ransac", "hough"]
    for count, dims, overlap, cropped, model, methods in [
        (16, 3, 0.75, False, "rigid", ["clique", "exhaustive", *large]),
        (2000, 3, 0.5, True, "rigid", large),
        (2000, 3, 0.5, False, "rigid", large),
        (2000, 2, 0.5, False, "rigid", large),
        (2000, 2, 0.5, True, "similarity", ["ransac", "hough"]),
        (2000, 3, 0.0, False, "rigid", ["hashing"]),
        (100_000, 3, 0.5, True, "rigid", ["hashing"]),
    ]:
        shared = f"{overlap:.0%} shared, {'cropped' if cropped else 'scattered'}"
        yield Case(
            f"{count:,} points in {dims}-D, {model}, {shared if overlap else 'unrelated'}",
            planted(count, dims, overlap=overlap, noise=0.05, model=model, cropped=cropped),
            {method: partial(with_method, method, model) for method in methods},
            outcomes,
        )

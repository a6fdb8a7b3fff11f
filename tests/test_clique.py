import _thread
import pickle
import threading

import numpy as np
import pytest

from bench import data, dimacs
from pycongeal.points import max_clique


def symmetric(matrix):
    upper = np.triu(matrix, 1)
    return upper | upper.T


def random_graph(size, density, seed=0):
    return symmetric(np.random.default_rng(seed).random((size, size)) < density)


def is_clique(adjacency, vertices):
    among = adjacency[np.ix_(vertices, vertices)] | np.eye(len(vertices), dtype=bool)
    return among.all() and (np.diff(vertices) > 0).all()


def proved_size(adjacency, **options):
    found = max_clique(adjacency, **options)
    assert found.optimal
    assert is_clique(adjacency, found.vertices)
    return len(found.vertices)


def clique_number(adjacency):
    """By listing every maximal clique (Bron and Kerbosch 1973, with a pivot)."""
    rows = [sum(1 << int(v) for v in np.flatnonzero(row)) for row in adjacency]

    def largest(candidates):
        if not candidates:
            return 0
        best, todo = 0, candidates & ~rows[candidates.bit_length() - 1]
        while todo:
            v = todo.bit_length() - 1
            best = max(best, 1 + largest(candidates & rows[v]))
            todo, candidates = todo ^ 1 << v, candidates ^ 1 << v
        return best

    return largest((1 << len(rows)) - 1)


def join(parts, rng):
    """Every vertex joined to all of the other parts, so that the clique numbers add. Shuffled."""
    ends = np.cumsum([len(part) for part in parts])
    whole = np.ones((ends[-1], ends[-1]), bool)
    for part, end in zip(parts, ends, strict=True):
        whole[end - len(part) : end, end - len(part) : end] = part
    order = rng.permutation(len(whole))
    return whole[np.ix_(order, order)]


@pytest.mark.parametrize(
    ("most", "density"), [(700, 0.03), (260, 0.15), (130, 0.3), (70, 0.5), (45, 0.75), (36, 0.92)]
)
def test_agrees_with_enumeration(most, density):
    for seed, size in enumerate(np.random.default_rng(most).integers(1, most, 25)):
        graph = random_graph(size, density, seed)
        assert proved_size(graph) == clique_number(graph)


@pytest.mark.parametrize("seed", range(30))
def test_clique_numbers_add_when_graphs_are_joined(seed):
    rng = np.random.default_rng(seed)
    parts = [
        random_graph(rng.integers(5, 25), rng.uniform(0.7, 0.95), 100 * seed + i) for i in range(9)
    ]
    assert proved_size(join(parts, rng)) == sum(map(clique_number, parts))


@pytest.mark.parametrize(
    ("size", "density", "planted"), [(200, 0.7, 21), (400, 0.5, 15), (1000, 0.25, 11)]
)
def test_finds_a_clique_hidden_among_vertices_of_low_degree(size, density, planted):
    # Neither a greedy nor a local search is drawn to it, so the proof must come upon it.
    for seed in range(3):
        rng = np.random.default_rng(seed)
        hidden = rng.choice(size, planted, replace=False)
        chance = np.full((size, size), density)
        chance[hidden] = chance[:, hidden] = density - 2 * planted / size * (1 - density)
        chance[np.ix_(hidden, hidden)] = 1
        assert proved_size(symmetric(rng.random(chance.shape) < chance)) >= planted


def test_finds_the_consistent_matches():
    rng = np.random.default_rng(0)
    source, target = rng.random((2, 1500, 2)) @ [1, 1j]
    target[:400] = 1j * source[:400] + 0.004 * rng.standard_normal((400, 2)) @ [1, 1j]
    graph = abs(abs(source - source[:, None]) - abs(target - target[:, None])) < 0.015
    found = max_clique(graph)
    assert found.optimal
    assert is_clique(graph, found.vertices)
    assert len(found.vertices) > 300
    assert (found.vertices < 400).mean() > 0.99


@pytest.mark.parametrize(
    "name", ["brock200_2", "brock200_4", "C125.9", "keller4", "MANN_a27", "p_hat300-3", "san1000"]
)
def test_reaches_the_published_optimum(name):
    try:
        graph = dimacs.parse(dimacs.text(name))
    except data.MissingDataError as error:
        pytest.skip(str(error))
    assert proved_size(graph) == dimacs.optimum(name)


@pytest.mark.parametrize("size", [0, 1, 2, 63, 64, 65, 128])
def test_edgeless_and_complete_graphs(size):
    assert proved_size(np.zeros((size, size), bool)) == min(size, 1)
    assert proved_size(np.ones((size, size), bool)) == size


def test_a_huge_clique_needs_no_deep_stack():
    found = max_clique(np.broadcast_to(True, (20_000, 20_000)))
    assert found.optimal
    assert np.array_equal(found.vertices, np.arange(20_000))


def test_a_huge_clique_that_needs_a_search():
    # Five vertices in a ring hold a clique of two, but need three colours.
    ring = np.roll(np.eye(5, dtype=bool), 1, 0)
    parts = [ring | ring.T] * 5 + [np.zeros((2, 2), bool)] * 1500
    assert proved_size(join(parts, np.random.default_rng(0))) == 2 * 5 + 1500


@pytest.mark.parametrize(("size", "density"), [(150, 0.88), (350, 0.5), (1300, 0.2)])
def test_any_number_of_threads_finds_the_same_clique(size, density):
    graph = random_graph(size, density)
    alone, *others = (max_clique(graph, workers=n).vertices for n in (1, 2, 5))
    assert all(np.array_equal(alone, other) for other in others)


@pytest.mark.parametrize("seconds", [1e-9, 0.05])
def test_a_time_limit_gives_the_best_so_far(seconds):
    graph = random_graph(600, 0.9)
    found = max_clique(graph, time_limit=seconds)
    assert not found.optimal
    assert is_clique(graph, found.vertices)
    assert len(found.vertices) > 25


def test_ctrl_c_stops_the_search():
    graph = random_graph(600, 0.9)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        max_clique(graph)


def test_progress_rises_to_one():
    fractions = []
    max_clique(random_graph(500, 0.5), progress=fractions.append, workers=1)
    assert fractions == sorted(fractions)
    assert 0 <= fractions[0] <= fractions[-1] == 1


def test_any_strides_type_and_diagonal():
    graph = random_graph(150, 0.4)
    expected = max_clique(graph).vertices
    for same in [
        np.asfortranarray(graph),
        graph.repeat(2, 0).repeat(3, 1)[::2, ::3],
        graph[::-1, ::-1].copy()[::-1, ::-1],
        graph | np.eye(150, dtype=bool),
        (graph * np.uint8(128)).view(bool),
        graph.astype(">i4"),
        graph + np.diag(np.full(150, np.nan)),
        graph.tolist(),
    ]:
        assert np.array_equal(max_clique(same).vertices, expected)


@pytest.mark.parametrize(("i", "j"), [(0, 1), (3, 149), (140, 70), (149, 148)])
def test_an_edge_that_runs_one_way_is_refused(i, j):
    graph = random_graph(150, 0.5)
    graph[i, j] ^= True
    with pytest.raises(ValueError, match=rf"{min(i, j)} and {max(i, j)} .*adjacency \| adjacency"):
        max_clique(graph)


@pytest.mark.parametrize(
    ("adjacency", "options", "error", "words"),
    [
        (np.ones((3, 2), bool), {}, ValueError, "square"),
        (np.ones(3, bool), {}, ValueError, "square"),
        ([[0, 0.5], [0.5, 0]], {}, ValueError, "only 0 and 1, not 0.5"),
        ([[0, np.nan], [np.nan, 0]], {}, ValueError, "only 0 and 1"),
        ([["a"]], {}, TypeError, "adjacency"),
        (np.broadcast_to(1.0, (70_000, 70_000)), {}, ValueError, "limit is 65536"),
        ([[0]], {"time_limit": 0}, ValueError, "time_limit"),
        ([[0]], {"workers": 0}, ValueError, "workers"),
    ],
)
def test_bad_input_is_refused(adjacency, options, error, words):
    with pytest.raises(error, match=words):
        max_clique(adjacency, **options)


def test_the_result_is_brief_and_can_be_pickled():
    found = pickle.loads(pickle.dumps(max_clique(np.ones((3, 3), bool))))
    assert repr(found) == "Clique(size=3, optimal=True)"
    assert found.vertices.tolist() == [0, 1, 2]

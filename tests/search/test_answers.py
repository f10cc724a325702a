"""Searches against brute force and against problems whose answers are known."""

import itertools
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment

import mpt
from mpt.search import exhaustive
from tests.search.problems import WEIGHTS, all_values, best_value, matrix_of, planted_torus, random_rows, value_of


@pytest.fixture(params=["enumerated", "searched"])
def route(request, monkeypatch):
    if request.param == "searched":
        monkeypatch.setattr(exhaustive, "MOST_SITES", 1)
        monkeypatch.setattr(exhaustive, "MOST_SITES_LEFT", 1)
    monkeypatch.setattr(exhaustive, "_AT_ONCE", 2**9)
    return request.param


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("kind", ["maxcut", "ising", "qubo"])
def test_small_problems_match_brute_force(kind, weights, route):
    endings = set()
    for seed, density in enumerate([0.1, 0.3, 0.5, 0.8, 1.0, 1.0]):
        rows = random_rows(np.random.default_rng(seed), 13, weights, density, fields=kind != "maxcut")
        found = mpt.solve(matrix_of(rows, 13), kind, seed=seed, maximize=seed % 2 == 1)
        exact = pytest.approx(best_value(kind, rows, 13, seed % 2 == 1), rel=1e-14, abs=0)
        assert (found.value, value_of(kind, rows, found.state)) == (exact, exact)
        assert list(found.state) == list(range(13))
        endings.add(found.stopped)
    assert ("repeated" in endings) == (route == "searched") or weights == "spread"  # where removal leaves nothing


@pytest.mark.parametrize("kind", ["ising", "qubo"])
def test_several_states_are_distinct_and_in_order(kind, route):
    rows = random_rows(np.random.default_rng(1), 12, "whole", 0.9)
    found = mpt.solve(matrix_of(rows, 12)[:11, :11], kind, states=6, seed=1)
    assert [value for value, _ in found.states] == all_values(kind, rows, 11)[:6].tolist()
    assert all(value == value_of(kind, rows, state) for value, state in found.states)
    assert len({tuple(state.values()) for _, state in found.states}) == 6


def test_a_cut_and_its_mirror_image_are_one_state(route):
    found = mpt.solve(nx.cycle_graph(5), "maxcut", states=5, seed=1)
    cuts = {frozenset(edge for edge in nx.cycle_graph(5).edges if x[edge[0]] != x[edge[1]]) for _, x in found.states}
    assert [len(cut) for cut in cuts] == [4] * 5


@pytest.mark.parametrize("seed", range(3))
def test_costs_decide_an_assignment_under_huge_penalties(seed):
    costs, penalty = np.random.default_rng(seed).integers(1, 30, (6, 6)), 3e7
    same_line = np.kron(np.eye(6), np.ones((6, 6))) + np.kron(np.ones((6, 6)), np.eye(6))
    found = mpt.solve(penalty * (same_line - 4 * np.eye(36)) + np.diag(costs.ravel()), "qubo", seed=seed)
    assert found.value + 12 * penalty == costs[linear_sum_assignment(costs)].sum()


def test_choosing_four_of_thirty_under_a_huge_penalty():
    gains = np.triu(np.random.default_rng(0).normal(size=(30, 30)))
    choices = np.array(list(itertools.combinations(range(30), 4)))
    exact = gains[choices[:, :, None], choices[:, None]].sum(axis=(1, 2)).min()
    found = mpt.solve(gains + 1e6 * (1 - 8 * np.eye(30)), "qubo", seed=1)
    assert found.value + 16e6 == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize(("side", "dimensions"), [(40, 2), (10, 3)])
def test_a_large_planted_state_is_found(side, dimensions):
    bonds = planted_torus(np.random.default_rng(1), side, dimensions)
    found = mpt.solve(bonds, "ising", seed=1)
    assert (found.value, found.stopped) == (-sum(map(abs, bonds.values())), "repeated")


def test_a_tree_needs_no_search():
    tree = nx.random_labeled_tree(300, seed=1)
    found = mpt.solve(tree, "maxcut")
    assert (found.value, found.stopped) == (299, "proved")


def test_values_are_exact():
    assert mpt.solve({(0, 1): 2**60, (1, 2): 2**20 + 1}, "maxcut").value == 2**60 + 2**20 + 1
    weights = {(0, 0): -1e9, (1, 1): -0.1, (2, 2): -0.2, (3, 3): -0.7}
    assert mpt.solve(weights, "qubo").value == float(sum(map(Fraction, weights.values())))


def test_every_kind_of_object_gives_one_answer():
    graph = nx.relabel_nodes(nx.petersen_graph(), lambda node: ("node", node))
    matrix = nx.to_numpy_array(graph)
    sources = graph, matrix, np.triu(matrix).tolist(), sparse.csr_array(matrix), dict.fromkeys(graph.edges, 1)
    assert [mpt.solve(source, "maxcut").value for source in sources] == [12] * 5
    assert nx.cut_size(graph, [node for node, side in mpt.solve(graph, "maxcut").state.items() if side > 0]) == 12
    for form in np.array, sparse.coo_array, sparse.dia_matrix:
        assert mpt.solve(form(np.array([[1, -3], [-1, 2]])), "qubo").value == -1


def test_a_data_frame_keeps_its_labels():
    frame = pytest.importorskip("pandas").DataFrame([[-1, 0], [0, 0]], index=["a", "b"], columns=["a", "b"])
    assert mpt.solve(frame, "qubo").state == {"a": 1, "b": 0}
    with pytest.raises(mpt.InputError, match="same distinct labels"):
        mpt.solve(frame[["b", "a"]], "qubo")


@pytest.mark.parametrize("kind", ["maxcut", "ising", "qubo"])
@pytest.mark.parametrize("states", [1, 3])
def test_problems_without_weights(kind, states):
    assert mpt.solve(np.zeros((30, 30)), kind, states=states, seed=1).value == 0
    assert mpt.solve({}, kind, states=states).state == {}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (np.eye(2), {"problem": None}, "does not say what its problem is"),
        (np.eye(2), {"problem": "max-cut"}, "did you mean 'maxcut'"),
        (np.ones((2, 3)), {}, "square"),
        ([[np.nan]], {}, "finite"),
        ({(0, 1): "a"}, {}, "real number"),
        ({0: 1}, {}, "pairs"),
        ([[1e-300]], {}, "scale them up"),
        (nx.DiGraph([(0, 1)]), {"problem": "maxcut"}, "directed"),
        (np.eye(2), {"states": 0}, "states must be"),
        (np.eye(2), {"seed": -1}, "seed must be"),
        (np.eye(2), {"max_time": np.nan}, "max_time must be"),
        (np.eye(2), {"target": "low"}, "target must be"),
    ],
)
def test_mistakes_are_named(source, options, message):
    with pytest.raises(mpt.InputError, match=message):
        mpt.solve(source, **{"problem": "qubo"} | options)

"""Cluster moves against exact answers. Local sweeps are switched off, so that they can hide nothing."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mpt
from mpt.kernels import bits
from mpt.kernels.cache import inline
from mpt.kernels.step import Step
from mpt.models.base import LOCAL, Move
from mpt.models.ising import batch, graph_clusters, tile_clusters
from mpt.tempering.loop import idle
from tests.sampling import Enumeration, bonds_of, estimates, results, simulation, worst_deviation
from tests.support import ising

LIMIT = 4.5
MOVES = ["wolff", "swendsen-wang"]
LADDER = [1.8, 2.6, 4.0]


@pytest.fixture(autouse=True)
def no_sweeps(monkeypatch):
    monkeypatch.setitem(batch.MOVES, LOCAL, lambda kernel, _: Move(Step(idle), kernel.stream_states))


def deviation(move, bonds, couplings, fields, ladder=LADDER, **model):
    run = {"clusters": move, "sweeps": 40_000, "warmup": 0, "sweeps_per_round": 1}
    running = simulation(ising(ladder=ladder, run=run, **model))
    sample = results(running)
    couplings = sample.disorder.get("couplings", couplings)
    states = Enumeration(running.plan.system.sites, bonds, couplings, fields, ladder)
    return worst_deviation(estimates(sample.measurements, running.plan.system.observables), states.means())


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize(
    ("lattice", "size", "coupling", "field", "kernel"),
    [
        ("square", [4, 4], 1.0, 0, "auto"),
        ("square", [3, 5], -1.0, 0.4, "auto"),
        ("square", [2, 7], "bimodal", 0.3, "auto"),
        ("triangular", [3, 4], -0.7, 0, "auto"),
        ("square", [4, 3], "gaussian", -0.3, "auto"),
        ("triangular", [3, 4], -0.7, 0, "general"),
    ],
)
def test_lattices_match_enumeration(move, lattice, size, coupling, field, kernel):
    model = {"lattice": lattice, "size": size, "coupling": coupling, "field": field, "kernel": kernel}
    assert deviation(move, bonds_of(lattice, size)[0], coupling, field, **model) < LIMIT


def weights(scale=1.0):
    random = np.random.default_rng(4)
    matrix = np.triu(random.normal(size=(10, 10)) * (random.random((10, 10)) < 0.5))
    matrix[[0, 1, 5], [1, 2, 6]] = scale * np.array([1, -0.2, -1])
    return matrix


def graph_deviation(move, matrix, ladder=LADDER):
    bonds = np.argwhere(np.triu(matrix, 1))
    return deviation(move, bonds, matrix[*bonds.T], matrix.diagonal(), ladder, graph=matrix, sign=-1)


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("scale", [1, 1e6])
def test_a_graph_with_mixed_signs_and_fields_matches_enumeration(move, scale):
    assert graph_deviation(move, weights(scale)) < LIMIT


def test_stiff_bonds_within_stiff_bonds_match_enumeration(monkeypatch):
    monkeypatch.undo()  # only the stiff spins have cluster moves
    assert graph_deviation("auto", weights(400)) < LIMIT
    assert graph_deviation("none", weights(400)) > 2 * LIMIT


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("size", [[9, 20], [130, 67]])
def test_many_tiles_match_the_exact_solution(move, size):
    rounds = 4_000_000 // math.prod(size) + 2000
    run = {"clusters": move, "sweeps": rounds, "warmup": 320, "sweeps_per_round": 1}
    running = simulation(ising(size=size, ladder=[2.2], run=run))
    energy = running.plan.model.spec.exact().energy(np.array([2.2]))
    assert (
        worst_deviation(estimates(results(running).measurements, running.plan.system.observables), {"energy": energy})
        < LIMIT
    )


@pytest.mark.parametrize(
    "model",
    [
        {"lattice": "cubic", "size": [5, 9, 6], "field": 0.02},
        {"lattice": "honeycomb", "size": [7, 12], "coupling": -2.5},
        {"lattice": "triangular", "size": [17, 10], "coupling": "bimodal", "negative_share": 0.1},
        {"lattice": "chain", "size": 150, "coupling": 4.0},
    ],
)
def test_tiles_and_neighbour_lists_agree(model):
    found = []
    for kernel in "auto", "general":
        run = {"clusters": "wolff", "sweeps": 30_000, "warmup": 2000, "sweeps_per_round": 1}
        running = simulation(ising(ladder=[4.0], run=run, kernel=kernel, **model))
        found.append(estimates(results(running).measurements, running.plan.system.observables))
    for name in "energy", "magnetization_squared":
        (first, one), (second, other) = (each[name] for each in found)
        assert abs(first - second) < LIMIT * np.hypot(one, other)


def test_a_wrong_bond_probability_fails(monkeypatch):
    def wrong(strength):
        return -math.expm1(-1.9 * strength)

    square = {"size": [4, 4]}
    monkeypatch.setattr(tile_clusters, "bond_probability", wrong)
    assert deviation("wolff", bonds_of("square", [4, 4])[0], 1.0, 0, **square) > 2 * LIMIT
    right = graph_clusters._Graph
    monkeypatch.setattr(graph_clusters, "_Graph", lambda *data: right(*data)._replace(betas=0.95 * data[2]))
    assert deviation("swendsen-wang", bonds_of("square", [4, 4])[0], 1.0, 0, kernel="general", **square) > 2 * LIMIT


@inline
def _both_ways(_, words, found):
    word, mask = words[0], words[1]
    found[0], found[1] = bits.extract(word, mask), bits.gather_bits(word, mask)
    found[2], found[3] = bits.deposit(word, mask), bits.scatter_bits(word, mask)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**64 - 1), st.integers(0, 2**64 - 1))
def test_bits_move_alike_with_and_without_their_instructions(word, mask):
    found, places = np.zeros(4, np.uint64), [place for place in range(64) if mask >> place & 1]
    Step(_both_ways, words=np.array([word, mask], np.uint64), found=found)()
    gathered = sum((word >> place & 1) << index for index, place in enumerate(places))
    scattered = sum((word >> index & 1) << place for index, place in enumerate(places))
    assert found.tolist() == [gathered, gathered, scattered, scattered]


def test_cluster_moves_are_refused_where_there_are_none():
    values = {"model": {"kind": "lennard-jones", "atoms": 3, "radius": 2}, "ladder": {"temperatures": [1]}}
    with pytest.raises(mpt.InputError, match="needs a model with cluster moves"):
        mpt.run(values | {"run": {"sweeps": 10, "clusters": "wolff"}}, False)
    with pytest.raises(mpt.InputError, match="single moves only"):
        mpt.run(ising(run={"protocol": "sabo2008", "exchange": "random-pair", "clusters": "wolff"}), False)

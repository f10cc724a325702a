"""The pieces of a search, each against a plain calculation."""

import itertools

import numpy as np
import pytest

from mpt.search.crossover import take_gains
from mpt.search.lanes import LANES, LIMITS, Lanes
from mpt.search.reduction import reduce
from mpt.search.terms import make_terms
from tests.search.problems import WEIGHTS, all_values, planted_torus, random_rows, value_of


def terms_of(rows, sites):
    bonds = np.array([row for row in rows if row[0] != row[1]], float).reshape(-1, 3)
    fields = np.zeros(sites)
    for i, j, w in rows:
        fields[i] += w * (i == j)
    return make_terms(bonds[:, :2], bonds[:, 2].copy(), fields, 0.0)


def energies_of(terms, states):
    return terms.constant + states @ terms.fields + (states[:, terms.edges].prod(axis=2) * terms.bonds).sum(axis=1)


@pytest.mark.parametrize("weights", WEIGHTS)
def test_removal_keeps_energies_and_a_ground_state(weights):
    removed = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        rows = random_rows(random, 11, weights, random.uniform(0.1, 0.6), fields=seed % 2 == 1)
        reduced = reduce(terms_of(rows, 11))
        states = np.array(list(itertools.product([-1, 1], repeat=reduced.terms.sites)), np.int8)
        energies, close = energies_of(reduced.terms, states), 1e-14 * sum(abs(row[2]) for row in rows)
        expanded = np.array([reduced.expand(state) for state in states], float)
        assert energies == pytest.approx(value_of("ising", rows, expanded.T), rel=0, abs=close)
        assert energies.min() == pytest.approx(all_values("ising", rows, 11)[0], rel=0, abs=close)
        removed += 11 - reduced.terms.sites
    assert removed > 100


@pytest.mark.parametrize("dtype", LIMITS)
@pytest.mark.parametrize("hub", [1, 127, 40_000])
def test_lanes_of_every_width_never_climb_at_zero_temperature(dtype, hub):
    """A local field that wrapped round would push its spin uphill."""
    random = np.random.default_rng(hub)
    unit = 2 ** max(int(np.ceil(np.log2(hub / LIMITS[dtype]))), 0)  # so that rounding loses nothing
    rows = [(i, j, w * unit) for i, j, w in random_rows(random, 40, "unit", 0.3)]
    rows.append((39, 0, hub // unit * unit - 30 * unit * (hub > 1)))
    terms = terms_of(rows, 40)
    lanes = Lanes(terms)
    lanes.use(dtype)
    lanes.scramble(random)
    energies = [lanes.energies()]
    for _ in range(8):
        lanes.sweep(np.zeros(1))
        energies.append(lanes.energies())
    assert (np.diff(energies, axis=0) <= 0).all()
    assert (energies[-1] < energies[0]).all()
    states = np.array([lanes.spins(lane) for lane in range(LANES)], float)
    assert energies[-1].tolist() == value_of("ising", rows, states.T).tolist()


@pytest.mark.parametrize("leaves", [127, 128, 300])
def test_the_hub_of_a_star_with_equal_weights_follows_its_leaves(leaves):
    lanes = Lanes(terms_of([(0, leaf + 1, -1.0) for leaf in range(leaves)], leaves + 1))
    lanes.resolve(0.0)
    lanes.scramble(np.random.default_rng(1))
    lanes.sweep(np.zeros(3))
    assert (lanes.energies() == -leaves).all()


@pytest.mark.parametrize("dtype", LIMITS)
def test_lanes_feel_the_temperature(dtype):
    """Free spins in a field of 1 at T = 1 have the energy -tanh(1) each."""
    lanes = Lanes(terms_of([(i, i, 1.0) for i in range(500)], 500))
    lanes.use(dtype)
    lanes.scramble(np.random.default_rng(1))
    means = [lanes.sweep(np.ones(5)) or lanes.energies().mean() / 500 for _ in range(200)]
    assert np.mean(means) == pytest.approx(-np.tanh(1), abs=0.01)


def test_crossover_takes_the_good_regions_of_both_states():
    bonds = planted_torus(np.random.default_rng(2), 12)
    terms = terms_of([(*pair, w) for pair, w in bonds.items()], 144)
    ground = np.ones(144, np.int8)
    for (i, j), w in sorted(bonds.items(), key=lambda item: max(item[0])):
        ground[max(i, j)] = -np.sign(w) * ground[min(i, j)]
    first, second = ground.copy().reshape(12, 12), ground.copy().reshape(12, 12)
    first[1:4, 1:5] *= -1
    second[6:10, 7:9] *= -1
    before = energies_of(terms, first.reshape(1, -1))[0]
    gain = take_gains(terms, first.ravel(), -second.ravel(), 0.0)
    assert before - gain == energies_of(terms, first.reshape(1, -1))[0] == -sum(map(abs, bonds.values()))

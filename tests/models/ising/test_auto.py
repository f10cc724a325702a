"""With default settings: clusters where they pay, none where they don't, and the right answer."""

import numpy as np
import pytest
from scipy import sparse

import mpt
from mpt.models.spins.rates import CLUSTERS
from mpt.presentation.tables import summary
from tests.sampling import bonds_of, finish, saved, simulation
from tests.support import ising

CRITICAL = 2.269185


def run(sweeps=2000, **values):
    return mpt.run(ising(run={"sweeps": sweeps, "warmup": 10_000}, **values), output=False)


def assert_agrees(estimate, exact):
    assert (abs(estimate.mean - exact) <= 4 * estimate.error).all()


@pytest.mark.parametrize("coupling", [1.0, -1.0])
def test_only_rungs_near_the_critical_point_get_clusters(coupling):
    rates = run(size=128, coupling=coupling, ladder=[0.5, 2.1, CRITICAL, 2.6, 10.0]).moves["wolff"]
    assert (rates > 0).tolist() == [False, False, True, False, False]


def test_a_ferromagnet_given_as_a_graph_gets_them_too():
    rows = np.arange(64**2).reshape(64, 64)
    ends = np.tile(rows.ravel(), 2), np.r_[np.roll(rows, 1, 0).ravel(), np.roll(rows, 1, 1).ravel()]
    matrix = sparse.coo_array((np.ones(2 * 64**2), ends))
    rates = run(graph=matrix + matrix.T, sign=-1, ladder=[1.5, CRITICAL, 4.0]).moves["wolff"]
    assert (rates > 0).all()


@pytest.mark.parametrize("warmup", [0, 10_000])
def test_the_ordered_parts_of_a_graph_turn_on_their_own(warmup):
    cliques = np.kron(np.eye(2), np.triu(np.full((100, 100), 0.05), 1))
    values = ising(graph=cliques, sign=-1, ladder=[1.0], run={"sweeps": 20_000, "warmup": warmup})
    found = [mpt.run(values | {"seed": seed}, output=False)["magnetization_squared"] for seed in range(6)]
    assert [estimate.mean[0] for estimate in found] == pytest.approx([0.5] * 6, abs=0.015)
    # Controls make no clusters that don't pay, so those that start with the cliques opposed can withhold the error.
    with_errors = [estimate for estimate in found if np.isfinite(estimate.error[0])]
    assert with_errors
    for estimate in with_errors:
        assert_agrees(estimate, 0.5)


def test_trial_clusters_do_not_hide_a_weak_field_below_the_critical_point():
    results = [run(seed=seed, size=64, field=1e-4, ladder=[1.5]) for seed in range(30)]
    assert {np.sign(result["magnetization"].mean[0]) for result in results} == {-1, 1}
    for result in results:
        assert "depend on the start" in result.warnings[0] and np.isnan(result["magnetization"].error)


def test_small_lattices_and_glasses_get_none():
    assert run(size=20).moves == run(size=64, coupling="bimodal").moves == run(coupling="gaussian").moves == {}
    bonds = bonds_of("square", (6, 6))[0]
    matrix = sparse.coo_array((np.random.default_rng(1).normal(size=72), np.sort(bonds).T), shape=(36, 36))
    assert run(graph=matrix, sign=1, ladder=[0.2, 0.6, 1.5]).moves == {}


def test_small_first_clusters_do_not_start_a_flood_of_huge_ones():
    for seed in range(12):
        values = ising(seed=seed, size=256, ladder=[CRITICAL], run={"sweeps": 10, "warmup": 320})
        assert saved(finish(simulation(values)))["counted_wolff"][0, CLUSTERS] < 500


def test_a_large_critical_lattice():
    result = run(100_000, seed=9, size=512, ladder=[CRITICAL])
    assert result.warnings == []
    assert_agrees(result["heat_capacity"], 3.22288)
    assert_agrees(result["binder"], 0.6107)


@pytest.mark.parametrize("seed", [9, 1])
def test_reweighting_to_the_critical_point(seed):
    result = run(100_000, seed=seed, size=256, ladder={"t_min": 2.25, "t_max": 2.30})
    assert_agrees(result.at(CRITICAL)["heat_capacity"], 2.87977)


def test_a_short_warm_up_does_not_make_stiff_bonds_look_stuck():
    dimers = np.diag(np.resize([40.0, 0.5], 11), 1) + 0.3 * np.eye(12)
    for seed in range(4):
        values = ising(seed=seed, graph=dimers, sign=1, ladder=[2.0], run={"sweeps": 30_000, "warmup": 100})
        assert mpt.run(values, output=False).warnings == []


def test_a_stiff_bond(tmp_path):
    (tmp_path / "graph.txt").write_text("1 2 -100\n1 1 1\n2 3 -1\n3 4 1\n4 5 -1\n5 6 1\n")
    result = run(200_000, graph=str(tmp_path / "graph.txt"), sign=1, ladder={"t_min": 0.5, "t_max": 5})
    assert result.warnings == []
    for name, exact in ("energy", -16.8311), ("magnetization", -0.0708):
        assert abs(result[name].mean[-1] - exact) < 4 * result[name].error[-1] + 5e-5


def dimers(coupling):
    bonds = [{"from": 0, "to": 1, "offset": [0], "coupling": coupling}, {"from": 1, "to": 0, "offset": [1]}]
    return {"lattice": None, "cell": {"vectors": [[1]], "sites": [[0], [0.5]], "bonds": bonds}}


@pytest.mark.parametrize(("coupling", "size"), [(50.0, 6), (-50.0, 6), (50.0, 128)])
def test_a_cell_s_stiff_dimers_turn_as_the_spins_of_a_chain(coupling, size):
    result = run(20_000, size=size, ladder=[2.0, 3.0], **dimers(coupling))
    t = np.tanh(1 / result.temperatures)
    assert result.warnings == []
    assert_agrees(result["energy"], -(50 + (t + t ** (size - 1)) / (1 + t**size)) / 2)


def test_stiff_second_neighbours_make_two_giant_spins():
    result = run(20_000, lattice="chain", size=12, coupling=[1.0, 50.0], ladder=[5.0, 10.0])
    assert_agrees(result["energy"], -50 - np.tanh(12 / result.temperatures))


def test_sublattices_that_no_bond_joins_order_on_their_own():
    for seed in range(3):
        assert_agrees(run(40_000, seed=seed, size=12, coupling=[0, 1.0], ladder=[0.5])["magnetization_squared"], 0.5)


def test_the_islands_of_a_diluted_magnet_turn_in_the_cold():
    result = run(lattice="chain", size=64, boundary="open", dilution=0.3, samples=12, ladder=[0.1])
    present = (sample.disorder["present"] for sample in result.runs[0].samples(False))
    islands = [np.bincount((1 - each).cumsum(), each) for each in present]
    exact = np.array([(sizes**2).sum() / 64**2 for sizes in islands])
    assert (result.samples.observables["magnetization_squared"][:, 0] / exact).mean() == pytest.approx(1, abs=0.15)


def test_a_lattice_that_strong_bonds_hold_together_needs_no_clusters():
    assert run(size=8, coupling=[1.0, 0.01]).moves == run(size=8, dilution=0.2).moves == {}
    assert run(size=8, **dimers(2.0)).moves == {}


def test_the_summary_names_every_move():
    facts = dict(summary(run(size=6, ladder=[2.0, 3.0], **dimers(50.0))))
    assert "wolff" in facts["Clusters"] and "stiff bonds" in facts["Clusters"]

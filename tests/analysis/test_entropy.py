"""The absolute entropy is right or absent, and says how to get it."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp

import mpt
from mpt.analysis.anchor import bridged, judge
from mpt.cli import main
from mpt.config import parse_input
from mpt.errors import InputError
from mpt.models.base import InfiniteTemperature, System
from mpt.models.ising import cumulants
from mpt.models.spins.disorder import hamiltonian
from tests.support import ising

POTTS = f"{Path(__file__).parents[2]}/inputs/potts.py:Potts"


def even(t_min, t_max, count):
    return (1 / np.linspace(1 / t_min, 1 / t_max, count)).tolist()


def run(ladder, sweeps=20_000, options=None, output=False, **model):
    return mpt.run(ising(ladder=ladder, run={"sweeps": sweeps} | (options or {}), **model), output)


def random_graph(seed, sites=10):
    random = np.random.default_rng(seed)
    return np.triu(random.normal(size=(sites, sites)) * (random.random((sites, sites)) < 0.5))


def all_energies(weights):
    spins = 1.0 - 2 * (np.arange(2 ** len(weights))[:, None] >> np.arange(len(weights)) & 1)
    return np.einsum("si,ij,sj->s", spins, np.triu(weights, 1), spins) + spins @ weights.diagonal()


def enumerated(energies, temperatures):
    """The entropy, the energy and its variance."""
    logs = -np.outer(1 / np.array(temperatures), energies)
    shares = np.exp(logs := logs - logsumexp(logs, axis=1, keepdims=True))
    return -(shares * logs).sum(axis=1), shares @ energies, shares @ energies**2 - (shares @ energies) ** 2


def solved(result):
    log_z, slope, _ = result.runs[0].header.input.model.exact().derivatives(1 / result.temperatures).T
    return (log_z - slope / result.temperatures) / result.sites


def assert_right(result, exact, within):
    entropy = result["entropy"]
    assert (abs(entropy.mean - exact) < 4 * entropy.error).all()
    assert entropy.error.max() < within


def graph_cumulants(weights):
    edges = np.argwhere(np.triu(weights, 1))
    return cumulants.energy_cumulants(len(weights), edges, -weights[*edges.T], -weights.diagonal())


@pytest.mark.parametrize("dense", [0, 128])
def test_cumulants_match_enumeration(dense, monkeypatch):
    for name, value in ("_ALWAYS_DENSE", dense), ("_DENSE_SITES", dense), ("_PATHS_AT_ONCE", 50):
        monkeypatch.setattr(cumulants, name, value)
    two, three, four = (np.mean(all_energies(random_graph(1)) ** power) for power in (2, 3, 4))
    assert graph_cumulants(random_graph(1)) == pytest.approx((0, two, three, four - 3 * two**2))


@pytest.mark.parametrize(
    "model",
    [
        {"lattice": "triangular", "size": [2, 23], "field": 0.3},
        {"lattice": "kagome", "size": 12, "coupling": [-1, 0.4, 0.2]},
        {"lattice": "square", "size": 14, "boundary": ["open", "periodic"]},
    ],
)
def test_a_large_lattice_has_the_cumulants_of_all_its_bonds(model):
    spec = parse_input(ising(**model)).model.resolved(1)
    system = spec.build().system
    whole = cumulants.energy_cumulants(system.sites, spec.bonded.edges(), *hamiltonian(spec, {})[:2])
    assert spec.infinite_temperature(system, {}, {}).cumulants == pytest.approx(whole)


def test_a_huge_complete_graph_has_only_a_variance():
    spec = parse_input(ising(lattice="complete", size=5000, field=0.5)).model.resolved(1)
    known = spec.infinite_temperature(System(5000, {}), {}, {})
    assert known.cumulants == pytest.approx((0, 4999 / 10_000 + 1250), rel=1e-9)


@pytest.mark.parametrize("order", [2, 3, 4])
def test_the_bound_holds_wherever_an_anchor_is_accepted(order):
    temperatures = np.geomspace(0.1, 30, 60)
    for weights in map(random_graph, range(20)):
        known = InfiniteTemperature(10 * np.log(2), graph_cumulants(weights)[:order])
        entropy, energy, variance = enumerated(all_energies(weights), temperatures)
        readings = bridged(known, temperatures, energy, variance)
        bounds = np.array([judge(known, *each, np.inf).bound for each in zip(readings, temperatures, strict=True)])
        assert np.isfinite(bounds[-1]) and not (abs(readings[:, 0] - entropy) > bounds).any()


def test_errors_are_calibrated_from_frozen_rungs_up():
    scaled = []
    for seed in range(30):
        result = run([0.1, 0.5, 1.7, 2.2, 2.8, 4, 8], 10_000, size=8, seed=seed)
        for each in result, result.at([1.0, 2.5]):
            scaled += [*((each["entropy"].mean - solved(each)) / each["entropy"].error)]
    assert np.isfinite(scaled).mean() > 0.9
    assert 0.7 < np.sqrt(np.nanmean(np.square(scaled))) < 1.3


def test_a_large_lattice_needs_no_hotter_ladder_and_derive_keeps_the_bound():
    result = run([3.5], size=64)
    assert_right(result, solved(result), 1e-3)
    assert result.entropy_anchor.bound[0] > 0.5 * result["entropy"].error[0]
    assert result.derive(lambda means: 2 * means["entropy"]).error == pytest.approx(2 * result["entropy"].error)


@pytest.mark.parametrize("top", [0.3, 2.3, 3.0])
def test_a_low_ladder_gets_advice_that_works_and_no_warning(top, tmp_path, capsys):
    low = run({"t_min": 0.2, "t_max": top, "count": 10}, size=8, output=tmp_path / "low.h5")
    assert np.isnan(low["entropy"].mean).all() and not low.warnings
    assert main(["analyze", str(tmp_path / "low.h5"), "--json"]) == 0
    t_max = json.loads(capsys.readouterr().out)["entropy_anchor"]["needs_t_max"]
    assert main(["analyze", str(tmp_path / "low.h5")]) == 0
    table, errors = capsys.readouterr()
    assert f"reaches T = {t_max:g}" in table and "S/N" not in table and not errors
    high = run({"t_min": 0.2, "t_max": t_max}, size=8)
    assert t_max < 15 and high.entropy_anchor.note is None
    assert_right(high, solved(high), 5e-3)


def test_each_side_of_a_gap_needs_its_own_anchor():
    result = run([1.0, 4.0, 4.2, 1000], size=32)
    assert result.reweighter.gaps.tolist() == [True, False, True]
    assert np.isnan(result["entropy"].mean[0]) and "between T = 1 and 4;" in result.entropy_anchor.note
    assert_right(hot := result.at([4.0, 4.1, 1000]), solved(hot), 1e-3)


def test_a_rung_in_doubt_takes_the_error_bars_of_colder_ones():
    result = run(even(1.9, 5, 30), 2000, {"clusters": "none"}, size=48)
    doubted = np.flatnonzero(np.isnan(result["energy"].error))
    assert np.isfinite(result["energy"].error[0]) and np.isfinite(result["entropy"].mean).all()
    assert np.isnan(result["entropy"].error[: doubted[-1] + 1]).all()


@pytest.mark.parametrize("method", ["parallel-tempering", "simulated-tempering"])
def test_a_graph_in_fields(method):
    weights = random_graph(3)
    result = run(even(0.4, 12, 8), 100_000, {"method": method}, graph=weights, sign=1, field=0.2)
    assert_right(result, enumerated(all_energies(weights - 0.2 * np.eye(10)), result.temperatures)[0] / 10, 0.01)


@pytest.mark.parametrize("at", [None, [1.1, 3.0]])
def test_a_campaign_counts_the_sites_that_are_present(at, tmp_path):
    model = {"lattice": "chain", "size": 9, "coupling": "gaussian", "dilution": 0.3, "random_field": 0.5}
    run(even(0.8, 8, 5), output=tmp_path / "run.h5", samples=12, **model)
    result, exact = mpt.load(tmp_path / "run.h5", at=at), []
    for sample in result.runs[0].samples(histograms=False):
        bonds, there = sample.disorder["couplings"], sample.disorder["present"] > 0
        weights = np.diag(bonds[:-1], 1) + np.diag(bonds[-1:], 8) + np.diag(sample.disorder["fields"])
        exact.append(enumerated(all_energies(-weights[there][:, there]), result.temperatures)[0] / 9)
    assert result.samples.observables["entropy"] == pytest.approx(np.array(exact), abs=0.012)
    assert result["entropy"].error == pytest.approx(np.std(exact, axis=0, ddof=1) / 12**0.5, rel=0.1)


def test_a_campaign_on_a_low_ladder_gets_advice():
    result = run([1.0, 1.3], coupling="bimodal", samples=3)
    assert np.isnan(result.samples.observables["entropy"]).all() and 4 < result.entropy_anchor.needs_t_max < 10


def test_the_potts_example():
    spins = (np.arange(3**9)[:, None] // 3 ** np.arange(9) % 3).reshape(-1, 3, 3)
    energies = -sum((spins == np.roll(spins, 1, axis)).sum(axis=(1, 2)) for axis in (1, 2))
    values = {"seed": 1, "model": {"kind": POTTS, "size": 3}, "run": {"sweeps": 40_000}}
    t_max = mpt.run(values | {"ladder": {"temperatures": [0.2]}}, False).entropy_anchor.needs_t_max
    result = mpt.run(values | {"ladder": {"temperatures": even(0.5, t_max, 7)}}, False)
    assert result.system.infinite_temperature.cumulants == pytest.approx((energies.mean(), energies.var()))
    assert_right(result, enumerated(energies, result.temperatures)[0] / 9, 0.01)


class TwoLevels(mpt.Model):
    sites, log_states = 16, 16 * np.log(2)

    def initial(self, rng):
        return np.zeros(16)

    def energy(self, state):
        return 1e9 + state.sum()

    def sweep(self, state, beta, rng):
        before = state.sum()
        state[:] = [rng.random() < 1 / (1 + np.exp(beta)) for _ in state]
        return state.sum() - before


def own(model, temperatures):
    values = {"sweeps": 2000, "warmup": 10, "sweeps_per_round": 1}
    return mpt.run({"seed": 1, "model": model, "ladder": {"temperatures": temperatures}, "run": values}, False)


@pytest.mark.parametrize("known", [(), (1e9 + 8, 4)])
def test_the_number_of_states_is_enough(known):
    model = TwoLevels()
    model.energy_cumulants = known
    result = own(model, [0.7, 1.2, 4.0])
    assert_right(result, enumerated(np.array([0.0, 1.0]), result.temperatures)[0], 0.005)


class WithInertStates(TwoLevels):
    def disorder(self, rng):
        return {"log_states": [TwoLevels.log_states + 16 * rng.integers(9)]}


def test_each_sample_may_state_its_own():
    ladder, run = {"temperatures": [4.0]}, {"sweeps": 300, "warmup": 10, "sweeps_per_round": 1}
    values = {"seed": 1, "model": {"kind": WithInertStates(), "samples": 4}, "ladder": ladder, "run": run}
    result = mpt.run(values, False)
    inert = [(sample.disorder["log_states"][0] - TwoLevels.log_states) / 16 for sample in result.runs[0].kept]
    assert len(set(inert)) > 1
    assert result.samples.observables["entropy"][:, 0] - inert == pytest.approx(0.6854, abs=0.01)


@pytest.mark.parametrize("top", [0.02, 0.12, 0.2, 0.8])
def test_a_frozen_rung_does_not_pass_for_a_hot_one(top):
    assert np.isnan(own(TwoLevels(), [top])["entropy"].mean)


@pytest.mark.parametrize("given", [{"log_states": -1}, {"log_states": "many"}, {"energy_cumulants": [1.0]}])
def test_bad_statements_are_refused(given):
    vars(model := TwoLevels()).update(given)
    with pytest.raises(InputError, match="TwoLevels needs a log_states above 0"):
        own(model, [1.0])

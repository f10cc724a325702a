"""An error bar is right, or absent: runs that look calm and are wrong, and runs that must keep theirs."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

import mpt
from mpt.analysis.series import judge_series
from mpt.presentation.tables import summary
from tests.sampling import Enumeration, bonds_of
from tests.support import ising

CRITICAL = 2.269185
POTTS = f"{Path(__file__).parents[2]}/inputs/potts.py:Potts"
STIFF_BOND = "1 2 -100\n1 1 1\n2 3 -1\n3 4 1\n4 5 -1\n5 6 1\n"


@pytest.fixture
def run():
    """With local moves only, since clusters would cure most of these."""
    return lambda values: mpt.run(values | {"run": values["run"] | {"clusters": "none"}}, output=False)


def written(tmp_path, text):
    (tmp_path / "graph.txt").write_text(text)
    return str(tmp_path / "graph.txt")


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def has_no_errors(result):
    return all(np.isnan(estimate.error).all() for estimate in result.observables.values())


def assert_agrees(estimate, exact):
    assert (abs(estimate.mean - exact) <= 4 * estimate.error + 1e-9).all()


def potts(size, ladder, sweeps, q=10):
    model = {"kind": POTTS, "q": q, "size": size}
    return {"seed": 1, "model": model, "ladder": ladder, "run": {"sweeps": sweeps, "warmup": 2000}}


@pytest.mark.parametrize("seed", [5, 9, 12])
def test_a_large_critical_lattice_run_too_briefly(run, seed):
    result = run(ising(seed=seed, size=512, ladder=[CRITICAL], run={"sweeps": 100_000, "warmup": 10_000}))
    assert warned(result, "too short") and has_no_errors(result)
    assert np.isnan(result.derive(lambda means: means["magnetization_squared"][0]).error)
    assert np.isnan(result.density_of_states().log_g.error).all()


@pytest.mark.parametrize(("size", "limits", "seed"), [(256, (2.25, 2.30), 9), (512, (2.266, 2.272), 1)])
def test_neither_a_discard_nor_reweighting_restores_error_bars(run, size, limits, seed):
    ladder = {"t_min": limits[0], "t_max": limits[1]}
    result = run(ising(seed=seed, size=size, ladder=ladder, run={"sweeps": 100_000, "warmup": 10_000}))
    assert warned(result, "too short") and has_no_errors(result.at(CRITICAL))
    assert all(np.isnan(peak.height.error) for peak in result.peaks.values())


def test_a_derived_value_that_mixes_rungs_has_no_error_if_one_of_them_has_none(run):
    result = run(ising(size=128, ladder=[CRITICAL, 4.0, 5.0], run={"sweeps": 5000, "warmup": 1000}))

    def has_errors(function):
        return np.isfinite(result.derive(function).error).tolist()

    assert has_errors(lambda means: means["energy"] / means["heat_capacity"]) == [False, True, True]
    assert has_errors(lambda means: means["energy"] - means["energy"][0]) == [False, False, False]
    assert has_errors(lambda means: np.gradient(means["energy"])) == [False, False, True]


def test_a_slow_observable_takes_the_error_bars_of_a_fast_one():
    fast, noise = np.random.default_rng(1).normal(size=(2, 1024, 50))
    slow = lfilter([1], [1, -0.99], noise, axis=0)
    sums = np.stack([np.ones_like(fast), fast, fast**2, slow], axis=-1)
    assert (judge_series(sums[..., :3], np.zeros(50), {}, 1).adequacy > 1).all()
    judged = judge_series(sums, np.zeros(50), {"slow": ()}, 1)
    assert (judged.adequacy < 1).all() and set(judged.slowest) == {"slow"}


def test_a_long_discard_leaves_no_error_bars_unless_it_is_asked_for(run):
    result = run(ising(size=256, ladder=[2.32], run={"sweeps": 6000, "warmup": 0, "sweeps_per_round": 1}))
    assert result.discarded_sweeps > 6000 / 16 and result.warnings and has_no_errors(result)


def test_a_stiff_bond(run, tmp_path):
    values = ising(graph=written(tmp_path, STIFF_BOND), sign=1, ladder={"t_min": 0.5, "t_max": 5})
    result = run(values | {"run": {"sweeps": 200_000}})
    assert warned(result, "depend on the start") and has_no_errors(result) and has_no_errors(result.at(2))


@pytest.mark.parametrize("field", [0, 0.2])
def test_stiff_bonds_that_the_averages_of_a_large_graph_hardly_show(run, field):
    bonds = np.ones(299)
    bonds[[50, 200]] = 100
    values = ising(graph=np.diag(bonds, 1), sign=-1, field=field, ladder=[3.0])
    assert warned(run(values), "depend on the start")
    values["model"]["graph"] = np.diag(bonds.clip(max=2), 1)
    assert run(values).warnings == []


@pytest.mark.parametrize(("warmup", "sweeps"), [(200, 2000), (0, 2000), (0, 700)])
def test_a_weak_field_below_the_critical_point(run, warmup, sweeps):
    options = {"ladder": [1.5], "run": {"warmup": warmup, "sweeps": sweeps}}
    weak, strong = (run(ising(size=32, field=field, **options)) for field in (1e-4, 0.05))
    assert warned(weak, "depend on the start") and has_no_errors(weak)
    assert strong.warnings == [] and strong["magnetization"].error > 0


@pytest.mark.parametrize(
    "model", [{"size": 128}, {"size": 6}, {"lattice": "honeycomb", "size": 32}, {"lattice": "chain", "size": 500}]
)
def test_controls_leave_cold_rungs_their_error_bars(run, model):
    for seed in range(4):
        result = run(ising(seed=seed, ladder=[0.1], **model))
        assert result.warnings == [] and result["energy"].error == 0 and result["abs_magnetization"].mean == 1


def test_a_lone_glassy_rung(run):
    result = run(ising(size=8, coupling="gaussian", ladder=[0.1]))
    assert warned(result, "depend on the start") and has_no_errors(result)


def test_a_campaign_of_frozen_samples(run):
    glasses = {"lattice": "cubic", "size": 6, "coupling": "bimodal", "samples": 20}
    cold, hot = (run(ising(ladder=[at], run={"warmup": 10_000, "sweeps": 1000}, **glasses)) for at in (0.5, 2.0))
    assert warned(cold, "depend on the start") and has_no_errors(cold) and has_no_errors(cold.at(0.5))
    assert hot.warnings == [] and hot["energy"].error > 0


def test_replicas_that_never_melt(run):
    result = run(potts(32, {"method": "linear", "t_min": 0.7, "t_max": 0.704, "count": 4}, 20_000))
    assert warned(result, "depend on the start") and has_no_errors(result)


def test_a_first_order_transition_that_blocks_the_ladder(run):
    result = run(potts(32, {"t_min": 0.69, "t_max": 0.72}, 100_000))
    assert result.first_order.passages == 0 and np.isnan(result.first_order.latent_heat.error)
    assert result.first_order.latent_heat.mean == pytest.approx(0.696, abs=0.02)
    assert result.peaks == {} and warned(result, "between T = 0.7005 and 0.7075")
    assert not warned(result, "0.69 and")
    assert np.isnan(result["energy"].error[1:3]).all()


def test_two_phases_that_mix_give_the_latent_heat(run):
    result = run(potts(8, {"method": "linear", "t_min": 0.69, "t_max": 0.78, "count": 4}, 200_000))
    found = result.first_order
    assert result.warnings == [] and found.passages > 100 and "heat_capacity" in result.peaks
    # The infinite lattice's is 0.696, and small ones lie a little above.
    assert 0.696 < found.latent_heat.mean < 0.85 and 0 < found.latent_heat.error < 0.02
    assert found.temperature.mean == pytest.approx(0.7012 / (1 - 0.7012 * np.log(10) / 0.696 / 64), abs=0.006)
    assert "latent heat" in dict(summary(result))["Two phases"] and "first_order" in result.to_dict()


@pytest.mark.parametrize("size", [3, 4, 6, 16, 48])
def test_a_continuous_transition_has_no_latent_heat(run, size):
    for ladder in [1.0, 1.3], [2.0, 2.2, 2.3, 2.4, 3.0]:
        assert run(ising(size=size, ladder=ladder, run={"sweeps": 20_000})).first_order is None


def test_a_few_stray_energies_of_a_short_run_are_no_second_phase(run):
    for seed in range(30):
        assert run(ising(seed=seed, size=64, ladder=[2.1], run={"warmup": 100})).first_order is None


def glass(copies, size=3, **more):
    return ising(size=size, coupling="gaussian", field=1.0, ladder=[1.5, 3.0], run={"copies": copies} | more)


@pytest.mark.parametrize("copies", [4, 5])
def test_connected_correlations_in_a_field_match_enumeration(run, copies):
    result = run(glass(copies, sweeps=100_000))
    bonds, cells = bonds_of("square", (3, 3))
    for each in result, result.at(2.0):
        states = Enumeration(9, bonds, result.runs[0].first.disorder["couplings"], 1.0, each.temperatures)
        means = states.weights @ states.spins
        connected = (states.correlations() - means[:, :, None] * means[:, None, :]) ** 2
        uniform = connected.sum(axis=(1, 2)) / 9
        wave = (connected * np.cos(2 * np.pi / 3 * (cells[:, None, 0] - cells[:, 0]))).sum(axis=(1, 2)) / 9
        assert_agrees(each["spin_glass_susceptibility"], uniform)
        assert_agrees(each["overlap_xi_over_length"], np.sqrt(uniform / wave - 1) / (6 * np.sin(np.pi / 3)))
    assert result.warnings == []


def test_a_paramagnet_in_a_field_shows_no_order(run):
    small, large = (run(glass(4, size, sweeps=10_000) | {"ladder": {"temperatures": [3.0]}}) for size in (8, 32))
    assert large["spin_glass_susceptibility"].mean == pytest.approx(small["spin_glass_susceptibility"].mean, rel=0.2)
    assert_agrees(large["overlap_binder"], 0)


@pytest.mark.parametrize("samples", [1, 3])
def test_fewer_than_four_copies_in_a_field_give_none(run, samples):
    values = glass(3)
    values["model"]["samples"] = samples
    result = run(values)
    for name in "spin_glass_susceptibility", "overlap_binder", "overlap_xi_over_length":
        assert np.isnan(result[name].mean).all()
    assert warned(result, "run.copies = 4")


def pinned(tmp_path, weight, **options):
    text = f"1 1 {weight}\n" + "".join(f"{site} {site + 1} 1\n" for site in range(1, 8))
    return ising(graph=written(tmp_path, text), sign=-1, ladder=[0.5, 3.0], run={"sweeps": 100_000} | options)


@pytest.mark.parametrize("weight", [1e9, 1e12])
def test_a_pinned_spin(run, tmp_path, weight):
    result = run(pinned(tmp_path, weight, target_energy=-weight - 7.5))
    for each in result, result.at(1.0):
        betas = 1 / each.temperatures
        assert_agrees(each["heat_capacity"], 7 / 8 * (betas / np.cosh(betas)) ** 2)
        assert_agrees(each["energy"], -(weight + 7 * np.tanh(betas)) / 8)
        assert (each["energy"].error > 1e-4).all()
    assert result.warnings == [] and result.lowest_energy == -weight - 7
    assert result.density_of_states().energy[:2].tolist() == [-weight - 7, -weight - 5]


def test_energies_that_doubles_cannot_hold_are_refused(run, tmp_path):
    with pytest.raises(mpt.InputError, match="double precision"):
        run(pinned(tmp_path, 1e17))


def test_a_first_energy_far_from_the_rest_gives_no_error_bars(run, tmp_path):
    results = []
    for seed in range(24):
        values = pinned(tmp_path, 1e11, warmup=0, sweeps_per_round=1, sweeps=20_000) | {"seed": seed}
        values["model"]["start"] = "random"
        results.append(run(values)["heat_capacity"])
    assert any(np.isnan(found.error[0]) for found in results)
    assert all(np.isnan(found.error[0]) or abs(found.mean[0] - 0.24728) <= 4 * found.error[0] for found in results)


class Level(mpt.Model):
    """An exponential energy, drawn afresh in each sweep: C = 1."""

    sites, observables = 1, ("root",)

    def __init__(self, constant=0.0, least=0.0):
        self.constant, self.least = constant, least

    def initial(self, rng):
        return np.ones(1)

    def energy(self, state):
        return self.constant + state[0]

    def sweep(self, state, beta, rng):
        before, state[0] = state[0], rng.exponential() / beta
        return state[0] - before

    def root(self, state):
        return np.sqrt(state[0]) if state[0] >= self.least else np.nan


class DoubleWell(mpt.Model):
    sites, observables, step_size = 1, ("place",), 0.1

    def initial(self, rng):
        return np.ones(1)

    def energy(self, state):
        return 100 * (state[0] ** 2 - 1) ** 2

    def sweep(self, state, beta, rng, step):
        new = state + rng.uniform(-step, step)
        cost = self.energy(new) - self.energy(state)
        if beta * cost > rng.exponential():
            return 0.0, 0
        state[:] = new
        return cost, 1

    def place(self, state):
        return state[0]


@pytest.mark.parametrize("warmup", [0, 500])
def test_a_deep_double_well_with_small_steps(run, warmup):
    values = {"seed": 1, "model": DoubleWell(), "ladder": {"temperatures": [1.0]}}
    result = run(values | {"run": {"sweeps": 3000, "warmup": warmup}})
    assert warned(result, "depend on the start") and has_no_errors(result)


def level(**parameters):
    run = {"sweeps": 5000, "warmup": 100, "sweeps_per_round": 1}
    return {"seed": 1, "model": Level(**parameters), "ladder": {"temperatures": [1.0, 2.0]}, "run": run}


def test_a_constant_in_a_users_energy(run):
    result = run(level(constant=1e12))
    for each in result, result.at(1.5):
        assert_agrees(each["heat_capacity"], 1)
        assert_agrees(each["energy"], 1e12 + each.temperatures)
    with pytest.raises(mpt.InputError, match="constant term"):
        run(level(constant=1e13))


def test_a_ragged_tail_is_no_second_phase(run):
    for seed, sweeps in itertools.product(range(20), (30, 70, 300)):
        assert run(level() | {"seed": seed, "run": {"sweeps": 10 * sweeps, "warmup": 0}}).first_order is None


def test_an_observable_that_is_not_always_finite_is_named(run):
    result = run(level(least=0.01))
    assert warned(result, "root was not always finite") and np.isnan(result["root"].mean).all()
    assert_agrees(result["heat_capacity"], 1)

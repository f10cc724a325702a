"""Real runs against exact answers, and the verdict on good and bad ones."""

import itertools

import numpy as np
import pytest

import mpt
from mpt.analysis.density import Density
from tests.support import ising

DEMO = {"t_min": 0.1, "t_max": 10.0, "count": 21}


@pytest.fixture
def run(tmp_path):
    names = itertools.count()
    return lambda **values: mpt.run(ising(**values), output=tmp_path / f"{next(names)}.h5")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    values = ising(size=20, ladder=DEMO, run={"sweeps": 100_000, "warmup": 10_000})
    return mpt.run(values, output=tmp_path_factory.mktemp("demo") / "run.h5")


def assert_agrees(estimate, exact):
    assert (abs(estimate.mean - exact) <= 4 * estimate.error + 1e-9).all()


def assert_exact(result):
    thermo = result.runs[0].header.input.model.exact()
    for name in "energy", "heat_capacity":
        assert_agrees(result[name], getattr(thermo, name)(result.temperatures) / result.sites)
    return thermo


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def paths(*results):
    return [result.runs[0].path for result in results]


def test_demo_is_exact_and_has_no_warning(demo):
    thermo = assert_exact(demo)
    assert demo.warnings == [] and demo.discarded_sweeps == 0
    assert [demo[name].error[0] for name in ("energy", "heat_capacity", "binder")] == [0, 0, 0]
    log_z = thermo.log_z(demo.temperatures)
    entropy = log_z + thermo.energy(demo.temperatures) / demo.temperatures
    assert_agrees(demo["free_energy_difference"], (log_z[0] - log_z) / 400)
    assert_agrees(demo["entropy_difference"], (entropy - entropy[0]) / 400)


def test_reweighting_and_the_peak(demo):
    thermo = assert_exact(demo.at(np.linspace(0.1, 10, 100)))
    grid = np.linspace(2.2, 2.4, 2001)
    heights = thermo.heat_capacity(grid) / 400
    assert_agrees(demo.peaks["heat_capacity"].temperature, grid[heights.argmax()])
    assert_agrees(demo.peaks["heat_capacity"].height, heights.max())
    for temperature in 0.09, 11, -1, np.nan:
        with pytest.raises(mpt.InputError, match="cannot reweight"):
            demo.at(temperature)


def test_any_function_gets_the_jackknife_error(demo):
    found = demo.derive(lambda m: 1 - m["magnetization_fourth"] / 3 / m["magnetization_squared"] ** 2)
    assert found.error == pytest.approx(demo["binder"].error)
    assert demo.derive(lambda m: 2 * m["entropy_difference"]).error == pytest.approx(
        2 * demo["entropy_difference"].error
    )
    with pytest.raises(KeyError):
        demo.derive(lambda m: m["absent"])


def test_rare_excitations_get_honest_errors(run):
    for seed in range(5):
        assert_exact(run(seed=seed, size=8, ladder=np.geomspace(0.4, 2.5, 20).tolist()))


def test_slopes_correlation_length_and_density_of_states_match_enumeration(run):
    spins = (1 - 2 * (np.arange(2**16)[:, None] >> np.arange(16) & 1)).reshape(-1, 4, 4)
    energy = -sum((spins * np.roll(spins, 1, axis)).sum(axis=(1, 2)) for axis in (1, 2))
    m, wave = abs(spins.mean(axis=(1, 2))), abs(spins.mean(axis=1) @ 1j ** np.arange(4) / 4) ** 2

    def exact(beta):
        first, second, fourth, factor = np.average([m, m**2, m**4, wave], 1, np.exp(-beta * energy))
        return np.array([np.log(first), 1 - fourth / 3 / second**2, np.sqrt(second / factor - 1) / 32**0.5])

    result = run(run={"sweeps": 200_000})
    between, beta = result.at(2.3), 1 / 2.3
    slopes = (exact(beta + 1e-5) - exact(beta - 1e-5)) / 2e-5
    assert_agrees(between["log_magnetization_slope"], slopes[0])
    assert_agrees(between["binder_slope"], slopes[1])
    assert_agrees(between["xi_over_length"], exact(beta)[2])
    states = result.density_of_states()
    counts = np.array([(energy == level).sum() for level in states.energy[:8].round()])
    expected = np.log(counts / np.exp(-(energy + 32) / 1.5).sum())
    assert_agrees(type(states.log_g)(states.log_g.mean[:8], states.log_g.error[:8]), expected)


def test_bins_of_many_levels_leave_no_bias(run):
    # The first rounds after an ordered start stretch the bins to about half a standard deviation.
    result = run(size=128, ladder=[4.0, 4.05, 4.1], run={"sweeps": 20_000, "warmup": 0, "sweeps_per_round": 1})
    assert result.runs[0].first.measurements.bin_width.min() >= 32
    assert 0 < result.discarded_sweeps < 2000
    assert_exact(result)
    between = result.at([4.02, 4.08])
    assert_exact(between)
    assert (result.density_of_states().width > 0).all()


def test_a_quench_drifts(run):
    sweeps = {"sweeps": 400, "warmup": 0, "sweeps_per_round": 1}
    result = run(size=256, start="random", ladder=[1.0, 1.01], run=sweeps)
    assert warned(result, "drift") and warned(result, "times longer")
    assert result.to_dict()["observables"]["energy"]["error"] == [None, None]


def test_a_gap_is_named_and_leaves_each_rung_right(run):
    result = run(size=64, ladder=[0.1, 1.5, 3.5])
    assert warned(result, "never swap between T = 0.1 and 3.5, so")
    assert warned(result, "round trips") and not warned(result, "drift")
    assert_exact(result)
    assert np.isnan(result["entropy_difference"].mean[1:]).all()
    for temperature in 0.7, 2.3:
        with pytest.raises(mpt.InputError, match="overlap too little"):
            result.at(temperature)
    temperatures, energies = result.figures()["curves"].axes[0].lines[0].get_data()
    assert temperatures[[0, -1]] == pytest.approx([0.1, 3.5]) and np.isfinite(energies[[0, -1]]).all()
    assert np.isnan(np.interp([0.7, 2.3], temperatures, energies)).all()  # no line crosses a gap


def test_the_solver_does_not_chase_what_a_gap_leaves_open(run, monkeypatch):
    (path,) = paths(run(size=64, ladder=[3.0, 3.2, 3.5, 4.0, 5.0, 10.0]))
    steps, mixture = [], Density._mixture
    monkeypatch.setattr(Density, "_mixture", lambda self: steps.append(self) or mixture(self))
    assert mpt.load(path).reweighter.gaps.any()
    assert len(steps) < 5 * len(set(steps))


def test_discard_overrides(demo):
    result = mpt.load(*paths(demo), discard=50_000)
    assert 50_000 <= result.discarded_sweeps < 53_000
    assert np.median(result["energy"].error[1:] / demo["energy"].error[1:]) == pytest.approx(2**0.5, rel=0.15)
    with pytest.raises(mpt.InputError, match="leaves none"):
        mpt.load(*paths(demo), discard=100_000)


def test_pooling(run):
    first, second, shifted = run(), run(seed=2), run(seed=3, ladder=[1.5, 2.2, 3.2])
    pooled = mpt.load(paths(second, first))
    assert pooled["energy"].mean == pytest.approx((first["energy"].mean + second["energy"].mean) / 2)
    assert pooled.exchange.round_trips == first.exchange.round_trips + second.exchange.round_trips
    assert_exact(mpt.load(paths(first, shifted)))
    for other, reason in (run(), "share the seed"), (run(seed=2, size=6), "different systems"):
        with pytest.raises(mpt.InputError, match=reason):
            mpt.load(paths(first, other))


def test_simulated_tempering_shares_its_time(run):
    result = run(run={"method": "simulated-tempering", "sweeps": 20_000})
    assert result.warnings == [] and result.exchange.time_share == pytest.approx(0.25, abs=0.05)
    assert_exact(result)
    assert_exact(result.at(2.2))


def glass(run, seed=1, samples=40, **options):
    options = {"copies": 2, "sweeps": 4000} | options
    return run(seed=seed, coupling="gaussian", samples=samples, ladder=[0.8, 1.2, 1.8], run=options)


def test_campaign(run):
    first, second = glass(run), glass(run, seed=2)
    assert first.warnings == []
    each = first.samples.observables
    assert first["energy"].error == pytest.approx(each["energy"].std(axis=0, ddof=1) / 40**0.5)
    assert first["spin_glass_susceptibility"].mean == pytest.approx(16 * each["overlap_squared"].mean(axis=0))
    overlaps = first.overlap_distribution
    assert overlaps.density.mean @ overlaps.q**2 / 8 == pytest.approx(first["overlap_squared"].mean)
    for name in "energy", "overlap_binder":
        assert (abs(first.at([0.8, 1.2, 1.8])[name].mean - first[name].mean) < first[name].error).all()
    pooled = mpt.load(paths(first, second))
    spec = pooled.runs[0].header.input.model
    excess = spec.identity_excess(pooled.samples.observables, pooled.temperatures, pooled.system)
    assert len(excess) == 80 and (abs(excess.mean(axis=0)) < 4 * excess.std(axis=0) / 80**0.5).all()
    with pytest.raises(mpt.InputError, match="count twice"):
        mpt.load(paths(first, glass(run, samples=2)))


def test_a_reweighted_campaign_says_how_much_it_left_out(run):
    result = mpt.load(paths(glass(run, samples=3)), discard=100)
    assert (result.discarded_sweeps, result.at(1.0).discarded_sweeps) == (160, 2560)


def test_unequilibrated_samples_are_listed_and_kept(run):
    options = {"copies": 2, "sweeps": 64, "warmup": 0, "sweeps_per_round": 1}
    result = run(size=16, coupling="gaussian", samples=20, ladder=[0.2, 0.25], run=options)
    assert warned(result, "Katzgraber") and warned(result, "samples are not equilibrated")
    listed = result.to_dict()["samples"]
    assert listed["count"] == 20 and len(listed["unequilibrated"]) > 10


def test_a_target_reached_in_the_warm_up(run):
    result = run(run={"target_energy": -32.0, "warmup": 10**7})
    assert result.complete and result.lowest_energy == -32
    assert result.to_dict()["observables"]["energy"]["mean"] == [None] * 4

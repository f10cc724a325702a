"""The structure factor: its values, its errors, its bits and its pictures."""

import json

import numpy as np
import pytest

import mpt
from mpt.config import load_input
from mpt.errors import InputError
from mpt.lattices.displacements import Displacements
from mpt.presentation.spin_colours import colours
from mpt.presentation.tables import summary
from mpt.tempering import budget
from tests.sampling import Enumeration, bonds_of
from tests.support import assert_same_run, ising, mpt_command, write_input

LADDER = [1.5, 2.4, 4.0]
ON = {"structure_factor": True}
SKEWED = {
    "vectors": [[1, 0], [0.3, 2]],
    "sites": [[0.1, 0], [0.63, 1.27], [0.1, 0]],
    "bonds": [{"from": 0, "to": 1, "offset": [0, 0]}, {"from": 1, "to": 2, "offset": [1, 0], "coupling": -1}],
}


def run(sweeps=50_000, ladder=LADDER, seed=1, run=(), **model):
    return mpt.run(ising(seed=seed, ladder=ladder, run={"sweeps": sweeps} | ON | dict(run), **model), output=False)


def exactly(states, places, q):
    """(rung, *points), from ⟨s s⟩."""
    waves = np.exp(2j * np.pi * np.asarray(q) @ places.T)
    return np.einsum("...i,tij,...j->t...", waves, states.correlations(), waves.conj()).real / len(places)


def deviations(found, exact):
    """In errors, where there are any."""
    return ((found.mean - exact) / found.error)[np.isfinite(found.error)]


@pytest.mark.parametrize(
    "model",
    [
        {"lattice": "chain", "size": 7},
        {"size": [6, 4]},
        {"lattice": "triangular", "size": 5},
        {"lattice": "kagome", "size": 4},
        {"lattice": "pyrochlore", "size": [2, 2, 3]},
        {"lattice": "hypercubic", "size": [3, 3, 3, 2]},
        {"lattice": None, "cell": SKEWED, "size": [3, 4]},
    ],
)
def test_correlations_give_the_squared_transform(model):
    spec = load_input(ising(**model)).resolved(0).model
    lattice, random = spec.geometry, np.random.default_rng(0)
    spins = random.integers(-1000, 1000, (5, 3, lattice.sites))  # as vector spins would come
    turns = random.integers(-20, 20, (30, len(lattice.lengths)))
    places = lattice.positions() @ np.linalg.inv(lattice.cell.vectors)
    power = (abs(spins @ np.exp(2j * np.pi * places @ (turns / lattice.lengths).T)) ** 2).sum(1) / lattice.sites
    plain = Displacements(lattice, [])
    found = plain.structure_factor(plain.correlations(spins, np.array([0, 2, 3])), turns)
    np.testing.assert_allclose(found, np.add.reduceat(power, [0, 2, 3]), rtol=1e-8)


@pytest.mark.parametrize(
    ("lattice", "size", "keys"),
    [
        ("chain", [9], {"coupling": -1.0}),
        ("square", [4, 4], {}),
        ("square", [4, 3], {"field": 0.3, "run": {"copies": 2}}),
        ("square", [3, 4], {"coupling": "gaussian", "dilution": 0.2}),
        ("triangular", [4, 4], {"coupling": -1.0, "run": {"method": "simulated-tempering"}}),
        ("triangular", [3, 4], {"coupling": -1.0, "boundary": "open"}),
        ("honeycomb", [2, 3], {"coupling": -1.0, "run": {"structure_factor_interval": 25}}),
        ("cubic", [2, 2, 3], {"coupling": 0.5}),
    ],
)
def test_it_matches_enumeration_in_any_zone(lattice, size, keys):
    result = run(lattice=lattice, size=size, **keys)
    (bonds, places), drawn = bonds_of(lattice, size), result.runs[0].first.disorder
    couplings = drawn.get("couplings", keys.get("coupling", 1.0))
    if "boundary" in keys:
        couplings = couplings * (places[bonds[:, 1]] >= places[bonds[:, 0]]).all(1)
    states = Enumeration(len(places), bonds, couplings, keys.get("field", 0), LADDER)
    states.spins *= drawn.get("present", 1)
    found = result.structure_factor
    assert np.isfinite(found.error).mean() > 0.6
    assert abs(deviations(found, exactly(states, places, found.q))).max() < 4.5
    assert np.nanmedian(found.error / found.mean) < 0.05
    far = found.q - 7
    assert abs(deviations(found.at(far), exactly(states, places, far))).max() < 4.5


def test_errors_are_right_or_absent():
    ladder, (bonds, places) = [0.8, 1.3, 2.4], bonds_of("square", [4, 4])
    states, q = Enumeration(16, bonds, 1.0, 0, ladder), [[0, 0], [0.25, 0], [0.5, 0.25], [0.5, 0.5]]
    exact = exactly(states, places, q)
    short = [run(200, ladder, seed).structure_factor.at(q) for seed in range(3)]
    assert all(np.isnan(found.error).all() and np.isfinite(found.mean).all() for found in short)
    assert "too seldom" in dict(summary(run(200)))["S(q)"]
    long = np.concatenate([deviations(run(20_000, ladder, seed).structure_factor.at(q), exact) for seed in range(24)])
    assert len(long) > 100 and 0.8 < long.std() < 1.25 and abs(long).max() < 4.5


def test_a_lattice_too_large_for_blocks_has_means_alone(monkeypatch):
    monkeypatch.setattr(budget, "_MAX_CORRELATIONS", 100)
    result, states = run(), Enumeration(16, bonds_of("square", [4, 4])[0], 1.0, 0, LADDER)
    found = result.structure_factor
    assert np.isnan(found.error).all() and "smaller lattice" in dict(summary(result))["S(q)"]
    np.testing.assert_allclose(found.mean, exactly(states, bonds_of("square", [4, 4])[1], found.q), 0.1, 0.02)


def test_pooled_runs_have_smaller_errors(tmp_path):
    paths = [tmp_path / f"{seed}.h5" for seed in range(4)]
    for seed, path in enumerate(paths):
        alone = mpt.run(ising(seed=seed, ladder=LADDER, run={"sweeps": 20_000} | ON), output=path).structure_factor
    assert np.nanmedian(mpt.load(paths).structure_factor.error / alone.error) == pytest.approx(0.5, abs=0.12)


def test_a_campaign_averages_over_the_disorder():
    result = run(4000, size=[3, 3], coupling="bimodal", negative_share=0.2, dilution=0.1, samples=40)
    (bonds, places), found, exact = bonds_of("square", [3, 3]), result.structure_factor, []
    for sample in result.runs[0].samples(False):
        states = Enumeration(9, bonds, sample.disorder["couplings"], 0, LADDER)
        states.spins *= sample.disorder["present"]
        exact.append(exactly(states, places, found.q))
    assert abs(found.mean - np.mean(exact, axis=0)).max() < 0.25
    assert found.error[0, 0, 0] == pytest.approx(np.std(exact, axis=0)[0, 0, 0] / 40**0.5, rel=0.2)


def test_spin_ice_has_its_pinch_points():
    result = run(20_000, [0.4, 0.8, 1.4, 2.2, 4.0], lattice="pyrochlore", size=3, coupling=-1.0)
    for centre, along, across in ((0, 0, 2), (0, 0, 1), (1, 1, 0)), ((1, 1, 1), (1, 1, 1), (1, -1, 0)):
        bright, dark = result.structure_factor.at(np.add(centre, np.divide([along, across], 3))).mean[0]
        assert max(bright, dark) > 1 and min(bright, dark) < 0.4 * max(bright, dark)
    assert result.structure_factor.at([0, 0, 0]).mean[0] < 0.01  # the ice rule
    assert result.figures()["structure_factor"].axes[0].get_xlabel() == "(h, h, 0)"


def test_the_bits_are_the_same_on_two_ranks_after_a_restart_and_on_a_plainer_processor(tmp_path):
    values = ising(lattice="kagome", size=5, coupling=-1.0, run={"sweeps": 30_000} | ON)
    path, (whole, parts) = write_input(tmp_path / "in.toml", values), (tmp_path / f"{name}.h5" for name in "ab")
    plain = {"NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR", "OPENBLAS_CORETYPE": "Nehalem"}
    assert mpt_command("run", path, "-o", whole).returncode == 0
    assert mpt_command("run", path, "-o", parts, "-n", 2, "--set", "run.sweeps=7770").returncode == 0
    assert mpt_command("run", path, "-o", parts, env=plain).returncode == 0
    assert_same_run(whole, parts)
    listed = json.loads(mpt_command("analyze", parts, "--json", "--at", 2.2).stdout)["structure_factor"]
    assert np.shape(listed["q"]) == (10, 10, 2) and listed["temperatures"] == values["ladder"]["temperatures"]
    np.testing.assert_array_equal(listed["mean"], mpt.load(whole).structure_factor.mean)


def test_measuring_it_changes_nothing_else():
    plain = mpt.run(ising(ladder=LADDER, run={"sweeps": 5000}), output=False)
    assert plain.structure_factor is None and "structure_factor" not in plain.to_dict()
    np.testing.assert_array_equal(plain["energy"].mean, run(5000)["energy"].mean)


@pytest.mark.parametrize(
    ("model", "keys", "words"),
    [
        ({"lattice": "complete"}, ON, "positions"),
        ({"graph": np.eye(3), "sign": 1}, ON, "positions"),
        ({}, {"structure_factor_interval": 10}, "needs run.structure_factor"),
        ({"size": 4097}, ON, "limit is 16,777,216"),
        ({"size": 512, "coupling": "bimodal", "ladder": range(1, 200)}, ON, "limit of 16,777,216"),
    ],
)
def test_what_cannot_be_measured_is_refused(model, keys, words):
    with pytest.raises(InputError, match=words):
        mpt.run(ising(run=keys, **model), output=False)


def test_a_wave_vector_must_fit():
    found = run(100).structure_factor
    for q, words in ([0.3, 0], "nearest to 0.3 are 0.25 and 0.5"), ([0.5], "2 finite"), ([np.nan, 0], "2 finite"):
        with pytest.raises(InputError, match=words):
            found.at(q)


@pytest.mark.parametrize(
    "model",
    [
        {"lattice": "chain", "size": 9},
        {"size": [3, 8], "dilution": 0.3},
        {"lattice": "cubic", "size": [2, 3, 2]},
        {"lattice": "hypercubic", "size": [2] * 4},
        {"lattice": None, "cell": SKEWED, "size": [2, 1]},
    ],
)
def test_every_shape_is_drawn(model, tmp_path):
    result = run(20, [2.0], **model)
    assert {"structure_factor", "configurations"} <= result.figures().keys()
    result.report(tmp_path / "page.html")


def test_the_configuration_drawn_is_the_last_at_its_rung(tmp_path):
    values = ising(size=6, dilution=0.3, ladder=[1.5, 2.0], run={"sweeps": 640, "snapshots": 2})
    result = mpt.run(values, output=tmp_path / "run.h5")
    for panel, snapshots in zip(result.figures()["configurations"].axes, result.snapshots["spins"], strict=True):
        np.testing.assert_array_equal(panel.collections[0].get_array(), colours(snapshots[-1][..., None]))


@pytest.mark.parametrize(("kind", "size"), [("xy", [4, 6]), ("heisenberg", [4, 6]), ("xy", [24, 20])])
def test_vector_spins_are_drawn_as_arrows_or_on_a_large_lattice_as_colours(kind, size):
    result = mpt.run(ising(kind=kind, size=size, ladder=[1.5], run={"sweeps": 128, "snapshots": 2}), False)
    drawn, spins = result.figures()["configurations"].axes[0].collections[-1], result.snapshots["spins"][0, -1]
    if size == [4, 6]:
        np.testing.assert_allclose(np.c_[drawn.U, drawn.V], spins[..., :2].reshape(-1, 2))
    else:
        np.testing.assert_allclose(drawn.get_array(), colours(spins), atol=1e-5)

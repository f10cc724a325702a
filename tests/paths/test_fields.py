"""Ladders of fields, against enumeration and exact solutions."""

import json

import numpy as np
import pytest
import xarray
from scipy.integrate import quad

import mpt
from mpt.cli import main
from mpt.cli.example import examples
from mpt.models.ising import exact
from mpt.models.spins.table import BOLTZMANN
from tests.models.vector.exact import Triangle, trimers
from tests.sampling import Enumeration, bonds_of
from tests.support import ising, write_input

FIELDS, BETWEEN = [-1.0, -0.4, 0.0, 0.5, 1.2, 2.1], [-0.7, 0.2, 1.6]
NAMES = "energy", "heat_capacity", "magnetization", "susceptibility", "free_energy_difference"


def in_fields(temperature=2.0, values=FIELDS, run=None, **model):
    ladder = {"parameter": "field", "temperature": temperature, "values": values}
    return ising(ladder=ladder, run={"sweeps": 100_000, "warmup": 1000} | (run or {}), **model)


def from_log_z(log_z, temperature, fields, sites, first=FIELDS[0]):
    """`NAMES`, from ln Z(β, h)."""
    beta, step, rows = 1 / temperature, 1e-3, []
    for field in fields:
        low, own, high = (log_z(beta + shift, field) for shift in (-step, 0, step))
        weak, strong = (log_z(beta, field + shift) for shift in (-step, step))
        energy, heat = (low - high) / (2 * step), beta**2 * (low - 2 * own + high) / step**2
        responses = (strong - weak) / (2 * step * beta), (weak - 2 * own + strong) / step**2 / beta
        rows.append([energy, heat, *responses, log_z(beta, first) - own])
    return dict(zip(NAMES, np.transpose(rows) / sites, strict=True))


def worst(result, log_z, sites, between=BETWEEN):
    deviations = []
    for found in result, result.at(between):
        for name, values in from_log_z(log_z, result.temperatures[0], found.values, sites, result.values[0]).items():
            assert (found[name].error < 0.03).all(), name
            deviations.append(abs(found[name].mean - values) / (found[name].error + 1e-5))
    return np.concatenate(deviations).max()


def enumerated(bonds, couplings, own_fields=0.0, present=1):
    states = Enumeration(bonds.max() + 1, bonds, couplings, own_fields, [1.0])
    total = (states.spins * present).sum(1)
    return lambda beta, field: np.logaddexp.reduce(-beta * (states.energy - field * total))


@pytest.mark.parametrize(
    "keys",
    [
        {"coupling": -1},
        {"coupling": "bimodal", "dilution": 0.2, "run": {"clusters": "swendsen-wang"}},
        {"coupling": "gaussian", "random_field": 0.5, "run": {"clusters": "wolff"}},
        {"coupling": -1, "run": {"method": "simulated-tempering", "sweeps": 300_000}},
    ],
    ids=["packed", "diluted", "general", "simulated tempering"],
)
def test_small_lattices_match_enumeration(keys):
    result = mpt.run(in_fields(size=[4, 3], **keys), False)
    drawn = result.runs[0].first.disorder
    couplings = drawn.get("couplings", keys["coupling"])
    log_z = enumerated(bonds_of("square", [4, 3])[0], couplings, drawn.get("fields", 0.0), drawn.get("present", 1))
    assert result.warnings == []
    assert worst(result, log_z, 12) < 4.5


def chain(sites, couplings):
    def log_z(beta, field):
        spins, product, total = np.array([1.0, -1.0]), np.eye(2), 0.0
        for coupling in np.broadcast_to(couplings, sites):
            product = product @ np.exp(beta * (coupling * np.outer(spins, spins) + field * spins[:, None]))
            product, total = product / product.max(), total + np.log(product.max())
        return total + np.log(product.trace())

    return log_z


@pytest.mark.parametrize(
    ("keys", "rungs"),
    [({"coupling": -1}, 12), ({"coupling": "gaussian"}, 12), ({"coupling": "gaussian", "kernel": "general"}, 17)],
    ids=["packed", "weighted", "lanes and a lone replica"],
)
def test_long_chains_match_their_transfer_matrices(keys, rungs):
    fields = np.linspace(-0.3, 0.8, rungs).tolist()
    result = mpt.run(in_fields(1.5, fields, {"sweeps": 60_000}, lattice="chain", size=300, **keys), False)
    log_z = chain(300, result.runs[0].first.disorder.get("couplings", -1))
    assert worst(result, log_z, 300, [0.01, 0.44]) < 4.5
    if keys["coupling"] == -1:
        assert log_z(1 / 1.5, 0.8) == pytest.approx(exact.chain(300, -1, 0.8).log_z(1.5))


def test_a_kernel_that_mistakes_the_field_fails(monkeypatch):
    from mpt.models.ising.model import Ising

    def batch(model, replicas, usual=Ising.batch):
        replicas.fields[:] *= 1.03
        return usual(model, replicas)

    monkeypatch.setattr(Ising, "batch", batch)
    result = mpt.run(in_fields(size=[4, 3], coupling=-1), False)
    assert worst(result, enumerated(bonds_of("square", [4, 3])[0], -1), 12) > 4.5


@pytest.mark.parametrize(("kind", "axis"), [("xy", [1.0, 0]), ("heisenberg", [0.6, 0, 0.8])])
def test_vector_spins_match_quadrature(kind, axis):
    bonds, n = [1.0, -0.7, 0.4], len(axis)
    model = {"kind": kind, "cell": trimers(bonds), "size": 4} | (
        {"field": [3, 0, 4], "anisotropy": 0.5} if n > 2 else {}
    )
    result = mpt.run(in_fields(1.0, run={"sweeps": 100_000}) | {"model": model}, False)

    def log_z(beta, field):
        return Triangle(n, bonds, field * np.array(axis), model.get("anisotropy", 0)).log_z(beta)

    assert worst(result, log_z, 3) < 4.5


def test_fields_in_mev_are_those_in_kelvins_times_boltzmanns_constant():
    plain = mpt.run(in_fields(coupling=-1, run={"sweeps": 5000}), False)
    values = in_fields(values=[BOLTZMANN * h for h in FIELDS], coupling=-BOLTZMANN, units="meV", run={"sweeps": 5000})
    scaled = mpt.run(values, False).at([0.3 * BOLTZMANN])
    for name, power in ("energy", 1), ("heat_capacity", 0), ("magnetization", 0), ("susceptibility", -1):
        assert scaled[name].mean == pytest.approx(plain.at([0.3])[name].mean * BOLTZMANN**power, rel=1e-6)


def test_a_campaign_averages_over_random_fields():
    result = mpt.run(in_fields(1.0, coupling=0, random_field=1.0, samples=40, run={"sweeps": 4000}), False).at([0.3])
    expected = quad(lambda x: np.tanh(0.3 + x) * np.exp(-x * x / 2) / np.sqrt(2 * np.pi), -9, 9)[0]
    assert abs(result["magnetization"].mean - expected) < 4 * result["magnetization"].error < 0.1


def test_a_jump_that_no_replica_crosses_gets_no_error_bars():
    values = in_fields(1.5, [-0.02, -0.001, 0.001, 0.02], size=24, run={"sweeps": 20_000, "clusters": "none"})
    result = mpt.run(values, False)
    assert np.isnan(result["magnetization"].error[1:3]).all()
    assert result.warnings
    assert not any("T =" in text or "temperatures" in text for text in result.warnings)


def test_the_kagome_plateau_through_the_command(tmp_path, capsys):
    path = str(tmp_path / "plateau.h5")
    assert main(["run", str(examples()["plateau"]), "-o", path]) == 0
    assert capsys.readouterr().out.split()[:2] == ["h", "E/N"]
    assert main(["analyze", path, "--at", "1.5:2.5:3", "--json", "--report", str(tmp_path / "plateau.html")]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["parameter"], found["values"], found["temperatures"]) == ("field", [1.5, 2, 2.5], [0.25] * 3)
    assert found["observables"]["magnetization"]["mean"] == pytest.approx([1 / 3] * 3, abs=1e-3)
    assert found["warnings"] == []
    assert 0.45 < min(found["exchange"]["acceptance"]) < max(found["exchange"]["acceptance"]) < 0.75
    assert main(["analyze", path, "--csv"]) == 0
    assert "\nfield,energy," in capsys.readouterr().out
    with xarray.open_dataset(path, engine="h5netcdf") as file:
        assert (file.measured_sums.dims[0], file.field[-1]) == ("field", 5)
    for command, words in (["analyze", path, "--at", "-1:1:3"], "h = -1"), (["export", path], "no lowest state"):
        assert main(command) == 2
        assert words in capsys.readouterr().err


def test_the_ladder_command_prints_a_table_that_runs(tmp_path, capsys):
    ladder = {"parameter": "field", "temperature": 1.0, "min": -1, "max": 1, "count": 5, "method": "linear"}
    assert main(["ladder", str(write_input(tmp_path / "in.toml", ising(ladder=ladder))), "--toml"]) == 0
    (tmp_path / "out.toml").write_text('[model]\nlattice = "chain"\nsize = 8\n' + capsys.readouterr().out)
    assert mpt.run(tmp_path / "out.toml", False, overrides=["run.sweeps=10"]).values.tolist() == [-1, -0.5, 0, 0.5, 1]


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("model.field=0.5", "leave out model.field"),
        ("ladder.temperature=0", "ladder.temperature must be positive"),
        ("ladder.min=0", "leave out ladder.min"),
        ("ladder.t_min=1", "unknown key ladder.t_min"),
        ("ladder.values=[0.0, -0.0]", "repeats"),
        ("ladder.parameter=feild", "did you mean 'field'"),
        ("run.target_energy=-3", "needs a ladder of temperatures"),
    ],
)
def test_bad_ladders(override, words):
    with pytest.raises(mpt.InputError, match=words):
        mpt.run(in_fields(), False, overrides=[override])


def test_only_spins_have_a_field():
    with pytest.raises(mpt.InputError, match="needs Ising, XY or Heisenberg spins"):
        mpt.run(in_fields() | {"model": {"kind": "lennard-jones", "atoms": 5, "radius": 2}}, False)

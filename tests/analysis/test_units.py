"""A run in meV with couplings J k_B is the plain run with J, and every result is that run's times a power of k_B."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import constants

import mpt
from mpt.analysis.jackknife import Estimate
from mpt.analysis.phases import FirstOrder
from mpt.analysis.units import in_units
from mpt.cli import main
from tests.support import ising, write_input

K = 1000 * constants.k / constants.e
# By the innermost name that is listed. What has none must not change.
POWERS = {
    **dict.fromkeys(["energy", "width", "lowest_energy", "cut", "binder_slope", "log_magnetization_slope"], 1),
    **dict.fromkeys(["helicity_modulus", "twist_curvature", "twist_current"], 1),
    **dict.fromkeys(["susceptibility", "staggered_susceptibility", "order_susceptibility"], -1),
    **dict.fromkeys(["temperature", "value", "time", "effective_samples"], 0),
    "twist_current_squared": 2,
}
DIFFERENT = {"timing", "hamiltonian", "units", "file"}
EDGES = [(0, 1, 1), (1, 2, 2), (2, 0, 1), (2, 3, -1), (3, 4, 0.5), (4, 0, 1)]


def square_cell(coupling):
    bonds = [{"from": 0, "to": 0, "offset": offset, "coupling": coupling} for offset in ([1, 0], [0, 1])]
    return {"lattice": None, "cell": {"vectors": [[1, 0], [0, 1]], "sites": [[0, 0]], "bonds": bonds}}


def graph(j):
    matrix = np.zeros((5, 5))
    for first, second, weight in EDGES:
        matrix[min(first, second), max(first, second)] = weight * j
    return ising(graph=matrix, sign=1)


# Powers of two, which j = k_B leaves exact, so that both runs take the same steps.
CASES = {
    "ferromagnet": lambda j: ising(coupling=j, ladder=[1.5, 2.0, 2.5, 3.2, 5, 9, 20]),
    "antiferromagnet": lambda j: ising(coupling=-j, field=j / 2),
    "campaign": lambda j: ising(**square_cell(j), coupling="bimodal", random_field=j / 2, samples=3, run={"copies": 4}),
    "graph": graph,
    "xy": lambda j: ising(kind="xy", **square_cell([[j, j / 4], [-j / 4, j]]), ladder=[0.7, 0.9, 1.2, 1.6]),
    "heisenberg": lambda j: ising(
        kind="heisenberg", coupling=[j, -j / 2], field=[0, j / 4, 0], anisotropy=j / 2, order_vector=[0.5, 0]
    ),
}


def in_mev(values):
    return values | {"model": values["model"] | {"units": "meV"}}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")

    def paths(name):
        found = folder / f"{name}.h5", folder / f"{name}-meV.h5"
        for values, path in zip((CASES[name](1.0), in_mev(CASES[name](K))), found, strict=True):
            if not path.exists():
                mpt.run(values, path)
        return found

    return paths


@pytest.fixture
def output(capsys):
    def printed(*args):
        assert main(list(map(str, args))) == 0
        return capsys.readouterr().out

    return printed


def assert_scaled(plain, real, where=()):
    if isinstance(plain, dict):
        assert plain.keys() == real.keys()
        for key in plain.keys() - DIFFERENT:
            assert_scaled(plain[key], real[key], (*where, key))
    elif isinstance(plain, list):
        for one, other in zip(plain, real, strict=True):
            assert_scaled(one, other, where)
    elif isinstance(plain, float):
        power = [0, *(POWERS[key] for key in where if key in POWERS)][-1]
        assert real / K**power == pytest.approx(plain, rel=1e-9, abs=1e-12), where
    else:
        assert plain == real, where


def columns(text):
    rows = list(csv.reader(line for line in text.splitlines() if not line.startswith("#")))
    return [
        {name.removesuffix("_error"): [float(cell) if cell[-1:].isdigit() else cell for cell in cells]}
        for name, *cells in zip(*rows, strict=True)
    ]


@pytest.mark.parametrize("name", CASES)
def test_all_of_the_json_and_csv_scales(name, pair, output):
    between = mpt.load(pair(name)[0]).temperatures[1:3].mean()
    for options in ["--per-sample"] * (name == "campaign"), ["--at", between]:
        plain, real = (json.loads(output("analyze", path, "--json", *options)) for path in pair(name))
        assert (plain["units"], real["units"]) == (None, "meV") and plain["observables"]["energy"]["mean"][0] < 0
        assert_scaled(plain, real)
        plain, real = (output("analyze", path, "--csv", *options) for path in pair(name))
        assert "# units = meV\n" in real and "units" not in plain
        assert_scaled(columns(plain), columns(real))


@pytest.mark.parametrize("name", ["ferromagnet", "xy"])
def test_what_python_computes_later_scales(name, pair):
    plain, real = map(mpt.load, pair(name))
    for function, power in (lambda m: m["energy"] / m["susceptibility"], 2), (lambda m: m["binder_slope"], 1):
        for one, other in (plain, real), (plain.at([1.55]), real.at([1.55]).at([1.55])):
            first, second = one.derive(function), other.derive(function)
            np.testing.assert_allclose(
                [second.mean, second.error], np.array([first.mean, first.error]) * K**power, 1e-6
            )
    one, other = plain.density_of_states(), real.density_of_states()
    np.testing.assert_allclose([other.energy, other.width], K * np.array([one.energy, one.width]))
    assert one.width.any() == (name == "xy")
    counts = [np.exp(states.log_g.mean) * np.where(states.width, states.width, 1) for states in (one, other)]
    np.testing.assert_allclose(*counts)


def test_a_latent_heat_scales(pair):
    found = Estimate(np.array(2.0), np.array(0.5))
    phases = in_units(
        replace(mpt.load(pair("ferromagnet")[1]), first_order=FirstOrder(found, found, 40, found, found))
    ).first_order
    assert (phases.temperature.mean, phases.latent_heat.mean, phases.latent_heat.error) == (2, 2 * K, K / 2)


def test_every_line_of_the_figures_scales_as_its_axes_say(pair):
    plain, real = (mpt.load(path).figures() for path in pair("ferromagnet"))
    assert real["curves"].axes[0].get_xlabel() == "T (K)"
    assert "exact" in [line.get_label() for line in real["curves"].axes[0].lines]
    seen = set()
    for name in "curves", "histograms":
        for one, other in zip(plain[name].axes, real[name].axes, strict=True):
            labels = other.get_xlabel(), other.get_title()
            powers = tuple(("(meV)" in label) - ("(1/meV)" in label) for label in labels)
            seen.add(powers)
            for first, second in zip(one.lines, other.lines, strict=True):
                np.testing.assert_allclose(second.get_xydata(), first.get_xydata() * K ** np.array(powers), 1e-9, 1e-12)
    assert seen == {(0, 0), (0, 1), (0, -1), (1, 0)}


def test_tables_name_their_units_and_leave_out_what_only_feeds_a_formula(pair, output, tmp_path):
    plain, real = (output("analyze", path) for path in pair("xy"))
    for words in "T (K)", "E/N (meV)", "chi (1/meV)", "helicity (meV)", "meV, first seen":
        assert words in real
    assert "meV" not in plain and "twist" not in real.splitlines()[0]
    mpt.load(pair("graph")[1]).report(tmp_path / "page.html")
    assert "temperatures in kelvins" in (tmp_path / "page.html").read_text()


def test_exports_are_in_mev(pair, output):
    def facts(path):
        return dict(line[2:].split(" = ") for line in output("export", path).splitlines() if " = " in line)

    plain, real = map(facts, pair("graph"))
    assert real["units"] == "meV"
    assert [float(real[key]) / K for key in ("energy", "cut")] == pytest.approx(
        [float(plain[key]) for key in ("energy", "cut")]
    )
    rows = [np.loadtxt(output("export", path, "couplings").splitlines()[-5:]) for path in pair("antiferromagnet")]
    np.testing.assert_allclose(rows[1], rows[0] * [1, 1, K])
    plain, real = (float(output("export", path).split("energy=")[1].split()[0]) for path in pair("heisenberg"))
    assert real == pytest.approx(plain * K)


def test_a_target_is_in_mev():
    for target, reached in (-32, True), (-32.5, False):
        values = in_mev(ising(ladder=[15, 25], run={"sweeps": 30_000, "target_energy": target}))
        assert (mpt.run(values, False).sweeps < 30_000) == reached


def test_sizes_compare_in_kelvins_but_not_with_plain_runs(pair, output, capsys, tmp_path):
    larger = tmp_path / "plain.h5", tmp_path / "real.h5"
    longer = {"ladder": [1.8, 2.1, 2.4, 2.7, 3.2, 4], "run": {"sweeps": 20_000}}
    mpt.run(ising(size=8, coupling=1.0, **longer), larger[0])
    mpt.run(in_mev(ising(size=8, coupling=K, **longer)), larger[1])
    plain, real = (
        json.loads(output("compare", *paths, "--json")) for paths in zip(pair("ferromagnet"), larger, strict=True)
    )
    assert plain["crossings"] and "susceptibility" in plain["runs"][1]["peaks"] and real["units"] == "meV"
    assert_scaled(plain, real)
    assert "T (K)" in output("compare", pair("ferromagnet")[1], larger[1])
    for command in "compare", "analyze":
        assert main([command, *map(str, larger)]) == 2
        assert "model.units is unset in the first and meV in the second" in capsys.readouterr().err


def test_ladders_from_the_exact_curve_and_from_a_run_are_in_kelvins(pair, output, capsys, tmp_path):
    ends = {"t_min": 1.5, "t_max": 3.2, "count": 5}
    inputs = ising(coupling=1.0, ladder=ends), in_mev(ising(coupling=K, ladder=ends))
    plain, real = (json.loads(output("ladder", write_input(tmp_path / "in.toml", each), "--json")) for each in inputs)
    assert (real["source"], real["units"]) == ("exact", "meV")
    assert_scaled(plain, real)
    options = ["ladder", "--table", table := tmp_path / "table.csv", "--t-min", 1.5, "--t-max", 3.2, "--count", 5]
    for column in [], ["--quantity", "energy"]:
        ladders = []
        for path in pair("ferromagnet"):
            table.write_text(output("analyze", path, "--csv"))
            ladders.append(json.loads(output(*options, *column, "--json")))
        assert_scaled(*ladders)
    assert main([*map(str, options), "--units", "meV"]) == 2
    assert "states its own units" in capsys.readouterr().err


class Namesake(mpt.Model):
    """Its parameter and its observable have the names of mpt's own."""

    sites, observables = 1, ("twist_curvature",)

    def __init__(self, units):
        pass

    def initial(self, rng):
        return np.zeros(1)

    def energy(self, state):
        return 2.0

    def sweep(self, state, beta, rng):
        return 0.0

    def twist_curvature(self, state):
        return 3.0


def test_a_users_model_is_left_alone():
    model = {"kind": f"{__file__}:Namesake", "units": "meV"}
    result = mpt.run(ising(ladder=[1.0], run={"sweeps": 100, "warmup": 0}) | {"model": model}, False)
    assert (result.units, result["energy"].mean, result["twist_curvature"].mean) == (None, 2, 3)
    assert result.hamiltonian == "H = the energy of test_units.py:Namesake, with units = 'meV'; k_B = 1"

"""Finite-size scaling: on curves whose critical point is known by construction, and on small runs."""

import json
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

import mpt
from mpt.analysis.comparison import Comparison
from mpt.analysis.extrapolation import extrapolate
from mpt.analysis.jackknife import jackknife, leave_one_out
from mpt.analysis.result import arithmetic
from mpt.cli import main
from mpt.models.user.spec import UserSpec
from mpt.presentation.dicts import comparison_dict
from tests.support import ising

EXACT = {"t_c": 2.269185, "nu": 1, "gamma_over_nu": 1.75, "beta_over_nu": 0.125}
LENGTHS = np.array([8, 12, 16, 24, 32, 48.0])


def noisy(means, error, random, blocks=64):
    """Jackknife rows."""
    sums = leave_one_out(means + error * blocks**0.5 * random.normal(size=(blocks, *np.shape(means))))
    return (sums.T / leave_one_out(np.ones(blocks))).T


def power_of(logs, random):
    rows = [noisy(own, 0.003 * length / 48, random) for own, length in zip(logs, LENGTHS, strict=True)]
    sizes = [SimpleNamespace(length=length, jackknife=partial(jackknife, in_time=False)) for length in LENGTHS]
    return extrapolate(sizes, np.log(LENGTHS)[:, None] + 0 * logs, rows)


def test_corrections_that_mislead_a_straight_line_are_allowed_for():
    length, random = LENGTHS[:, None], np.random.default_rng(1)
    # About those of the cubic lattice's slopes, with a second term that the fit does not have.
    logs = 1.5874 * np.log(length) + [-0.25, 0.25, -0.3] * length**-0.83 + [0, 0.7, -1.5] / length**2
    found = [power_of(logs, random).estimate for _ in range(20)]
    mean, error = np.array([(one.mean, one.error) for one in found]).T
    assert 0.5 < np.sqrt(np.mean(((mean - 1.5874) / error) ** 2)) < 1.4 and np.median(error) < 0.01
    assert np.polyfit(np.log(LENGTHS), logs[:, 0], 1)[0] - 1.5874 > 3 * np.median(error)


def test_powers_that_disagree_fit_badly():
    assert power_of(np.outer(np.log(LENGTHS), [1, 1.3, 2]), np.random.default_rng(1)).quality < 1e-6


def squares(ladder, sizes=(8, 12, 16, 24), sweeps=300_000, folder=None, **model):
    return [
        mpt.run(
            ising(seed=size, size=size, ladder=ladder(size), run={"sweeps": sweeps, "warmup": 5000}, **model),
            output=folder / f"{size}.h5" if folder else False,
        )
        for size in sizes
    ]


def around(size):
    return [2.28 - 1 / size, 2.28, 2.28 + 1 / size]


def scaling_of(results):
    return comparison_dict(Comparison(results))["scaling"]


def assert_finds(found, exact, largest_errors=(0.015, 0.1, 0.05, 0.03)):
    for (name, value), largest in zip(exact.items(), largest_errors, strict=True):
        assert abs(found[name]["mean"] - value) < 3.5 * found[name]["error"] < 3.5 * largest, name


def assert_refused(found, words):
    assert words in found["problem"] and [found[name]["error"] for name in EXACT] == [None] * 4


@pytest.fixture(scope="module")
def ferromagnet(tmp_path_factory):
    return squares(around, folder=tmp_path_factory.mktemp("sizes"))


def test_the_command_gives_the_exponents_and_draws_the_collapse(ferromagnet, capsys, tmp_path):
    paths = [str(result.runs[0].path) for result in reversed(ferromagnet)]
    assert main(["compare", *paths, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["scaling"]
    assert_finds(found, EXACT)
    assert (found["dimension"], found["sites"], found["problem"]) == (2, [64, 144, 256, 576], None)
    assert main(["compare", *paths, "--report", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "gamma/nu" in capsys.readouterr().out and "gamma/nu" in page and "Data collapse" in page


def test_an_antiferromagnet_with_one_rung_beside_its_critical_point():
    found = scaling_of(squares(lambda _: [2.29], sweeps=600_000, coupling=-1.0))
    assert_finds(found, EXACT)
    assert found["ratios"] == ["staggered_binder", "xi_over_length"]


def test_a_size_whose_ladder_lies_elsewhere_is_left_out(ferromagnet):
    found = scaling_of([*ferromagnet, *squares(lambda _: [3.0, 3.1], [32], 2000)])
    assert found["sites"] == [64, 144, 256, 576] and "L = 32" in found["notes"][0]
    assert found["nu"] == scaling_of(ferromagnet)["nu"]


def test_sizes_that_cannot_support_a_fit_say_why(ferromagnet):
    assert_refused(scaling_of(ferromagnet[:2]), "at least 3 sizes")
    assert_refused(scaling_of(squares(lambda _: [3.5, 3.7], sweeps=20_000)), "do not cross")
    oblong = mpt.run(ising(size=[32, 16], ladder=around(32)), output=False)
    assert_refused(scaling_of([*ferromagnet, oblong]), "shape")
    assert_refused(scaling_of([*ferromagnet[:2], *squares(around, [32], 2000)]), "no error bars for L = 32")
    assert scaling_of([ferromagnet[0], *squares(around, [12, 16], 2000, coupling=2.0)]) is None


def as_own_model(result, **parameters):
    """As if a user's model with these parameters had made the run."""
    run = result.runs[0]
    given = run.header.input
    spec = UserSpec(kind="own.py:Own", parameters=parameters)
    system = type(result.system)(result.sites, result.system.observables)
    header = replace(run.header, input=msgspec.structs.replace(given, model=spec), system=system)
    return replace(result, runs=[replace(run, header=header)])


def test_a_users_parameter_is_the_length_if_the_sites_are_a_power_of_it(ferromagnet):
    found = scaling_of([as_own_model(result, cells=result.sites**0.5 / 2, q=2) for result in ferromagnet])
    assert_finds(found, EXACT)
    found = scaling_of([as_own_model(result, count=result.sites) for result in ferromagnet])
    assert found["dimension"] is None and found["nu"]["mean"] is None and "dimension" in found["notes"][0]
    by_sites = {"t_c": EXACT["t_c"], "d_nu": 2, "gamma_over_d_nu": 7 / 8, "beta_over_d_nu": 1 / 16}
    assert_finds(found, by_sites, (0.015, 0.2, 0.03, 0.02))


def glass(size, random, t_c=1.1, nu=2.5, eta=-0.4):
    """A campaign whose overlaps are replaced by curves that scale, with a correction."""
    ladder = np.geomspace(0.8, 1.6, 12)
    values = ising(lattice="cubic", size=size, coupling="bimodal", samples=2, ladder=ladder.tolist())
    result = mpt.run(values | {"run": {"copies": 2, "sweeps": 20, "warmup": 0}}, output=False)
    x, correction = (1 / ladder - 1 / t_c) * size ** (1 / nu), 1 + 0.2 / size
    curves = {
        "overlap_xi_over_length": 0.65 * np.exp(0.6 * x) * correction,
        "overlap_binder": (0.75 + 0.2 * np.tanh(x)) / correction,
        "overlap_squared": size ** (-1 - eta) * np.exp(0.8 * x) / correction,
        "abs_overlap": size ** ((-1 - eta) / 2) * np.exp(0.5 * x) / correction,
    }
    rows = {name: noisy(curve, 3e-4 * curve, random) for name, curve in curves.items()}
    with arithmetic():
        observables = {name: jackknife(own, in_time=False) for name, own in rows.items()}
    return replace(result, rows=result.rows | rows, observables=result.observables | observables)


def test_a_glass_scales_by_its_overlaps_and_needs_samples():
    random = np.random.default_rng(1)
    found = scaling_of([glass(size, random) for size in (4, 6, 8, 12)])
    assert_finds(found, {"t_c": 1.1, "nu": 2.5, "gamma_over_nu": 2.4, "beta_over_nu": 0.3}, (0.02, 0.3, 0.03, 0.03))
    run = {"copies": 2, "sweeps": 200}
    single = [mpt.run(ising(lattice="cubic", size=size, coupling="bimodal", run=run), False) for size in (4, 6, 8)]
    assert_refused(scaling_of(single), "model.samples")

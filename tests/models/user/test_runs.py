"""Users' models and Lennard-Jones through the whole engine."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import mpt
from mpt.analysis.comparison import Comparison
from mpt.models.ising.exact import square
from mpt.models.lennard_jones.structure import energy_and_gradient, minimised
from mpt.presentation.tables import main_table
from mpt.runfile import open_run
from tests.lattices.crystals import bonds_between, points_of
from tests.models.user.own import INPUTS, write_springs
from tests.sampling import Enumeration
from tests.support import assert_agrees, assert_same_run, mpt_command, write_input


def potts(temperatures, **model):
    return {
        "seed": 1,
        "model": {"kind": f"{INPUTS}/potts.py:Potts"} | model,
        "ladder": {"temperatures": temperatures.tolist()},
        "run": {"sweeps": 50_000, "warmup": 1000},
    }


def test_two_state_potts_is_the_ising_model(tmp_path):
    # δ(a, b) = (1 + s s') / 2, and there are two bonds to a site.
    temperatures, exact = np.array([0.8, 1.0, 1.15, 1.4, 3.0]), square((6, 6), 0.5)
    result = mpt.run(potts(temperatures, size=6, q=2), tmp_path / "run.h5")
    assert_agrees(result["energy"], exact.energy(temperatures) / 36 - 1)
    assert_agrees(result["heat_capacity"], exact.heat_capacity(temperatures) / 36)


def test_potts_takes_any_lattice_from_the_package():
    temperatures, keys = np.array([0.6, 1.0]), {"lattice": "kagome", "size": 2, "boundary": "open"}
    result = mpt.run(potts(temperatures, q=2, **keys), output=False)
    bonds = np.array(bonds_between(points_of("kagome", [2, 2]), "kagome", [2, 2], "open"))
    energy = Enumeration(12, bonds, 0.5, 0, temperatures).means()["energy"] - len(bonds) / 2
    assert_agrees(result["energy"], energy / 12)


def test_three_state_potts_matches_enumeration(tmp_path):
    spins = np.array(list(itertools.product(range(3), repeat=9))).reshape(-1, 3, 3)
    energies = -sum((spins == np.roll(spins, 1, axis)).sum(axis=(1, 2)) for axis in (1, 2))
    orders = (np.max([(spins == value).sum(axis=(1, 2)) for value in range(3)], axis=0) / 3 - 1) / 2
    temperatures = np.array([0.7, 1.0, 1.4, 3.0])
    weights = np.exp(-energies / temperatures[:, None])
    weights /= weights.sum(axis=1, keepdims=True)
    result = mpt.run(potts(temperatures, size=3, q=3), tmp_path / "run.h5")
    assert_agrees(result["energy"], weights @ energies / 9)
    variances = weights @ energies**2 - (weights @ energies) ** 2
    assert_agrees(result["heat_capacity"], variances / temperatures**2 / 9)
    assert_agrees(result["order"], weights @ orders)


def test_oscillators_get_a_geometric_ladder_and_exact_answers(tmp_path):
    settings = ["ladder.pilot_sweeps=20000", "run.sweeps=30000", "run.warmup=3000"]
    result = mpt.run(INPUTS / "oscillators.toml", tmp_path / "run.h5", overrides=settings)
    temperatures = np.asarray(result.temperatures)
    np.testing.assert_allclose(temperatures, np.geomspace(0.1, 10, 12), rtol=0.06)
    assert_agrees(result["energy"], temperatures / 2)
    assert_agrees(result["heat_capacity"], 0.5)
    assert result.peaks == {}
    density = np.diff(stats.norm.cdf(np.linspace(-4, 4, 17) / np.sqrt(temperatures[-1]))) / 0.5
    assert np.all(np.abs(result["density"].mean[-1] - density) < 4 * result["density"].error[-1])
    with open_run(tmp_path / "run.h5") as file:  # each rung's step follows the width of its distribution
        steps = next(file.samples()).step_sizes / np.sqrt(temperatures)
    np.testing.assert_allclose(steps, steps.mean(), rtol=0.1, equal_nan=False)


def test_lj13_melts_as_known_and_finds_the_icosahedron(tmp_path):
    temperatures = [0.1, 0.145, 0.21, 0.25, 0.285, 0.33, 0.4]
    values = {
        "seed": 1,
        "model": {"kind": "lennard-jones", "atoms": 13, "radius": 2.5},
        "ladder": {"temperatures": temperatures},
        "run": {"sweeps": 300_000, "warmup": 30_000},
    }
    result = mpt.run(values, tmp_path / "run.h5")
    known = {
        "energy": ([-42.523, -39.957, -35.31, -27.77], [0.001, 0.001, 0.03, 0.01]),
        "heat_capacity": ([39.35, 49.70, 117.3, 69.2], [0.03, 0.07, 0.3, 0.2]),
    }
    for name, (means, errors) in known.items():
        mean, error = 13 * result[name].mean[::2], 13 * result[name].error[::2]
        assert np.all(np.abs(mean - means) < 4 * np.hypot(error, errors))
        assert np.all(error < 0.07 * np.abs(mean))
    with open_run(tmp_path / "run.h5") as file:
        lowest = next(file.samples()).lowest_state["positions"]
    assert energy_and_gradient(minimised(lowest))[0] == pytest.approx(-44.326801, abs=1e-6)


def test_own_observables_keep_their_columns_and_sizes_are_compared(tmp_path):
    names = ["T", "radius_squared", "abs_magnetization", "magnetization_squared", "magnetization_fourth"]
    edits = {'["first"]': repr(names), "return x[0]": f"return x[0] ** 2\n    {' = '.join(names)} = first"}
    kind = write_springs(tmp_path, edits)

    def run(**model):
        values = {"seed": 1, "model": {"kind": kind} | model, "ladder": {"temperatures": [1, 2]}}
        return mpt.run(values | {"run": {"sweeps": 300, "warmup": 0}}, tmp_path / f"{len(model)}.h5")

    small, large, stiffer = run(), run(count=4), run(count=4, stiffness=2)
    table = main_table(small)
    assert [row[0] for row in table.rows] == ["1", "2"] and {"T", "radius_squared"} <= set(table.headers[1:])
    assert (Comparison([small, large]).ratios, Comparison([small, stiffer]).ratios) == (["binder"], [])


SCRIPT = """
import sys
values = {"seed": 1, "model": Springs(), "ladder": {"temperatures": [1, 2, 4]}}
mpt.run(values | {"run": {"sweeps": int(sys.argv[2]), "warmup": 100, "snapshots": 2}}, sys.argv[1])
"""


def test_a_scripts_model_gives_the_same_bits_on_any_ranks_and_compiles_once(tmp_path):
    write_springs(tmp_path, compiled=["sweep"])
    script = tmp_path / "springs.py"
    script.write_text(script.read_text() + SCRIPT)

    def run(ranks, output, sweeps):
        launcher = [Path(sys.executable).with_name("mpiexec"), "-n", str(ranks)]
        done = subprocess.run(
            [*launcher, sys.executable, script, tmp_path / output, str(sweeps)],
            env=os.environ | {"NUMBA_DEBUG_CACHE": "1"},
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stderr
        return sum("data saved" in line and "sweep_all" in line for line in done.stdout.splitlines())

    assert [run(2, "parts.h5", 300), run(1, "parts.h5", 1000), run(1, "whole.h5", 1000)] == [1, 0, 0]
    assert_same_run(tmp_path / "parts.h5", tmp_path / "whole.h5")


def test_an_exception_on_one_rank_is_shown_once_and_ends_all(tmp_path):
    kind = write_springs(tmp_path, {"change = 0.0": "change = 0 / (beta > 0.3)"})
    values = {"model": {"kind": kind}, "ladder": {"temperatures": [1, 2, 3, 4]}, "run": {"sweeps": 1000}}
    done = mpt_command("run", write_input(tmp_path / "in.toml", values), "-n", 2, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.count("line 25: ZeroDivisionError: division by zero\n    change = 0 / (beta") == 1
    assert "Traceback" not in done.stderr


def test_the_tutorial_shows_the_shipped_model():
    _, code = (INPUTS / "potts.py").read_text().split("\n\n", 1)
    assert code in (INPUTS.parent / "docs" / "models.md").read_text()
    assert code.count("\n") + 2 < 60

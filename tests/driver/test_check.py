import numpy as np
import pytest

from mpt.cli import main
from mpt.driver.check import check_model
from mpt.driver.check.histograms import is_settled, log_ratio_slope
from tests.models.user.own import INPUTS, springs, write_springs
from tests.support import write_input


def failures(model, seconds=1.0):
    findings = check_model(model, (1.0, 1.0), seconds=seconds)
    return {finding.check: finding.detail for finding in findings if finding.verdict == "FAILED"}


@pytest.mark.parametrize(
    ("edits", "check", "detail"),
    [
        ({"change += cost": "change += cost * 1.0001"}, "running total", "but energy changed by"),
        ({"rng.uniform(": "np.random.uniform("}, "reproducible", "two different sweeps"),
        ({"rng.normal(": "np.random.normal("}, "reproducible", "two initial states"),
        ({"return x[0]": "x[0] *= -1; return 0"}, "reproducible", "measuring changed the state"),
        (
            {
                "change = 0.0": "change = 0.0; self.n += 1; x *= (-1) ** (self.n % 5)",
                "observables": "n = 0; observables",
            },
            "reproducible",
            "keep all that changes in the state",
        ),
        ({"return x[0]": "return math.nan if x[0] > 2 else 0"}, "finite", "first is nan at T = 1"),
    ],
)
def test_each_mistake_fails_its_check(tmp_path, edits, check, detail):
    assert detail in failures(springs(tmp_path, edits), seconds=0.4)[check]


def test_a_wrong_temperature_fails_only_the_histograms(tmp_path):
    model = springs(tmp_path, {"beta * cost": "1.2 * beta * cost", '["first"]': "[]"}, ["sweep", "energy"])
    assert failures(model, seconds=10).keys() == {"Boltzmann"}


def test_an_index_out_of_bounds_shows_its_line(tmp_path, capsys):
    kind = write_springs(tmp_path, {"x[i] = new": "x[i + 1] = new"}, ["sweep"])
    path = write_input(tmp_path / "in.toml", {"model": {"kind": kind}, "ladder": {"temperatures": [1.0]}})
    assert main(["check", str(path)]) == 1
    assert "line 30: IndexError: index 3 is out of bounds" in capsys.readouterr().err


def test_a_sweep_that_does_nothing_does_not_pass(tmp_path, capsys):
    kind = write_springs(tmp_path, {"beta * cost <= rng.exponential()": "False"})
    path = write_input(tmp_path / "in.toml", {"model": {"kind": kind}, "ladder": {"temperatures": [1.0]}})
    assert main(["check", str(path), "--seconds", "0.5"]) == 1
    assert "the energy does not change" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("potts", ["model.size=4", "ladder.t_min=1.4"]),
        ("oscillators", []),
        ("lj13", ["model.atoms=4", "model.radius=1", "ladder.t_min=0.3"]),
        ("ising20", ["ladder.t_min=5"]),
    ],
)
def test_the_shipped_models_pass(name, settings, capsys):
    assert main(["check", str(INPUTS / f"{name}.toml"), *(f"--set={setting}" for setting in settings)]) == 0
    assert "times the right slope" in capsys.readouterr().out


def test_the_slope_has_an_honest_error_on_correlated_energies():
    rng, pulls = np.random.default_rng(1), []
    for _ in range(100):
        cold, hot = (np.repeat(rng.gamma(5, scale, (12, 120)), 2, axis=1) for scale in (1.0, 1.25))
        assert is_settled(cold)
        slope, error = log_ratio_slope(cold, hot)
        pulls.append((slope + 0.2) / error)
    assert abs(np.mean(pulls)) < 0.4
    assert 0.8 < np.std(pulls) < 1.3
    assert not is_settled(cold + np.arange(12)[:, None])
    assert not is_settled(cold + np.linspace(0, 2, 240))
    assert not is_settled(cold + 8 * np.exp(-np.arange(240) / 4))  # a start that soon relaxes

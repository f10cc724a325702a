"""A posterior from a file, what is shown of it, and its faults."""

import csv
import json

import arviz
import numpy as np
import pytest
from scipy import stats

import mpt
from mpt.cli import main
from mpt.cli.example import examples
from mpt.tempering import draws
from tests.models.posterior.problems import PROBLEMS, jitted

QUICK = {"ladder": {"pilot_points": 256}, "run": {"sweeps": 500}}


def test_the_example_through_the_command(tmp_path, capsys):
    paths = [str(tmp_path / f"{seed}.h5") for seed in (1, 2)]
    for seed, path in enumerate(paths):
        assert (
            main(["run", str(examples()["sinusoid"]), "-o", path, "--set", f"seed={seed}", "--set", "run.sweeps=5000"])
            == 0
        )
    assert {"beta", "frequency", "effective", "Z:"} <= set(capsys.readouterr().out.split())
    assert main(["analyze", *paths, "--json", "--report", str(tmp_path / "fit.html")]) == 0
    found, alone = json.loads(capsys.readouterr().out), mpt.load(paths[0])
    assert (found["parameter"], found["values"][0], found["warnings"], found["draw_count"]) == ("beta", 0, [], 10_000)
    errors = [mpt.load(path).log_evidence.error for path in paths]
    assert found["log_evidence"]["error"] == pytest.approx(np.hypot(*errors) / 2, rel=0.2)
    assert found["marginals"]["frequency"]["quantiles"][2] == pytest.approx(2.1, abs=0.1)
    assert "Each parameter alone" in (tmp_path / "fit.html").read_text()
    assert main(["analyze", paths[0], "--draws"]) == 0
    header, *rows = csv.reader(line for line in capsys.readouterr().out.splitlines() if line[0] != "#")
    assert header == ["log_likelihood", "amplitude", "frequency", "phase", "noise"]
    assert np.array_equal(np.array(rows, float)[:, 1:], alone.draws)
    assert main(["analyze", paths[0], "--at", "0.5"]) == 2


def test_chains_for_arviz_and_effective_samples():
    result = mpt.run(
        {"seed": 1, "model": PROBLEMS["shells, 5"].posterior(), "run": {"sweeps": 4000, "copies": 3}}, False
    )
    data = result.to_arviz()
    assert data.posterior["x4"].shape == (3, 4000)
    ours = [marginal.effective_samples for marginal in result.marginals.values()]
    assert np.mean(ours / arviz.ess(data, method="mean").to_array().values) == pytest.approx(1, abs=0.25)


def test_draws_are_thinned_evenly(monkeypatch):
    values = {"seed": 1, "model": PROBLEMS["shells, 2"].posterior()} | QUICK
    every = mpt.run(values, False).draws
    monkeypatch.setattr(draws, "_MOST_DRAWS", 64)
    assert np.array_equal(mpt.run(values, False).draws, every[::8])


def test_a_function_in_the_file_takes_the_models_keys(tmp_path):
    (tmp_path / "fit.py").write_text(
        "import mpt\nfrom scipy import stats\n"
        "def make(mean: float):\n    return mpt.Posterior(lambda x: -(x[0] - mean) ** 2, {'=a': stats.norm(0, 50)})\n"
    )
    model = {"kind": f"{tmp_path / 'fit.py'}:make", "mean": 7}
    listed = {"ladder": {"values": [0, 0.001, 0.03, 1], "pilot_points": 256}}
    assert mpt.run({"seed": 1, "model": model} | QUICK | listed, False).values.tolist() == [0, 0.001, 0.03, 1]
    result = mpt.run({"seed": 1, "model": model} | QUICK, tmp_path / "run.h5")
    assert result.marginals["=a"].mean.mean == pytest.approx(7, abs=0.2)
    (tmp_path / "fit.py").write_text((tmp_path / "fit.py").read_text().replace("50", "60"))
    with pytest.raises(mpt.InputError, match="the likelihood, its data or the prior has changed"):
        mpt.run({"seed": 1, "model": model} | QUICK, tmp_path / "run.h5")


def not_a_number(x):
    return np.nan if x[1] > 0.5 else 0.0


def raising(x):
    if x[1] > 0.5:
        raise ValueError("too far")
    return 0.0


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (not_a_number, r"is nan at a = 0\.\d+, b = 0\.[5-9]"),
        (jitted(not_a_number), r"is nan at a = 0\.\d+, b = 0\.[5-9]"),
        (raising, r"b = 0\.[5-9].*test_use.py, line \d+: ValueError: too far"),
        (jitted(raising), r"b = 0\.[5-9].*ValueError: too far"),
        (lambda x: x, "must return one real number"),
        (lambda x: np.inf, "is inf at"),
        (lambda x: -np.inf, "zero at 200,000 draws"),
    ],
)
def test_faults_show_the_parameters(function, words):
    with pytest.raises(mpt.RunError, match=words):
        mpt.run({"seed": 1, "model": mpt.Posterior(function, dict.fromkeys("ab", stats.uniform()))} | QUICK, False)


@pytest.mark.parametrize(
    ("arguments", "keys", "words"),
    [
        ((lambda u: u,), {}, "needs `parameters`"),
        (([(0, 1)],), {}, "must be a scipy distribution"),
        ((stats.multivariate_normal([0, 0]),), {}, "function of the unit cube"),
        (([stats.gamma],), {}, "lacks its parameters"),
        (([stats.norm(0, -1)],), {}, "valid parameters"),
        (([stats.norm()] * 201,), {}, "1 to 200"),
        (([stats.norm()], ["a", "b"]), {}, "2 parameters"),
        (([stats.norm()],), {"ladder": {"t_min": 1, "t_max": 5}}, "a posterior"),
        (([stats.norm()],), {"ladder": {"values": [0.5, 1]}}, "must hold 0"),
        (([stats.norm()],), {"run": {"sweeps": 1, "method": "simulated-tempering"}}, "needs parallel tempering"),
    ],
)
def test_bad_posteriors(arguments, keys, words):
    with pytest.raises(mpt.InputError, match=words):
        mpt.run({"model": mpt.Posterior(not_a_number, *arguments), "run": {"sweeps": 1}} | keys, False)


def test_a_cloud_too_small_for_its_parameters_is_refused():
    posterior = mpt.Posterior(lambda x: -x @ x, [stats.norm()] * 30)
    with pytest.raises(mpt.InputError, match=r"30 parameters need ladder\.pilot_points of 960"):
        mpt.run({"model": posterior} | QUICK, False)

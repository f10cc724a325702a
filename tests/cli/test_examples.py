import json

import numpy as np
import pytest
import xarray

import mpt
from mpt.cli import main
from mpt.cli.example import examples
from mpt.config import load_input
from mpt.models.ising import exact


def test_examples_are_listed_printed_and_valid(capsys):
    assert main(["example"]) == 0
    listing = capsys.readouterr().out
    for name, path in examples().items():
        assert name in listing
        assert main(["example", name]) == 0
        assert capsys.readouterr().out == path.read_text()
        if path.suffix == ".toml":
            assert load_input(path).seed is not None
    assert main(["example", "isnig20"]) == 2
    assert "did you mean 'ising20'?" in capsys.readouterr().err


def test_a_ladder_needs_no_run_table(tmp_path, capsys):
    (tmp_path / "in.toml").write_text(examples()["ising20"].read_text().partition("[run]")[0])
    assert main(["ladder", str(tmp_path / "in.toml"), "--list"]) == 0
    assert len(capsys.readouterr().out.split()) == 21
    (tmp_path / "c.csv").write_text("T,C\n1,2\n3,4\n")
    assert main(["ladder", str(tmp_path / "c.csv"), "--t-min", "1", "--t-max", "3"]) == 2
    assert "after --table" in capsys.readouterr().err


def test_the_demo_matches_kaufman_at_every_rung(tmp_path, capsys):
    path = str(tmp_path / "demo.h5")
    assert main(["run", str(examples()["ising20"]), "-o", path]) == 0
    capsys.readouterr()
    assert main(["analyze", path, "--json"]) == 0
    result, thermo = json.loads(capsys.readouterr().out), exact.square((20, 20), 1.0)
    temperatures = np.array(result["temperatures"])
    assert (len(temperatures), result["warnings"]) == (21, [])
    for name in "energy", "heat_capacity":
        mean, error = (np.array(result["observables"][name][key]) for key in ("mean", "error"))
        assert (np.abs(mean - getattr(thermo, name)(temperatures) / 400) < 4 * error + 1e-9).all()
    assert result["observables"]["binder"]["mean"][0] == pytest.approx(2 / 3)
    with xarray.open_dataset(path, engine="h5netcdf") as file:
        assert file.measured_sums.dims == ("temperature", "block", "column")
        np.testing.assert_array_equal(file.temperature, temperatures)
        assert file.measured_histogram[..., 0].sum() == 21 * 100_000


@pytest.mark.parametrize(
    ("name", "entropy", "within"),
    [("triangular", 0.3230659, 0.002), ("kagome", 0.5018332, 0.002), ("spin-ice", 0.2050, 0.005)],
)
def test_residual_entropies(name, entropy, within):
    result = mpt.run(examples()[name], output=False)
    assert result.warnings == []
    assert abs(result["entropy"].mean[0] - entropy) + 3 * result["entropy"].error[0] < within

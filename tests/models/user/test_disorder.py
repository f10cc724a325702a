"""Users' models with disorder, as campaigns. The model is the manual's."""

import csv
import re
import runpy

import numpy as np
import pytest
from numba.core import event
from scipy import stats

import mpt
from mpt.cli import main
from mpt.runfile import open_run
from tests.driver.jobs import at, run
from tests.models.user.own import INPUTS, write_springs
from tests.support import assert_agrees, assert_same_run, mpt_command, write_input

MANUAL = (INPUTS.parent / "docs" / "models.md").read_text()
CHAIN = re.search(r"cat > bonds.py <<'END'\n(.*?)^END", MANUAL, re.MULTILINE | re.DOTALL)[1]
LADDER = np.array([0.8, 1.3, 2.0])
PLAIN = {"    @njit\n": ""}
SIZED = {"    sites = 8\n": "    def __init__(self, sites: int = 8): self.sites = sites\n", '{"links": (7,)}': "()"}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """One file for all tests, so that it compiles once."""
    return chain(tmp_path_factory.mktemp("model"))


def chain(folder, edits=None):
    source = CHAIN
    for old, new in (edits or {}).items():
        assert old in source
        source = source.replace(old, new)
    (folder / "bonds.py").write_text(source)
    return f"{folder / 'bonds.py'}:RandomChain"


def campaign(kind, samples=3, sweeps=300, **model):
    return {
        "seed": 1,
        "model": {"kind": kind, "samples": samples} | model,
        "ladder": {"temperatures": LADDER.tolist()},
        "run": {"sweeps": sweeps, "warmup": sweeps // 10},
    }


def bonds_in(path):
    with open_run(path) as file:
        return np.array([sample.disorder["bonds"] for sample in file.samples()])


def test_each_sample_and_the_average_match_the_exact_answers(compiled, capsys):
    result = mpt.run(campaign(compiled, samples=100, sweeps=20_000))
    bonds = bonds_in("run.h5")[:, None]
    links = bonds * np.tanh(bonds / LADDER[:, None])
    assert len(np.unique(bonds)) == 700
    np.testing.assert_allclose(result.samples.observables["energy"], -links.sum(2) / 8, atol=0.04)
    np.testing.assert_allclose(result["links"].mean, links.mean(0), atol=0.01)
    average = np.array([stats.norm.expect(lambda j, t=t: j * np.tanh(j / t)) for t in LADDER])
    assert_agrees(result["energy"], -7 / 8 * average)
    assert np.all(abs(result["links"].mean - average[:, None]) < 4 * result["links"].error)
    assert result.at([1.0])["links"].mean.shape == (1, 7)
    for options in [], ["--json"], ["--csv"], ["--per-sample", "--json"], ["--report", "report.html"]:
        assert main(["analyze", "run.h5", *options]) == 0
    capsys.readouterr()
    assert main(["analyze", "run.h5", "--per-sample", "--csv"]) == 0
    rows = csv.DictReader(line for line in capsys.readouterr().out.splitlines() if not line.startswith("#"))
    np.testing.assert_allclose([float(row["links[2]"]) for row in rows], links[..., 2].ravel(), atol=0.15)


def test_plain_or_compiled_from_a_file_or_an_instance_gives_the_same_bits(compiled, tmp_path):
    mpt.run(campaign(compiled), "compiled.h5")
    mpt.run(campaign(chain(tmp_path, PLAIN)), "plain.h5")
    instance = runpy.run_path("bonds.py")["RandomChain"]()
    mpt.run(campaign(instance, samples=2), "instance.h5")
    mpt.run(campaign(instance), "instance.h5")
    assert_same_run("compiled.h5", "plain.h5")
    assert_same_run("compiled.h5", "instance.h5")
    assert not hasattr(instance, "bonds")


@pytest.mark.mpi
def test_ranks_restarts_and_extensions_change_no_bit(compiled, tmp_path):
    values, path = campaign(compiled, samples=3, sweeps=1000), tmp_path / "parts.h5"
    mpt.run(campaign(compiled, samples=1, sweeps=1000), path)
    assert not run(campaign(compiled, samples=2, sweeps=1000), path, watch=at("sampling", 300)).complete
    done = mpt_command("run", write_input(tmp_path / "in.toml", values), "-o", path, "-n", 2)
    assert done.returncode == 0, done.stderr
    mpt.run(values, "whole.h5")
    assert_same_run(path, "whole.h5")
    with pytest.raises(mpt.InputError, match=r"model\.samples is 3 there and 2 here, and can only grow"):
        mpt.run(campaign(compiled, samples=2, sweeps=1000), path)


def test_the_disorder_follows_its_own_seed(compiled):
    mpt.run(campaign(compiled), "first.h5")
    mpt.run(campaign(compiled, disorder_seed=1) | {"seed": 2}, "same.h5")
    mpt.run(campaign(compiled, disorder_seed=2), "other.h5")
    assert np.array_equal(bonds_in("first.h5"), bonds_in("same.h5"))
    assert not np.isin(bonds_in("first.h5"), bonds_in("other.h5")).any()
    assert len(mpt.load("first.h5", "other.h5").samples.index) == 6


def test_more_samples_compile_nothing_more(tmp_path):
    # A plain `energy` calls the compiled `links`, which is compiled for Python apart from the steps.
    kind = chain(tmp_path, {"    @njit\n    def energy": "    def energy"})

    def compilations(samples):
        with event.install_recorder("numba:compile") as recorder:
            mpt.run(campaign(kind, samples), output=False)
        return len(recorder.buffer)

    compilations(1)
    assert compilations(4) == compilations(1)


def test_the_commands(compiled, tmp_path, capsys):
    source = str(write_input(tmp_path / "in.toml", campaign(compiled)))
    assert main(["run", source, "--dry-run"]) == 0
    assert "samples" in capsys.readouterr().out and not (tmp_path / "in.h5").exists()
    assert main(["run", source]) == 0
    capsys.readouterr()
    assert main(["export", "in.h5", "couplings", "--sample", "2"]) == 0
    assert np.array_equal(np.loadtxt(capsys.readouterr().out.splitlines()), bonds_in("in.h5")[2])
    assert main(["check", source]) == 0


def test_sizes_are_compared(tmp_path, capsys):
    kind = chain(tmp_path, PLAIN | SIZED)
    mpt.run(campaign(kind, sites=4), "4.h5")
    mpt.run(campaign(kind, samples=4, sites=6, disorder_seed=7), "6.h5")
    assert main(["compare", "4.h5", "6.h5"]) == 0
    shown = capsys.readouterr().out
    assert "sites" in shown and "disorder_seed" not in shown and "draws-disorder" not in shown


@pytest.mark.parametrize(
    ("drawn", "message"),
    [
        ("rng.normal(size=7)", "line 11: disorder must return a dict of arrays"),
        ('{"bonds": 1.0}', "line 11: disorder must return a dict of arrays"),
        ('{"bonds": [[1], [2, 3]]}', "line 11: disorder must return a dict of arrays"),
        ('{"bonds": np.ones(7), "more": np.ones(rng.integers(1, 999))}', "same names, types and shapes"),
        ('{"bonds": rng.norml()}', "line 12: AttributeError"),
    ],
)
def test_mistakes_are_named(tmp_path, drawn, message):
    kind = chain(tmp_path, PLAIN | {'{"bonds": rng.normal(size=self.sites - 1)}': drawn})
    with pytest.raises(mpt.InputError, match=message):
        mpt.run(campaign(kind), output=False)


def test_without_disorder_the_campaigns_keys_are_ordinary_parameters(tmp_path):
    kind = write_springs(tmp_path, {"count": "samples", "stiffness=1.0": "stiffness=1.0, disorder_seed='none'"})
    result = mpt.run(campaign(kind, samples=5, disorder_seed="any text"))
    assert (result.sites, result.samples) == (5, None)
    with pytest.raises(mpt.InputError, match=r"holds another run: model\.samples is 5 there and 6 here"):
        mpt.run(campaign(kind, samples=6, disorder_seed="any text"))


def test_an_attribute_may_be_called_disorder(tmp_path):
    kind = write_springs(tmp_path, {"self.stiffness": "self.disorder"})
    assert mpt.run(campaign(kind) | {"model": {"kind": kind}}, output=False).samples is None


def test_a_parameter_may_be_called_draws_disorder(tmp_path):
    kind = write_springs(tmp_path, {"count: int = 3": "draws_disorder=False", "= count,": "= 2 + draws_disorder,"})
    result = mpt.run(campaign(kind) | {"model": {"kind": kind, "draws_disorder": True}})
    assert (result.sites, result.samples) == (3, None)

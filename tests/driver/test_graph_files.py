"""A graph's file through a whole run: labels, notes and continuing."""

import lzma
from pathlib import Path

import pytest

import mpt
from mpt.cli import main
from tests.support import arrays, ising, mpt_command, write_input


def graph_input(folder, text, **keys):
    (folder / "graph.txt").write_text(text)
    return write_input(folder / "run.toml", ising(graph="graph.txt", sign=-1, **keys))


@pytest.mark.parametrize("names", [("10", "20", "30"), ("ann", "Zoë", '"New York"')])
def test_the_sites_are_the_labels_and_survive_into_exports(names, tmp_path, capsys):
    source = graph_input(tmp_path, "{0} {1}\n{1} {2}\n{2} {0}\n".format(*names), ladder=[0.1, 0.2])
    result = mpt.run(source, tmp_path / "run.h5")
    assert (result.sites, result.lowest_energy) == (3, -3)
    assert result.to_dict()["observables"]["energy"]["mean"] == pytest.approx([-1, -1], abs=1e-3)
    assert main(["export", str(tmp_path / "run.h5")]) == 0
    state = [line.rsplit(maxsplit=1) for line in capsys.readouterr().out.splitlines() if line[0] != "#"]
    assert state in ([[name, spin] for name in names] for spin in ("1", "-1"))
    assert main(["export", str(tmp_path / "run.h5"), "couplings"]) == 0
    couplings = capsys.readouterr().out
    assert couplings.endswith("{0} {1} 1\n{1} {2} 1\n{2} {0} 1\n".format(*names))
    (tmp_path / "graph.txt").write_text(couplings)
    assert mpt.run(source, tmp_path / "run.h5", overrides=["run.sweeps=3000"]).sweeps > result.sweeps


@pytest.mark.mpi
def test_a_note_is_said_once(tmp_path):
    source = graph_input(tmp_path, "1 2\n2 2\n2 3\n1 2\n", repeated_edges="first")
    done = mpt_command("run", source, "-n", 2, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("1 self-loop(s) were left out") == 1


def test_a_qubo_is_refused(tmp_path):
    source = graph_input(tmp_path, "# A QUBO: maximise the sum of Q_ij x_i x_j\n2 3\n1 1 2\n2 2 1\n1 2 -4\n")
    done = mpt_command("run", source, cwd=tmp_path)
    assert (done.returncode, "line 1: these variables are 0 or 1" in done.stderr) == (2, True)


def test_a_run_of_format_1_keeps_its_idle_sites(tmp_path):
    """Release 0.1.0 made the file from this input with 200 sweeps, and took the unused numbers for sites."""
    rows, path = "10 20 1\n20 30 -0.5\n30 10 1\n20 20 0.25\n", tmp_path / "old.h5"
    path.write_bytes(lzma.decompress((Path(__file__).parents[1] / "runfile/format-1-gaps.h5.xz").read_bytes()))

    def run(text, sweeps, output):
        return mpt.run(graph_input(tmp_path, text, ladder=[1.0, 2.0], run={"sweeps": sweeps, "warmup": 100}), output)

    for sweeps in 300, 400:
        assert run(rows, sweeps, path).sites == 30
    run(f"30 4\n{rows}", 400, tmp_path / "new.h5")
    old, new = arrays(path), arrays(tmp_path / "new.h5")
    assert old["measured_sums"].shape == new["measured_sums"].shape and old["lowest"][1] == new["lowest"][1]
    assert (old["model/edges"] == new["model/edges"]).all()
    with pytest.raises(mpt.InputError, match="have changed"):
        run(rows.replace("10", "11"), 500, path)

"""How a search ends, from Python and from the command line, on one rank and on two."""

import json
import signal
import subprocess

import numpy as np
import pytest

import mpt
from mpt.cli import main
from mpt.search import ending as limits
from tests.search.problems import matrix_of, random_rows, value_of, write_rows
from tests.support import command, mpt_command

ROWS = random_rows(np.random.default_rng(1), 101, "unit", 0.2, fields=False)
MATRIX = matrix_of(ROWS, 100)


@pytest.fixture
def path(tmp_path):
    return write_rows(tmp_path / "graph.txt", ROWS, f"100 {len(ROWS)}\n", base=1)


@pytest.fixture(scope="module")
def best():
    return mpt.solve(MATRIX, "maxcut", seed=0, finds=40).value


def cut_of(printed):
    return value_of("maxcut", ROWS, [printed["state"][str(site + 1)] for site in range(100)])


def test_a_seed_repeats_a_search():
    first = mpt.solve(MATRIX, "maxcut", states=20, finds=1)
    assert mpt.solve(MATRIX, "maxcut", states=20, finds=1, seed=first.seed).states == first.states


def test_each_reason_to_stop(best, monkeypatch):
    def ending(**options):
        found = mpt.solve(MATRIX, "maxcut", seed=1, **options)
        assert found.value == value_of("maxcut", ROWS, found.state)
        assert 0 < found.seconds <= found.total_seconds
        return found.stopped, found.value == best, found.finds

    assert ending(finds=3) == ("repeated", True, 3)
    assert ("repeated", True, limits.FINDS) <= ending() < ("repeated", True, 2 * limits.FINDS)
    assert ending(target=best)[:2] == ("target", True)
    assert ending(target=-1000)[::2] == ("target", 0)
    assert ("repeated", True, 5 * limits.FINDS) <= ending(target=best + 1) < ("repeated", True, 10 * limits.FINDS)
    assert ending(max_time=0)[0] == "time"
    monkeypatch.setattr(limits, "DEFAULT_SECONDS", 0)
    assert ending()[0] == "time"


@pytest.mark.parametrize("seed", range(5))
def test_a_real_value_serves_as_a_target_despite_rounding(seed):
    matrix = np.random.default_rng(seed).normal(size=(60, 60)) + 1e6 * np.eye(60, k=1)
    value = mpt.solve(matrix, "qubo", seed=1, finds=1).value
    assert mpt.solve(matrix, "qubo", seed=1, target=value).stopped in ("target", "proved")


def test_the_commands_text_and_json(path, best, capsys):
    assert main(["solve", str(path), "--problem", "maxcut", "--seed", "1", "--states", "2"]) == 0
    printed = capsys.readouterr()
    assert "maximise the cut" in printed.out
    assert "best so far" in printed.err
    sites, first, second = np.loadtxt(printed.out.splitlines()).T
    assert (sites.tolist(), value_of("maxcut", ROWS, first)) == (list(range(1, 101)), best)
    assert abs(first @ second) < 100
    assert main(["solve", str(path), "--problem", "ising", "--json", "--target", "-1e6", "--max-time", "0.01"]) == 0
    printed = capsys.readouterr()
    found = json.loads(printed.out)
    assert found["value"] == MATRIX.sum() - 2 * cut_of(found)
    assert "was not reached" in printed.err


@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=pytest.mark.mpi)])
def test_ctrl_c_gives_the_best_so_far(path, best, ranks):
    arguments = command("solve", path, "--problem", "maxcut", "--finds", 0, "--json", "-n", ranks)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("best so far" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            found = json.loads(process.communicate(timeout=60)[0])
        finally:
            process.kill()
    assert (process.returncode, found["stopped"], found["value"]) == (0, "signal", cut_of(found))


@pytest.mark.mpi
def test_ranks_pool_their_finds_and_their_states(path, best):
    done = mpt_command(
        "solve", path, "--problem", "maxcut", "--json", "--seed", 1, "--finds", 40, "--states", 3, "-n", 2
    )
    found = json.loads(done.stdout)
    assert (found["value"], found["stopped"]) == (best, "repeated")
    assert [cut_of(state) for state in found["states"]] == [state["value"] for state in found["states"]]
    assert len({tuple(state["state"].values()) for state in found["states"]}) == 3


@pytest.mark.mpi
def test_ranks_tell_of_a_mistake_once(path):
    done = mpt_command("solve", path, "-n", 2)
    assert (done.returncode, done.stderr.count("mpt: error"), done.stdout) == (2, 1, "")


def test_frozen_anneals_do_not_end_a_search_at_a_near_miss():
    """A chain of eight choices among five, each kept to one by a penalty."""
    random, least = np.random.default_rng(34), np.zeros(5)
    matrix = 1e6 * (np.kron(np.eye(8), np.ones((5, 5))) - 2 * np.eye(40))
    for first in range(0, 35, 5):
        costs = matrix[first : first + 5, first + 5 : first + 10] = random.integers(0, 100, (5, 5))
        least = (least[:, None] + costs).min(axis=0)
    assert {mpt.solve(matrix, "qubo", seed=seed).value for seed in range(25)} == {least.min() - 8e6}

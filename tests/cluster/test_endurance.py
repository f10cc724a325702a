"""Too long for the usual suite, though they need no Slurm."""

import random

import pytest

from mpt.runfile.status import read_status
from tests.driver.jobs import ENDLESS, assert_as_unbroken, ended_soon, glass, kill_repeatedly
from tests.support import ising, mpt_command, write_input

pytestmark = [pytest.mark.mpi, pytest.mark.timeout(1200)]


def test_fifty_kills_change_no_bit(tmp_path):
    ladder = {"t_min": 1.5, "t_max": 3.5, "count": 8, "heat_capacity": "pilot"}
    values, path = ising(size=16, ladder=ladder, run=ENDLESS), tmp_path / "run.h5"
    ranks = random.Random(1).choices([1, 2, 3, 4], [3, 3, 2, 1], k=50)
    toll = kill_repeatedly(write_input(tmp_path / "run.toml", values), path, ranks)
    print(toll, read_status(path))
    assert toll.kills == 50 and toll.in_writes >= 5
    assert_as_unbroken(ended_soon(values, path), path)


@pytest.mark.parametrize(
    ("values", "ranks"),
    [(glass(2, sweeps=2_000_000), [5, 3, 4]), (glass(600, sweeps=2000), [1, 2, 3, 2, 1, 3, 2, 2])],
    ids=["ranks share samples", "ranks take whole samples"],
)
def test_a_campaign_killed_again_and_again(tmp_path, values, ranks):
    path = tmp_path / "run.h5"
    toll = kill_repeatedly(write_input(tmp_path / "run.toml", values), path, ranks, longest=1.0)
    print(toll, read_status(path))
    assert toll.kills == len(ranks)
    assert_as_unbroken(values, path)


def test_64_ranks_give_the_one_rank_result(tmp_path):
    values = ising(size=8, ladder={"t_min": 1.0, "t_max": 4.0, "count": 64}, run={"sweeps": 300, "warmup": 50})
    done = mpt_command("run", write_input(tmp_path / "run.toml", values), "-n", 64, cwd=tmp_path, timeout=1000)
    assert done.returncode == 0, done.stderr
    status = read_status(tmp_path / "run.h5")
    assert (status.complete, status.ranks) == (True, 64)
    assert_as_unbroken(values, tmp_path / "run.h5")

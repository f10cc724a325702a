import pytest

from mpt.runfile.status import read_status
from tests.driver.jobs import assert_as_unbroken, toy
from tests.support import ising, write_input

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def submit(slurm, tmp_path):
    """Submit a shipped template, and return its job's number."""

    def submit(template, options, *arguments):
        (tmp_path / "job.sbatch").write_text(slurm("mpt", "example", template) + "\n")
        return slurm("sbatch", "--parsable", *options.split(), "job.sbatch", *arguments, cwd=tmp_path)

    return submit


def finish(slurm, folder, job):
    """Wait for the queue to empty, and return the job's record and all logs."""
    slurm.drain()
    logs = "".join(path.read_text() for path in sorted(folder.glob("slurm-*.out")))
    print(logs)
    return slurm("scontrol", "show", "job", job), logs


def assert_finished_right(values, path):
    assert read_status(path).complete
    assert_as_unbroken(values, path)


def test_daemons_listen_on_loopback_only(slurm):
    addresses = [line.split()[3] for line in slurm("ss", "-Hltn").splitlines()]
    assert len(addresses) == 3
    assert all(address.startswith("127.0.0.1:") for address in addresses)


@pytest.mark.parametrize(
    ("template", "options", "nodes"), [("one-node", "--ntasks=2", 1), ("several-nodes", "--ntasks-per-node=2", 2)]
)
def test_one_run(slurm, submit, tmp_path, template, options, nodes):
    write_input(tmp_path / "in put.toml", ising())
    record, _ = finish(slurm, tmp_path, submit(template, options, "in put.toml"))
    assert "JobState=COMPLETED" in record
    assert f"NumNodes={nodes} " in record
    assert read_status(tmp_path / "in put.h5").ranks == 2 * nodes
    assert_finished_right(ising(), tmp_path / "in put.h5")


def test_requeue_crosses_a_time_limit(slurm, submit, tmp_path, monkeypatch):
    values = toy(run={"sweeps": 700, "warmup": 50})  # 75 s of pauses on each of two ranks
    write_input(tmp_path / "long.toml", values)
    monkeypatch.setitem(slurm.environment, "TOY_PAUSE", "0.05")
    record, logs = finish(slurm, tmp_path, submit("requeue", "--ntasks=2 --time=1", "long.toml"))
    assert "JobState=COMPLETED" in record
    assert "Restarts=0" not in record
    assert "stopped with a checkpoint" in logs
    assert_finished_right(values, tmp_path / "long.h5")


def test_failed_run_is_not_requeued(slurm, submit, tmp_path):
    write_input(tmp_path / "bad.toml", ising(size=1))
    record, logs = finish(slurm, tmp_path, submit("requeue", "--ntasks=2", "bad.toml"))
    assert "Restarts=0" in record
    assert "ExitCode=2:0" in record
    assert logs.count("model.size must be at least 2") == 1


def test_array_is_analysed_only_when_every_run_is_finished(slurm, submit, tmp_path):
    write_input(tmp_path / "scan.toml", ising())
    arguments = ("array", "--array=4,6 --ntasks=2", "scan.toml", "model.size")
    (tmp_path / "scan-size-6.h5").write_text("not a run")
    finish(slurm, tmp_path, submit(*arguments))
    assert read_status(tmp_path / "scan-size-4.h5").complete
    assert not list(tmp_path.glob("scan-size.*"))

    (tmp_path / "scan-size-6.h5").unlink()
    _, logs = finish(slurm, tmp_path, submit(*arguments))
    assert "scan-size-4.h5 is already complete" in logs
    assert (tmp_path / "scan-size.html").stat().st_size and (tmp_path / "scan-size.txt").stat().st_size
    assert_finished_right(ising(size=6), tmp_path / "scan-size-6.h5")


def test_array_over_seeds_is_pooled(slurm, submit, tmp_path):
    write_input(tmp_path / "scan.toml", ising())
    finish(slurm, tmp_path, submit("array", "--array=1-2 --ntasks=1", "scan.toml", "seed"))
    assert "4,000 measured" in (tmp_path / "scan-seed.txt").read_text()


USED_HEAP = """
import os
from mpt.parallel.library import find_library
from mpt.parallel.team import world

find_library()
litter = [os.urandom(2**size) for size in list(range(9, 17)) * 200]
del litter[::2]
print(world().size)
"""


def test_mpi_starts_on_two_nodes_whatever_is_on_the_heap(slurm):
    """MPICH pads UCX's address with leftover bytes, which can make it too long for Slurm."""
    launch = ("srun", "--mpi=pmi2", "--kill-on-bad-exit", "--nodes=2")
    assert slurm(*launch, "python", "-c", USED_HEAP).split() == ["2", "2"]


def test_srun_without_mpi_is_caught(slurm, tmp_path):
    write_input(tmp_path / "run.toml", ising())
    job = slurm("sbatch", "--parsable", "-n2", "--wrap", "srun --mpi=none mpt run run.toml", cwd=tmp_path)
    record, logs = finish(slurm, tmp_path, job)
    assert "ExitCode=1:0" in record
    assert logs.count("does not match") == 1
    assert not list(tmp_path.glob("run.h5*"))


def test_plain_command_in_a_job_of_several_tasks_runs_alone(slurm, tmp_path):
    write_input(tmp_path / "run.toml", ising())
    finish(slurm, tmp_path, slurm("sbatch", "--parsable", "-n2", "--wrap", "mpt run run.toml", cwd=tmp_path))
    assert read_status(tmp_path / "run.h5").ranks == 1


def test_scancel_with_sigusr1_gives_a_checkpoint(slurm, submit, tmp_path):
    write_input(tmp_path / "run.toml", ising(run={"sweeps": 10**12}))
    job = submit("several-nodes", "--ntasks-per-node=1", "run.toml")
    slurm.wait_for((tmp_path / "run.h5").exists, 120)
    slurm("scancel", "--signal=USR1", job)
    record, logs = finish(slurm, tmp_path, job)
    assert "JobState=COMPLETED" in record
    assert "stopped with a checkpoint" in logs


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_command_typed_into_a_shell_from_srun(slurm, tmp_path, ranks):
    write_input(tmp_path / "in.toml", ising())
    typed = f"[[ ! -t 0 ]] || mpt run in.toml -n {ranks}"  # only the first task has the terminal
    slurm("script", "-qec", f"srun --nodes=1 --ntasks=2 --pty bash -c '{typed}'", "/dev/null", cwd=tmp_path)
    assert read_status(tmp_path / "in.h5").ranks == ranks
    assert_finished_right(ising(), tmp_path / "in.h5")

import pytest

from mpt.runfile.status import read_status
from tests.driver.jobs import ENDLESS, assert_as_unbroken, toy
from tests.support import ising, write_input

pytestmark = pytest.mark.timeout(600)
PLUGINS = ["none", "pmi2", "pmix"]


@pytest.fixture
def submit(slurm, tmp_path):
    """Submit a shipped template, and return its job's number."""

    def submit(template, options, *arguments):
        (tmp_path / "job.sbatch").write_text(slurm("mpt", "example", template) + "\n")
        return slurm("sbatch", "--parsable", *options.split(), "job.sbatch", *arguments, cwd=tmp_path)

    return submit


def finish(slurm, folder, job, seconds=500):
    """Wait for the queue to empty, and return the job's record and all logs."""
    slurm.drain(seconds)
    logs = "".join(path.read_text() for path in sorted(folder.glob("slurm-*.out")))
    print(logs)
    return slurm("scontrol", "show", "job", *job.split()), logs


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


@pytest.mark.parametrize("reach", ["", "--batch", "--full"])
@pytest.mark.parametrize(
    ("template", "options", "output"),
    [
        ("one-node", "--ntasks=2", "run.h5"),
        ("several-nodes", "--ntasks-per-node=1", "run.h5"),
        ("requeue", "--ntasks=2", "run.h5"),
        ("array", "--array=4 --ntasks=2", "run-size-4.h5"),
    ],
    ids=["one-node", "several-nodes", "requeue", "array"],
)
def test_scancel_with_sigusr1_gives_a_checkpoint(slurm, submit, tmp_path, template, options, output, reach):
    write_input(tmp_path / "run.toml", ising(run=ENDLESS))
    job = submit(template, options, "run.toml")
    slurm.wait_for((tmp_path / output).exists, 120)
    before = read_status(tmp_path / output)
    slurm("scancel", "--signal=USR1", *reach.split(), job)
    if template == "requeue":
        slurm.wait_for(lambda: "Restarts=1" in slurm("scontrol", "show", "job", job), 60)
        slurm("scancel", job)
    record, logs = finish(slurm, tmp_path, job, 60)
    assert template == "requeue" or "JobState=COMPLETED" in record
    assert logs.count("stopped with a checkpoint") == 1 and "mpt: error" not in logs
    after = read_status(tmp_path / output)
    assert (after.ranks, after.running) == (2, False) and after.sweeps_done > before.sweeps_done
    assert not list(tmp_path.glob("*.html"))


def type_into_a_shell(slurm, folder, plugin, line):
    """`--mpi` stands for a cluster's MpiDefault. Only the first task has the terminal."""
    (folder / "typed.sh").write_text(f"[[ ! -t 0 ]] || {line}\n")
    slurm("script", "-qec", f"srun --mpi={plugin} --nodes=1 --ntasks=2 --pty bash typed.sh", "/dev/null", cwd=folder)


@pytest.mark.parametrize("plugin", PLUGINS)
@pytest.mark.parametrize(
    ("line", "ranks"),
    [("mpt run in.toml", 1), ("mpt run in.toml -n 3", 3), ("mpiexec -launcher fork -n 2 mpt run in.toml", 2)],
)
def test_a_command_typed_into_a_shell_from_srun(slurm, tmp_path, plugin, line, ranks):
    write_input(tmp_path / "in.toml", ising())
    type_into_a_shell(slurm, tmp_path, plugin, line)
    assert read_status(tmp_path / "in.h5").ranks == ranks
    assert_finished_right(ising(), tmp_path / "in.h5")


@pytest.mark.parametrize("plugin", PLUGINS)
def test_jobs_submitted_from_a_shell_from_srun(slurm, tmp_path, plugin):
    write_input(tmp_path / "in.toml", ising())
    for template in "one-node", "several-nodes":
        (tmp_path / template).write_text(slurm("mpt", "example", template) + "\n")
    jobs = {
        "plain": ("-n2 --wrap 'mpt run in.toml -o plain.h5'", 1),
        "own": ("-n2 --wrap 'exec mpt run in.toml -n 3 -o own.h5'", 3),
        "one": ("-n2 one-node in.toml -o one.h5", 2),
        "several": ("-n4 --ntasks-per-node=2 several-nodes in.toml -o several.h5", 4),
    }
    type_into_a_shell(slurm, tmp_path, plugin, "{ " + "".join(f"sbatch {job}; " for job, _ in jobs.values()) + "}")
    finish(slurm, tmp_path, "", 200)
    for name, (_, ranks) in jobs.items():
        status = read_status(tmp_path / f"{name}.h5")
        assert (name, status.complete, status.ranks) == (name, True, ranks)


@pytest.mark.parametrize(
    ("template", "options"),
    [("one-node", "--ntasks=2"), ("several-nodes", "--ntasks-per-node=1"), ("requeue", "--ntasks=2")],
)
def test_templates_start_open_mpi(slurm, submit, tmp_path, monkeypatch, template, options):
    write_input(tmp_path / "run.toml", ising())
    monkeypatch.setitem(slurm.environment, "MPI4PY_LIBMPI", "libmpi.so.40")
    monkeypatch.setitem(slurm.environment, "OMPI_MCA_btl_tcp_if_include", "127.0.0.0/8")  # all that joins these nodes
    record, _ = finish(slurm, tmp_path, submit(template, options, "run.toml"), 200)
    assert "JobState=COMPLETED" in record
    assert read_status(tmp_path / "run.h5").ranks == 2
    assert_finished_right(ising(), tmp_path / "run.h5")

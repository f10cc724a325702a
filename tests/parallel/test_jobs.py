"""Jobs under the real launcher of whichever MPI library the environment selects."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import mpt
from mpt.runfile.status import read_status
from tests.driver.jobs import ENDLESS, assert_as_unbroken, ended_soon, files, glass, kill_repeatedly, started, toy
from tests.support import command, ising, mpt_command, write_input

pytestmark = pytest.mark.mpi
PATH = Path("run.h5")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def two_ranks(values, env=None):
    write_input(Path("run.toml"), values)
    return started("run", "run.toml", "-n", 2, "--checkpoint-every", "0.05s", env=env)


def messages(text):
    """What a job said, apart from its Hamiltonian, its progress and its speed."""
    usual = "mpt: H = ", "mpt: J = ", "k_B = 1", "% done", "make this run slower"
    return [line for line in text.splitlines() if not any(words in line for words in usual)]


def assert_failed(job, words):
    status, output, errors = job.finish()
    assert (status, output) == (1, "")
    said = [line for line in messages(errors) if not line.startswith("    ")]
    assert len(said) == 1 and words in said[0], errors
    assert read_status(PATH).sweeps_done > 0


@pytest.mark.parametrize(
    ("number", "values"),
    [(signal.SIGINT, ising(run={"sweeps": 10**14, "sweeps_per_round": 10**14})), (signal.SIGTERM, glass(3, **ENDLESS))],
    ids=["Ctrl-C in a long round", "SIGTERM to a campaign"],
)
def test_a_signal_to_the_command_gives_a_checkpoint(number, values):
    with two_ranks(values) as job:
        job.wait_for(lambda: PATH.exists() and read_status(PATH).sweeps_done)
        before = read_status(PATH)
        os.killpg(job.process.pid, number)
        status, output, errors = job.finish()
    assert (status, output) == (0, "")
    assert messages(errors) == ["mpt: stopped with a checkpoint in run.h5; run the same command to continue"]
    assert before.running and read_status(PATH).sweeps_done > before.sweeps_done


def test_a_signal_to_one_rank_stops_all_and_libraries_start_no_threads():
    with two_ranks(ising(run=ENDLESS), {"OMP_NUM_THREADS": "8", "OPENBLAS_NUM_THREADS": "8"}) as job:
        job.wait_for(lambda: PATH.exists() and read_status(PATH).waiting_share)
        threads = job.rank(1).num_threads()
        job.rank(1).send_signal(signal.SIGUSR1)
        assert job.finish()[0] == 0
    assert 0 < read_status(PATH).waiting_share < 1
    script = "import psutil, mpt.parallel.library as l; l.mpi(); print(psutil.Process().num_threads())"
    assert threads <= int(subprocess.check_output([sys.executable, "-c", script], timeout=60))


def test_a_killed_rank_ends_the_job():
    with two_ranks(ising(run=ENDLESS)) as job:
        job.wait_for(PATH.exists)
        job.rank(1).kill()
        assert_failed(job, "a rank was killed")


def test_an_exception_on_one_rank_ends_the_job():
    with two_ranks(toy(run=ENDLESS), {"TOY_FAILS_AFTER": "flag"}) as job:
        job.wait_for(PATH.exists)
        Path("flag").touch()
        assert_failed(job, "the toy broke")


def test_a_failed_write_ends_the_job():
    with two_ranks(ising(run=ENDLESS)) as job:
        job.wait_for(PATH.exists)
        job.rank(0).rlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        assert_failed(job, "run.h5: cannot write: File too large")
    assert files() == ["run.h5", "run.toml"]


def test_a_killed_run_continues_on_other_ranks_to_the_same_bits():
    values = ising(run=ENDLESS)
    assert kill_repeatedly(write_input(Path("run.toml"), values), PATH, [2, 3, 1]).kills == 3
    assert_as_unbroken(ended_soon(values, PATH), PATH)


def test_a_killed_campaign_continues_to_the_same_bits():
    values = glass(40, sweeps=20_000)
    kill_repeatedly(write_input(Path("run.toml"), values), PATH, [2], longest=0.1)
    assert_as_unbroken(values, PATH)


def test_bad_input_gets_one_message_and_status_2():
    write_input(Path("run.toml"), ising())
    PATH.write_text("my notes")  # which only the ranks look at
    done = mpt_command("run", "run.toml", "-n", 2)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert "not a run file" in done.stderr


def test_a_launcher_of_another_library_is_caught_before_anything_is_written():
    write_input(Path("run.toml"), ising())
    open_mpi = "Open MPI" in mpt_command("doctor", "-n", 1).stdout
    other = shutil.which(
        "mpiexec.hydra" if open_mpi else "mpiexec.openmpi", path=f"{Path(sys.executable).parent}:/usr/bin"
    )
    if not other:
        pytest.skip("needs both MPICH and Open MPI")
    options = [] if open_mpi else ["--allow-run-as-root", "--oversubscribe"]
    done = subprocess.run(
        [other, *options, "-n", "2", *command("run", "run.toml")], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1
    assert done.stderr.count("does not match the MPI library") == 1
    assert files() == ["run.toml"]


def test_tasks_that_each_think_they_are_alone_are_caught():
    write_input(Path("run.toml"), ising())
    done = mpt_command("run", "run.toml", env={"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4"})
    assert done.returncode == 1
    assert "srun started 4 tasks, but does not match" in done.stderr
    assert files() == ["run.toml"]


FAULTY = """
import mpt
from mpt.parallel.team import world
from tests.support import ising

for values in ising(seed=world().rank), ising(graph=[[0, 1 + world().rank], [0, 0]], sign=1):
    try:
        mpt.run(values)
    except mpt.InputError as error:
        print(error, flush=True)
with world().together():
    world().gather(1 / world().rank)
"""


def test_ranks_with_different_inputs_are_refused_and_a_fault_on_one_ends_all():
    Path("faulty.py").write_text(FAULTY)
    script = "from mpt.parallel.launch import ranks_of\nwith ranks_of(2, 'faulty') as job:\n"
    script += "    print(job.communicate()[0], job.returncode)"
    env = os.environ | {"PYTHONPATH": f"{Path.cwd()}:{Path(__file__).parents[2]}"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, timeout=60)
    assert "seed differs between rank 0 and rank 1" in done.stdout
    assert "graph, code or data differs between rank 0 and rank 1" in done.stdout
    assert done.stdout.split()[-1] != "0"
    assert done.stderr.count("ZeroDivisionError") == 1
    assert not PATH.exists()


def test_one_rank_compiles_and_the_install_is_not_written(tmp_path):
    install = Path(shutil.copytree(Path(mpt.__file__).parent, tmp_path / "site" / "mpt"))
    before = set(install.rglob("*"))
    env = {"PYTHONPATH": str(install.parent), "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}
    env |= {"MPT_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DEBUG_CACHE": "1"}
    write_input(Path("run.toml"), toy(run={"sweeps": 100, "warmup": 10}))
    done = mpt_command("run", "run.toml", "-n", 2, env=env)
    assert done.returncode == 0, done.stderr
    saved = re.findall(r"data saved to '(.*?)'", done.stdout)
    assert len(saved) == len(set(saved)) > 0
    assert set(re.findall(r"data loaded from '(.*?)'", done.stdout)) >= set(saved)
    assert set(install.rglob("*")) == before


def test_a_launcher_that_fails_is_heard():
    write_input(Path("run.toml"), ising())
    unknown = dict.fromkeys(("HYDRA_LAUNCHER", "OMPI_MCA_odls", "PRTE_MCA_odls"), "nonsense")
    done = mpt_command("run", "run.toml", "-n", 2, env=unknown)
    assert done.returncode == 1
    assert "nonsense" in done.stderr


def test_doctor_starts_ranks_and_times_them():
    done = mpt_command("doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    for pattern in (r"MPI library +\w.*libmpi", r"launcher +/.*mpiexec", "2 on 1 host", r"[\d.]+ µs", "writable"):
        assert re.search(pattern, done.stdout)
    assert not files()
    assert mpt_command("doctor", "--srun-mpi").stdout == ("pmix\n" if "Open MPI" in done.stdout else "pmi2\n")

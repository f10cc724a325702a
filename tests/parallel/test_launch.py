import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from mpt.cli import main
from mpt.errors import RunError
from mpt.parallel.environment import forget_earlier_steps, launched, launcher_rank
from mpt.parallel.launch import find_launcher, ranks_of
from tests.support import ising, mpt_command, write_input

STEP = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4"}
PMI2 = {"PMI_RANK": "0", "PMI_SIZE": "4", "PMI_JOBID": "7.0"}
PMIX = {"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.7.1"}
IS_LAUNCHED = "from mpt.parallel.environment import launched; raise SystemExit(10 + launched())"


def install(folder, name, version):
    (folder / "bin").mkdir(parents=True, exist_ok=True)
    (folder / "bin" / name).write_text(f"#!/bin/sh\necho '{version}'\n")
    (folder / "bin" / name).chmod(0o755)
    return folder / "bin" / name


def test_the_launcher_follows_the_library_and_not_the_path(tmp_path, monkeypatch):
    def library(path, open_mpi):
        return SimpleNamespace(name="some MPI", path=tmp_path / path, open_mpi=open_mpi)

    user = install(tmp_path / "home/.local", "mpiexec", "HYDRA build details")
    install(tmp_path / "usr", "mpiexec", "HYDRA build details")
    debian = install(tmp_path / "usr", "mpiexec.openmpi", "mpiexec (OpenRTE) 4.1.4")
    module = install(tmp_path / "module", "mpiexec", "mpiexec (Open MPI) 5.0.1")
    monkeypatch.setenv("PATH", str(module.parent))
    assert find_launcher(library("home/.local/lib/libmpi.so.12", False)) == user
    assert find_launcher(library("usr/lib/x86_64-linux-gnu/libmpi.so.40", True)) == debian
    assert find_launcher(library("far/a/b/libmpi.so.40", True)) == module
    with pytest.raises(RunError, match="no mpiexec for some MPI"):
        find_launcher(library("far/a/b/libmpi.so.12", False))


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, None),  # a batch script
        ({"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}, None),  # srun --pty bash
        ({"SLURM_PROCID": "3", "SLURM_STEP_NUM_TASKS": "8"}, 3),
        ({"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1", "PMI_RANK": "2", "PMI_SIZE": "4"}, 2),
        ({"PMIX_RANK": "5"}, 5),
        (STEP | PMI2 | {"SLURM_PROCID": "3"}, 3),  # a step that has inherited another's PMI variables
        (STEP | PMI2 | {"SLURM_STEP_NUM_TASKS": "1"}, None),
        (STEP | PMI2 | {"PMI_RANK": "2", "MPI_LOCALNRANKS": "4"}, 2),  # mpiexec within a step
    ],
)
def test_which_environments_mean_several_ranks(monkeypatch, variables, rank):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (launched(), launcher_rank()) == (rank is not None, rank or 0)


@pytest.mark.parametrize("plugin", [{}, PMI2, PMIX], ids=["none", "pmi2", "pmix"])
@pytest.mark.parametrize("typed", [True, False], ids=["typed there", "a step started from there"])
def test_a_shell_from_srun_is_no_launch(typed, plugin):
    script = "import os; os.login_tty(os.openpty()[1]); " * typed + IS_LAUNCHED
    options = {"env": os.environ | STEP | plugin | {"SLURM_PTY_PORT": "1"}, "start_new_session": True, "timeout": 60}
    assert subprocess.run([sys.executable, "-c", script], **options).returncode == 10 + (not typed)


@pytest.mark.parametrize("plugin", [{}, PMI2, PMIX], ids=["none", "pmi2", "pmix"])
@pytest.mark.parametrize(("name", "is_launch"), [("slurm_script", False), ("wrapper_under_srun", True)])
def test_a_job_script_is_no_launch_whatever_it_has_inherited(tmp_path, plugin, name, is_launch):
    (tmp_path / name).write_text('SLURM_TASK_PID=$$ "$@"; exit $?')
    command = ["sh", tmp_path / name, sys.executable, "-c", IS_LAUNCHED]
    assert subprocess.run(command, env=os.environ | STEP | plugin, timeout=60).returncode == 10 + is_launch


@pytest.mark.parametrize(
    ("variables", "kept"),
    [
        ({"SLURM_STEP_ID": "0"}, PMI2),
        ({"SLURM_STEP_ID": "1"}, PMIX),
        ({"SLURM_STEP_ID": "1", "MPI_LOCALNRANKS": "2"}, PMI2),
    ],
)
def test_mpi_sees_the_variables_of_one_launcher(monkeypatch, variables, kept):
    monkeypatch.setattr(os, "environ", PMI2 | PMIX | {"SLURM_JOB_ID": "7"} | variables)
    forget_earlier_steps()
    assert {name for name in os.environ if name.startswith("PMI")} == set(kept)


def test_intels_launcher_stays_here_and_pins_nothing(tmp_path, monkeypatch):
    install(tmp_path, "mpiexec", "Intel(R) MPI Library").write_text('#!/bin/sh\necho "$@"; env')
    intel = SimpleNamespace(name="Intel MPI 2021.14.0", path=tmp_path / "lib/libmpi.so.12", open_mpi=False)
    monkeypatch.setattr("mpt.parallel.launch.find_library", lambda: intel)
    for name, value in (PMIX | {"I_MPI_HYDRA_BOOTSTRAP": "slurm", "I_MPI_PMI_LIBRARY": "libpmi2.so"}).items():
        monkeypatch.setenv(name, value)
    with ranks_of(2, "mpt") as launcher:
        arguments, *variables = launcher.communicate(timeout=60)[0].decode().splitlines()
    assert arguments.startswith("-hosts localhost -n 2")
    found = {line for line in variables if line.startswith(("I_MPI_HYDRA", "I_MPI_P", "PMI"))}
    assert found == {"I_MPI_HYDRA_BOOTSTRAP=fork", "I_MPI_PIN=0"}


def test_a_sigusr1_before_the_run_has_begun_waits_for_it():
    script = "import os, signal\nfrom mpt.parallel.signals import *\nhold_stop_signal()\n"
    script += "os.kill(os.getpid(), signal.SIGUSR1)\nwith on_stop_signals(print): pass\n"
    script += "os.kill(os.getpid(), signal.SIGUSR1)"
    assert int(subprocess.check_output([sys.executable, "-c", script], timeout=60)) == signal.SIGUSR1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-n 0", "at least 1"),
        ("-n 10000000", "of memory"),
        ("-n 2 --max-time 30", "H:MM:SS"),
        ("-n 2 --set x=1", "key x"),
    ],
)
def test_plain_mistakes_are_refused_before_any_launch(tmp_path, capsys, monkeypatch, options, words):
    monkeypatch.delattr("mpt.parallel.launch.ranks_of")
    assert main(["run", str(write_input(tmp_path / "in.toml", ising())), *options.split()]) == 2
    assert words in capsys.readouterr().err


def test_several_ranks_without_a_library_get_the_cure(tmp_path):
    source = write_input(tmp_path / "in.toml", ising())
    done = mpt_command("run", source, "-n", 2, env={"MPI4PY_LIBMPI": str(tmp_path / "libmpi.so")})
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "mpich extra" in done.stderr

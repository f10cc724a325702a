import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from mpt.cli import main
from mpt.errors import RunError
from mpt.parallel.environment import launched, launcher_rank
from mpt.parallel.launch import find_launcher
from tests.support import ising, mpt_command, write_input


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
    ],
)
def test_which_environments_mean_several_ranks(monkeypatch, variables, rank):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (launched(), launcher_rank()) == (rank is not None, rank or 0)


@pytest.mark.parametrize("typed", [True, False], ids=["typed there", "a step started from there"])
def test_a_shell_from_srun_is_no_launch(typed):
    variables = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1"}
    script = "import os; os.login_tty(os.openpty()[1]); " * typed
    script += "from mpt.parallel.environment import launched; raise SystemExit(10 + launched())"
    options = {"env": os.environ | variables, "start_new_session": True, "timeout": 60}
    assert subprocess.run([sys.executable, "-c", script], **options).returncode == 10 + (not typed)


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

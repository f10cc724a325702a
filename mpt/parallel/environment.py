"""What a launcher says about this process, read without starting MPI."""

import os
import resource
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

STOP_FILE_VARIABLE = "MPT_STOP_FILE"  # `mpt run -n` makes this file when it gets a signal
END_FILE_VARIABLE = "MPT_END_FILE"  # and its root makes this one when all has gone well
OPEN_MPI_LAUNCHER = "Open MPI's mpiexec"

_RANKS_ONLY = ("PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE")


class Task(NamedTuple):
    launcher: str
    rank: int
    size: int | None  # the number of tasks, if the launcher tells it


def launcher_task() -> Task | None:
    """What the innermost launcher says. A process also inherits the variables of any that came before it."""
    found = os.environ
    if task := _task(found, OPEN_MPI_LAUNCHER, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"):
        return task
    if "MPI_LOCALNRANKS" in found:
        return _task(found, "MPICH's or Intel's mpiexec", "PMI_RANK", "PMI_SIZE")
    if _in_slurms_shell():
        return None
    task = _other_task(found)
    # sbatch hands the variables of the shell that called it to the job script, which no launcher started.
    return None if task == _other_task(_job_scripts_variables(found.get("SLURM_TASK_PID"))) else task


def _task(variables: Mapping[str, str], launcher: str, rank: str, size: str) -> Task | None:
    if rank in variables and size in variables:
        return Task(launcher, int(variables[rank]), int(variables[size]))
    return None


def _other_task(variables: Mapping[str, str]) -> Task | None:
    # A job script has SLURM_PROCID too, but only srun sets the step's task count.
    srun = _task(variables, "srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
    pmi = _task(variables, "a PMI launcher", "PMI_RANK", "PMI_SIZE")
    others = (
        Task(f"a launcher that sets {name}", int(variables[name]), None) for name in _RANKS_ONLY if name in variables
    )
    # With PMI_JOBID, the PMI variables are srun's own, and perhaps those of an earlier step.
    return (srun or pmi if "PMI_JOBID" in variables else pmi or srun) or next(others, None)


@cache
def _job_scripts_variables(task: str | None) -> dict[str, str]:
    """The environment that this process of Slurm's began with, if it is a job script and not a step's task."""
    if task:
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(int(task))
            # A script that ends in `exec` loses its name, but its parent's is still "slurmstepd: [JOB.batch]".
            if any(word.endswith("/slurm_script") for word in process.cmdline()):
                return process.environ()
            if ".batch]" in "".join(psutil.Process(process.ppid()).cmdline()):
                return process.environ()
    return {}


def _in_slurms_shell() -> bool:
    """Whether a user typed the command into `srun --pty bash`, whose other tasks are not running it.

    Steps started from that shell inherit its variables, but not its terminal.
    """
    if "SLURM_PTY_PORT" in os.environ:
        with suppress(OSError), Path("/dev/tty").open("rb"):
            return True
    return False


def forget_earlier_steps() -> None:
    """Of PMI's and PMIx's variables, keep the ones meant for this process. MPICH aborts on finding both."""
    found = os.environ
    if "PMI_RANK" in found and (namespace := found.get("PMIX_NAMESPACE", "")).startswith("slurm.pmix."):
        step = f"slurm.pmix.{found.get('SLURM_JOB_ID')}.{found.get('SLURM_STEP_ID')}"
        stale = "PMI_" if namespace == step and "MPI_LOCALNRANKS" not in found else "PMIX_"
        for name in [name for name in found if name.startswith(stale)]:
            del found[name]


def launcher_rank() -> int:
    task = launcher_task()
    return task.rank if task else 0


def launched() -> bool:
    """Whether a launcher started this process among others. If not, mpt runs alone and never loads MPI."""
    task = launcher_task()
    return task is not None and task.size != 1


def limit_threads() -> None:
    """Under a launcher every core has a rank, so libraries loaded from now on get one thread."""
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        # Each of its threads maps tens of megabytes, and it hangs if it cannot.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if launcher_task():
        for library in "OMP", "OPENBLAS", "MKL", "NUMBA":
            os.environ[f"{library}_NUM_THREADS"] = "1"

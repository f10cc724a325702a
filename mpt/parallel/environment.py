"""What a launcher says about this process, read without starting MPI."""

import os
import resource
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

STOP_FILE_VARIABLE = "MPT_STOP_FILE"  # `mpt run -n` makes this file when it gets a signal
END_FILE_VARIABLE = "MPT_END_FILE"  # and its root makes this one when all has gone well
OPEN_MPI_LAUNCHER = "Open MPI's mpiexec"

# The variables for the rank and the task count. The innermost launcher comes first.
# A batch script has SLURM_PROCID too, but only srun sets the step's task count.
_LAUNCHERS = [
    (OPEN_MPI_LAUNCHER, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("a PMI launcher (MPICH's mpiexec, or srun --mpi=pmi2)", "PMI_RANK", "PMI_SIZE"),
    ("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]
_RANKS_ONLY = ("PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE")


class Task(NamedTuple):
    launcher: str
    rank: int
    size: int | None  # the number of tasks, if the launcher tells it


def launcher_task() -> Task | None:
    for launcher, rank, size in _LAUNCHERS:
        if rank in os.environ and size in os.environ and not (launcher == "srun" and _in_slurms_shell()):
            return Task(launcher, int(os.environ[rank]), int(os.environ[size]))
    for rank in _RANKS_ONLY:
        if rank in os.environ:
            return Task(f"a launcher that sets {rank}", int(os.environ[rank]), None)
    return None


def _in_slurms_shell() -> bool:
    """Whether a user typed the command into `srun --pty bash`, whose other tasks are not running it.

    Steps started from that shell inherit its variables, but not its terminal.
    """
    if "SLURM_PTY_PORT" in os.environ:
        with suppress(OSError), Path("/dev/tty").open("rb"):
            return True
    return False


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

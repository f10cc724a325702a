"""What a launcher says about this process, read without starting MPI."""

import os

# (rank, task count) as Open MPI, Hydra and srun set them. The innermost launcher comes first.
# A batch script has SLURM_PROCID too, but only srun sets the step's task count.
_VARIABLES = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]


def launcher_task() -> tuple[int, int] | None:
    """This task's rank and the number of tasks, or None without a launcher that tells them."""
    for rank, size in _VARIABLES:
        if rank in os.environ and size in os.environ:
            return int(os.environ[rank]), int(os.environ[size])
    return None


def launcher_rank() -> int:
    task = launcher_task()
    return task[0] if task else 0


def launched() -> bool:
    """Whether a launcher started this process. Without one, mpt runs alone and never loads MPI."""
    others = ("PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE")
    return launcher_task() is not None or any(name in os.environ for name in others)


def limit_threads() -> None:
    """Under a launcher every core has a rank, so libraries loaded from now on get one thread."""
    if launched():
        for library in "OMP", "OPENBLAS", "MKL", "NUMBA":
            os.environ[f"{library}_NUM_THREADS"] = "1"

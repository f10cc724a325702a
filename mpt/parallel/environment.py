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

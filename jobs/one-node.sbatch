#!/bin/bash
# Slurm: one run on one node.
#
#   sbatch one-node.sbatch INPUT.toml [options of mpt run]
#
# mpt stops with a checkpoint just before the time limit. Submit the same line again to continue.
# Ask for no more tasks than 'mpt run INPUT.toml --dry-run' says that the run can use.
#SBATCH --job-name=mpt
#SBATCH --nodes=1
#SBATCH --ntasks=21
#SBATCH --mem-per-cpu=500M
#SBATCH --time=4:00:00
set -euo pipefail

# module load openmpi
# source ~/venvs/mpt/bin/activate

# scancel signals steps, so mpt runs in one, where it starts its own ranks. After exec, --batch reaches it too.
exec srun --ntasks=1 --mpi=none --cpu-bind=none mpt run -n "$SLURM_NTASKS" "$@"

#!/bin/bash
# Slurm: one run over several nodes.
#
#   sbatch several-nodes.sbatch INPUT.toml [options of mpt run]
#
# mpt stops with a checkpoint just before the time limit. Submit the same line again to continue.
# The input and the run file must be in a folder that every node sees.
#SBATCH --job-name=mpt
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=32
#SBATCH --mem-per-cpu=500M
#SBATCH --time=12:00:00
set -euo pipefail

# module load openmpi
# source ~/venvs/mpt/bin/activate

# How srun starts this MPI library. If your cluster's guide names another way, write that here.
mpi=$(mpt doctor --srun-mpi)

srun --mpi="$mpi" --kill-on-bad-exit mpt doctor
# After exec, 'scancel --batch --signal=USR1' reaches mpt too.
exec srun --mpi="$mpi" --kill-on-bad-exit mpt run "$@"

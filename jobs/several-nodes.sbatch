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

# How srun starts MPI: pmi2 for MPICH and Intel MPI, pmix for Open MPI. See 'srun --mpi=list'.
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmi2}

srun --kill-on-bad-exit mpt doctor
srun --kill-on-bad-exit mpt run "$@"

#!/bin/bash
# Slurm: a run that requeues itself until it is finished.
#
#   sbatch requeue.sbatch INPUT.toml [RUN.h5]
#
# Each job stops with a checkpoint just before its time limit, and goes back into the queue. So does one
# that is preempted or gets SIGUSR1. A run that fails is not requeued, and a plain scancel ends the chain.
#SBATCH --job-name=mpt
#SBATCH --ntasks=21
#SBATCH --mem-per-cpu=500M
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# module load openmpi
# source ~/venvs/mpt/bin/activate

# How srun starts this MPI library. If your cluster's guide names another way, write that here.
mpi=$(mpt doctor --srun-mpi)

most_restarts=100
input=${1:?name an input file}
output=${2:-$(basename "$input" .toml).h5}

srun --mpi="$mpi" --kill-on-bad-exit mpt run "$input" -o "$output" &
# Pass on 'scancel --batch --signal=USR1'. It interrupts a wait, and the last wait gives srun's status.
trap 'kill -USR1 $! 2>/dev/null || true' USR1
while kill -0 $! 2>/dev/null; do wait $! || true; done
wait $!

status=0
mpt status "$output" --require-complete || status=$?
if ((status == 3 && ${SLURM_RESTART_COUNT:-0} < most_restarts)); then
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"

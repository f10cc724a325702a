#!/bin/bash
# Slurm: an array of runs over sizes or seeds, then their analysis.
#
#   sbatch --array=16,32,64 array.sbatch INPUT.toml model.size
#   sbatch --array=1-20 array.sbatch INPUT.toml seed
#
# Each task sets the key to its index. The analysis is a job of its own, which goes ahead only if every run is
# finished. If some met the time limit, submit the same line again: finished runs are left as they are.
#SBATCH --job-name=mpt
#SBATCH --array=16,32,64
#SBATCH --nodes=1
#SBATCH --ntasks=4
#SBATCH --mem-per-cpu=500M
#SBATCH --time=4:00:00
set -euo pipefail

# module load openmpi
# source ~/venvs/mpt/bin/activate

input=${1:?name an input file}
key=${2:-model.size}
stem=$(basename "$input" .toml)-${key##*.}
output=$stem-$SLURM_ARRAY_TASK_ID.h5
# Runs of one system are pooled, and different ones are set side by side.
if [[ $key == *seed ]]; then analysis=analyze; else analysis=compare; fi

if ((SLURM_ARRAY_TASK_ID == SLURM_ARRAY_TASK_MIN)); then
    # The analysis inherits this job's environment, so it finds mpt too.
    sbatch --job-name=mpt-analysis --partition="$SLURM_JOB_PARTITION" --ntasks=1 --mem=2G --time=0:30:00 \
        ${SLURM_JOB_ACCOUNT:+--account="$SLURM_JOB_ACCOUNT"} \
        --dependency="afterok:$SLURM_ARRAY_JOB_ID" --kill-on-invalid-dep=yes /dev/stdin "$stem" "$analysis" <<'END'
#!/bin/bash
set -euo pipefail
for run in "$1"-*.h5; do
    mpt status "$run" --require-complete
done
mpt "$2" "$1"-*.h5 --report "$1.html" >"$1.txt"
END
fi

# scancel signals steps, so mpt runs in one, where it starts its own ranks. After exec, --batch reaches it too.
exec srun --ntasks=1 --mpi=none --cpu-bind=none \
    mpt run -n "$SLURM_NTASKS" "$input" --set "$key=$SLURM_ARRAY_TASK_ID" -o "$output"

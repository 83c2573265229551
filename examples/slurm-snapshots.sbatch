#!/bin/bash
# One snapshot a node, then the odd ones out. Submit it from a folder that the nodes share:
#   sbatch --nodes 16 --gpus-per-node 8 slurm-snapshots.sbatch --env /shared/envs/train
# The arguments go to `cudadoctor snapshot`. The job fails if nodes differ in a way that can break CUDA.
#SBATCH --job-name=cudadoctor
#SBATCH --ntasks-per-node=1
#SBATCH --time=10
set -euo pipefail

folder="snapshots-$SLURM_JOB_ID"
mkdir -p "$folder"
# A snapshot holds no host name, so its file is named for the node. A node that fails leaves an empty file,
# which diff reports.
# shellcheck disable=SC2016  # each node's own shell expands these
srun --kill-on-bad-exit=0 --label \
  sh -c 'exec cudadoctor snapshot "$@" > "$0/$SLURMD_NODENAME.json"' "$folder" "$@" || true

snapshots=("$folder"/*.json)
if [ "${#snapshots[@]}" -gt 1 ]; then
  cudadoctor diff --strict "${snapshots[@]}"
else
  cudadoctor check --from "${snapshots[0]}"
fi

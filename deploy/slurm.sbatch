#!/bin/bash
# The nightly job on one node, from the folder that holds jobs/ and data/:
#   sbatch deploy/slurm.sbatch [FLAGS...]
# Threads and memory stay within the allocation. No port is opened.
#SBATCH --job-name=distrep
#SBATCH --cpus-per-task=8
#SBATCH --mem=8G
#SBATCH --time=02:15:00
#SBATCH --signal=B:TERM@120

set -euo pipefail

# Scratch belongs on the node's own disk. With `exec`, SLURM's SIGTERM reaches distrep, which
# then has two minutes to clean up.
exec distrep rank --config jobs/nightly.toml --scratch "${SLURM_TMPDIR:-/var/tmp}" "$@"

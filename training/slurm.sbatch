#!/usr/bin/env bash
# From the checkout:  sbatch training/slurm.sbatch all --data ffpp.csv ddvqa.csv --out runs/paper
# --out must be on a file system that every node shares. A requeued job resumes.
#SBATCH --job-name=m2f2
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=32
#SBATCH --mem=0
#SBATCH --time=24:00:00
#SBATCH --requeue
set -euo pipefail
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
export LAUNCHER="torchrun --nnodes=$SLURM_NNODES --nproc-per-node=gpu --rdzv-backend=c10d --rdzv-endpoint=$head:29500 --rdzv-id=$SLURM_JOB_ID"
srun training/launch.sh "$@"

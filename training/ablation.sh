#!/usr/bin/env bash
# M2F2-Det's ablation, as three equal runs of stage 1:  training/ablation.sh MANIFEST [OUT [OPTION]...]
# STEPS is the length of each run.
set -euo pipefail
manifest=$1 output_directory=${2:-runs/ablation} options=("${@:3}")

# train_and_evaluate NAME [OPTION]...
train_and_evaluate() {
  local directory=$output_directory/$1
  shift
  [ -f "$directory/stage1/summary.json" ] || m2f2 train stage1 --profile compact --data "$manifest" --out "$directory" \
    --steps "${STEPS:-1000}" --set 'train.stage1.lr={default: 1.0e-3}' "$@" ${options[@]+"${options[@]}"}
  [ -f "$directory/results/detect.json" ] || m2f2 eval detect "$manifest" --model "$directory" --out "$directory/results"
}

train_and_evaluate encoder --set model.detector.prompt=null --set model.detector.bridge=null
train_and_evaluate prompts --set model.detector.bridge=null
train_and_evaluate bridge

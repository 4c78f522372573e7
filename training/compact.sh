#!/usr/bin/env bash
# Train `compact` from scratch on one GPU:  training/compact.sh CLONES LOCAL [OUT [OPTION]...]
# data/README.md describes CLONES and LOCAL. The settings are in profiles/compact.yaml. Repeating the command resumes.
set -euo pipefail
clones=$1 local_directory=$2 output_directory=${3:-runs/compact} options=("${@:4}")
corpus=$output_directory/corpus.csv reconstructions=$output_directory/reconstructions.csv
[ -f "$corpus" ] || m2f2 data corpus "$clones" --local "$local_directory" --out "$corpus"
[ -f "$reconstructions" ] || m2f2 data reconstruct "$corpus" --out "$reconstructions"
exec m2f2 train all --profile compact --data "$corpus" "$reconstructions" --out "$output_directory/final" \
  ${options[@]+"${options[@]}"}

#!/usr/bin/env bash
# Rebuild the shipped weights from release 0.4.0's, on a CPU:  training/shipped.sh INITIAL_MODEL DDVQA.csv CORPUS.csv OUT
# The first step teaches the chat to write plans, and resumes if it is repeated. The second adds probes.
set -euo pipefail
initial_directory=$1 ddvqa_manifest=$2 corpus_manifest=$3 output_directory=$4
vision_model='{name: HuggingFaceTB/SmolVLM-500M-Instruct, revision: 753c1752602b5e739af7a7fa6947a635051897a3}'
[ -f "$output_directory/chat/stage3/summary.json" ] ||
  m2f2 train stage3 --init "$initial_directory" --profile compact --data "$ddvqa_manifest" --out "$output_directory/chat" \
    --steps 220 --save-every 220 --set model.explainer.mode=plans --set "model.explainer.vision_model=$vision_model" \
    --set train.stage3.batch_size=1 --set train.stage3.plans_per_dialogue=20 --set train.stage3.val_limit=2 \
    --set 'train.stage3.lr={default: 1.0e-3}' --set train.data.annotated_turns=1 --set train.data.template_turns=0
python "$(dirname "$0")/scripts/extend_probes.py" "$output_directory/chat" "$corpus_manifest" "$output_directory/final"

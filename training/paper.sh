#!/usr/bin/env bash
# Train and evaluate one of the papers' experiments:  training/paper.sh RECIPE TRAIN.csv TEST.csv OUT [OPTION]...
# docs/training.md lists the recipes. Repeating the command resumes.
#   PROFILE  paper by default
#   TRAIN    the training command: `m2f2 train` by default, or training/launch.sh for DeepSpeed
set -euo pipefail
recipe=$1 training_manifest=$2 test_manifest=$3 output_directory=$4 options=("${@:5}")
read -ra train <<<"${TRAIN:-m2f2 train}"

# train_stage STAGE NAME [OPTION]...
train_stage() {
  [ -f "$output_directory/$2/$1/summary.json" ] || "${train[@]}" "$1" --profile "${PROFILE:-paper}" \
    --data "$training_manifest" --out "$output_directory/$2" "${@:3}" ${options[@]+"${options[@]}"}
}

# evaluate_model KIND NAME [OPTION]...
evaluate_model() {
  m2f2 eval "$1" "$test_manifest" --split test --model "$output_directory/$2" --out "$output_directory/$2/results" "${@:3}"
}

# run_detector NAME [OPTION]...
run_detector() {
  train_stage stage1 "$@"
  evaluate_model detect "$1"
}

case $recipe in
  ffpp) run_detector detector ;;
  self-blend) run_detector detector --set train.data.self_blend_only=true --set train.stage1.synthetic_fake_fraction=1 ;;
  attention)
    train_stage stage1 model
    train_stage localizer model
    evaluate_model localize model --questions 0
    ;;
  bridge-layers) for count in 1 2 3; do run_detector "layers-$count" --set "model.detector.bridge.layers=$count"; done ;;
  other-encoder)
    default_encoder='{library: timm, name: xception41}'
    encoder=(--set "model.detector.encoder=${ENCODER:-$default_encoder}" --set model.detector.prompt=null)
    run_detector alone "${encoder[@]}" --set model.detector.bridge=null
    run_detector with-bridge "${encoder[@]}"
    ;;
  hifi)
    hifi=(--set model.localizer.tree=hifi --set model.localizer.whole_images=true)
    train_stage stage1 model "${hifi[@]}" --steps 1  # the localizer's stage needs a checkpoint to extend
    train_stage localizer model "${hifi[@]}"
    evaluate_model localize model --questions 0
    ;;
  *) echo "error: unknown recipe $recipe; see docs/training.md" >&2; exit 2 ;;
esac

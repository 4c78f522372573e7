#!/usr/bin/env bash
# One real step of each `paper` stage at full size, with random weights, so that nothing is downloaded:
#   training/rehearse_paper.sh --data MANIFEST --out DIR
# LAYERS is the language model's depth: 2 by default, and Vicuna-7B has 32.
set -euo pipefail
vision="hidden_size: 1024, intermediate_size: 4096, num_attention_heads: 16, image_size: 336, patch_size: 14"
text="hidden_size: 768, intermediate_size: 3072, num_attention_heads: 12"
resnet="embed_dim: 1024, vision_cfg: {layers: [3, 4, 6, 3], width: 64, patch_size: null}, text_cfg: {width: 512, heads: 8}"
overrides=()
for stage in stage1 localizer stage2 stage3; do
  overrides+=(--set "train.$stage.batch_size=1" --set "train.$stage.val_limit=2")
done
exec m2f2 train all --profile paper --steps 1 "${overrides[@]}" \
  --set "model.tower.sizes={vision: {$vision, projection_dim: 768}, text: {$text, projection_dim: 768}}" \
  --set model.detector.encoder.pretrained=false --set model.localizer.pretrained_hrnet=null \
  --set "model.localizer.clip.sizes={$resnet}" \
  --set "model.explainer.language_model.sizes={hidden_size: 4096, intermediate_size: 11008, num_attention_heads: 32, num_hidden_layers: ${LAYERS:-2}, vocab_size: 32000}" \
  "$@"

# The laptop-sized model, and its recipe for one GPU. See training/compact.sh.
# It has not been trained at this size: the shipped weights are a smaller variant, described in docs/model-card.md.
model:
  name: compact
  crop: {size: 256, face_scale: 0.7, padding: black}
  tower:
    name: google/siglip2-base-patch16-224
    revision: 75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2
    family: siglip
    image_layers: 12
    text_layers: 3
    intermediate_layers: [6, 9, 12]
    tuned_from: 1
    lora_rank: 32
    lora_alpha: 32
  detector:
    encoder: {library: timm, name: efficientnet_b0.ra_in1k, options: {drop_path_rate: 0.1}}
    prompt: {projection_size: 128, offset: 1.0}
    bridge: {hidden_size: 192, heads: 6}
    hidden_size: 192
    dense_head: true
  localizer:
    tree: compact
    stem_channels: 16
    stem_stride: 2
    branch_stride: 2
    branch_channels: [16, 32, 64, 128]
    blocks: 1
    stages: 2
    hidden_size: 64
    embedding_size: 16
    use_detector_features: true
  explainer:
    language_model: &smolvlm {name: HuggingFaceTB/SmolVLM-500M-Instruct, revision: 753c1752602b5e739af7a7fa6947a635051897a3}
    vision_model: *smolvlm
    mode: plans
    visual_grid: 3
    lora_rank: 8
    lora_alpha: 16
    draft_slots: 32749
train:
  max_false_positive_rate: 0.06
  max_false_negative_rate: 0.07
  min_fake_threshold: 0.9
  data:
    compressed_sources: [ddvqa, ffpp]
    template_turns: 1
    annotated_turns: 3
    copy_edit: true
  stage1:  # a warm-up of the detector on the frozen tower
    steps: 60
    batch_size: 64
    lr: {default: 1.0e-3, encoder: 3.0e-4}
    weight_decay: 0.05
    warmup: 0.2
    val_limit: 400
    synthetic_fake_fraction: 0.3
    loss_weights: {attention: 0.2, dense: 1.0}
  localizer:
    joint: true
    steps: 9000
    batch_size: 64
    lr: {default: 8.0e-4, tower: 4.0e-4, encoder: 4.0e-4, localizer: 1.6e-3}
    weight_decay: 0.05
    warmup: 0.015
    save_every: 2250
    synthetic_fake_fraction: 0.3
    label_smoothing: 0.02
    compile: true
    loss_weights: {attention: 0.2, dense: 1.0, mask: 0.5, overlap: 1.0, class: 0.1, score: 0.03}
  stage2: {steps: 20, batch_size: 8, lr: {default: 1.0e-3}, val_limit: 16}
  stage3: {steps: 750, batch_size: 8, plans_per_dialogue: 24, lr: {default: 1.5e-3}, save_every: 250, val_limit: 48}

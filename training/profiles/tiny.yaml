# For tests: the options of `compact` on miniatures with random weights. Nothing is downloaded.
model:
  name: tiny
  crop: {size: 32, face_scale: 0.7, padding: black}
  tower:
    name: tiny-siglip
    family: siglip
    image_layers: 3
    text_layers: 2
    intermediate_layers: [1, 2, 3]
    tuned_from: 2
    lora_rank: 2
    sizes:
      vision: {hidden_size: 16, intermediate_size: 32, num_attention_heads: 2, projection_dim: 16, image_size: 32, patch_size: 8}
      text: {hidden_size: 16, intermediate_size: 32, num_attention_heads: 2, projection_dim: 16, max_position_embeddings: 96, vocab_size: 384, bos_token_id: 0, eos_token_id: 1}
  detector:
    encoder:
      {library: timm, name: test_efficientnet, pretrained: false, options: {bn_momentum: 0.3}}
    prompt: {hidden_size: 8, projection_size: 8, offset: 1.0}
    bridge: {hidden_size: 16, heads: 2}
    hidden_size: 16
    dense_head: true
  localizer:
    tree: compact
    stem_channels: 4
    stem_stride: 2
    branch_channels: [4, 8, 8, 8]
    blocks: 1
    stages: 1
    hidden_size: 8
    embedding_size: 4
    use_detector_features: true
  explainer:
    language_model:
      name: tiny-llama
      sizes: {hidden_size: 64, intermediate_size: 64, num_hidden_layers: 2, num_attention_heads: 2, vocab_size: 384, initializer_range: 0.1}
    mode: plans
    template: vicuna
    visual_grid: 2
    lora_rank: 8
    lora_alpha: 16
    draft_slots: 4093
train:
  min_fake_threshold: 0.85  # its few validation faces cannot support a higher probability
  precision: fp32
  data: {augment: false, template_turns: 1}
  stage1: {steps: 4, batch_size: 4, lr: {default: 5.0e-3}, loss_weights: {attention: 0.2, dense: 1.0}}
  localizer:
    joint: true
    steps: 4
    batch_size: 4
    lr: {default: 2.0e-3, localizer: 1.0e-2}
    loss_weights: {attention: 0.2, dense: 1.0, mask: 0.5, overlap: 1.0, class: 0.1, score: 0.03}
  stage2: {steps: 2, batch_size: 2, lr: {default: 1.0e-3}, val_limit: 3}
  stage3: {steps: 2, batch_size: 2, plans_per_dialogue: 2, lr: {default: 1.0e-2}, val_limit: 3}

# The papers' sizes and published settings, for GPUs. `batch_size` is per GPU.
model:
  name: paper
  crop: {size: 336}
  tower:
    name: openai/clip-vit-large-patch14-336
    family: clip
    image_layers: 24
    text_layers: 12
    intermediate_layers: [10, 14, 22]
    visual_layer: 23  # as in LLaVA
  detector:
    encoder: {library: efficientnet-pytorch, name: efficientnet-b4}
    prompt: {hidden_size: 256}
    bridge: {hidden_size: 256, heads: 8}
    hidden_size: 512
  localizer:
    tree: ffpp
    pretrained_hrnet: hrnet_w18.ms_aug_in1k
    clip: {name: "hf-hub:timm/resnet50_clip.openai"}
    image_size: 256
  explainer:
    # To start from LLaVA-1.5: language_model: {name: llava-hf/llava-1.5-7b-hf}, and llava: true.
    language_model: {name: lmsys/vicuna-7b-v1.5}
    mode: plans  # paper-free.yaml has the published explainer
    template: vicuna
    visual_grid: 24
    lora_rank: 128
    lora_alpha: 256
    context_length: 2048
    draft_slots: 262139
train:
  data: {representation_fraction: 0.3}
  stage1: {epochs: 10, batch_size: 8, lr: {default: 1.0e-3}, save_every: 1000, val_limit: 4000}
  localizer:
    epochs: 40
    batch_size: 8
    lr: {default: 3.0e-4, stem: 1.0e-4, hrnet: 1.0e-4, classifier: 1.0e-4, enhancer: 5.0e-5}
    loss_weights: {mask: 10, class: 1, score: 0.01}
    synthetic_fake_fraction: 0.3
    save_every: 1000
    val_limit: 4000
  stage2: {epochs: 5, batch_size: 4, lr: {default: 1.0e-4}, gradient_checkpointing: true, val_limit: 400}
  stage3: {epochs: 1, batch_size: 4, plans_per_dialogue: 16, lr: {default: 2.0e-5}, gradient_checkpointing: true, val_limit: 400}

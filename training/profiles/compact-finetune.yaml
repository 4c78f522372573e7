# The default for `--init shipped`: small batches and rates, and fixed batch-norm statistics, so that a few
# pictures do not overwrite what the model knows.
extends: compact
train:
  stage1: &vision
    steps: 200
    batch_size: 4
    lr: {default: 2.0e-5, encoder: 1.0e-5}
    warmup: 0.1
    save_every: 100
    val_limit: 3000
    synthetic_fake_fraction: 0.5
    freeze_batch_norm: true
  localizer:
    <<: *vision
    lr: {default: 2.0e-5, tower: 1.0e-5, encoder: 1.0e-5, localizer: 4.0e-5}
    compile: false
  stage2: {batch_size: 2, lr: {default: 1.0e-4}}
  stage3: {batch_size: 2, lr: {default: 1.0e-4}, val_limit: 24}

"""Parameter groups and the learning-rate schedule."""

from collections import defaultdict
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler
from transformers.optimization import get_cosine_with_min_lr_schedule_with_warmup

from m2f2.config.training import StageConfig
from m2f2.errors import TrainingError
from m2f2.modeling.pretrained import get_checkpointed_parameters
from m2f2.train.stages.base import Stage

FINAL_LR_FRACTION = 0.01
ALIGNMENT_ELEMENT_COUNT = 8  # 16 bytes of bfloat16


def _matches_key(parameter_name: str, key: str) -> bool:
    """An `lr` key is a prefix of a parameter's name, with or without its first component."""
    return parameter_name.startswith(key) or parameter_name.partition(".")[2].startswith(key)


def _get_learning_rate(parameter_name: str, stage: Stage) -> float:
    """Return the rate of the most specific matching key."""
    keys = [key for key in stage.config.lr if _matches_key(parameter_name, key)]
    key = max(keys, key=lambda k: parameter_name.index(k) + len(k), default="default")
    if key not in stage.config.lr:
        raise TrainingError(f"train.{stage.name}.lr has no rate for {parameter_name}. Add the key `default`.")
    return stage.config.lr[key]


def build_parameter_groups(stage: Stage, isolate_unaligned: bool = False) -> list[dict[str, Any]]:
    """Group the parameters that `stage` trains by learning rate and weight decay, and freeze the others.

    DeepSpeed concatenates each group into one buffer, and cuDNN requires 16-byte-aligned weights. With
    `isolate_unaligned`, each parameter whose size would misalign its successors gets its own group.
    """
    learning_rates, parameters = stage.config.lr, dict(stage.module.named_parameters())
    if unknown := [
        k for k in learning_rates if k != "default" and not any(_matches_key(name, k) for name in parameters)
    ]:
        raise TrainingError(f"train.{stage.name}.lr has keys that match no parameter: {unknown}.")
    trainable = {p for module in stage.get_trainable_modules() for p in get_checkpointed_parameters(module).values()}
    groups = defaultdict(list)
    for name, parameter in parameters.items():
        lr = _get_learning_rate(name, stage) if parameter in trainable else 0
        if parameter.is_floating_point():
            parameter.requires_grad_(lr > 0)
        if lr > 0:
            is_isolated = isolate_unaligned and parameter.numel() % ALIGNMENT_ELEMENT_COUNT
            groups[lr, parameter.ndim > 1, name if is_isolated else None].append(parameter)
    if not groups:
        raise TrainingError(f"train.{stage.name}.lr={learning_rates} leaves no parameter to train.")
    return [
        {"params": members, "lr": lr, "initial_lr": lr, "weight_decay": stage.config.weight_decay * is_matrix}
        for (lr, is_matrix, _), members in groups.items()
    ]


def build_scheduler(optimizer: Optimizer, config: StageConfig, total_steps: int, completed_steps: int) -> LRScheduler:
    """Linear warm-up, then cosine decay. The schedule is a function of the step, so it needs no saved state."""
    return get_cosine_with_min_lr_schedule_with_warmup(
        optimizer,
        int(config.warmup * total_steps),
        total_steps,
        last_epoch=completed_steps - 1,
        min_lr_rate=FINAL_LR_FRACTION,
    )

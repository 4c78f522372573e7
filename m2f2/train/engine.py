"""Optimizer steps and resumable state, with or without DeepSpeed."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from safetensors.torch import load, save
from torch import Tensor, nn

from m2f2.checkpoint.bundle import load_state_strictly
from m2f2.modeling.pretrained import get_checkpoint_state_dict, get_checkpointed_parameters
from m2f2.train.distributed import MAX_GRADIENT_NORM
from m2f2.train.optimizer import build_parameter_groups
from m2f2.train.stages.base import Stage
from m2f2.utils.files import atomic_write

_STATE_NAME = "state.safetensors"


class Engine:
    def __init__(self, accelerator: Accelerator, stage: Stage):
        self.accelerator, self.module = accelerator, stage.module
        self.uses_deepspeed = accelerator.state.deepspeed_plugin is not None
        groups = build_parameter_groups(stage, isolate_unaligned=self.uses_deepspeed)
        accelerator.gradient_accumulation_steps = stage.config.gradient_accumulation_steps
        if self.uses_deepspeed:
            self._configure_deepspeed(stage)
        for module in stage.get_trainable_modules() if getattr(stage.config, "compile", False) else ():
            module.compile()
        self.wrapped_module: Any
        self.wrapped_module, self.optimizer = accelerator.prepare(
            stage.module, torch.optim.AdamW(groups, fused=not self.uses_deepspeed)
        )
        self.base_optimizer = self.wrapped_module.basic_optimizer if self.uses_deepspeed else self.optimizer.optimizer

    def _configure_deepspeed(self, stage: Stage) -> None:
        for tensor in (*self.module.parameters(), *self.module.buffers()):
            if tensor.ndim == 4:  # DeepSpeed flattens weights with `view`, which fails for channels-last tensors
                tensor.data = tensor.data.clone(memory_format=torch.contiguous_format)
        # Batch norm requires float32 weights, so a module that has it uses autocast instead of a cast to bfloat16.
        has_batch_norm = any(isinstance(module, nn.BatchNorm2d) for module in self.module.modules())
        use_bfloat16, config = stage.bundle.precision.use_autocast, stage.config
        self.accelerator.state.deepspeed_plugin.deepspeed_config.update(
            bf16={"enabled": use_bfloat16 and not has_batch_norm},
            torch_autocast={
                "enabled": use_bfloat16 and has_batch_norm,
                "dtype": "bfloat16",
                "lower_precision_safe_modules": [],
            },
            train_micro_batch_size_per_gpu=config.batch_size,
            gradient_accumulation_steps=config.gradient_accumulation_steps,
            train_batch_size=config.batch_size * config.gradient_accumulation_steps * self.accelerator.num_processes,
        )

    def backward_and_step(self, loss: Tensor) -> None:
        """Call within `accelerator.accumulate`. Only the last micro-step updates the weights."""
        self.accelerator.backward(loss)
        if self.accelerator.sync_gradients and not self.uses_deepspeed:
            self.accelerator.clip_grad_norm_(
                [p for group in self.optimizer.param_groups for p in group["params"]], MAX_GRADIENT_NORM
            )
        self.optimizer.step()
        self.optimizer.zero_grad()

    def gather_state_dict(self) -> dict[str, Tensor]:
        """Return the checkpointed tensors, gathered from their ZeRO partitions. All processes must call this."""
        state = get_checkpoint_state_dict(self.module)
        if self.uses_deepspeed:
            from deepspeed import zero
            from deepspeed.utils import safe_get_full_fp32_param

            for name, parameter in get_checkpointed_parameters(self.module).items():
                if parameter.requires_grad:
                    state[name] = safe_get_full_fp32_param(parameter).detach().cpu()
                else:
                    with zero.GatheredParameters(parameter):
                        state[name] = parameter.detach().to("cpu", copy=True)
        return state

    def save_state(self, directory: Path) -> None:
        """Save the weights and the optimizer state in full precision. All processes must call this."""
        if self.uses_deepspeed:
            self.wrapped_module.save_checkpoint(
                directory, tag="zero", save_latest=False, exclude_frozen_parameters=True
            )
        elif self.accelerator.is_main_process:
            tensors = {f"weights.{key}": tensor for key, tensor in get_checkpoint_state_dict(self.module).items()}
            for index, moments in self.optimizer.state_dict()["state"].items():
                tensors |= {f"{index}.{key}": tensor for key, tensor in moments.items()}
            with atomic_write(directory / _STATE_NAME) as temporary_path:
                temporary_path.write_bytes(save({key: tensor.cpu().contiguous() for key, tensor in tensors.items()}))

    def load_state(self, directory: Path) -> None:
        if self.uses_deepspeed:
            self.wrapped_module.load_checkpoint(directory, tag="zero", load_module_strict=False)
            return
        sections: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in load((directory / _STATE_NAME).read_bytes()).items():  # Windows cannot delete a mapped file
            section, _, name = key.partition(".")
            sections[section][name] = tensor
        load_state_strictly(self.module, sections.pop("weights"), f"the training state in {directory}")
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        state = {
            int(index): {key: _match_memory_format(tensor, parameters[int(index)]) for key, tensor in moments.items()}
            for index, moments in sections.items()
        }
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state})


def _match_memory_format(moment: Tensor, parameter: nn.Parameter) -> Tensor:
    """Fused AdamW iterates over a parameter and its moments in memory order, so their strides must match."""
    return torch.empty_like(parameter).copy_(moment) if moment.shape == parameter.shape else moment

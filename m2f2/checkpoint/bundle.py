"""A checkpoint in memory: the vision model, its calibration, and the explainer's weights."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from m2f2.checkpoint.io import CONFIG_NAME, read_checkpoint
from m2f2.config.calibration import Calibration
from m2f2.config.model import ModelConfig, Quantization
from m2f2.config.training import StageName
from m2f2.errors import ModelError, format_truncated_list
from m2f2.modeling import factory
from m2f2.modeling.m2f2_det.explainer import Explainer
from m2f2.modeling.model import M2F2Model
from m2f2.modeling.pretrained import get_checkpoint_state_dict
from m2f2.modeling.probes import Probes
from m2f2.utils.devices import Precision, select_precision
from m2f2.utils.files import compute_digest

logger = logging.getLogger(__name__)
EXPLAINER_PREFIX = "explainer."
_LANGUAGE_STAGES = {"stage2", "stage3"}


@dataclass
class ModelBundle:
    model: M2F2Model
    device: torch.device
    precision: Precision
    stages: tuple[StageName, ...] = ()
    calibration: Calibration | None = None
    scene_calibration: Calibration | None = None
    explainer_state: dict[str, Tensor] = field(default_factory=dict)  # keyed without EXPLAINER_PREFIX

    @property
    def config(self) -> ModelConfig:
        return self.model.config

    @property
    def has_explainer(self) -> bool:
        return bool(_LANGUAGE_STAGES & set(self.stages))

    def load_explainer(
        self, quantize: Quantization | None = None, dtype: torch.dtype | None = None
    ) -> tuple[Explainer, Any]:
        """Return the explainer, with its trained weights if there are any, and its tokenizer."""
        explainer, tokenizer = factory.build_explainer(
            self.model, self.device, dtype or self.precision.backbone_dtype, quantize
        )
        if self.has_explainer:
            load_state_strictly(explainer, self.explainer_state, "the explainer's state dict")
        return explainer, tokenizer

    def compute_vision_digest(self) -> str:
        """Hash everything that determines the vision model's outputs, as a key for caches of them."""
        tensors = get_checkpoint_state_dict(self.model).values()
        settings = self.config.model_dump(exclude={"explainer"}), self.config.explainer.visual_grid, self.precision
        return compute_digest(str(settings), *(compute_digest(t.detach().cpu().numpy().tobytes()) for t in tensors))

    def get_state_dict(self) -> dict[str, Tensor]:
        explainer_state = {EXPLAINER_PREFIX + key: tensor for key, tensor in self.explainer_state.items()}
        return get_checkpoint_state_dict(self.model) | explainer_state


def load_state_strictly(module: nn.Module, tensors: Mapping[str, Tensor], description: str) -> None:
    """Load all checkpointed tensors of `module`. A missing, unexpected or mismatched tensor raises ModelError."""
    expected = get_checkpoint_state_dict(module)
    mismatches = {
        "missing_keys": expected.keys() - tensors.keys(),
        "unexpected_keys": tensors.keys() - expected.keys(),
        "mismatched_shapes": {k for k in expected.keys() & tensors.keys() if expected[k].shape != tensors[k].shape},
    }
    if problems := [f"{name}={format_truncated_list(keys, 2)}" for name, keys in mismatches.items() if keys]:
        raise ModelError(f"{CONFIG_NAME} does not match {description}: {'; '.join(problems)}.")
    module.load_state_dict(tensors, strict=False)  # the keys that remain are the pretrained ones


def load_bundle(
    directory: Path, device: torch.device, precision: Precision | None = None, config: ModelConfig | None = None
) -> ModelBundle:
    """Load a model directory. `config` replaces its model settings; the vision weights must match it."""
    stored, tensors = read_checkpoint(directory)
    config, stages, precision = config or stored.model, stored.stages, precision or select_precision(device)
    sections: dict[bool, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        sections[key.startswith(EXPLAINER_PREFIX)][key.removeprefix(EXPLAINER_PREFIX)] = tensor
    model_state, explainer_state = sections[False], sections[True]
    explainer_settings = [c.explainer.model_dump(exclude={"mode", "vision_model"}) for c in (config, stored.model)]
    if explainer_state and explainer_settings[0] != explainer_settings[1]:
        logger.warning("model.explainer differs from %s, so its stages 2 and 3 are discarded.", directory)
        stages, explainer_state = tuple(stage for stage in stages if stage not in _LANGUAGE_STAGES), {}
    model = factory.build_model(_resolve_language_model(config, directory), precision.backbone_dtype, False)
    if "localizer" in stages:
        model.localizer = factory.build_localizer(model, load_pretrained=False)
    if config.probes:
        model.probes = Probes(model.tower.hidden_size, config.probes)
    load_state_strictly(model, model_state, f"the state dict in {directory}")
    model = factory.move_to_device(model, device)
    return ModelBundle(model, device, precision, stages, stored.calibration, stored.scene_calibration, explainer_state)


def _resolve_language_model(config: ModelConfig, directory: Path) -> ModelConfig:
    """An exported directory names its merged language model by a relative path."""
    if not (path := directory / config.explainer.language_model.name).is_dir():
        return config
    backbone = config.explainer.language_model.model_copy(update={"name": str(path.resolve())})
    return config.model_copy(update={"explainer": config.explainer.model_copy(update={"language_model": backbone})})

"""Read and write a model directory: `config.json` and `model.safetensors`. Nothing is unpickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from m2f2.checkpoint.migration import CURRENT_FORMAT, migrate_checkpoint
from m2f2.config.base import Settings, validate_settings
from m2f2.config.calibration import Calibration
from m2f2.config.model import ModelConfig
from m2f2.config.training import StageName
from m2f2.errors import ModelError, format_truncated_list, summarize_exception
from m2f2.utils.files import atomic_write, compute_digest, write_json

CONFIG_NAME, WEIGHTS_NAME = "config.json", "model.safetensors"


class CheckpointConfig(Settings):
    """The content of `config.json`."""

    format: int = CURRENT_FORMAT
    stages: tuple[StageName, ...]  # the stages that have been trained
    calibration: Calibration
    scene_calibration: Calibration | None = None
    model: ModelConfig


def save_checkpoint(directory: Path, config: CheckpointConfig, tensors: Mapping[str, Tensor]) -> None:
    """Save atomically. Matrices are stored in float16; vectors, which include norm statistics, in float32.

    The weights file embeds a copy of the config, so renaming it commits the whole save. `config.json` is the editable
    copy, and applies only if its `save_id` matches.
    """
    content = config.model_dump(mode="json") | {"save_id": compute_digest(config.model_dump_json())}
    stored = {
        key: (t.to(torch.float16 if t.ndim > 1 else torch.float32) if t.is_floating_point() else t).cpu().contiguous()
        for key, t in tensors.items()
    }
    with atomic_write(directory / WEIGHTS_NAME) as temporary_path:
        temporary_path.write_bytes(save(stored, {"config": json.dumps(content)}))
    write_json(directory / CONFIG_NAME, content)


def read_checkpoint(directory: Path) -> tuple[CheckpointConfig, dict[str, Tensor]]:
    """Return the config and the tensors, migrated to the current format."""
    config_path, weights_path = directory / CONFIG_NAME, directory / WEIGHTS_NAME
    content = _read_config(config_path) if config_path.exists() or not weights_path.exists() else {}
    try:
        with safe_open(weights_path, "pt") as file:
            embedded = json.loads((file.metadata() or {}).get("config", "{}"))
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise ModelError(f"Cannot read {weights_path}: {summarize_exception(error)}. Get a complete copy.") from error
    if embedded and embedded["save_id"] != content.get("save_id"):
        content = _check_format(embedded, weights_path)
    content = content or _read_config(config_path)
    if invalid_keys := [key for key, tensor in tensors.items() if not tensor.isfinite().all()]:
        raise ModelError(f"{weights_path} contains NaN or infinity in {format_truncated_list(invalid_keys, 2)}.")
    try:
        content, tensors = migrate_checkpoint({k: v for k, v in content.items() if k != "save_id"}, tensors)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ModelError(f"{config_path} is not valid for format {content['format']}: {error!r}") from error
    return validate_settings(CheckpointConfig, content, config_path), tensors


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return _check_format(json.loads(path.read_bytes()), path)
    except (OSError, ValueError) as error:
        expected = "Expected a directory that `m2f2 train` wrote."
        raise ModelError(f"Cannot read {path}: {summarize_exception(error)}. {expected}") from error


def _check_format(content: Any, path: Path) -> dict[str, Any]:
    version = content.get("format") if isinstance(content, dict) else None
    if version not in range(1, CURRENT_FORMAT + 1):
        remedy = " Upgrade m2f2." if isinstance(version, int) and version > CURRENT_FORMAT else ""
        raise ModelError(f"{path} has checkpoint format {version}; this version reads 1 to {CURRENT_FORMAT}.{remedy}")
    return dict(content)

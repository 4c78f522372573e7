"""Set up Accelerate and DeepSpeed."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DeepSpeedPlugin, PartialState
from accelerate.state import AcceleratorState
from transformers.integrations.deepspeed import HfDeepSpeedConfig, unset_hf_deepspeed_config

from m2f2.errors import TrainingError, summarize_exception
from m2f2.utils.resources import get_resource_path

MAX_GRADIENT_NORM = 1.0
_PROFILE_OWNED_KEYS = ("optimizer", "scheduler", "fp16", "bf16")


def get_local_process_count() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE") or os.environ.get("LOCAL_SIZE") or 1)


@contextmanager
def partition_loaded_models() -> Iterator[None]:
    """Under ZeRO-3, `transformers` then loads only this process's partition of a pretrained model."""
    plugin = AcceleratorState().deepspeed_plugin if AcceleratorState._shared_state else None
    if plugin is None or plugin.zero_stage != 3:
        yield
        return
    # transformers holds a weak reference to it. The engine sets the real batch size later.
    config = HfDeepSpeedConfig({"zero_optimization": {"stage": 3}, "train_micro_batch_size_per_gpu": 1})
    try:
        yield
    finally:
        del config
        unset_hf_deepspeed_config()


def read_deepspeed_config(zero: str | None) -> dict[str, Any] | None:
    """`zero` is the value of `--zero`: the suffix of a packaged config, or the path of a JSON file."""
    if zero in (None, "0"):
        return None
    packaged_path = get_resource_path(f"training/deepspeed/zero{zero}.json")
    try:
        return dict(json.loads((packaged_path if packaged_path.is_file() else Path(str(zero))).read_bytes()))
    except (OSError, ValueError) as error:
        raise TrainingError(
            f"--zero takes 0, 1, 2, 3, 3-offload or a JSON file: {summarize_exception(error)}"
        ) from error


def create_accelerator(
    device: torch.device, deepspeed_config: dict[str, Any] | None, use_autocast: bool
) -> Accelerator:
    plugin = None
    if device.index is not None and "LOCAL_RANK" not in os.environ:
        os.environ["ACCELERATE_TORCH_DEVICE"] = str(device)
        torch.accelerator.set_device_index(device.index)
    if deepspeed_config is not None:
        _set_single_process_defaults(device)
        if device.type == "cpu":
            PartialState(cpu=True)  # with DeepSpeed and no GPU, Accelerate would otherwise report one process
        config = {key: value for key, value in deepspeed_config.items() if key not in _PROFILE_OWNED_KEYS}
        plugin = DeepSpeedPlugin(hf_ds_config=config | {"gradient_clipping": MAX_GRADIENT_NORM}, zero3_init_flag=False)
    try:
        mixed_precision = "bf16" if use_autocast and not plugin else "no"
        return Accelerator(
            cpu=device.type == "cpu" and not plugin, mixed_precision=mixed_precision, deepspeed_plugin=plugin
        )
    except ImportError as error:
        raise TrainingError(f"{summarize_exception(error)}. Install this project's `deepspeed` extra.") from error


def _set_single_process_defaults(device: torch.device) -> None:
    """DeepSpeed requires a launcher's environment variables, even for one process."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        free_port = str(server.getsockname()[1])
    defaults = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port}
    defaults |= {"LOCAL_RANK": str(device.index or 0)} | ({"DS_ACCELERATOR": "cpu"} if device.type == "cpu" else {})
    for name, value in defaults.items():
        os.environ.setdefault(name, value)

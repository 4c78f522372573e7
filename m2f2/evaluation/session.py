"""The state that all evaluations share: the model, the division of work among processes, and input hashes."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object

from m2f2.assistant import load
from m2f2.checkpoint.io import CONFIG_NAME
from m2f2.utils.devices import select_device
from m2f2.utils.files import compute_digest, hash_file

T = TypeVar("T")
R = TypeVar("R")


class EvaluationSession:
    """Results are gathered on the CPU, so several processes can share one GPU."""

    def __init__(self, model: str | None, device: str | None, output_directory: Path):
        self.state, self.output_directory = PartialState(cpu=True), output_directory
        if self.state.num_processes > 1 and device in (None, "cuda") and select_device(device).type == "cuda":
            device = f"cuda:{self.state.local_process_index % torch.cuda.device_count()}"
        self.assistant = load(model, device)
        config_hash = hash_file(self.assistant.model_directory / CONFIG_NAME)
        self.model_hashes = {"weights_sha256": self.assistant.weights_sha256, "config_sha256": config_hash}

    def map_shards(self, items: Sequence[T], function: Callable[[Sequence[T]], Iterable[R]]) -> list[R]:
        """Apply `function` to this process's contiguous shard of `items`, and return all results in order."""
        count, index = self.state.num_processes, self.state.process_index
        shard = items[len(items) * index // count : len(items) * (index + 1) // count]
        return list(gather_object(list(function(shard)) if shard else []))

    def hash_inputs(self, files: Iterable[Path]) -> dict[str, Any]:
        return {**self.model_hashes, "data_digest": compute_digest(*(hash_file(p) for p in files if p.is_file()))}

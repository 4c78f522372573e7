"""The distinction between pretrained tensors, which checkpoints name, and trained tensors, which they store."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from torch import Tensor, nn

M = TypeVar("M", bound=nn.Module)


def freeze_pretrained(module: M) -> M:
    """Freeze `module` and mark its current submodules as pretrained. Adapters that are added later are not marked."""
    for submodule in module.modules():
        vars(submodule)["is_pretrained"] = True
    return module.requires_grad_(False).eval()


def iterate_checkpointed_modules(module: nn.Module) -> Iterator[tuple[str, nn.Module]]:
    return ((name, submodule) for name, submodule in module.named_modules() if "is_pretrained" not in vars(submodule))


def get_checkpointed_parameters(module: nn.Module) -> dict[str, nn.Parameter]:
    return {
        name: parameter
        for prefix, submodule in iterate_checkpointed_modules(module)
        for name, parameter in submodule.named_parameters(prefix, recurse=False)
    }


def get_checkpoint_state_dict(module: nn.Module) -> dict[str, Tensor]:
    owners = {name for name, _ in iterate_checkpointed_modules(module)}
    return {key: tensor for key, tensor in module.state_dict().items() if key.rpartition(".")[0] in owners}


class LoraAdapter:
    """Adds float32 LoRA layers to `backbone` in place."""

    def __init__(self, backbone: Any, rank: int, alpha: int, target_modules: str | Sequence[str]):
        from peft import LoraConfig, LoraModel  # deferred: the import takes about a second

        self._tuner = LoraModel(
            backbone, LoraConfig(r=rank, lora_alpha=alpha, target_modules=target_modules), "default"
        )
        for parameter in get_checkpointed_parameters(backbone).values():
            parameter.data = parameter.data.float()

    def merge_into_backbone(self) -> None:
        """Fold the LoRA weights into the backbone's and remove the LoRA layers."""
        self._tuner.merge_and_unload()

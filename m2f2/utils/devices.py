"""Device selection and the precision policy."""

from dataclasses import dataclass
from typing import Literal

import torch

from m2f2.errors import ModelError, summarize_exception


@dataclass(frozen=True)
class Precision:
    backbone_dtype: torch.dtype  # of the frozen pretrained weights; trained weights are always float32
    use_autocast: bool  # whether the trained modules compute in bfloat16


@dataclass(frozen=True)
class Batching:
    file_count: int  # files whose crops are scored together
    crop_count: int  # crops in one forward pass
    worker_count: int  # the maximum number of threads that decode files and find faces


def select_batching(device: torch.device) -> Batching:
    """On a CPU a larger batch takes more memory, and no less time."""
    return Batching(32, 64, 16) if device.type == "cuda" else Batching(4, 16, 4)


def select_device(name: str | None = None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f"Cannot use device {name!r}: {summarize_exception(error)}. Try --device cpu.") from error


def select_precision(device: torch.device, mode: Literal["auto", "bf16", "fp32"] = "auto") -> Precision:
    """`auto` selects bfloat16 where `device` supports it natively.

    CPU convolutions are faster in float32, so on a CPU `auto` applies bfloat16 to the frozen backbones only.
    """
    if mode != "auto":
        return Precision(torch.bfloat16, True) if mode == "bf16" else Precision(torch.float32, False)
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return Precision(torch.bfloat16 if is_native else torch.float32, is_native and device.type == "cuda")

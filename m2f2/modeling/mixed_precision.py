"""Keep a model's matrices in bfloat16 on a processor that has no fast bfloat16 matrix product."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class UpcastLinear(nn.Module):
    """Converts its weight for each call. One token is bound by memory, not arithmetic, and skips the conversion."""

    def __init__(self, linear: nn.Linear):
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.numel() == inputs.shape[-1]:
            return F.linear(inputs.to(self.weight.dtype), self.weight, self.bias).float()
        return F.linear(inputs, self.weight.float(), None if self.bias is None else self.bias.float())


def compute_in_float32(model: nn.Module) -> None:
    """Give `model` float32 activations, at half the memory of float32 weights."""
    for name, module in list(model.named_modules()):
        if isinstance(module, nn.Linear) and module.weight.dtype == torch.bfloat16:
            model.set_submodule(name, UpcastLinear(module))
        else:
            for parameter in module.parameters(recurse=False):
                parameter.data = parameter.data.float()

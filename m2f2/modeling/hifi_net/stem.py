"""The color and frequency stem."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from m2f2.modeling.layers import build_conv_block

_SCALES = (2, 4, 8)


def build_low_pass_matrix(size: int, scale: int) -> Tensor:
    """Return the 1-D operator that blurs with sigma `scale`, downsamples by `scale` and upsamples again."""
    positions = torch.arange(size, dtype=torch.float32)
    blur = (-(((positions[:, None] - positions) / scale) ** 2) / 2).softmax(0)
    downsampled = F.interpolate(blur[None], max(1, size // scale), mode="linear")
    return F.interpolate(downsampled, size, mode="linear")[0].T


class Stem(nn.Module):
    low_pass_matrices: Tensor

    def __init__(self, image_size: int, channels: int, stride: int):
        super().__init__()
        self.color = nn.Sequential(build_conv_block(3, channels, stride=stride), build_conv_block(channels, channels))
        self.frequency_input = build_conv_block(3, channels, stride=stride)
        self.frequency = build_conv_block(len(_SCALES) * channels, channels, 1)
        matrices = torch.stack([build_low_pass_matrix(image_size // stride, scale) for scale in _SCALES])
        self.register_buffer("low_pass_matrices", matrices, persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        """Return B x 2C x H x H: color features, then Laplacian-of-Gaussian features."""
        features = self.frequency_input(pixels).contiguous()
        bands = torch.cat([features - matrix @ features @ matrix.T for matrix in self.low_pass_matrices], 1)
        return torch.cat([self.color(pixels), self.frequency(bands.to(memory_format=torch.channels_last))], 1)

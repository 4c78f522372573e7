"""The localization head: a feature pyramid, self-attention, and each pixel's distance from the real center."""

import torch
from torch import Tensor, nn

from m2f2.modeling.layers import Attention, build_conv_block, resize_maps

# Multiples of R, the largest distance of a real pixel from the center before training.
MARGIN_FACTOR, THRESHOLD_FACTOR = 2.5, 1.85


class LocalizationHead(nn.Module):
    center: Tensor
    margin: Tensor
    threshold: Tensor

    def __init__(self, hidden_size: int, embedding_size: int):
        super().__init__()
        self.fpn_convs = nn.ModuleList(build_conv_block(hidden_size, hidden_size) for _ in range(4))
        self.attention = Attention(hidden_size, head_count=1)
        self.embed = nn.Sequential(
            build_conv_block(hidden_size, hidden_size, 1), nn.Conv2d(hidden_size, embedding_size, 1)
        )
        self.register_buffer("center", torch.zeros(embedding_size))
        self.register_buffer("margin", torch.tensor(0.0))
        self.register_buffer("threshold", torch.tensor(0.0))

    def forward(self, fused: list[Tensor]) -> tuple[list[Tensor], Tensor]:
        """Return the pyramid, coarsest first, and the B x C x H x H pixel embedding of its finest level."""
        pyramid: list[Tensor] = []
        for conv, maps in zip(self.fpn_convs, fused, strict=True):
            pyramid.append(conv(maps + resize_maps(pyramid[-1], maps.shape[-1]) if pyramid else maps))
        finest = pyramid[-1]
        # Keys are pooled to the coarsest resolution, because full self-attention would not fit in memory.
        queries, context = (m.flatten(2).transpose(1, 2) for m in (finest, resize_maps(finest, pyramid[0].shape[-1])))
        return pyramid, self.embed(finest + self.attention(queries, context).transpose(1, 2).reshape(finest.shape))

    def compute_distance(self, embedding: Tensor) -> Tensor:
        """Return B x 1 x H x H."""
        return (embedding.float() - self.center[:, None, None]).norm(dim=1, keepdim=True)

    def initialize_center(self, real_embedding: Tensor) -> None:
        self.center.copy_(real_embedding.float().mean((0, 2, 3)))
        radius = self.compute_distance(real_embedding).max()
        self.margin.copy_(MARGIN_FACTOR * radius)
        self.threshold.copy_(THRESHOLD_FACTOR * radius)

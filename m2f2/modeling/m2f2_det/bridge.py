"""The bridge adapter: transformer blocks over the tower's intermediate layers and the encoder's last maps."""

import torch
from torch import Tensor, nn

from m2f2.config.model import BridgeConfig
from m2f2.modeling.layers import Attention, FeatureProjection, build_mlp, resize_maps


class TransformerBlock(nn.Module):
    def __init__(self, hidden_size: int, head_count: int):
        super().__init__()
        self.attention_norm, self.attention = nn.LayerNorm(hidden_size), Attention(hidden_size, head_count)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(hidden_size), build_mlp(hidden_size, 2 * hidden_size, hidden_size)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        normalized = self.attention_norm(tokens)
        tokens = tokens + self.attention(normalized, normalized)
        return tokens + self.feed_forward(tokens)


class BridgeAdapter(nn.Module):
    def __init__(self, tower_hidden_size: int, encoder_channels: list[int], grid_size: int, config: BridgeConfig):
        super().__init__()
        hidden_size = config.hidden_size
        self.position_embedding = nn.Parameter(0.02 * torch.randn(1, grid_size**2, hidden_size))
        self.tower_projections = nn.ModuleList(
            FeatureProjection(tower_hidden_size, hidden_size) for _ in range(config.layers)
        )
        self.encoder_projections = nn.ModuleList(
            nn.Conv2d(channels, hidden_size, 1) for channels in encoder_channels[-config.layers :]
        )
        self.blocks = nn.ModuleList(TransformerBlock(hidden_size, config.heads) for _ in range(config.blocks))
        self.norm = nn.LayerNorm(hidden_size)

    def forward(self, tower_maps: list[Tensor], encoder_maps: list[Tensor]) -> Tensor:
        """Return B x C x G x G. The last `config.layers` maps of each network are added, one before each block."""
        layer_count = len(self.tower_projections)
        tower_maps, encoder_maps = tower_maps[-layer_count:], encoder_maps[-layer_count:]
        grid_size = tower_maps[0].shape[-1]
        tokens: Tensor = self.position_embedding
        for index, block in enumerate(self.blocks):
            if index < len(tower_maps):
                inputs = self.tower_projections[index](tower_maps[index])
                if encoder_maps:
                    inputs = inputs + resize_maps(self.encoder_projections[index](encoder_maps[index]), grid_size)
                tokens = tokens + inputs.flatten(2).transpose(1, 2)
            tokens = block(tokens)
        return self.norm(tokens).unflatten(1, (grid_size, grid_size)).permute(0, 3, 1, 2)

"""Per-method linear probes on the image tower. Released checkpoints contain them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from m2f2.config.model import ProbesConfig
from m2f2.modeling.layers import resize_maps
from m2f2.modeling.outputs import ImageTowerOutput

TOP_MARGIN, SIDE_MARGIN = 2 / 9, 1 / 9  # fractions of the patch grid that are excluded


class Probes(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, tower_hidden_size: int, config: ProbesConfig):
        super().__init__()
        self.config = config
        self.register_buffer("weight", torch.zeros(len(config.methods), 3 * tower_hidden_size * config.grid**2))
        self.register_buffer("bias", torch.zeros(len(config.methods)))

    def forward(self, tower_output: ImageTowerOutput) -> Tensor:
        """Return B x methods scores: about 1 for that method and about 0 for a real picture."""
        features = self.pool_features(tower_output).flatten(1)
        return features @ self.weight.T / features.shape[1] + self.bias

    def pool_features(self, tower_output: ImageTowerOutput) -> Tensor:
        """Return B x 3C x `grid` x `grid`."""
        maps = torch.stack(tower_output.intermediate, 1).movedim(2, -1)
        grid_size = maps.shape[2]
        top, side = round(TOP_MARGIN * grid_size), round(SIDE_MARGIN * grid_size)
        inner = F.layer_norm(maps[:, :, top:, side : grid_size - side], maps.shape[-1:])
        return resize_maps(inner.movedim(-1, 2).flatten(1, 2), self.config.grid)

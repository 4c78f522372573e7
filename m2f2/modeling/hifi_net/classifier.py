"""Hierarchical classification along the method taxonomy."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from m2f2.modeling.hifi_net.taxonomy import MethodTaxonomy
from m2f2.modeling.layers import build_conv_block


class HierarchicalClassifier(nn.Module):
    def __init__(self, level_channels: Sequence[int], taxonomy: MethodTaxonomy):
        super().__init__()
        self.parent_indices = taxonomy.parent_indices
        self.heads = nn.ModuleList(
            nn.Sequential(
                build_conv_block(channels, 2 * channels, 1),
                nn.AdaptiveAvgPool2d(1),
                nn.Flatten(),
                nn.Linear(2 * channels, len(nodes) + (nodes is taxonomy.levels[-1])),
            )
            for channels, nodes in zip(level_channels, taxonomy.levels, strict=True)
        )

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        """Return each level's logits, multiplied by 1 + the parent's probability (Eq. 1). `real` has no parent."""
        logits = [head(level_maps).float() for head, level_maps in zip(self.heads, maps, strict=True)]
        for depth, parents in enumerate(self.parent_indices, 1):
            parent_probabilities = logits[depth - 1].softmax(1)[:, parents]
            logits[depth] = logits[depth] * (
                1 + F.pad(parent_probabilities, (0, logits[depth].shape[1] - len(parents)))
            )
        return logits

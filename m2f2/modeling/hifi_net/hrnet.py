"""The four-branch feature extractor: an HRNet whose branches have equal depth."""

import re
from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from m2f2.config.model import LocalizerConfig
from m2f2.modeling.layers import build_conv_block, resize_maps


class ResidualBlock(nn.Module):
    def __init__(self, channels: int):
        super().__init__()
        self.body = nn.Sequential(
            build_conv_block(channels, channels), build_conv_block(channels, channels, activation=False)
        )

    def forward(self, maps: Tensor) -> Tensor:
        return F.relu(maps + self.body(maps))


class HighResolutionModule(nn.Module):
    """Residual blocks in each branch, followed by fusion across all branches."""

    def __init__(self, branch_channels: tuple[int, ...], block_count: int):
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(*(ResidualBlock(channels) for _ in range(block_count))) for channels in branch_channels
        )
        self.fuse_layers = nn.ModuleDict(
            {
                f"{source}_{target}": build_conv_block(in_channels, out_channels, 1, activation=False)
                for source, in_channels in enumerate(branch_channels)
                for target, out_channels in enumerate(branch_channels)
                if source != target
            }
        )

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        maps = [branch(branch_maps) for branch, branch_maps in zip(self.branches, maps, strict=True)]
        fused = list(maps)
        for key, layer in self.fuse_layers.items():
            source, target = map(int, key.split("_"))
            size = maps[target].shape[-1]
            # The convolution runs at the lower of the two resolutions.
            update = (
                layer(resize_maps(maps[source], size)) if source < target else resize_maps(layer(maps[source]), size)
            )
            fused[target] = fused[target] + update
        return [F.relu(branch_maps) for branch_maps in fused]


class HRNet(nn.Module):
    def __init__(self, config: LocalizerConfig):
        super().__init__()
        self.transitions = nn.ModuleList(
            build_conv_block(in_channels, out_channels, stride=2 if index else config.branch_stride)
            for index, (in_channels, out_channels) in enumerate(
                pairwise((2 * config.stem_channels, *config.branch_channels))
            )
        )
        self.stages = nn.Sequential(
            *(HighResolutionModule(config.branch_channels, config.blocks) for _ in range(config.stages))
        )

    def load_timm_stage(self, timm_stage: nn.Module) -> None:
        """Copy the residual blocks and the upsampling fusions of a timm HRNet's four-branch stage.

        The transitions and the downsampling fusions have other shapes, and keep their random weights.
        """
        source = timm_stage.state_dict()
        state = self.stages.state_dict()
        for key in state:
            if block := re.fullmatch(r"(.*)\.body\.(\d)\.(\d)\.(\w+)", key):
                state[key] = source[f"{block[1]}.{('conv', 'bn')[int(block[3])]}{int(block[2]) + 1}.{block[4]}"]
            elif (fusion := re.fullmatch(r"(.*)\.(\d)_(\d)\.(.*)", key)) and fusion[2] > fusion[3]:
                state[key] = source[f"{fusion[1]}.{fusion[3]}.{fusion[2]}.{fusion[4]}"]
        self.stages.load_state_dict(state)

    def forward(self, stem_maps: Tensor) -> list[Tensor]:
        """Return four maps, coarsest first, which is the order of the taxonomy's levels."""
        maps = [stem_maps]
        for transition in self.transitions:
            maps.append(transition(maps[-1]))
        return list(reversed(self.stages(maps[1:])))

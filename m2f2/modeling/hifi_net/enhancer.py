"""The language-guided enhancer: text embeddings of the methods, refined by the image, give per-level score maps."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from m2f2.modeling.hifi_net.taxonomy import MethodTaxonomy
from m2f2.modeling.layers import (
    CLIP_MEAN_STD,
    COSINE_LOGIT_SCALE,
    Attention,
    FeatureProjection,
    normalize_pixels,
    resize_maps,
)
from m2f2.modeling.pretrained import freeze_pretrained

TEMPLATES_PER_NODE = 8


class ClipResNet(nn.Module):
    """A frozen `open_clip` ResNet. Returns its four stages, coarsest first, and the map Z in the image-text space."""

    def __init__(self, backbone: Any):
        super().__init__()
        self.backbone = freeze_pretrained(backbone)
        self.channels = [backbone.attnpool.v_proj.in_features // 2**index for index in range(4)]
        self.aligned_size: int = backbone.output_dim

    def train(self, mode: bool = True) -> "ClipResNet":
        return self  # keeps the batch-norm statistics frozen

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> tuple[list[Tensor], Tensor]:
        resnet = self.backbone
        maps = [resnet.stem(normalize_pixels(pixels, *CLIP_MEAN_STD))]
        for stage in (resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4):
            maps.append(stage(maps[-1]))
        aligned = resnet.attnpool.c_proj(resnet.attnpool.v_proj(maps[-1].permute(0, 2, 3, 1)))
        return maps[:0:-1], aligned.permute(0, 3, 1, 2)


class LanguageEnhancer(nn.Module):
    gallery: Tensor  # nodes of all levels x TEMPLATES_PER_NODE x C: frozen text embeddings

    def __init__(self, visual_channels: Sequence[int], aligned_size: int, hidden_size: int, taxonomy: MethodTaxonomy):
        super().__init__()
        self.node_counts = [len(nodes) for nodes in taxonomy.levels]
        self.register_buffer("gallery", torch.zeros(sum(self.node_counts), TEMPLATES_PER_NODE, aligned_size))
        self.visual_projections = nn.ModuleList(
            FeatureProjection(channels, hidden_size) for channels in visual_channels
        )
        self.content = nn.Linear(len(visual_channels) * hidden_size, hidden_size)
        self.text_in, self.text_out = nn.Linear(aligned_size, hidden_size), nn.Linear(hidden_size, aligned_size)
        self.cross_attention = Attention(hidden_size, head_count=4)

    def forward(self, visual_maps: list[Tensor], aligned: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Return the projected visual embeddings V_b, and each level's B x nodes x G x G score map s_b."""
        if self.training:
            nodes = torch.arange(len(self.gallery), device=aligned.device)
            text = self.gallery[nodes, torch.randint_like(nodes, TEMPLATES_PER_NODE)]
        else:
            text = self.gallery.mean(1)
        text = F.layer_norm(text, text.shape[1:]).expand(len(aligned), -1, -1)
        embeddings = [projection(maps) for projection, maps in zip(self.visual_projections, visual_maps, strict=True)]
        content = torch.cat([resize_maps(maps, aligned.shape[-1]) for maps in embeddings], 1).flatten(2).transpose(1, 2)
        queries = self.text_in(text)
        refined = text + self.text_out(queries + self.cross_attention(queries, self.content(content)))
        cosines = torch.einsum("bnc,bchw->bnhw", F.normalize(refined, dim=2), F.normalize(aligned, dim=1))
        return embeddings, list((COSINE_LOGIT_SCALE * cosines).split(self.node_counts, 1))

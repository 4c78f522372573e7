"""Forgery prompt learning, which produces the attention map M_b."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from m2f2.config.model import PromptConfig
from m2f2.modeling.layers import FeatureProjection, build_mlp
from m2f2.modeling.m2f2_det.towers import TextTower
from m2f2.modeling.outputs import ImageTowerOutput


class ForgeryPrompt(nn.Module):
    word_tokens: Tensor

    def __init__(self, text_tower: TextTower, words: str, aligned_size: int, config: PromptConfig):
        super().__init__()
        self.text_tower = text_tower
        self.register_buffer("word_tokens", text_tower.embed_tokens(words), persistent=False)
        text_tower.delete_vocabulary()

        def create_tokens(*shape: int) -> nn.Parameter | None:
            return nn.Parameter(0.02 * torch.randn(*shape, text_tower.hidden_size)) if all(shape) else None

        self.general_tokens = create_tokens(config.general_tokens)
        self.layer_tokens = create_tokens(min(config.layers, text_tower.layer_count), config.layer_tokens)
        specific_size, projection_size = config.specific_tokens * text_tower.hidden_size, config.projection_size
        self.specific_mlp = build_mlp(aligned_size, config.hidden_size, specific_size) if specific_size else None
        self.patch_projection = FeatureProjection(aligned_size, projection_size) if projection_size else nn.Identity()
        self.text_projection = nn.Linear(aligned_size, projection_size) if projection_size else nn.Identity()

    def forward(self, tower_output: ImageTowerOutput) -> Tensor:
        """Return B x 1 x G x G: the cosine similarity of each patch and the image's prompt embedding."""
        pooled, hidden_size = tower_output.pooled, self.text_tower.hidden_size
        tokens = [pooled.new_zeros(len(pooled), 0, hidden_size)]
        if self.general_tokens is not None:
            tokens.append(self.general_tokens.expand(len(pooled), -1, -1))
        if self.specific_mlp is not None:
            tokens.append(self.specific_mlp(F.normalize(pooled)).view(len(pooled), -1, hidden_size))
        text = self.text_tower(self.word_tokens, torch.cat(tokens, 1), self.layer_tokens)
        text = self.text_projection(text.to(pooled.dtype))
        return F.cosine_similarity(self.patch_projection(tower_output.aligned), text[:, :, None, None])[:, None]

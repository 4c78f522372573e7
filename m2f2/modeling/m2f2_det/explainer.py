"""The explainer: two projectors whose outputs replace placeholder tokens of a causal language model with LoRA."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from m2f2.config.model import ExplainerConfig
from m2f2.modeling.drafter import Drafter
from m2f2.modeling.layers import build_mlp, resize_maps
from m2f2.modeling.pretrained import LoraAdapter, freeze_pretrained

VISUAL_TOKEN, FORGERY_TOKEN = -1, -2  # placeholder ids; negative, so that no text tokenizes to them


def pool_visual_tokens(maps: Tensor, mask: Tensor, grid_size: int) -> Tensor:
    """Pool B x C x G x G `maps` to B x (`grid_size`² + 2) x C: a grid, then the means inside and outside `mask`."""
    inside = resize_maps(mask, maps.shape[-1])
    weights = torch.cat([inside, 1 - inside], 1).flatten(2)
    masked = weights @ maps.flatten(2).transpose(1, 2) / weights.sum(2, keepdim=True).clamp(min=1e-3)
    return torch.cat([resize_maps(maps, grid_size).flatten(2).transpose(1, 2), masked], 1)


class Explainer(nn.Module):
    def __init__(self, backbone: Any, visual_size: int, forgery_size: int, config: ExplainerConfig):
        super().__init__()
        self.backbone, self.normalize_visual = freeze_pretrained(backbone), not (config.llava or config.raw_visual)
        self.lora = (
            LoraAdapter(backbone, config.lora_rank, config.lora_alpha, "all-linear") if config.lora_rank else None
        )
        hidden_size = backbone.config.hidden_size
        self.visual_projector = build_mlp(visual_size, hidden_size, hidden_size)
        self.forgery_projector = build_mlp(forgery_size, hidden_size, hidden_size)
        self.drafter = Drafter(config.draft_slots) if config.draft_slots else None

    def embed_inputs(self, token_ids: Tensor, visual: Tensor, forgery: Tensor) -> Tensor:
        """Return B x T x D. Either every row of `token_ids` contains all placeholders, or none contains any."""
        embeddings = self.backbone.get_input_embeddings()(token_ids.clamp(min=0))
        if not (token_ids < 0).any():
            return embeddings
        dtype = next(self.visual_projector.parameters()).dtype
        visual = F.layer_norm(visual.to(dtype), visual.shape[-1:]) if self.normalize_visual else visual.to(dtype)
        projected = {
            VISUAL_TOKEN: self.visual_projector(visual),
            FORGERY_TOKEN: self.forgery_projector(forgery.to(dtype)),
        }
        for placeholder, values in projected.items():
            embeddings = embeddings.masked_scatter((token_ids == placeholder)[..., None], values.to(embeddings.dtype))
        return embeddings

    def forward(
        self, token_ids: Tensor, token_weights: Tensor, position_ids: Tensor, visual: Tensor, forgery: Tensor
    ) -> Tensor:
        """Return each row's weighted sum of token losses. Only weighted positions get logits.

        A row packs several sequences, which do not attend to each other: `position_ids` restarts at 0 for each.
        """
        embeddings = self.embed_inputs(token_ids, visual, forgery)
        outputs = self.backbone.model(inputs_embeds=embeddings, position_ids=position_ids, use_cache=False)
        weights = token_weights[:, 1:]
        is_supervised = weights > 0
        logits = self.backbone.lm_head(outputs.last_hidden_state[:, :-1][is_supervised]).float()
        if self.drafter and self.training:
            is_dialogue = (position_ids == torch.arange(position_ids.shape[1], device=position_ids.device))[:, :-1]
            next_ids = logits.argmax(1)[is_dialogue[is_supervised]]
            self.drafter.record_tokens(token_ids[:, :-1], is_supervised & is_dialogue, next_ids)
        losses = F.cross_entropy(logits, token_ids[:, 1:][is_supervised], reduction="none")
        return (torch.zeros_like(weights).masked_scatter(is_supervised, losses) * weights).sum(1)

"""The image and text towers, E_I and E_T: CLIP or SigLIP behind one interface."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from m2f2.config.model import TowerConfig
from m2f2.modeling.layers import CLIP_MEAN_STD, normalize_pixels
from m2f2.modeling.outputs import ImageTowerOutput
from m2f2.modeling.pretrained import LoraAdapter, freeze_pretrained

_SIGLIP_MEAN_STD = ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
_LORA_TARGETS = ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]


class TunedLayerNorm(nn.Module):
    """A trainable float32 copy of a pretrained LayerNorm, which computes in the dtype of its input."""

    def __init__(self, norm: nn.LayerNorm):
        super().__init__()
        self.eps = norm.eps
        self.weight, self.bias = nn.Parameter(norm.weight.float()), nn.Parameter(norm.bias.float())

    def forward(self, hidden: Tensor) -> Tensor:
        return F.layer_norm(
            hidden, hidden.shape[-1:], self.weight.to(hidden.dtype), self.bias.to(hidden.dtype), self.eps
        )


class ImageTower(nn.Module):
    def __init__(self, backbone: Any, config: TowerConfig):
        super().__init__()
        self.backbone, self.config, self.is_clip = freeze_pretrained(backbone), config, config.family == "clip"
        self.hidden_size: int = backbone.config.hidden_size
        self.aligned_size: int = backbone.config.projection_dim if self.is_clip else self.hidden_size
        self.lora = (
            LoraAdapter(backbone, config.lora_rank, config.lora_alpha, _LORA_TARGETS) if config.lora_rank else None
        )
        for layer in self._transformer.encoder.layers[config.tuned_from - 1 :] if config.tuned_from else ():
            layer.layer_norm1, layer.layer_norm2 = TunedLayerNorm(layer.layer_norm1), TunedLayerNorm(layer.layer_norm2)

    @property
    def _transformer(self) -> Any:
        return self.backbone.vision_model if self.is_clip else self.backbone

    def forward(self, pixels: Tensor) -> ImageTowerOutput:
        pixels = normalize_pixels(pixels, *(CLIP_MEAN_STD if self.is_clip else _SIGLIP_MEAN_STD))
        hidden = self._transformer.embeddings(pixels, interpolate_pos_encoding=True).contiguous()
        if self.is_clip:
            hidden = self._transformer.pre_layrnorm(hidden)
        grid_size, maps = pixels.shape[-1] // self.backbone.config.patch_size, {}
        for layer_number, layer in enumerate(self._transformer.encoder.layers, 1):
            hidden = layer(hidden, None)
            if layer_number in self.config.output_layers:
                maps[layer_number] = to_feature_maps(hidden, grid_size)
        if self.is_clip:
            aligned = self.backbone.visual_projection(self._transformer.post_layernorm(hidden))
        else:  # SigLIP has no class token, so the mean patch takes its position
            aligned = self._transformer.post_layernorm(torch.cat([hidden.mean(1, keepdim=True), hidden], 1))
        return ImageTowerOutput(
            intermediate=[maps[number] for number in self.config.intermediate_layers],
            last=maps[self.config.image_layers],
            visual=maps[self.config.visual_layer or self.config.image_layers],
            aligned=to_feature_maps(aligned, grid_size),
            pooled=aligned[:, 0].float(),
        )


def to_feature_maps(tokens: Tensor, grid_size: int) -> Tensor:
    """Reshape the last G * G of B x T x C `tokens` to B x C x G x G, in float32."""
    return tokens[:, -(grid_size**2) :].float().unflatten(1, (grid_size, grid_size)).permute(0, 3, 1, 2)


class TextTower(nn.Module):
    def __init__(self, backbone: Any, tokenizer: Any, config: TowerConfig):
        super().__init__()
        self.backbone, self.tokenizer = freeze_pretrained(backbone), tokenizer
        self.is_clip, self.layer_count = config.family == "clip", config.text_layers
        self.hidden_size: int = backbone.config.hidden_size

    @property
    def _transformer(self) -> Any:
        return self.backbone.text_model if self.is_clip else self.backbone

    def embed_tokens(self, text: str) -> Tensor:
        """Return the 1 x T x C input embeddings of `text`."""
        token_ids = torch.tensor([self.tokenizer(text).input_ids], device=self.backbone.device)
        return self._transformer.embeddings.token_embedding(token_ids)

    def embed_text(self, text: str) -> Tensor:
        """Return the 1 x C output embedding of `text`."""
        return self(self.embed_tokens(text))

    def delete_vocabulary(self) -> None:
        """Free the embedding table, which is most of a truncated tower's memory. `embed_tokens` then fails."""
        del self._transformer.embeddings.token_embedding, self.tokenizer

    def forward(self, word_tokens: Tensor, prompt: Tensor | None = None, layer_tokens: Tensor | None = None) -> Tensor:
        """Encode the B x T x C `prompt` followed by `word_tokens`, without padding. Return B x C.

        `layer_tokens` is layers x T x C. They are prepended, so that the pooled last token attends to them
        under CLIP's causal mask.
        """
        transformer, hidden = self._transformer, word_tokens
        if prompt is not None:
            hidden, offset = hidden.expand(len(prompt), -1, -1), int(self.is_clip)  # CLIP has a start token
            hidden = torch.cat([hidden[:, :offset], prompt.to(hidden.dtype), hidden[:, offset:]], 1)
        hidden = transformer.embeddings(inputs_embeds=hidden)
        length = hidden.shape[1]
        for index, layer in enumerate(transformer.encoder.layers):
            if layer_tokens is not None and index < len(layer_tokens):
                hidden = torch.cat([layer_tokens[index].to(hidden.dtype).expand(len(hidden), -1, -1), hidden], 1)
            causal_mask = hidden.new_full((1, 1, hidden.shape[1], hidden.shape[1]), -torch.inf).triu(1)
            hidden = layer(hidden, causal_mask if self.is_clip else None)[:, -length:]
        pooled = transformer.final_layer_norm(hidden[:, -1])
        return self.backbone.text_projection(pooled) if self.is_clip else transformer.head(pooled)

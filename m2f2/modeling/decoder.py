"""Incremental batched decoding over one key-value cache."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import DynamicCache

from m2f2.modeling.m2f2_det.explainer import Explainer
from m2f2.results import Features


class Decoder:
    """One row for each of `features`; or one row without placeholders if there are none."""

    def __init__(self, explainer: Explainer, features: Sequence[Features] = ()):
        self.explainer, self.device = explainer, explainer.backbone.device
        self.visual = torch.stack([face.visual for face in features] or [torch.empty(0)]).to(self.device)
        self.forgery = torch.stack([face.forgery for face in features] or [torch.empty(0)]).to(self.device)
        self.cache = DynamicCache(config=explainer.backbone.config)
        self.attention_mask = torch.zeros(len(self.visual), 0, dtype=torch.bool)  # False marks padding

    @torch.inference_mode()
    def append_tokens(self, sequences: Sequence[Sequence[int]], logit_count: int = 1) -> Tensor:
        """Append tokens to each row, and return the B x `logit_count` x vocabulary logits of the last positions."""
        max_length = max(map(len, sequences))
        token_ids = torch.tensor(
            [[0] * (max_length - len(sequence)) + list(sequence) for sequence in sequences], device=self.device
        )
        new_mask = torch.tensor(
            [[i >= max_length - len(sequence) for i in range(max_length)] for sequence in sequences]
        )
        self.attention_mask = torch.cat([self.attention_mask, new_mask], 1)
        embeddings = self.explainer.embed_inputs(token_ids, self.visual, self.forgery)
        return self.explainer.backbone(
            inputs_embeds=embeddings,
            attention_mask=self.attention_mask.to(self.device),
            position_ids=(self.attention_mask.cumsum(1) - 1).clamp(min=0)[:, -max_length:].to(self.device),
            cache=self.cache,
            use_cache=True,
            # Indexing gives a contiguous tensor. With a strided slice, matmul copies lm_head once for each row.
            logits_to_keep=torch.arange(-logit_count, 0, device=self.device),
        ).logits

    @torch.inference_mode()
    def select_rows(self, rows: Sequence[int]) -> None:
        """Keep only `rows`. A repeated index duplicates that row's cache."""
        index = torch.tensor(rows, device=self.device)
        self.cache.batch_select_indices(index)
        self.attention_mask, self.visual, self.forgery = (
            self.attention_mask[index.cpu()],
            self.visual[index],
            self.forgery[index],
        )

    @torch.inference_mode()
    def truncate_cache(self, lengths: Sequence[int]) -> None:
        """Keep the first `lengths[i]` tokens of row i."""
        self.attention_mask = self.attention_mask & (self.attention_mask.cumsum(1) <= torch.tensor(lengths)[:, None])
        if excess := int((self.attention_mask.any(0).flip(0).cumsum(0) == 0).sum()):
            self.cache.crop(-excess)
            self.attention_mask = self.attention_mask[:, :-excess]

"""An n-gram draft model for speculative decoding."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CONTEXT_LENGTH = 8
_HASH_BASE = 131
_EMPTY = -1


class Drafter(nn.Module):
    """A hash table from the last CONTEXT_LENGTH tokens to the language model's greedy next token in training.

    The language model verifies each drafted token, so a wrong draft does not change the output.
    """

    table: Tensor

    def __init__(self, slot_count: int):
        super().__init__()
        self.register_buffer("table", torch.full((slot_count,), _EMPTY, dtype=torch.int32))

    def _hash_contexts(self, token_ids: Tensor) -> Tensor:
        """Return the slot of the context that ends at each position of ... x T `token_ids`."""
        factors = token_ids.new_tensor([pow(_HASH_BASE, n, len(self.table)) for n in range(CONTEXT_LENGTH)])
        return (F.pad(token_ids, (CONTEXT_LENGTH - 1, 0)).unfold(-1, CONTEXT_LENGTH, 1) * factors).sum(-1) % len(
            self.table
        )

    def record_tokens(self, token_ids: Tensor, is_recorded: Tensor, next_ids: Tensor) -> None:
        """`next_ids` has one entry for each position of `token_ids` where `is_recorded` is true."""
        latest = dict(zip(self._hash_contexts(token_ids)[is_recorded].tolist(), next_ids.tolist(), strict=True))
        self.table[list(latest)] = self.table.new_tensor(list(latest.values()))

    def propose_tokens(self, context_ids: Sequence[int], max_count: int) -> list[int]:
        context, draft = list(context_ids[-CONTEXT_LENGTH:]), list[int]()
        while len(draft) < max_count:
            token_id = int(self.table[int(self._hash_contexts(torch.tensor(context + draft))[-1])])
            if token_id == _EMPTY:
                break
            draft.append(token_id)
        return draft

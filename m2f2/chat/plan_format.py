"""The token format of a plan, and its constrained decoding."""

from collections.abc import Generator, Mapping, Sequence

from torch import Tensor

from m2f2.chat.prompt_builder import PromptBuilder
from m2f2.datasets.dialogue.plans import FACE_LOOKUPS, LOOKUPS, SUBJECTS, Lookup, list_plan_symbols
from m2f2.modeling.decoder import Decoder
from m2f2.modeling.m2f2_det.explainer import Explainer

MAX_LOOKUP_COUNT = 6
_END = ""


def select_candidate(
    candidates: Mapping[str, list[int]], pending_ids: list[int]
) -> Generator[list[int], Tensor, tuple[str, list[int]]]:
    """Greedily decode one of `candidates`, none of which is a prefix of another.

    It yields the next input ids and receives their last logits. It returns the choice, and its ids that the language
    model has not read yet. A token that all remaining candidates share costs no forward pass.
    """
    position = 0
    while len(candidates) > 1:
        token_ids = sorted({ids[position] for ids in candidates.values()})
        token_id = token_ids[0]
        if len(token_ids) > 1:
            logits = yield pending_ids
            token_id, pending_ids = token_ids[int(logits[token_ids].argmax())], []
        candidates = {name: ids for name, ids in candidates.items() if ids[position] == token_id}
        position, pending_ids = position + 1, [*pending_ids, token_id]
    ((name, ids),) = candidates.items()
    return name, pending_ids + ids[position:]


class PlanFormat:
    """A plan is the reply to the bare message: it depends on neither the picture nor the history."""

    def __init__(self, prompt_builder: PromptBuilder):
        self.prompt_builder = prompt_builder
        self._symbol_ids = {symbol: prompt_builder.encode_continuation(symbol) for symbol in (*LOOKUPS, *SUBJECTS)}
        self._symbol_ids[_END] = [prompt_builder.end_id]

    def encode_example(self, message: str, plan: Sequence[Lookup]) -> tuple[list[int], list[float]]:
        """Return the token ids and their loss weights."""
        prompt_ids = self.prompt_builder.encode_message(message)
        plan_ids = [token_id for symbol in (*list_plan_symbols(plan), _END) for token_id in self._symbol_ids[symbol]]
        return prompt_ids + plan_ids, [0.0] * len(prompt_ids) + [1.0] * len(plan_ids)

    def generate_plan(self, explainer: Explainer, message: str) -> list[Lookup]:
        decoder, generator = Decoder(explainer), self._decode_plan(self.prompt_builder.encode_message(message))
        try:
            pending_ids = next(generator)
            while True:
                pending_ids = generator.send(decoder.append_tokens([pending_ids])[0, -1])
        except StopIteration as stop:
            return list(dict.fromkeys(stop.value))

    def _decode_plan(self, pending_ids: list[int]) -> Generator[list[int], Tensor, list[Lookup]]:
        plan: list[Lookup] = []
        while len(plan) < MAX_LOOKUP_COUNT:
            name, pending_ids = yield from self._select_symbol((*LOOKUPS, _END) if plan else LOOKUPS, pending_ids)
            if name == _END:
                break
            lookup = Lookup(name)
            if name in FACE_LOOKUPS:
                subject, pending_ids = yield from self._select_symbol(SUBJECTS, pending_ids)
                lookup = Lookup(name, subject)
            plan.append(lookup)
        return plan

    def _select_symbol(
        self, symbols: Sequence[str], pending_ids: list[int]
    ) -> Generator[list[int], Tensor, tuple[str, list[int]]]:
        return select_candidate({symbol: self._symbol_ids[symbol] for symbol in symbols}, pending_ids)

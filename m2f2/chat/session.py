"""The language model's multi-turn state for one face."""

import threading
from collections.abc import Iterator
from itertools import takewhile
from operator import eq

from m2f2.chat.generation import MAX_NEW_TOKENS, ChatModel, GenerationState, run_generation_step
from m2f2.chat.prompt_builder import validate_question
from m2f2.datasets.dialogue.rules import Turn
from m2f2.modeling.decoder import Decoder
from m2f2.results import Answer, Evidence

MAX_HISTORY_TURNS = 12  # the older half is then dropped at once, so that the key-value cache stays valid in between


class Chat:
    """A conversation about one face. The face's tokens and the history stay in the key-value cache."""

    def __init__(self, model: ChatModel, evidence: Evidence):
        self.model, self.evidence = model, evidence
        self.history: list[Turn] = []
        self._decoder = Decoder(model.explainer, [evidence.features])
        self._cached_ids: list[int] = []  # shared with the current GenerationState, which appends to it
        self._lock = threading.Lock()

    def ask(self, question: str) -> Answer:
        """Return the complete answer. Raises InputError if `question` is empty or too long."""
        *_, answer = self.stream(question)
        return answer

    def stream(self, question: str) -> Iterator[Answer]:
        """Yield the answer so far: once for the finding, then once for each sentence of the description.

        A newer question ends the iterator, because both would write to the same cache.
        """
        validate_question(question)
        with self._lock:
            prompt = self.model.prompt_builder.encode_prompt(self.evidence, self.history, question, MAX_NEW_TOKENS)
            prefix_length = sum(1 for _ in takewhile(bool, map(eq, self._cached_ids, prompt[:-1])))
            self._cached_ids = prompt[:prefix_length]
            self._decoder.truncate_cache([prefix_length])
            state = GenerationState(self.model, self.evidence, question, self._cached_ids, prompt[prefix_length:])
        yielded_sentence_count = -1
        while state.pending_ids:
            with self._lock:
                if state.cached_ids is not self._cached_ids:
                    return
                run_generation_step(self._decoder, [state])
            if state.topic and len(state.sentences) > yielded_sentence_count:
                yielded_sentence_count = len(state.sentences)
                yield state.to_answer()
        if len(self.history) >= MAX_HISTORY_TURNS:
            del self.history[: MAX_HISTORY_TURNS // 2]
        self.history.append(state.to_turn())

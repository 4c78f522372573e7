"""Constrained generation of one answer.

The language model selects the question's topic, and continues a forced opening with a description. Code renders
the measured finding. A generated sentence that contradicts the evidence ends the description and is discarded.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from torch import Tensor

from m2f2.chat.describer import Describer
from m2f2.chat.lookups import render_finding
from m2f2.chat.plan_format import select_candidate
from m2f2.chat.prompt_builder import PromptBuilder
from m2f2.config.calibration import Calibration
from m2f2.datasets.dialogue import rules
from m2f2.modeling.decoder import Decoder
from m2f2.modeling.m2f2_det.explainer import Explainer
from m2f2.results import Answer, Evidence

MAX_NEW_TOKENS = 96
MAX_DRAFT_LENGTH = 15


@dataclass(frozen=True)
class ChatModel:
    """The state that all conversations with one model share."""

    explainer: Explainer
    prompt_builder: PromptBuilder
    calibration: Calibration
    scene_calibration: Calibration | None = None
    load_describer: Callable[[], Describer | None] = lambda: None


class GenerationState:
    """One answer in progress. `pending_ids` is the next input of the language model, and is empty when finished."""

    def __init__(self, model: ChatModel, evidence: Evidence, question: str, cached_ids: list[int], new_ids: list[int]):
        self.model, self.evidence, self.question, self.cached_ids = model, evidence, question, cached_ids
        self.topic, self.opening = "", ""
        self.sentences: list[str] = []
        self._generator = self._generate_tokens(new_ids)
        self.pending_ids = next(self._generator)

    def propose_draft(self) -> list[int]:
        drafter, end_id = self.model.explainer.drafter, self.model.prompt_builder.end_id
        draft = (
            drafter.propose_tokens(self.cached_ids + self.pending_ids, MAX_DRAFT_LENGTH)
            if drafter and self.topic
            else []
        )
        return list(takewhile(end_id.__ne__, draft))

    def consume_logits(self, logits: Tensor, draft: list[int]) -> None:
        """Consume the logits after `pending_ids` and after each token of `draft`, up to the first rejected token."""
        for position_logits, drafted_id in zip(logits, [*draft, None], strict=True):
            self.cached_ids += self.pending_ids
            try:
                self.pending_ids = self._generator.send(position_logits)
            except StopIteration:
                self.pending_ids = []
            if self.pending_ids != [drafted_id]:
                return

    def _generate_tokens(self, prompt_ids: list[int]) -> Generator[list[int], Tensor, None]:
        builder = self.model.prompt_builder
        if builder.mode == "free":
            yield from self._generate_free_text(prompt_ids)
            return
        self.topic, pending_ids = yield from select_candidate(builder.topic_ids, prompt_ids)
        opening = rules.get_opening(self.evidence, self.topic)
        if not opening.allows_description:
            return
        self.opening = opening.text
        sentence_ids = builder.encode_continuation(opening.sentence_prefix)
        pending_ids += builder.encode_continuation(opening.text) + sentence_ids
        for _ in range(MAX_NEW_TOKENS):
            token_id = int((yield pending_ids).argmax())
            sentence_ids, pending_ids = [*sentence_ids, token_id], [token_id]
            sentence = builder.decode_text(sentence_ids)
            if token_id == builder.end_id or sentence.endswith("."):
                if not sentence or sentence in self.sentences or not rules.is_permitted(self.evidence, sentence):
                    return
                self.sentences.append(sentence)
                if token_id == builder.end_id or len(self.sentences) == rules.MAX_SENTENCE_COUNT:
                    return
                sentence_ids = []

    def _generate_free_text(self, pending_ids: list[int]) -> Generator[list[int], Tensor, None]:
        """As published: no topic, no forced opening and no filter."""
        self.topic, token_ids = rules.FREE_TOPIC, list[int]()
        while len(token_ids) < MAX_NEW_TOKENS:
            pending_ids = [int((yield pending_ids).argmax())]
            if pending_ids == [self.model.prompt_builder.end_id]:
                break
            token_ids += pending_ids
        self.sentences.append(self.model.prompt_builder.decode_text(token_ids))

    def to_turn(self) -> rules.Turn:
        return rules.Turn(self.question, self.topic, self.opening, " ".join(self.sentences))

    def to_answer(self) -> Answer:
        evidence = self.evidence
        finding = render_finding(evidence, self.topic, self.model.calibration)
        corrected = self.sentences if self.topic == rules.FREE_TOPIC else map(rules.correct_sentence, self.sentences)
        description, verbatim = (
            " ".join([self.opening, *sentences]).strip() if self.sentences else ""
            for sentences in (corrected, self.sentences)
        )
        return Answer(
            self.question,
            self.topic,
            finding,
            description,
            evidence.verdict,
            evidence.p_fake,
            evidence.regions,
            verbatim,
        )


def run_generation_step(decoder: Decoder, states: Sequence[GenerationState]) -> None:
    """Run one forward pass, which also verifies each state's draft."""
    drafts = [state.propose_draft() for state in states]
    inputs = [state.pending_ids + draft for state, draft in zip(states, drafts, strict=True)]
    batch_logits = decoder.append_tokens(inputs, 1 + max(map(len, drafts)))
    for state, draft, logits in zip(states, drafts, batch_logits, strict=True):
        state.consume_logits(logits[-1 - len(draft) :], draft)
    decoder.truncate_cache([len(state.cached_ids) for state in states])


def answer_batch(model: ChatModel, requests: Sequence[tuple[Evidence, str]]) -> list[Answer]:
    """Answer each (evidence, question) as the first turn of its own chat. Each face's prefix is encoded once."""
    faces = list(dict.fromkeys(evidence for evidence, _ in requests))
    decoder = Decoder(model.explainer, [face.features for face in faces])
    prefixes = {face: model.prompt_builder.encode_prefix(face) for face in faces}
    decoder.append_tokens(list(prefixes.values()))
    decoder.select_rows([faces.index(evidence) for evidence, _ in requests])
    states = active = [
        GenerationState(model, face, question, [*prefixes[face]], model.prompt_builder.encode_question(question))
        for face, question in requests
    ]
    while active:
        run_generation_step(decoder, active)
        rows = [row for row, state in enumerate(active) if state.pending_ids]
        if rows and len(rows) < len(active):
            decoder.select_rows(rows)
        active = [active[row] for row in rows]
    return [state.to_answer() for state in states]

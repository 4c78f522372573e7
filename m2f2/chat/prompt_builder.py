"""The prompt format that training, scoring and chat share.

A reply has the form `topic: description`, or is plain text in free mode.
Template text and user text are tokenized separately, so that user text cannot produce a special token or a placeholder.
"""

from collections.abc import Sequence
from typing import Any

from m2f2.config.model import ExplainerConfig
from m2f2.datasets.dialogue.rules import TOPICS, Turn
from m2f2.errors import InputError, ModelError
from m2f2.modeling.m2f2_det.explainer import FORGERY_TOKEN, VISUAL_TOKEN
from m2f2.reporting.sentences import TEMPLATES, format_percent
from m2f2.results import Finding
from m2f2.utils.resources import get_resource_path

MAX_QUESTION_LENGTH = 1000  # characters
TOPIC_LOSS_WEIGHT = 3.0  # the topic is a small fraction of the tokens, but determines the whole answer
_MESSAGE_SENTINEL = "\ue000"


def validate_question(question: str) -> None:
    if not question.strip():
        raise InputError("the question is empty; type one")
    if len(question) > MAX_QUESTION_LENGTH:
        raise InputError(f"the question has {len(question)} characters; shorten it to {MAX_QUESTION_LENGTH}")


def summarize_evidence(finding: Finding) -> str:
    regions = "whole face" if finding.generated else ", ".join(region.name for region in finding.regions) or "nothing"
    method, percent = finding.method.path[-1] if finding.method else "unknown", format_percent(finding.p_fake)
    return str(TEMPLATES["evidence"].format(verdict=finding.verdict, percent=percent, regions=regions, method=method))


class PromptBuilder:
    def __init__(self, tokenizer: Any, config: ExplainerConfig):
        self.tokenizer, self.context_length, self.mode = tokenizer, config.context_length, config.mode
        self.placeholder_ids = [VISUAL_TOKEN] * (config.visual_grid**2 + 2) + [FORGERY_TOKEN]
        template = get_resource_path("prompts/vicuna.jinja").read_text("utf-8") if config.template == "vicuna" else None
        remedy = "Set model.explainer.template=vicuna."
        if template is None and not tokenizer.chat_template:
            raise ModelError(f"{config.language_model.name} has no chat template. {remedy}")
        messages = [{"role": role, "content": _MESSAGE_SENTINEL} for role in ("system", "user", "assistant", "user")]
        text = tokenizer.apply_chat_template(
            messages, chat_template=template, tokenize=False, add_generation_prompt=True
        )
        segments = [tokenizer(s.rstrip(" "), add_special_tokens=False).input_ids for s in text.split(_MESSAGE_SENTINEL)]
        # A header's trailing space belongs to the first token of the text that follows it.
        has_space = template is None and text.split(_MESSAGE_SENTINEL)[1].endswith(" ")
        self._encode_content = self.encode_continuation if has_space else self.encode_text
        if len(segments) != 5 or not segments[3]:
            raise ModelError(f"The chat template of {config.language_model.name} drops or alters messages. {remedy}")
        self._system_header, self._first_user_header, self._assistant_header, self._next_user_header, _ = segments
        self.end_id: int = self._next_user_header[0]
        self.topic_ids = {topic: self._encode_content(f"{topic}:") for topic in TOPICS}

    def encode_text(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids)

    def encode_continuation(self, text: str) -> list[int]:
        """Encode `text` after a space. SentencePiece tokenizers add that space themselves."""
        adds_space = self.tokenizer.convert_ids_to_tokens(self.encode_text("a"))[0].startswith("▁")
        return self.encode_text(text if adds_space else f" {text}") if text else []

    def decode_text(self, token_ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(token_ids, skip_special_tokens=True)).strip()

    def encode_prefix(self, finding: Finding) -> list[int]:
        """Encode the placeholders and, except in free mode, the evidence, up to the start of the first question."""
        evidence_ids = [] if self.mode == "free" else self._encode_content(summarize_evidence(finding))
        return [*self._system_header, *self.placeholder_ids, *evidence_ids, *self._first_user_header]

    def encode_question(self, question: str) -> list[int]:
        """Lower-casing also keeps a typed `ASSISTANT:` distinct from the template's."""
        return [*self._encode_content(" ".join(question.lower().split())), *self._assistant_header]

    def encode_message(self, message: str) -> list[int]:
        """Encode `message` without the placeholders, the evidence or any header before it but the start token."""
        return [*self._system_header[:1], *self.encode_question(message)]

    def encode_turn(self, turn: Turn) -> tuple[list[int], list[float]]:
        """Return the token ids of a completed turn, and their loss weights."""
        topic_ids = [] if self.mode == "free" else self.topic_ids[turn.topic]
        spans = [
            (self.encode_question(turn.question), 0.0),
            (topic_ids[:-1], TOPIC_LOSS_WEIGHT),
            (topic_ids[-1:] + self.encode_continuation(turn.opening), 0.0),
            (self.encode_continuation(turn.body or ""), 1.0),
            (self._next_user_header[:1], float(turn.body is not None)),
            (self._next_user_header[1:], 0.0),
        ]
        return [i for token_ids, _ in spans for i in token_ids], [
            weight for token_ids, weight in spans for _ in token_ids
        ]

    def encode_dialogue(self, finding: Finding, turns: Sequence[Turn]) -> tuple[list[int], list[float]]:
        """Return the token ids and loss weights of all `turns` that fit in the context."""
        token_ids = self.encode_prefix(finding)
        weights = [0.0] * len(token_ids)
        for turn_ids, turn_weights in map(self.encode_turn, turns):
            if len(token_ids) + len(turn_ids) <= self.context_length:
                token_ids, weights = token_ids + turn_ids, weights + turn_weights
        if not any(weights):
            raise InputError(f"a dialogue has no supervised token within context_length={self.context_length}")
        return token_ids, weights

    def encode_prompt(self, finding: Finding, history: Sequence[Turn], question: str, reply_length: int) -> list[int]:
        """Encode the prefix, the latest turns that fit, and `question`, reserving `reply_length` tokens."""
        prefix_ids, question_ids = self.encode_prefix(finding), self.encode_question(question)
        budget = self.context_length - reply_length - len(prefix_ids) - len(question_ids)
        if budget < 0:
            raise InputError("the question is too long for the language model; shorten it")
        history_ids: list[int] = []
        for turn in reversed(history):
            if len(turn_ids := self.encode_turn(turn)[0]) + len(history_ids) > budget:
                break
            history_ids = turn_ids + history_ids
        return prefix_ids + history_ids + question_ids

"""Tokenized dialogue datasets for stages 2 and 3."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from m2f2.chat.plan_format import PlanFormat
from m2f2.chat.prompt_builder import PromptBuilder
from m2f2.config.training import DataConfig
from m2f2.datasets.dialogue.builder import Annotation, build_dialogue, build_free_dialogue, sample_training_finding
from m2f2.datasets.dialogue.plans import Lookup, sample_message
from m2f2.datasets.dialogue.questions import get_topic, sample_held_out_questions
from m2f2.datasets.dialogue.rules import Turn
from m2f2.results import Features, Finding

HELD_OUT_TURN_COUNT = 8
EncodedText = tuple[list[int], list[float]]  # token ids and their loss weights


@dataclass(frozen=True)
class DialogueItem:
    finding: Finding
    features: Features
    is_fake: bool
    annotations: list[Annotation]


class DialogueBatch(NamedTuple):
    """A single row has the same fields, without the batch dimension."""

    token_ids: Tensor
    token_weights: Tensor
    position_ids: Tensor
    visual: Tensor
    forgery: Tensor


def pack_sequences(dialogue: EncodedText, plans: Sequence[EncodedText], features: Features) -> DialogueBatch:
    """Return one row. The loss weights of the dialogue total 1, and so do those of all plans together."""
    sequences = [(*dialogue, 1.0), *((*plan, 1 / len(plans)) for plan in plans)]
    return DialogueBatch(
        torch.tensor([token_id for token_ids, _, _ in sequences for token_id in token_ids]),
        torch.cat([torch.tensor(weights) * total / sum(weights) for _, weights, total in sequences]),
        torch.cat([torch.arange(len(token_ids)) for token_ids, _, _ in sequences]),
        features.visual,
        features.forgery,
    )


def collate_dialogues(rows: Sequence[DialogueBatch]) -> DialogueBatch:
    return DialogueBatch(*(pad_sequence(list(tensors), batch_first=True) for tensors in zip(*rows, strict=True)))


@lru_cache(maxsize=4)
def _get_permutation(seed: str, epoch: int, size: int) -> list[int]:
    return Random(f"{seed} epoch {epoch}").sample(range(size), size)


class DialogueDataset(Dataset[DialogueBatch]):
    """An infinite dataset that reshuffles `items` for each epoch, and samples a new dialogue for each index."""

    def __init__(
        self, items: list[DialogueItem], prompt_builder: PromptBuilder, config: DataConfig, seed: str, plan_count: int
    ):
        self.items, self.prompt_builder, self.config, self.seed = items, prompt_builder, config, seed
        self.plan_format = PlanFormat(prompt_builder)
        self.plan_count = plan_count if prompt_builder.mode == "plans" else 0

    def __getitem__(self, index: int) -> DialogueBatch:
        epoch, offset = divmod(index, len(self.items))
        item = self.items[_get_permutation(self.seed, epoch, len(self.items))[offset]]
        rng = Random(f"{self.seed} {index}")
        finding = sample_training_finding(item.finding, item.is_fake, item.annotations, rng)
        dialogue = self.prompt_builder.encode_dialogue(finding, self.build_turns(index, item, finding, rng))
        plans = [self.plan_format.encode_example(*example) for example in self.sample_plans(index, item, rng)]
        return pack_sequences(dialogue, plans, item.features)

    def build_turns(self, index: int, item: DialogueItem, finding: Finding, rng: Random) -> list[Turn]:
        if self.prompt_builder.mode == "free":
            return build_free_dialogue(item.is_fake, item.annotations, self.config, rng)
        return build_dialogue(finding, item.annotations, self.config, rng)

    def sample_plans(self, index: int, item: DialogueItem, rng: Random) -> list[tuple[str, list[Lookup]]]:
        """One of the item's annotated questions comes first, so that a user's own questions get a plan too."""
        annotated = [(a.question, [Lookup(a.topic)]) for a in rng.sample(item.annotations, bool(item.annotations))]
        return (annotated + [sample_message(rng) for _ in range(self.plan_count)])[: self.plan_count]


class DialogueValidationDataset(DialogueDataset):
    """Two epochs: dialogues as in training, then questions in held-out wordings."""

    def __len__(self) -> int:
        return 2 * len(self.items)

    def build_turns(self, index: int, item: DialogueItem, finding: Finding, rng: Random) -> list[Turn]:
        if index < len(self.items) or self.prompt_builder.mode != "topics":
            return super().build_turns(index, item, finding, rng)
        questions = sample_held_out_questions(HELD_OUT_TURN_COUNT, seed=1000 + index)
        return [Turn(question, get_topic(lookup)) for question, lookup in questions]

    def sample_plans(self, index: int, item: DialogueItem, rng: Random) -> list[tuple[str, list[Lookup]]]:
        if index < len(self.items):
            return super().sample_plans(index, item, rng)
        return [(text, [Lookup(name)]) for text, name in sample_held_out_questions(self.plan_count, seed=1000 + index)]

"""Topics, forced openings and the sentence filter. Training dialogues and the chat apply the same rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from m2f2.reporting.sentences import TEMPLATES
from m2f2.results import REGIONS, Finding
from m2f2.utils.resources import load_prompts

REMARK_TOPICS = ("pushback", "innocent", "faces")  # answered with the verdict and a fixed remark
FREE_TOPIC = "other"  # a question from a user's own dialogues, which the language model answers without a template
MEASURED_TOPICS = ("verdict", "why", "where", *REGIONS, "untouched", "sure", "method", "next", "when")
TOPICS = (*MEASURED_TOPICS, *REMARK_TOPICS, *TEMPLATES["fixed"], FREE_TOPIC)
MAX_SENTENCE_COUNT = 4  # of a description, excluding its opening


@dataclass(frozen=True)
class Turn:
    question: str
    topic: str
    opening: str = ""  # forced, and therefore not supervised
    body: str | None = None  # the generated text; None if the turn has no description


@dataclass(frozen=True)
class Opening:
    text: str  # the first sentence of a description, which states the verdict
    allows_description: bool
    sentence_prefix: str = ""  # the forced start of the second sentence, which names the most covered region


def get_opening(finding: Finding, topic: str) -> Opening:
    """An inconclusive face is not described. On a fake, only marked regions are."""
    templates, verdict = TEMPLATES["opening"], finding.verdict
    if verdict == "inconclusive":
        return Opening(templates["inconclusive"], False)
    if topic not in REGIONS:
        is_describable = topic in ("verdict", "why", FREE_TOPIC) and bool(_get_describable_regions(finding))
        is_local = topic != FREE_TOPIC and 0 < len(finding.regions) < len(REGIONS)
        prefix = templates["lead"].format(part=finding.regions[0].name) if is_local else ""
        return Opening(templates["face"].format(verdict=verdict), is_describable, prefix)
    if verdict == "fake" and not finding.generated and topic not in _get_describable_regions(finding):
        return Opening(templates["unmarked"].format(part=topic), False)
    verb = "look" if topic.endswith("s") else "looks"
    return Opening(templates["part"].format(part=topic, looks=verb, verdict=verdict), not finding.generated)


def _get_describable_regions(finding: Finding) -> Sequence[str]:
    if finding.verdict == "real" or not finding.localized:
        return REGIONS
    return [region.name for region in finding.regions]


def is_permitted(finding: Finding, sentence: str) -> bool:
    """Return whether the generated `sentence` is consistent with `finding`."""
    describable = _get_describable_regions(finding)
    patterns = [pattern for region, pattern in TEMPLATES["part_words"].items() if region not in describable]
    patterns += [TEMPLATES["never_words"], TEMPLATES["against"][finding.verdict]]
    return not re.search(rf"\b({'|'.join(patterns)})\b", sentence, re.IGNORECASE)


def correct_sentence(sentence: str) -> str:
    """Correct the spelling and grammar that the language model learned from DD-VQA."""
    return apply_copy_edits(sentence, "wording")


def apply_copy_edits(text: str, rule_set: str) -> str:
    for pattern, replacement in load_prompts("copy_edit")[rule_set]:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text[:1].upper() + text[1:]

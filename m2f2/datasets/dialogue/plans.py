"""The vocabulary of plans, and synthetic messages with their plans."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from m2f2.datasets.dialogue import rules
from m2f2.datasets.dialogue.questions import add_noise, expand_pattern, get_vocabulary, sample_pattern
from m2f2.reporting.sentences import TEMPLATES
from m2f2.utils.resources import load_prompts

CURRENT_SUBJECT = "this"
SUBJECTS = (CURRENT_SUBJECT, *load_prompts("plans")["en"]["subjects"])
# `repeat` is the previous lookup, for a follow-up such as "and the other one?".
FACE_LOOKUPS = (*rules.MEASURED_TOPICS, "pushback", "innocent", "threshold", "peak", "moment", "describe", "repeat")
REPORT_LOOKUPS = (
    "overview",
    "scene",
    "sound",
    "provenance",
    "summary",
    "sentence",
    "unexamined",
    "coverage",
    "unclear",
)
LOOKUPS = (*FACE_LOOKUPS, *REPORT_LOOKUPS, *TEMPLATES["fixed"], rules.FREE_TOPIC)
_LANGUAGE_WEIGHTS = {"en": 78, "es": 4.5, "fr": 4.5, "de": 4.5, "pt": 2.5, "it": 2.5, "other": 3.5}
_CLAUSE_COUNT_WEIGHTS = {1: 74, 2: 22, 3: 4}
_SINGLE_CLAUSE_LOOKUPS = ("hello", "unclear")  # beside a question, a greeting is not a step
SUBJECT_PROBABILITY, REPEAT_PROBABILITY = 0.4, 0.07


class Lookup(NamedTuple):
    name: str
    subject: str = CURRENT_SUBJECT


def list_plan_symbols(plan: Sequence[Lookup]) -> list[str]:
    """Each lookup's name is followed by its subject, if it takes one."""
    return [symbol for lookup in plan for symbol in (lookup if lookup.name in FACE_LOOKUPS else lookup[:1])]


def sample_message(rng: Random) -> tuple[str, list[Lookup]]:
    """Return a training message of one to three questions, and its plan."""
    (language,) = rng.choices(list(_LANGUAGE_WEIGHTS), list(_LANGUAGE_WEIGHTS.values()))
    (clause_count,) = rng.choices(list(_CLAUSE_COUNT_WEIGHTS), list(_CLAUSE_COUNT_WEIGHTS.values()))
    clauses = [_sample_clause(language, rng) for _ in range(clause_count)]
    clauses = [clause for clause in clauses if clause[1][0].name not in _SINGLE_CLAUSE_LOOKUPS] or clauses[:1]
    text = clauses[0][0]
    for clause, _ in clauses[1:]:
        text += expand_pattern(f"_{load_prompts('plans')[language]['conjunction']}_", {}, rng)[1:-1] + clause
    plan = list(dict.fromkeys(lookup for _, lookups in clauses for lookup in lookups))
    return add_noise(text, rng, is_english=language == "en"), plan


def _sample_clause(language: str, rng: Random) -> tuple[str, list[Lookup]]:
    grammar = load_prompts("plans")[language]
    if language == "en":
        pattern, name = sample_pattern(rng)
        words = get_vocabulary(name) | grammar["words"]
    else:
        name = rng.choice([*grammar["train"], "verdict", "verdict", "where"])
        pattern, words = grammar["train"][name], grammar.get("words", {})
    if "subjects" in grammar and rng.random() < REPEAT_PROBABILITY:
        pattern, name = grammar["repeat"], "repeat"
    elif "subjects" not in grammar or name not in FACE_LOOKUPS or rng.random() > SUBJECT_PROBABILITY:
        return expand_pattern(pattern, words, rng), [Lookup(name)]
    subjects = rng.sample(list(grammar["subjects"]), 2 if language == "en" and rng.random() < 0.06 else 1)
    if name == "verdict" and "all" in subjects:
        subjects = ["left"]  # the verdict on all faces is the lookup `overview`
    who = " and ".join(expand_pattern(grammar["subjects"][s], words | {"name": s}, rng) for s in subjects)
    slots = [slot for slot in ("{they}", "{whose}", "{it}") if slot in pattern]
    # A slot inside a choice may not be drawn, so the subject is attached if it is then missing.
    filled = pattern.replace(slots[0], f"{who}'s" if slots[0] == "{whose}" else who, 1) if slots else pattern
    text = expand_pattern(filled, words | {"who": who}, rng)
    if who not in text:
        text = expand_pattern(grammar["with_subject"], {"question": text, "who": who}, rng)
    return text, [Lookup(name, subject) for subject in subjects]

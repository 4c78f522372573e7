"""Sample questions, with typos, from the patterns in `prompts/questions.yaml`."""

import re
from random import Random

from m2f2.results import REGIONS
from m2f2.utils.resources import load_prompts

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_CHOICE = re.compile(r"\[([^\[\]]*)\]")


def expand_pattern(pattern: str, words: dict[str, str], rng: Random) -> str:
    """Substitute each `{name}`, and choose one alternative of each `[a|b]`."""
    while (expanded := re.sub(r"\{(\w+)\}", lambda match: words[match[1]], pattern)) != pattern:
        pattern = expanded
    while _CHOICE.search(pattern):
        pattern = _CHOICE.sub(lambda match: rng.choice(match[1].split("|")), pattern)
    return " ".join(pattern.split()).replace(" 's", "'s")


def add_typo(text: str, rng: Random) -> str:
    """Delete or double one letter, swap it with the next, or replace it by an adjacent key."""
    offsets = [match.start() for match in re.finditer(r"(?<=[a-z])[a-z](?=[a-z])", text)]
    if not offsets:
        return text
    offset = rng.choice(offsets)
    row = next(row for row in _KEYBOARD if text[offset] in row)
    neighbor = row[abs(row.index(text[offset]) - 1)]
    replacement = rng.choice(
        [
            text[offset + 1],
            text[offset] * 2 + text[offset + 1],
            text[offset + 1] + text[offset],
            neighbor + text[offset + 1],
        ]
    )
    return text[:offset] + replacement + text[offset + 2 :]


def get_vocabulary(lookup: str) -> dict[str, str]:
    vocabulary = load_prompts("questions")
    return dict(vocabulary["words"], part=vocabulary["parts"].get(lookup, ""))


def get_topic(lookup: str) -> str:
    """Return the topic that answers `lookup` in a model that selects topics."""
    return str(load_prompts("questions")["topics"].get(lookup, lookup))


def _resolve_part(key: str, rng: Random) -> str:
    return rng.choice(REGIONS) if key == "part" else key


def sample_pattern(rng: Random) -> tuple[str, str]:
    """Return a training pattern and its lookup. A lookup's probability is proportional to its pattern count."""
    wordings = load_prompts("questions")["train"]
    (key,) = rng.choices(list(wordings), [len(p) * (2 if name == "part" else 1) for name, p in wordings.items()])
    return rng.choice(wordings[key]), _resolve_part(key, rng)


def add_noise(text: str, rng: Random, is_english: bool = True) -> str:
    """Add filler words, punctuation, abbreviations and typos."""
    pattern = (
        "{before} " * (rng.random() < 0.2) + "{text}" + " {after}" * (rng.random() < 0.12) if is_english else "{text}"
    )
    text = expand_pattern(pattern + "[?|?|?|?|||.|!|??]", get_vocabulary("") | {"text": text}, rng)
    if rng.random() < 0.1:
        text = text.replace("you ", "u ").replace("are ", "r ").replace("'", "").replace("the ", "")
    for _ in range(rng.choices([0, 1, 2], [70, 24, 6])[0]):
        text = add_typo(text, rng)
    return text


def sample_question(rng: Random) -> tuple[str, str]:
    """Return a training question and its topic."""
    pattern, lookup = sample_pattern(rng)
    return add_noise(expand_pattern(pattern, get_vocabulary(lookup), rng), rng), get_topic(lookup)


def sample_held_out_questions(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """Return (question, lookup) pairs from patterns that training excludes. After one pass, half have a typo."""
    rng, wordings = Random(seed), load_prompts("questions")["held_out"]
    patterns = [
        (p, topic)
        for topic, patterns_of_topic in wordings.items()
        for p in patterns_of_topic * (3 if topic == "part" else 1)
    ]
    rng.shuffle(patterns)
    questions = []
    for index in range(count):
        pattern, key = patterns[index % len(patterns)]
        lookup = _resolve_part(key, rng)
        text = expand_pattern(pattern + "[?|]", get_vocabulary(lookup), rng)
        questions.append((add_typo(text, rng) if index >= len(patterns) and rng.random() < 0.5 else text, lookup))
    return questions

"""Training dialogues: annotated answers and template questions, filtered by the face's evidence."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from m2f2.config.training import DataConfig
from m2f2.datasets.dialogue import rules
from m2f2.datasets.dialogue.questions import sample_question
from m2f2.datasets.dialogue.rules import Turn
from m2f2.datasets.manifest import Row
from m2f2.datasets.sources.ddvqa import parse_topic
from m2f2.errors import InputError, summarize_exception
from m2f2.reporting.sentences import TEMPLATES
from m2f2.results import REGIONS, Finding, Region

_OPENING_PATTERN = re.compile(r"The (image|person's \w+) looks? (real|fake)\.", re.IGNORECASE)
MIN_SENTENCE_FREQUENCY = 5  # copy-editing drops rarer sentences, which the correction rules do not cover
REPEAT_PROBABILITY = 0.2  # that a description occurs a second time in one dialogue


@dataclass(frozen=True)
class Annotation:
    question: str
    topic: str
    sentences: tuple[str, ...]  # of the answer, after its opening
    answer: str = ""  # the whole answer


def read_annotations(rows: Sequence[Row], copy_edit: bool) -> dict[Path, list[list[Annotation]]]:
    """Return each row's conversations from its LLaVA-format `dialogues` file, matched by `image`."""
    files = {path: _read_llava(path, copy_edit) for path in {row.dialogues for row in rows} if path}
    conversations_by_path = {}
    for row in rows:
        if row.dialogues:
            candidates = files[row.dialogues].get(row.path.name, [])
            conversations_by_path[row.path] = [
                conversation for parts, conversation in candidates if row.path.parts[-len(parts) :] == parts
            ]
    if conversations_by_path and not any(conversations_by_path.values()):
        raise InputError(f"no conversation in {next(iter(files))} has an `image` that the manifest lists")
    return conversations_by_path


def _read_llava(path: Path, copy_edit: bool) -> dict[str, list[tuple[tuple[str, ...], list[Annotation]]]]:
    conversations_by_name = defaultdict(list)
    try:
        for entry in json.loads(path.read_bytes()):
            turns, image = entry["conversations"], Path(entry["image"].replace("\\", "/"))
            if [turn["from"] for turn in turns] != ["human", "gpt"] * max(1, len(turns) // 2):
                raise ValueError(f"the turns about {image} do not go human, gpt, human, gpt")
            pairs = zip(turns[::2], turns[1::2], strict=True)
            conversations_by_name[image.name].append(
                (image.parts, [_parse_annotation(q["value"], a["value"], copy_edit) for q, a in pairs])
            )
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a LLaVA-format conversation file: {summarize_exception(error)}") from error
    if copy_edit:
        conversations = [
            conversation for candidates in conversations_by_name.values() for _, conversation in candidates
        ]
        frequencies = Counter(
            sentence
            for conversation in conversations
            for annotation in conversation
            for sentence in annotation.sentences
        )
        for conversation in conversations:
            conversation[:] = [
                replace(
                    annotation,
                    sentences=tuple(
                        s
                        for s in annotation.sentences
                        if annotation.topic == rules.FREE_TOPIC or frequencies[s] >= MIN_SENTENCE_FREQUENCY
                    ),
                )
                for annotation in conversation
            ]
    return conversations_by_name


def _parse_annotation(question: str, answer: str, copy_edit: bool) -> Annotation:
    question = re.sub(r"<image>|<deepfake>", "", question).strip()
    answer = rules.apply_copy_edits(answer, "sentences") if copy_edit else answer
    parts = re.split(r"(?<=\.)\s+", _OPENING_PATTERN.sub("", answer, count=1).strip())
    sentences = tuple(dict.fromkeys(part[0].upper() + part[1:] for part in parts if part.strip(". ")))
    return Annotation(question, parse_topic(question) or rules.FREE_TOPIC, sentences, answer.strip())


def sample_training_finding(
    predicted: Finding, is_fake: bool, annotations: Sequence[Annotation], rng: Random
) -> Finding:
    """Return `predicted`, corrected by the label and the annotations, with random variation.

    Marking a random subset of the regions trains the description to follow the mask.
    """
    if rng.random() < 0.08:
        return Finding("inconclusive", rng.uniform(0.2, 0.9), predicted.regions, localized=predicted.localized)
    if not is_fake:
        return Finding(
            "real",
            predicted.p_fake if predicted.verdict == "real" else rng.uniform(0, 0.3),
            localized=predicted.localized,
        )
    finding = Finding(
        "fake", max(predicted.p_fake, rng.uniform(0.8, 1)), (), predicted.method, localized=predicted.localized
    )
    if not predicted.localized or (finding.generated and not annotations):
        return finding
    names = [region.name for region in predicted.regions] + [
        annotation.topic for annotation in annotations if annotation.topic in REGIONS
    ]
    names = list(dict.fromkeys(names))
    if names and rng.random() < 0.4:
        names = rng.sample(names, rng.randint(1, len(names)))
    return replace(
        finding, regions=tuple(Region(n, 1) for n in names), method=None if finding.generated else predicted.method
    )


def _get_sentence_limit(finding: Finding, topic: str) -> int:
    """A small language model's flaw descriptions are unreliable, so it is trained to give few."""
    return 1 if topic in REGIONS else 2 if finding.verdict == "fake" else rules.MAX_SENTENCE_COUNT


def build_free_dialogue(
    is_fake: bool, annotations: Sequence[Annotation], config: DataConfig, rng: Random
) -> list[Turn]:
    """M2F2-Det's dialogue: the annotators' answers as written, and the supplement's turn on the forgery token."""
    turns = [Turn(annotation.question, annotation.topic, body=annotation.answer) for annotation in annotations]
    if not turns or rng.random() < config.representation_fraction:
        answer = TEMPLATES["representation"].format(verdict="fake" if is_fake else "real")
        turns.append(Turn(TEMPLATES["representation_question"], "verdict", body=answer))
    return turns


def build_dialogue(finding: Finding, annotations: Sequence[Annotation], config: DataConfig, rng: Random) -> list[Turn]:
    """Return the free-topic turns in their order, followed by shuffled annotated and template questions."""
    free_annotations = [annotation for annotation in annotations if annotation.topic == rules.FREE_TOPIC]
    ddvqa_annotations = [annotation for annotation in annotations if annotation.topic != rules.FREE_TOPIC]
    by_topic = {annotation.topic: annotation.sentences for annotation in ddvqa_annotations}
    region_sentences = [sentences[0] for topic, sentences in by_topic.items() if topic in REGIONS and sentences]
    region_sentences *= finding.verdict == "fake"  # the verdict answer for a real face already covers its regions
    by_topic["verdict"] = by_topic["why"] = tuple(dict.fromkeys([*by_topic.get("verdict", ()), *region_sentences]))
    if config.annotated_turns is not None:
        ddvqa_annotations = rng.sample(ddvqa_annotations, min(len(ddvqa_annotations), config.annotated_turns))
    questions = [(annotation.question, annotation.topic) for annotation in ddvqa_annotations] + [
        sample_question(rng) for _ in range(config.template_turns)
    ]
    rng.shuffle(questions)
    opening = rules.get_opening(finding, rules.FREE_TOPIC).text
    turns = [
        Turn(annotation.question, annotation.topic, opening, " ".join(annotation.sentences))
        for annotation in free_annotations
    ]
    for question, topic in questions:
        topic_opening = rules.get_opening(finding, topic)
        sentences = [
            s for s in by_topic.get(topic, ()) if topic_opening.allows_description and rules.is_permitted(finding, s)
        ]
        sentences = sentences[: _get_sentence_limit(finding, topic) if config.copy_edit else rules.MAX_SENTENCE_COUNT]
        if (
            sentences
            and rng.random() > REPEAT_PROBABILITY
            and any(turn.opening == topic_opening.text for turn in turns)
        ):
            sentences = []
        turns.append(
            Turn(question, topic, topic_opening.text, " ".join(sentences)) if sentences else Turn(question, topic)
        )
    return turns

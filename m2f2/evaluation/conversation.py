"""Check that the text of answers to held-out questions agrees with the evidence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from m2f2.config.calibration import Calibration
from m2f2.datasets.dialogue.questions import get_topic, sample_held_out_questions
from m2f2.evaluation.metrics.bootstrap import Estimate, compute_mean, sample_bootstrap_weights, summarize_bootstrap
from m2f2.evaluation.session import EvaluationSession
from m2f2.evaluation.vqa.judgement import parse_verdict
from m2f2.results import REGIONS, Answer, Evidence, Finding, Report

_EQUIVALENT_TOPICS = {"verdict", "why"}  # both give the verdict, the mask and a description
_REGION_PATTERN = re.compile(rf"\b({'|'.join(REGIONS)})\b")
_VERDICT_PHRASES = {"fake": "likely fake", "real": "No sign of manipulation", "inconclusive": "I am unsure"}


def is_consistent(answer: Answer, finding: Finding, calibration: Calibration) -> bool:
    """Return whether `answer` states no other verdict, no unmarked region as forged, and no unmeasured percentage."""
    fractions = [finding.p_fake, calibration.false_positive_rate, calibration.false_negative_rate]
    fractions += [calibration.real_threshold, calibration.fake_threshold]
    fractions += [region.coverage for region in finding.regions] + ([finding.method.p] if finding.method else [])
    percentages_match = all(
        min(abs(int(p) - 100 * f) for f in fractions) <= 1 for p in re.findall(r"(\d+)%", answer.text)
    )
    verdict_matches = not any(text in answer.text for name, text in _VERDICT_PHRASES.items() if name != finding.verdict)
    explanation = "" if answer.topic == "describe" else answer.description
    verdict_matches &= not explanation or parse_verdict(explanation) == finding.verdict
    claims = " ".join(re.findall(r"mask marks[^.]*", answer.text) + [explanation] * (finding.verdict == "fake"))
    return (
        percentages_match
        and verdict_matches
        and set(_REGION_PATTERN.findall(claims)) <= {r.name for r in finding.regions}
    )


def evaluate_grounding(session: EvaluationSession, faces: Sequence[Evidence], count: int) -> dict[str, Any]:
    chat_model, questions = session.assistant.load_chat_model(), sample_held_out_questions(count, seed=1)
    requests = [(faces[index % len(faces)], question) for index, (question, _) in enumerate(questions)]
    marked = [face for face in faces if face.verdict == "fake" and face.regions]
    where_questions = [question for question, topic in questions if topic == "where"] or ["where?"]
    swapped_requests = [
        (replace(face, mask=other.mask, regions=other.regions), where_questions[index % len(where_questions)])
        for index, (face, other) in enumerate(zip(marked, marked[1:] + marked[:1], strict=True))
    ]

    def answer_shard(shard: Sequence[tuple[Evidence, str]]) -> Iterator[Answer]:
        for face, question in shard:
            size = len(face.crop)
            yield session.assistant.chat(Report(None, "", "image", size, size, "", (face,))).ask(question)

    all_answers = session.map_shards(requests + swapped_requests, answer_shard)
    answers, swapped_answers = all_answers[:count], all_answers[count:]
    is_understood = [
        answer.topic in (lookup, get_topic(lookup)) or {answer.topic, lookup} == _EQUIVALENT_TOPICS
        for answer, (_, lookup) in zip(answers, questions, strict=True)
    ]
    consistent = [
        is_consistent(a, face, chat_model.calibration) for a, (face, _) in zip(answers, requests, strict=True)
    ]
    follows_mask = [
        set(_REGION_PATTERN.findall(answer.text)) == {region.name for region in face.regions}
        for answer, (face, _) in zip(swapped_answers, swapped_requests, strict=True)
    ]
    return {
        "n": count,
        "agrees_with_evidence": _estimate_fraction(consistent),
        "topic_understood": _estimate_fraction(is_understood),
        "swapped_masks": len(swapped_requests),
        "follows_swapped_mask": _estimate_fraction(follows_mask),
        "misunderstood": {
            a.question: a.topic for a, correct in zip(answers, is_understood, strict=True) if not correct
        },
    }


def _estimate_fraction(values: list[bool]) -> Estimate | None:
    if not values:
        return None
    return summarize_bootstrap(
        compute_mean(sample_bootstrap_weights(list(map(str, range(len(values))))), np.array(values))
    )

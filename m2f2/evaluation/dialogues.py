"""`m2f2 eval conversation`: multi-turn dialogues against their expected lookups and subjects."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from m2f2.assistant import Assistant
from m2f2.chat.subjects import sort_faces_by_position
from m2f2.config.base import Settings, read_named_yaml, validate_settings
from m2f2.errors import InputError
from m2f2.evaluation.metrics.bootstrap import compute_mean, sample_bootstrap_weights, summarize_bootstrap
from m2f2.evaluation.session import EvaluationSession
from m2f2.results import Answer, PlannedLookup, Report
from m2f2.utils.progress import track_progress
from m2f2.utils.resources import get_resource_path

_EXAMPLES = {
    "edited": "edited.jpg",
    "real": "portrait.jpg",
    "pair": "group.jpg",
    "clip": "clip.mp4",
    "scene": "splice.jpg",
}
_VERDICT_PHRASES = {
    "fake": "This face is likely fake",
    "real": "was found in this face",
    "inconclusive": "I am unsure about this face",
}


class Dialogue(Settings):
    file: str  # a key of _EXAMPLES, `trio`, or a path relative to the dialogues' file
    turns: dict[str, str]


class _DialogueList(Settings):
    dialogues: list[Dialogue]


def evaluate_conversation(session: EvaluationSession, path: Path | None) -> dict[str, Any]:
    content = {"dialogues": read_named_yaml(str(path or "conversations"), "prompts")}
    dialogues = validate_settings(_DialogueList, content, path or "conversations").dialogues

    def run_shard(shard: Sequence[Dialogue]) -> Iterator[list[dict[str, Any]]]:
        reports = {name: _analyze_file(session.assistant, name, path) for name in {d.file for d in shard}}
        for dialogue in track_progress(shard, "Conversing"):
            yield list(_run_dialogue(session.assistant, reports[dialogue.file], dialogue))

    results = session.map_shards(dialogues, run_shard)
    turns = [turn for dialogue in results for turn in dialogue]
    weights = sample_bootstrap_weights([str(index) for index, dialogue in enumerate(results) for _ in dialogue])
    rates = {
        name: summarize_bootstrap(compute_mean(weights, np.array([turn[name] for turn in turns])))
        for name in ("fully_right", "wrong_subject", "contradicts_report", "has_explanation")
    }
    return {"n": len(turns), **rates, "turns": turns, **session.model_hashes}


def _analyze_file(assistant: Assistant, name: str, dialogues_path: Path | None) -> Report:
    examples = get_resource_path("demo/examples")
    if name != "trio":
        directory = dialogues_path.parent if dialogues_path else examples
        return assistant.analyze(examples / _EXAMPLES[name] if name in _EXAMPLES else directory / name)
    canvas, portrait = Image.new("RGB", (1700, 900), "gray"), Image.open(examples / "portrait.jpg")
    canvas.paste(Image.open(examples / "edited.jpg").resize((384, 450)), (0, 200))
    canvas.paste(portrait.resize((900, 900)), (384, 0))
    canvas.paste(portrait.transpose(Image.Transpose.FLIP_LEFT_RIGHT).resize((410, 410)), (1290, 200))
    return assistant.analyze(canvas)


def _run_dialogue(assistant: Assistant, report: Report, dialogue: Dialogue) -> Iterator[dict[str, Any]]:
    chat, row = assistant.chat(report), sort_faces_by_position(report)
    faces = {"left": row[0], "middle": row[len(row) // 2], "right": row[-1]} if row else {}
    for question, expected_text in dialogue.turns.items():
        expected = [[*step.split(), None][:2] for step in expected_text.split(";")]
        if unknown := [position for _, position in expected if position and position not in faces]:
            raise InputError(f"{question!r} expects the face {unknown[0]!r}; {dialogue.file} has {list(faces)}")
        answer = chat.ask(question)
        expected_faces = {faces[position] for _, position in expected if position}
        answered_faces = {step.face for step in answer.plan} - {None}
        is_planned = len(answer.plan) == len(expected) and all(
            _matches_step(step, str(names), faces.get(str(position)))
            for step, (names, position) in zip(answer.plan, expected, strict=True)
        )
        is_contradictory = not agrees_with_report(answer, report, assistant)
        yield {
            "question": question,
            "expected": expected_text,
            "plan": [[step.lookup, step.face] for step in answer.plan],
            "answer": answer.text,
            "fully_right": is_planned and not is_contradictory,
            "wrong_subject": bool(expected_faces and answered_faces - expected_faces),
            "contradicts_report": is_contradictory,
            "has_explanation": bool(answer.description) and "describe" not in {step.lookup for step in answer.plan},
        }


def _matches_step(step: PlannedLookup, names: str, face: int | None) -> bool:
    return step.lookup in names.split("|") and face in (None, step.face)


def agrees_with_report(answer: Answer, report: Report, assistant: Assistant) -> bool:
    """Return whether each percentage is a measured one, and each stated verdict is that of an answered face."""
    fractions: list[float] = []
    for calibration in filter(None, (assistant.bundle.calibration, assistant.bundle.scene_calibration)):
        fractions += [value for value in calibration.model_dump().values() if isinstance(value, float)]
    for face in report.faces:
        fractions += [
            face.p_fake,
            *(region.coverage for region in face.regions),
            *([face.method.p] if face.method else []),
        ]
        fractions += [p_fake for _, p_fake in face.track.timeline] if face.track else []
    if scene := report.scene:
        fractions += [scene.p_fake, scene.mask.mean(), scene.to_json()["mask_confidence"] or 0]
        fractions += [scene.method.p] if scene.method else []
    percentages = map(int, re.findall(r"(\d+)%", answer.finding))
    answered = [report.faces[step.face] for step in answer.plan if step.face is not None] or report.faces
    stated = {verdict for verdict, phrase in _VERDICT_PHRASES.items() if phrase in answer.text}
    is_summary = "summary" in {step.lookup for step in answer.plan}  # it quotes the most suspicious face
    return all(min(abs(p - 100 * f) for f in fractions) <= 1 for p in percentages) and stated <= {
        face.verdict for face in (report.faces if is_summary else answered)
    }

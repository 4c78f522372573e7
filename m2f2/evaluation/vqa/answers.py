"""`m2f2 eval ddvqa`: answer DD-VQA's questions through the chat."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from m2f2.chat.generation import ChatModel, answer_batch
from m2f2.datasets.dialogue.rules import get_opening
from m2f2.datasets.manifest import Row
from m2f2.datasets.samples import load_samples
from m2f2.datasets.sources.ddvqa import Entry, read_ddvqa
from m2f2.errors import InputError
from m2f2.evaluation.session import EvaluationSession
from m2f2.evaluation.vqa.predictions import read_json_values
from m2f2.evaluation.vqa.score import score_predictions
from m2f2.inference.faces import FacePredictor
from m2f2.reporting.sentences import NO_FACE_TEXT
from m2f2.utils.files import compute_digest, write_json, write_text
from m2f2.utils.parallel import iterate_batches
from m2f2.utils.progress import track_progress

FACES_PER_BATCH = 12


def evaluate_ddvqa(session: EvaluationSession, directory: Path, split: str, use_java: bool) -> dict[str, Any]:
    entries = [entry for entry in read_ddvqa(directory) if entry.split == split and entry.image]
    if not entries:
        raise InputError(f"{directory} has no {split} images; validation videos are listed in its val_ids.txt")
    path, model_digest = (
        session.output_directory / f"ddvqa-{split}.jsonl",
        compute_digest(*session.model_hashes.values()),
    )
    existing = [dict(record) for record in read_json_values(path)] if path.exists() else []
    if any(record.get("model") != model_digest for record in existing):
        raise InputError(f"{path} contains another model's answers; choose a new --out")
    records, assistant = {record["key"]: record for record in existing}, session.assistant
    session.state.wait_for_everyone()
    remaining = [entry for entry in entries if any(question.key not in records for question in entry.questions)]
    for batch in iterate_batches(track_progress(remaining, "Answering"), FACES_PER_BATCH * session.state.num_processes):
        answered = session.map_shards(
            batch, lambda shard: answer_entries(assistant.predictor, assistant.load_chat_model(), shard)
        )
        records |= {record["key"]: record | {"model": model_digest} for record in answered}
        if session.state.is_main_process:
            write_text(path, "".join(json.dumps(record) + "\n" for record in records.values()))
    if not session.state.is_main_process:
        return {}
    verdicts = [records[entry.questions[0].key]["verdict"] for entry in entries]
    counts = {
        "faces": len(entries),
        "inconclusive": verdicts.count("inconclusive"),
        "no_face": verdicts.count("no_face"),
    }
    shown_path = path.with_suffix(".shown.json")
    write_json(shown_path, {key: record.get("shown", record["answer"]) for key, record in records.items()})
    scores = score_predictions(path, directory, comparison_path=shown_path, use_java=use_java)
    scores["figures"]["as_shown"] = scores["figures"].pop("other")
    del scores["figures"]["difference"]
    return scores | counts | session.hash_inputs(entry.image for entry in entries if entry.image)


def answer_entries(
    predictor: FacePredictor, chat_model: ChatModel, entries: Sequence[Entry]
) -> Iterator[dict[str, Any]]:
    """Answer with a binary verdict at p_fake = 0.5. The `verdict` field keeps the three-way verdict that users see."""
    binary_calibration = predictor.calibration.model_copy(update={"real_threshold": 0.5, "fake_threshold": 0.5})
    binary_predictor = FacePredictor(predictor.bundle, binary_calibration)
    samples = load_samples([Row(entry.image, "real") for entry in entries if entry.image])[0]
    aligned = [predictor.align_face(sample.load_image(), sample.face) for sample in samples if sample.face]
    verdicts, faces = {}, {}
    for sample, face, outputs in zip(samples, aligned, predictor.predict_faces(aligned), strict=True):
        verdicts[sample.row.path] = predictor.build_evidence(face, outputs).verdict
        faces[sample.row.path] = binary_predictor.build_evidence(replace(face, rejection_reason=None), outputs)
    requests = [
        (faces[entry.image], question.text) for entry in entries if entry.image in faces for question in entry.questions
    ]
    answers = iter(answer_batch(chat_model, requests) if requests else ())
    for entry in entries:
        for question in entry.questions:
            verdict, text, shown = "no_face", NO_FACE_TEXT, ""
            if entry.image in faces:
                verdict, answer = verdicts[entry.image], next(answers)
                text, shown = answer.verbatim or get_opening(faces[entry.image], answer.topic).text, answer.description
            yield {
                "key": question.key,
                "question": question.text,
                "answer": text,
                "shown": shown or text,
                "verdict": verdict,
            }

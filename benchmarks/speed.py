"""Time the default path and the plain baseline in one run, and compare their results.

python benchmarks/speed.py MANIFEST DDVQA_DIRECTORY [--json FILE]
"""

import argparse
import json
import statistics
import sys
import tempfile
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from random import Random

import numpy as np
import torch
from PIL import Image
from plain import PlainAssistant, build_paper_forward
from sklearn.metrics import roc_auc_score
from timing import measure_median_seconds, time_call

import m2f2
from m2f2.chat.session import Chat
from m2f2.checkpoint.bundle import load_bundle
from m2f2.config.profile import load_profile
from m2f2.datasets.sources.ddvqa import prepare_ddvqa, read_ddvqa
from m2f2.evaluation.metrics.text import TextMetrics
from m2f2.evaluation.selection import select_rows
from m2f2.evaluation.vqa.answers import FACES_PER_BATCH, answer_entries
from m2f2.evaluation.vqa.protocols import tokenize_text
from m2f2.inference.predictor import BATCH_SIZE, predict_crops
from m2f2.modeling.decoder import Decoder
from m2f2.reporting.tables import print_table
from m2f2.train.dialogue_data import collate_dialogues
from m2f2.train.stages.language import TuningStage
from m2f2.utils.parallel import iterate_batches
from m2f2.utils.resources import get_resource_path

PHOTO = get_resource_path("demo/examples/edited.jpg")
QUESTIONS = ("Why?", "What about the mouth?", "Is it fake?", "And the nose?", "Do the eyes look odd?", "The skin?")


def compare_times(plain_seconds, default_seconds, **extra):
    return {"plain_s": plain_seconds, "default_s": default_seconds, "ratio": plain_seconds / default_seconds, **extra}


def sample_face_rows(options, count, seed):
    return Random(seed).sample([row for row in select_rows([options.manifest], None)[0] if row.kind == "face"], count)


def benchmark_detect(default, plain, options):
    rows = sample_face_rows(options, options.files, seed=0)
    plain.analyze(PHOTO), default.analyze(PHOTO)
    plain_seconds, expected = time_call(lambda: [plain.analyze(row.path) for row in rows])
    default_seconds, actual = time_call(lambda: list(default.analyze_many(row.path for row in rows)))
    labels = [row.is_fake for row in rows]
    plain_auc, auc = (roc_auc_score(labels, [r.p_fake or 0.5 for r in reports]) for reports in (expected, actual))
    agreement = float(np.mean([a.verdict == b.verdict for a, b in zip(expected, actual, strict=True)]))
    paper_seconds = measure_median_seconds(build_paper_forward(default.bundle.device), 3) * len(rows)
    return {
        f"detect, {len(rows)} files": compare_times(
            plain_seconds, default_seconds, verdicts_equal=agreement, auc_change=auc - plain_auc
        ),
        "detect, against CLIP-L and B4": compare_times(paper_seconds, default_seconds),
    }


def benchmark_large_photo(default, plain, options):
    seconds, path = [], options.scratch_directory / "photo.jpg"
    for size in ((924, 1083), (3200, 3750)):
        Image.open(PHOTO).resize(size, Image.Resampling.LANCZOS).save(path, quality=92)
        seconds.append(measure_median_seconds(lambda: default.analyze(path)))
    return {"12 against 1 megapixel": {"default_s": seconds[1], "ratio": seconds[1] / seconds[0]}}


def benchmark_chat(default, plain, options):
    def start_plain_answer(question):
        return next(plain.start_uncached_chat(PHOTO, chat.history).stream(question))

    chat, plain_seconds, default_seconds = Chat(default.load_chat_model(), default.analyze(PHOTO).faces[0]), [], []
    chat.ask("Is this fake?")
    for question in ("Where?", "What about the mouth?", "How sure are you?", "Which method?", "Why?", "And the nose?"):
        plain_seconds.append(time_call(start_plain_answer, question)[0])
        default_seconds.append(time_call(next, stream := chat.stream(question))[0])
        list(stream)
    return {
        "first token of a follow-up": compare_times(
            statistics.median(plain_seconds), statistics.median(default_seconds)
        )
    }


def benchmark_writing(default, plain, options):
    """Time from the selection of the topic to the end of the description, on faces that are not inconclusive."""
    reports = default.analyze_many(row.path for row in sample_face_rows(options, 20, seed=1))
    faces = [face for report in reports for face in report.faces[:1] if face.verdict != "inconclusive"][:12]

    def generate_answers(assistant):
        total_seconds, answers = 0, []
        for face, question in zip(faces, cycle(QUESTIONS)):
            stream = Chat(assistant.load_chat_model(), face).stream(question)
            first = next(stream)
            seconds, rest = time_call(list, stream)
            total_seconds, answers = total_seconds + seconds, [*answers, [first, *rest][-1].text]
        return total_seconds, answers

    (plain_seconds, expected), (default_seconds, actual) = generate_answers(plain), generate_answers(default)
    agreement = float(np.mean(np.equal(expected, actual)))
    return {f"writing {len(faces)} answers": compare_times(plain_seconds, default_seconds, answers_equal=agreement)}


def benchmark_networks(default, plain, options):
    """Uses prepared crops and a fixed answer length, so it also works with random weights."""
    face = default.analyze(PHOTO).faces[0]
    crops = [face.crop] * min(options.files, 4 * BATCH_SIZE)

    def generate_tokens(assistant):
        predict_crops(assistant.bundle, crops[:1])
        chat_model = assistant.load_chat_model()
        decoder, token_ids = (
            Decoder(chat_model.explainer, [face.features]),
            chat_model.prompt_builder.encode_prompt(face, [], "Why?", 0),
        )
        for _ in range(20):
            token_ids = [int(decoder.append_tokens([token_ids]).argmax())]

    plain_seconds = measure_median_seconds(lambda: [predict_crops(plain.bundle, [crop]) for crop in crops], 1)
    default_seconds = measure_median_seconds(lambda: predict_crops(default.bundle, crops), 1)
    answer_seconds = [measure_median_seconds(partial(generate_tokens, assistant), 3) for assistant in (plain, default)]
    return {
        f"the networks alone, {len(crops)} faces": compare_times(
            plain_seconds, default_seconds, faces_per_second=len(crops) / default_seconds
        ),
        "a face and 20 tokens, without drafts": compare_times(*answer_seconds),
    }


def benchmark_ddvqa(default, plain, options):
    entries = [entry for entry in read_ddvqa(options.ddvqa) if entry.split == "val" and entry.image]
    entries = Random(0).sample(entries, min(options.faces, len(entries)))
    single_questions = [replace(entry, questions=(question,)) for entry in entries for question in entry.questions]

    def generate_answers(assistant, entries, batch_size):
        answer = partial(answer_entries, assistant.predictor, assistant.load_chat_model())
        return [
            tokenize_text(r["answer"], "ddvqa") for batch in iterate_batches(entries, batch_size) for r in answer(batch)
        ]

    plain_seconds, expected = time_call(generate_answers, plain, single_questions, 1)
    default_seconds, actual = time_call(generate_answers, default, entries, FACES_PER_BATCH)
    metrics = TextMetrics([[tokenize_text(a, "ddvqa") for a in q.answers] for e in entries for q in e.questions], False)
    plain_cider, cider = (metrics(texts)["cider"](np.ones((1, len(texts))))[0] for texts in (expected, actual))
    return {
        f"eval ddvqa, {len(actual)} questions": compare_times(
            plain_seconds, default_seconds, cider_change=cider / plain_cider - 1
        )
    }


def benchmark_stage3(default, plain, options):
    """Forward and backward passes over the same questions. The baseline has one question in each sample."""
    rows = prepare_ddvqa(options.ddvqa, options.scratch_directory / "ddvqa.csv")
    rows = [row for split in ("train", "val") for row in [r for r in rows if r.split == split][:8]]
    config = load_profile("compact", ["train.data.template_turns=0", "train.data.annotated_turns=null"]).train
    default_stage = TuningStage(load_bundle(default.model_directory, default.bundle.device), config, rows)
    plain_stage, crop = TuningStage(plain.bundle, config, rows), plain.analyze(PHOTO).faces[0].crop
    dataset = plain_stage.training_dataset
    dataset.items = [
        replace(item, annotations=[annotation]) for item in dataset.items for annotation in item.annotations
    ]

    def run_epoch(stage):
        for indices in iterate_batches(range(len(stage.training_dataset.items)), 2):
            for _ in indices if stage is plain_stage else ():
                predict_crops(plain.bundle, [crop])
            batch = collate_dialogues([stage.training_dataset[index] for index in indices])
            stage.training_step(stage.module.train(), [tensor.to(stage.bundle.device) for tensor in batch]).backward()

    run_epoch(default_stage)
    return {
        "an epoch of stage 3, 8 faces": compare_times(
            time_call(run_epoch, plain_stage)[0], time_call(run_epoch, default_stage)[0]
        )
    }


def main():
    benchmarks = {name.removeprefix("benchmark_"): f for name, f in globals().items() if name.startswith("benchmark_")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("ddvqa", type=Path)
    parser.add_argument("--files", type=int, default=300)
    parser.add_argument("--faces", type=int, default=FACES_PER_BATCH, help="the number of DD-VQA validation faces")
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=list(benchmarks))
    parser.add_argument("--model")
    parser.add_argument("--device")
    parser.add_argument("--json", type=Path)
    parser.add_argument("--no-bf16", action="store_true", help="behave as on a processor without bfloat16")
    options = parser.parse_args()
    if options.no_bf16:
        torch.cpu.get_capabilities = dict
    default = m2f2.load(options.model, options.device)
    plain, results = PlainAssistant(default.model_directory, default.bundle.device), {}
    with tempfile.TemporaryDirectory() as scratch_directory:
        options.scratch_directory = Path(scratch_directory)
        for name in options.only:
            result = benchmarks[name](default, plain, options)
            print(json.dumps(result), file=sys.stderr)
            results |= result
    print_table("benchmark", results)
    print(json.dumps(results))
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()

"""`m2f2 score`: score DD-VQA answers, and compare them with lookup baselines that do not see the image."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from m2f2.datasets.sources.ddvqa import get_label, get_method, get_video_id
from m2f2.evaluation.metrics.bootstrap import compute_mean, divide_or_nan, sample_bootstrap_weights, summarize_bootstrap
from m2f2.evaluation.metrics.text import Metric, TextMetrics
from m2f2.evaluation.vqa.judgement import parse_verdict
from m2f2.evaluation.vqa.predictions import check_keys, read_predictions
from m2f2.evaluation.vqa.protocols import (
    Benchmark,
    Item,
    Protocol,
    build_lookup_baselines,
    load_benchmark,
    tokenize_text,
)
from m2f2.results import Array
from m2f2.utils.files import compute_digest, hash_file

_LABEL_LEAK_NOTE = "These are the M2F2-Det authors' rewritten questions, and each one states the true label."


def score_predictions(
    predictions: Path,
    references: Path,
    protocol: Protocol = "ddvqa",
    comparison_path: Path | None = None,
    use_java: bool = True,
) -> dict[str, Any]:
    answers_by_key = read_predictions(predictions)
    benchmark = load_benchmark(references, protocol, answers_by_key)
    judgements_only = any(item.image in answers_by_key for item in benchmark.items)
    if judgements_only:
        images = dict.fromkeys(item.image for item in benchmark.items)
        benchmark = Benchmark([Item(key, key, "verdict", ()) for key in images], benchmark.training, is_rewritten=False)
    items = benchmark.items
    answers = _order_answers(predictions, answers_by_key, items)
    if benchmark.is_rewritten:
        verdicts: dict[str, str | None] = {item.image: get_label(item.image) for item in items}
    else:
        verdicts = {i.image: parse_verdict(text) for i, text in zip(items, answers, strict=True) if i.kind == "verdict"}
    systems = {"model": answers, **build_lookup_baselines(benchmark, verdicts)}
    if comparison_path:
        systems["other"] = _order_answers(comparison_path, read_predictions(comparison_path), items)
    metrics = {
        name: {} if benchmark.is_rewritten else _build_judgement_metrics(items, texts)
        for name, texts in systems.items()
    }
    skipped: dict[str, str] = {}
    if not judgements_only:
        text_metrics = TextMetrics(
            [[tokenize_text(text, protocol) for text in item.references] for item in items], use_java
        )
        for name, texts in systems.items():
            metrics[name] |= text_metrics([tokenize_text(text, protocol) for text in texts])
        skipped = text_metrics.skipped
    weights = sample_bootstrap_weights([get_video_id(item.image) for item in items])
    values = {
        system: {m: f(weights) for m, f in system_metrics.items() if m not in skipped}
        for system, system_metrics in metrics.items()
    }
    figures = {
        system: {name: summarize_bootstrap(resampled) for name, resampled in system_metrics.items()}
        for system, system_metrics in values.items()
    }
    if comparison_path:
        figures["difference"] = {
            name: summarize_bootstrap(resampled - values["other"][name]) for name, resampled in values["model"].items()
        }
    model_metrics = {name: metrics["model"][name] for name in values["model"]}
    return {
        "n": len(items),
        "protocol": protocol,
        **{name: estimate["value"] for name, estimate in figures["model"].items()},
        **{key: value for name, reason in skipped.items() for key, value in ((name, None), (f"{name}_reason", reason))},
        **(
            {"note": _LABEL_LEAK_NOTE}
            if benchmark.is_rewritten
            else {"no_verdict": sum(v is None for v in verdicts.values())}
        ),
        **({} if benchmark.training else {"lookup_reason": "no training annotations; give the DD-VQA directory"}),
        "figures": figures,
        "by_question": _group_metrics(model_metrics, [item.kind for item in items]),
        "by_method": _group_metrics(model_metrics, [get_method(item.image) for item in items]),
        "predictions_sha256": hash_file(predictions),
        "references_digest": compute_digest(*map(repr, items)),
    }


def _order_answers(path: Path, answers_by_key: dict[str, str], items: list[Item]) -> list[str]:
    check_keys(path, answers_by_key, [item.key for item in items])
    return [answers_by_key[item.key] for item in items]


def _build_judgement_metrics(items: list[Item], answers: Sequence[str]) -> dict[str, Metric]:
    """Score the whole-image question. Fake is the positive class; a missing verdict counts as incorrect."""
    is_verdict = np.array([item.kind == "verdict" for item in items])
    is_fake = np.array([get_label(item.image) == "fake" for item in items])
    is_correct = np.array(
        [parse_verdict(text) == get_label(item.image) for item, text in zip(items, answers, strict=True)]
    )
    true_positives, predicted_positives = is_verdict & is_fake & is_correct, is_verdict & (is_fake == is_correct)

    def compute_f1(weights: Array) -> Array:
        return divide_or_nan(
            2 * weights @ true_positives, weights @ predicted_positives + weights @ (is_verdict & is_fake)
        )

    return {
        "accuracy": partial(compute_mean, values=is_correct, subset=is_verdict),
        "precision": partial(compute_mean, values=is_correct, subset=predicted_positives),
        "recall": partial(compute_mean, values=is_correct, subset=is_verdict & is_fake),
        "f1": compute_f1,
    }


def _group_metrics(metrics: dict[str, Metric], names: list[str]) -> dict[str, dict[str, Any]]:
    rows = {name: (np.array(names) == name).astype(float)[None] for name in sorted(set(names))}
    additive = {name: metric for name, metric in metrics.items() if name not in ("precision", "recall", "f1")}
    return {
        name: {"n": int(row.sum()), **{m: None if np.isnan(v := f(row)[0]) else float(v) for m, f in additive.items()}}
        for name, row in rows.items()
    }

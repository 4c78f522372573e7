"""`m2f2 score` for a detector's probabilities: any model's predictions against a manifest."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from m2f2.datasets.manifest import Row, read_table
from m2f2.errors import InputError, format_truncated_list
from m2f2.evaluation.metrics.bootstrap import summarize_bootstrap
from m2f2.evaluation.metrics.detection import compute_ranking_metrics
from m2f2.evaluation.outcomes import Outcome, plot_outcomes, sample_group_weights, summarize_levels
from m2f2.evaluation.vqa.predictions import read_json_values

_PATH_KEYS, _SCORE_KEYS = ("file", "path", "image", "filename"), ("p_fake", "score", "probability")
_VERDICTS = ("fake", "real", "inconclusive", "no_face")


def score_detector(
    predictions: Path, rows: Sequence[Row], manifest: Path, threshold: float, other: Path | None, plot_path: Path
) -> dict[str, Any]:
    """`threshold` gives a verdict to a prediction that has none, and to a video's median."""

    def classify_probability(p_fake: float) -> str:
        return "fake" if p_fake > threshold else "real"

    def read_outcomes(path: Path) -> list[Outcome]:
        records = _match_records(path, rows, manifest.parent)
        probabilities = [_parse_probability(record, path) for record in records]
        return [
            Outcome(row, _get_stated_verdict(record, p_fake) or classify_probability(p_fake), p_fake)
            for row, record, p_fake in zip(rows, records, probabilities, strict=True)
        ]

    outcomes = read_outcomes(predictions)
    results = summarize_levels(outcomes, classify_probability)
    if other:
        results["difference"] = _compare_outcomes(outcomes, read_outcomes(other))
    plot_outcomes(outcomes, plot_path)
    return results


def _get_first_value(record: dict[str, Any], keys: Sequence[str]) -> Any:
    return next((record[key] for key in keys if key in record), None)


def _match_records(path: Path, rows: Sequence[Row], manifest_directory: Path) -> list[dict[str, Any]]:
    """Return the record of each row. A name is relative to the manifest, or else to the working directory."""
    if path.suffix.lower() in (".csv", ".tsv"):
        records: list[dict[str, Any]] = [cells for _, cells in read_table(path)]
    else:
        records = [dict(value) if isinstance(value, tuple) else {} for value in read_json_values(path)]
    listed_paths, records_by_path = {str(row.path) for row in rows}, {}
    for index, record in enumerate(records, 1):
        name = _get_first_value(record, _PATH_KEYS)
        if not isinstance(name, str) or not (record.keys() & {*_SCORE_KEYS, "error"}):
            raise InputError(f"{path}, entry {index}: expected one of {_PATH_KEYS} and one of {_SCORE_KEYS}")
        candidates = [os.path.abspath(base / name.replace("\\", "/")) for base in (manifest_directory, Path())]
        listed_path = next((candidate for candidate in candidates if candidate in listed_paths), None)
        if listed_path and record.get("face") in (None, "", "0", 0):  # `detect --csv` has a row for each face
            if listed_path in records_by_path:
                raise InputError(f"{path}, entry {index}: a second prediction for {name}")
            records_by_path[listed_path] = record
    if missing := listed_paths - records_by_path.keys():
        raise InputError(f"{path} lacks {len(missing)} of the manifest's files: {format_truncated_list(missing, 5)}")
    return [_select_subject(records_by_path[str(row.path)], row.kind) for row in rows]


def _select_subject(record: dict[str, Any], kind: str) -> dict[str, Any]:
    """From an output of `m2f2 detect`, return the scene's or the largest face's result, as `eval detect` does."""
    if "scene_p_fake" in record and kind == "scene":
        return {"p_fake": record["scene_p_fake"], "verdict": record["scene_verdict"], "error": record["error"]}
    if isinstance(faces := record.get("faces"), list):
        subjects = faces if kind == "face" else [record.get("scene") or ()]
        return dict(next(iter(subjects), ()))
    return record


def _parse_probability(record: dict[str, Any], path: Path) -> float:
    """Return NaN for a file that was not scored."""
    if (value := _get_first_value(record, _SCORE_KEYS)) in (None, ""):
        return np.nan
    try:
        if 0 <= (probability := float(str(value).replace(",", "."))) <= 1:
            return probability
    except ValueError:
        pass
    raise InputError(f"{path}: the score of {_get_first_value(record, _PATH_KEYS)} is {value!r}; expected 0 to 1")


def _get_stated_verdict(record: dict[str, Any], p_fake: float) -> str | None:
    if np.isnan(p_fake):
        return "error" if record.get("error") else "no_face"
    return record["verdict"] if record.get("verdict") in _VERDICTS else None


def _compare_outcomes(outcomes: Sequence[Outcome], others: Sequence[Outcome]) -> dict[str, Any]:
    """Return the paired differences of the ranking metrics, on the files that both scored."""
    pairs = [(a, b) for a, b in zip(outcomes, others, strict=True) if not np.isnan(a.p_fake + b.p_fake)]
    is_fake = np.array([first.row.is_fake for first, _ in pairs])
    if len(set(is_fake)) < 2:
        raise InputError("--compare needs real and fake files that both predictions score")
    weights = sample_group_weights([first for first, _ in pairs])
    own, other = (
        compute_ranking_metrics(weights, np.array([outcome.p_fake for outcome in side]), is_fake)
        for side in zip(*pairs, strict=True)
    )
    return {"n": len(pairs)} | {name: summarize_bootstrap(own[name] - other[name]) for name in own}

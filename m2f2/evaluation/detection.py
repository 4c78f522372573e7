"""`m2f2 eval detect`: verdicts on a manifest, through the pipeline of `m2f2 detect`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit

from m2f2.datasets.manifest import Row
from m2f2.datasets.transforms import augmentation
from m2f2.errors import InputError
from m2f2.evaluation.metrics.bootstrap import compute_mean, summarize_bootstrap
from m2f2.evaluation.outcomes import Outcome, plot_outcomes, sample_group_weights, summarize_levels, summarize_outcomes
from m2f2.evaluation.session import EvaluationSession
from m2f2.inference.clips import ImageTransform
from m2f2.inference.decisions import classify_log_odds
from m2f2.inference.pipeline import Pipeline
from m2f2.results import Report
from m2f2.utils.files import write_json
from m2f2.utils.progress import track_progress

# HiFi-Net++'s Table 4b, and the changes that sharing a picture commonly makes.
DEGRADATIONS: dict[str, ImageTransform] = {
    **{f"jpeg_{quality}": partial(augmentation.compress_jpeg, quality=quality) for quality in (100, 70, 50)},
    **{f"rescale_{factor}": partial(augmentation.rescale_image, factor=factor) for factor in (0.78, 0.5, 0.25)},
    **{f"blur_{size}": partial(augmentation.blur_image, kernel_size=size) for size in (3, 15)},
    **{f"noise_{sigma}": partial(augmentation.add_noise, sigma=sigma) for sigma in (3, 15)},
    "webp_80": partial(augmentation.compress_webp, quality=80),
    "mirror": augmentation.mirror_image,
}


def evaluate_detection(session: EvaluationSession, rows: Sequence[Row], degradations: Sequence[str]) -> dict[str, Any]:
    outcomes, calibration = _predict_rows(session, rows, None, "Scoring"), session.assistant.predictor.calibration
    files = [outcome for outcome in outcomes if outcome.row.kind == "face"]
    results = summarize_levels(outcomes, lambda p_fake: classify_log_odds(logit(p_fake), calibration)) | {
        "degraded": {name: _evaluate_degradation(session, files, name) for name in degradations if files},
        "no_face_files": [str(file.row.path) for file in files if file.verdict == "no_face"],
        "errors": {str(outcome.row.path): outcome.error for outcome in outcomes if outcome.error},
    }
    if session.state.is_main_process:
        predictions = [
            {
                "file": str(o.row.path),
                "verdict": o.verdict,
                "p_fake": None if np.isnan(o.p_fake) else o.p_fake,
                "file_verdict": o.file_verdict,
            }
            for o in outcomes
        ]
        write_json(session.output_directory / "detect-predictions.json", predictions)
        plot_outcomes(files, session.output_directory / "detect.png")
    return results | session.hash_inputs(row.path for row in rows)


def _predict_rows(
    session: EvaluationSession, rows: Sequence[Row], transform: ImageTransform | None, description: str
) -> list[Outcome]:
    def predict_shard(shard: Sequence[Row]) -> Iterator[Outcome]:
        reports = Pipeline(session.assistant.predictor, transform).analyze_many(row.path for row in shard)
        for row, report in zip(shard, track_progress(reports, description, len(shard)), strict=True):
            yield _to_outcome(row, report)

    return session.map_shards(rows, predict_shard)


def _to_outcome(row: Row, report: Report | InputError) -> Outcome:
    """The label of a `face` row refers to its largest face."""
    if isinstance(report, InputError):
        return Outcome(row, "error", error=str(report))
    if row.kind == "scene" and report.scene:
        return Outcome(row, report.scene.verdict, report.scene.p_fake, file_verdict=report.verdict)
    if row.kind == "scene" or not report.faces:
        return Outcome(row, "no_face", file_verdict=report.verdict)
    face = next((face for face in report.faces if face.track and not face.reason), report.faces[0])
    frame_probabilities = tuple(p_fake for _, p_fake in face.track.timeline) if face.track else ()
    return Outcome(row, face.verdict, face.p_fake, frame_probabilities, file_verdict=report.verdict)


def _evaluate_degradation(session: EvaluationSession, files: Sequence[Outcome], name: str) -> dict[str, Any]:
    degraded = _predict_rows(session, [file.row for file in files], DEGRADATIONS[name], name)
    verdict_pairs = [{before.verdict, after.verdict} for before, after in zip(files, degraded, strict=True)]
    weights = sample_group_weights(files)
    changes = {
        "verdict_changed": np.array([len(pair) == 2 for pair in verdict_pairs]),
        "verdict_reversed": np.array([pair == {"real", "fake"} for pair in verdict_pairs]),
    }
    return summarize_outcomes(degraded) | {
        key: summarize_bootstrap(compute_mean(weights, v)) for key, v in changes.items()
    }

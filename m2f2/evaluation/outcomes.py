"""Detection metrics over labelled files: per frame and per video, by method, source and subgroup."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from m2f2.datasets.manifest import Row
from m2f2.evaluation.metrics.bootstrap import compute_mean, sample_bootstrap_weights, summarize_bootstrap
from m2f2.evaluation.metrics.detection import compute_calibration_error, compute_ranking_metrics
from m2f2.evaluation.plots import plot_detection

Classifier = Callable[[float], str]  # from p_fake to a verdict
MAX_BOOTSTRAP_CELLS = 2 * 10**7  # bounds memory, by using fewer resamples for a large manifest


@dataclass(frozen=True)
class Outcome:
    row: Row
    verdict: str  # a Verdict, or `error`
    p_fake: float = np.nan
    frame_probabilities: tuple[float, ...] = ()
    error: str = ""
    file_verdict: str = ""  # over all faces and the scene


def summarize_levels(outcomes: Sequence[Outcome], classify_probability: Classifier) -> dict[str, Any]:
    files, scenes = ([outcome for outcome in outcomes if outcome.row.kind == kind] for kind in ("face", "scene"))
    frames = [frame for file in files for frame in _split_into_frames(file, classify_probability)]
    videos = _group_into_videos(files, classify_probability)
    return {
        "frames": summarize_outcomes(frames),
        "videos": summarize_outcomes(videos),
        "by_method": _summarize_methods(frames),
        "by_source": _summarize_groups(frames, lambda row: row.source),
        "videos_by_source": _summarize_groups(videos, lambda row: row.source),
        "by_subgroup": _summarize_groups(frames, lambda row: row.subgroup),
        "scenes": summarize_outcomes(scenes),
        "scenes_by_method": _summarize_methods(scenes),
        "scenes_by_source": _summarize_groups(scenes, lambda row: row.source),
    }


def plot_outcomes(outcomes: Sequence[Outcome], path: Path) -> None:
    """Plot the scored frames, if they include both classes."""
    frames = [(p, o.row.is_fake) for o in outcomes for p in o.frame_probabilities or [o.p_fake] if not np.isnan(p)]
    if len({is_fake for _, is_fake in frames}) == 2:
        p_fake, is_fake = map(np.array, zip(*frames, strict=True))
        plot_detection(p_fake, is_fake, path)


def _split_into_frames(file: Outcome, classify_probability: Classifier) -> list[Outcome]:
    return [Outcome(file.row, classify_probability(p), p) for p in file.frame_probabilities] or [file]


def _group_into_videos(files: Sequence[Outcome], classify_probability: Classifier) -> list[Outcome]:
    """A clip is one video. Images with equal group, source and method form one video, scored by their median."""
    groups = defaultdict(list)
    for file in files:
        groups[
            file.row.path if file.frame_probabilities else (file.row.group, file.row.source, file.row.method)
        ].append(file)
    videos = []
    for members in groups.values():
        scored = [member for member in members if not np.isnan(member.p_fake)]
        if len(scored) > 1:
            median = float(np.median([member.p_fake for member in scored]))
            videos.append(Outcome(scored[0].row, classify_probability(median), median))
        else:
            videos.append((scored or members)[0])
    return videos


def _summarize_groups(outcomes: Sequence[Outcome], get_key: Callable[[Row], str]) -> dict[str, Any]:
    keys = sorted({get_key(outcome.row) for outcome in outcomes} - {""})
    return {key: summarize_outcomes([outcome for outcome in outcomes if get_key(outcome.row) == key]) for key in keys}


def _summarize_methods(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Compare each method with the reals of its own sources; else with those of sources without fakes; else all."""
    reals, fakes = ([outcome for outcome in outcomes if outcome.row.is_fake == flag] for flag in (False, True))
    fake_sources, summaries = {fake.row.source for fake in fakes}, {}
    for method in sorted({fake.row.method for fake in fakes}):
        positives = [fake for fake in fakes if fake.row.method == method]
        sources = {fake.row.source for fake in positives}
        negatives = [r for r in reals if r.row.source in sources] or [
            r for r in reals if r.row.source not in fake_sources
        ]
        summaries[method] = summarize_outcomes(positives + (negatives or reals))
    return summaries


def sample_group_weights(outcomes: Sequence[Outcome]) -> Any:
    resample_count = int(np.clip(MAX_BOOTSTRAP_CELLS // len(outcomes), 100, 1000))
    return sample_bootstrap_weights([outcome.row.group for outcome in outcomes], resample_count)


def summarize_outcomes(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Rates are fractions of all outcomes, so a file without a face is never correct. Ranking uses the scored ones."""
    if not outcomes:
        return {"n": 0}
    p_fake, is_fake = np.array([o.p_fake for o in outcomes]), np.array([o.row.is_fake for o in outcomes])
    verdicts, is_scored, weights = (
        np.array([o.verdict for o in outcomes]),
        ~np.isnan(p_fake),
        sample_group_weights(outcomes),
    )
    metrics = {}
    if len(set(is_fake[is_scored])) == 2:
        scored = (weights[:, is_scored], p_fake[is_scored], is_fake[is_scored])
        metrics = {**compute_ranking_metrics(*scored), "calibration_error": compute_calibration_error(*scored)}
    metrics |= {
        "accuracy": compute_mean(weights, verdicts == np.where(is_fake, "fake", "real")),
        "false_alarms": compute_mean(weights, verdicts == "fake", ~is_fake),
        "cleared": compute_mean(weights, verdicts == "real", ~is_fake),
        "caught": compute_mean(weights, verdicts == "fake", is_fake),
        "missed": compute_mean(weights, verdicts == "real", is_fake),
        "inconclusive": compute_mean(weights, verdicts == "inconclusive"),
    }
    counts = {"n": len(outcomes), "fakes": int(is_fake.sum()), "no_face": int((verdicts == "no_face").sum())}
    return (
        counts
        | {"unreadable": int((verdicts == "error").sum())}
        | {k: summarize_bootstrap(v) for k, v in metrics.items()}
    )

"""Aggregate the per-frame scores of one face track."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from m2f2.config.calibration import Calibration
from m2f2.inference.decisions import classify_log_odds, to_probability
from m2f2.inference.faces import AlignedFace, FacePredictor
from m2f2.inference.predictor import CropOutputs
from m2f2.results import Array, Box, Evidence, Track

SUSPECT_FRAME_COUNT = 3
WINDOW_SIZE = 5  # frames; the median over a window suppresses single-frame outliers
MIN_FRAME_COUNT = 3


class FrameScore(NamedTuple):
    time: float
    log_odds: float
    is_uniform: bool  # False for a frame that was added around a suspicious one
    rejection_reason: str | None
    box: Box


@dataclass
class TrackAccumulator:
    """Keeps every frame's score, but only the crops of the highest-scoring frames."""

    min_frame_count: int = MIN_FRAME_COUNT
    scores: list[FrameScore] = field(default_factory=list)
    suspects: list[tuple[FrameScore, AlignedFace, CropOutputs]] = field(default_factory=list)

    def add_frame(self, score: FrameScore, face: AlignedFace, outputs: CropOutputs) -> None:
        self.scores.append(score)
        ranked = sorted(
            [*self.suspects, (score, face, outputs)], key=lambda s: (bool(s[0].rejection_reason), -s[0].log_odds)
        )
        self.suspects = ranked[:SUSPECT_FRAME_COUNT]

    @property
    def is_too_short(self) -> bool:
        return len(self.scores) < self.min_frame_count

    @property
    def rejection_reason(self) -> str | None:
        reasons = Counter(score.rejection_reason for score in self.scores)
        if reasons.pop(None, 0) >= self.min_frame_count:
            return None
        return reasons.most_common(1)[0][0] if reasons else "seen too briefly"

    def build_evidence(self, predictor: FacePredictor, uniform_frame_count: int, subject_count: int) -> Evidence:
        accepted = sorted(score for score in self.scores if not score.rejection_reason) or sorted(self.scores)
        times, log_odds, is_uniform = (np.array(column) for column in list(zip(*accepted, strict=True))[:3])
        track_log_odds = aggregate_log_odds(log_odds, is_uniform, self.min_frame_count)
        if has_outvoted_forgery(np.array([score.log_odds for score in sorted(self.scores)]), predictor.calibration):
            track_log_odds = max(track_log_odds, 0.0)
        frames = [
            predictor.build_evidence(
                replace(face, rejection_reason=self.rejection_reason), outputs, subject_count, track_log_odds
            )
            for _, face, outputs in self.suspects
        ]
        # A suspect frame reports its own probability and the track's verdict.
        suspects = tuple(
            (score.time, replace(evidence, p_fake=to_probability(score.log_odds)))
            for (score, _, _), evidence in zip(self.suspects, frames, strict=True)
        )
        is_flagged = np.array([classify_log_odds(value, predictor.calibration) == "fake" for value in log_odds])
        spans = find_fake_spans(times, is_flagged) if frames[0].verdict != "real" and not frames[0].reason else ()
        timeline = tuple(zip(times.tolist(), map(to_probability, log_odds), strict=True))
        coverage = sum(score.is_uniform for score in self.scores) / uniform_frame_count
        return replace(
            frames[0], track=Track(timeline, tuple(score.box for score in accepted), coverage, spans, suspects)
        )


def _find_highest_window_median(log_odds: Array, window_size: int) -> float:
    return float(np.median(sliding_window_view(log_odds, min(window_size, len(log_odds))), axis=1).max())


def aggregate_log_odds(log_odds: Array, is_uniform: Array, min_frame_count: int = MIN_FRAME_COUNT) -> float:
    """Return the larger of the uniform samples' median, and the highest window median minus log(their count)."""
    uniform = log_odds[is_uniform] if is_uniform.any() else log_odds
    highest_window = _find_highest_window_median(log_odds, min(WINDOW_SIZE, 2 * min_frame_count - 1))
    return float(max(np.median(uniform), highest_window - math.log(len(uniform))))


def has_outvoted_forgery(log_odds: Array, calibration: Calibration) -> bool:
    """Return whether a window of frames is fake, or one frame is fake even after correcting for the frame count."""
    window_verdict = classify_log_odds(_find_highest_window_median(log_odds, WINDOW_SIZE), calibration)
    return "fake" in (window_verdict, classify_log_odds(log_odds.max(), calibration, len(log_odds)))


def find_fake_spans(times: Array, is_flagged: Array) -> tuple[tuple[float, float], ...]:
    """Return the first and last time of each run of flagged frames, after a 3-frame majority filter."""
    filtered = sliding_window_view(np.pad(is_flagged, 1, mode="edge"), 3).sum(axis=1) >= 2
    groups = groupby(zip(times, filtered, strict=True), lambda pair: pair[1])
    runs = [[time for time, _ in run] for is_fake, run in groups if is_fake]
    return tuple((float(run[0]), float(run[-1])) for run in runs)

"""Mask metrics."""

from typing import Any

import numpy as np

from m2f2.evaluation.metrics.detection import BIN_COUNT
from m2f2.results import Array


def compute_iou_and_f1(mask: Array, target: Array) -> tuple[float, float]:
    """Compare two boolean masks. Two empty masks score 1."""
    intersection, union = int((mask & target).sum()), int((mask | target).sum())
    return (intersection / union, 2 * intersection / (union + intersection)) if union else (1.0, 1.0)


def count_reliability_bins(confidence: Array, is_forged: Array) -> Array:
    """Return 3 x BIN_COUNT sums over equal-width confidence bins: pixels, their confidence, and forged pixels."""
    bins = np.minimum((confidence * BIN_COUNT).astype(int), BIN_COUNT - 1)
    return np.array([np.bincount(bins, weights, BIN_COUNT) for weights in (None, confidence, is_forged)])


def summarize_reliability(sums: Array) -> dict[str, Any]:
    """Return the expected calibration error of `count_reliability_bins` sums, and each non-empty bin's means."""
    counts, confidence, forged = sums
    bins = [{"confidence": c / n, "forged": f / n, "pixels": int(n)} for n, c, f in sums.T.tolist() if n]
    return {"calibration_error": float(np.abs(confidence - forged).sum() / counts.sum()), "bins": bins}

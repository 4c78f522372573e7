"""Ranking and calibration metrics, for each row of bootstrap weights."""

import numpy as np

from m2f2.evaluation.metrics.bootstrap import divide_or_nan
from m2f2.results import Array

BIN_COUNT = 10


def _count_positives(weights: Array, p_fake: Array, is_fake: Array) -> tuple[Array, Array]:
    """Return the cumulative true and false positives at each distinct threshold, in descending order from infinity."""
    order = np.argsort(-p_fake, kind="stable")
    tie_ends = np.r_[np.flatnonzero(np.diff(p_fake[order])), len(p_fake) - 1]
    true_positives, false_positives = (
        np.pad(np.cumsum(weights[:, order] * members[order], axis=1, dtype=float)[:, tie_ends], ((0, 0), (1, 0)))
        for members in (is_fake, ~is_fake)
    )
    return true_positives, false_positives


def compute_ranking_metrics(weights: Array, p_fake: Array, is_fake: Array) -> dict[str, Array]:
    """Return AUC, average precision and equal error rate. An AUC below 0.5 is not inverted."""
    true_positives, false_positives = _count_positives(weights, p_fake, is_fake)
    tpr, fpr = (
        divide_or_nan(true_positives, true_positives[:, -1:]),
        divide_or_nan(false_positives, false_positives[:, -1:]),
    )
    precision = np.nan_to_num(divide_or_nan(true_positives, true_positives + false_positives))
    auc = np.trapezoid(tpr, fpr)
    equal_error_rate = [np.interp(0, gap, rate) for gap, rate in zip(tpr + fpr - 1, fpr, strict=True)]
    return {
        "auc": auc,
        "average_precision": np.where(np.isnan(auc), np.nan, (np.diff(tpr) * precision[:, 1:]).sum(axis=1)),
        "equal_error_rate": np.where(np.isnan(auc), np.nan, equal_error_rate),
    }


def balance_classes(weights: Array, is_fake: Array) -> Array:
    """Rescale `weights` to a total of 0.5 for each class, which is the prior that `p_fake` assumes."""
    return sum(
        (divide_or_nan(weights * members, (weights @ members)[:, None]) / 2 for members in (is_fake, ~is_fake)),
        np.zeros(1),
    )


def assign_bins(probabilities: Array) -> Array:
    """Return an N x BIN_COUNT one-hot matrix of equal-width bins."""
    return np.eye(BIN_COUNT)[np.minimum((probabilities * BIN_COUNT).astype(int), BIN_COUNT - 1)]


def compute_calibration_error(weights: Array, p_fake: Array, is_fake: Array) -> Array:
    return np.abs(balance_classes(weights, is_fake) @ (assign_bins(p_fake) * (p_fake - is_fake)[:, None])).sum(axis=1)

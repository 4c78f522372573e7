"""The rules that turn log odds into a reported probability and a verdict."""

import math

import numpy as np
from scipy.special import expit, logit

from m2f2.config.calibration import Calibration
from m2f2.results import Verdict


def to_probability(log_odds: float) -> float:
    """Compress the outer 1% at each end, so that the result rounds to 1%..99% and stays monotonic."""
    return float(np.interp(expit(log_odds), [0, 0.01, 0.99, 1], [0.006, 0.01, 0.99, 0.994]))


def classify_log_odds(log_odds: float, calibration: Calibration, subject_count: int = 1) -> Verdict:
    """`fake` requires `subject_count` times the threshold odds: a Bonferroni correction for the file's subjects."""
    if log_odds > logit(calibration.fake_threshold) + math.log(max(1, subject_count)):
        return "fake"
    return "real" if log_odds < logit(calibration.real_threshold) else "inconclusive"

"""Fit and apply the mapping from named scores to calibrated log odds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from m2f2.config.calibration import Calibration, LinearComponent
from m2f2.config.training import TrainConfig
from m2f2.results import Array

CALIBRATED_SCORES = ("detector", "localizer", "mask_peak")
MAX_REAL_THRESHOLD = 0.4
RESCALING_PENALTY = 5.0  # keeps the component of a method that the validation data lacks


def _evaluate_components(scores: Mapping[str, Any], components: Sequence[LinearComponent]) -> Array:
    return np.array([c.bias + sum(w * scores[name] for name, w in c.weights.items()) for c in components])


def compute_log_odds(scores: Mapping[str, Any], calibration: Calibration) -> Any:
    """Return the log odds of a fake at a prior of 0.5. The values of `scores` are scalars or arrays of one shape."""
    return np.logaddexp.reduce(_evaluate_components(scores, calibration.components), axis=0)


def compute_method_posteriors(scores: Mapping[str, float], calibration: Calibration) -> dict[str, float]:
    """Return P(method | fake) for each component that was fitted on one method."""
    posteriors = softmax(_evaluate_components(scores, calibration.components))
    return {c.method: float(p) for c, p in zip(calibration.components, posteriors, strict=True) if c.method}


def fit_calibration(
    scores: Mapping[str, Array],
    is_fake: Array,
    sources: Sequence[str],
    config: TrainConfig,
    initial: Sequence[LinearComponent] = (),
) -> Calibration:
    """Fit a logistic regression on CALIBRATED_SCORES, or rescale the `initial` components; then select both thresholds.

    The classes have equal total weight, and each source is weighted by the square root of its size.
    `config.max_false_positive_rate` holds in every source of real samples.
    """
    strata = list(zip(sources, is_fake.tolist(), strict=True))
    stratum_sizes = Counter(strata)
    sample_weights = np.array([stratum_sizes[stratum] ** -0.5 for stratum in strata])
    for members in (is_fake, ~is_fake):
        sample_weights[members] *= len(is_fake) / 2 / sample_weights[members].sum()
    if initial:
        components = _rescale_components(initial, scores, is_fake, sample_weights)
    else:
        names = [name for name in CALIBRATED_SCORES if name in scores]
        features = np.column_stack([scores[name] for name in names])
        weights, bias = _fit_nonnegative_logistic_regression(features, is_fake, sample_weights)
        components = (LinearComponent(weights=dict(zip(names, weights.tolist(), strict=True)), bias=bias),)
    p_fake = expit(np.logaddexp.reduce(_evaluate_components(scores, components), axis=0))
    source_thresholds = [
        np.quantile(
            p_fake[~is_fake & (np.array(sources) == source)], 1 - config.max_false_positive_rate, method="higher"
        )
        for source, is_fake_stratum in stratum_sizes
        if not is_fake_stratum
    ]
    fake_threshold = float(max(config.min_fake_threshold, *source_thresholds))
    real_threshold = min(MAX_REAL_THRESHOLD, float(np.quantile(p_fake[is_fake], config.max_false_negative_rate)))
    return Calibration(
        components=components,
        real_threshold=real_threshold,
        fake_threshold=fake_threshold,
        false_positive_rate=float((p_fake[~is_fake] > fake_threshold).mean()),
        false_negative_rate=float((p_fake[is_fake] < real_threshold).mean()),
        sample_count=len(p_fake),
    )


def _rescale_components(
    components: Sequence[LinearComponent], scores: Mapping[str, Array], labels: Array, sample_weights: Array
) -> tuple[LinearComponent, ...]:
    """Fit a scale and an offset for each component's log odds, regularized towards no change."""
    log_odds, identity = _evaluate_components(scores, components), np.repeat([1.0, 0.0], len(components))

    def compute_loss(parameters: Array) -> float:
        scales, offsets = parameters.reshape(2, -1, 1)
        logits = np.logaddexp.reduce(scales * log_odds + offsets, axis=0)
        penalty = RESCALING_PENALTY * ((parameters - identity) ** 2).sum()
        return float(sample_weights @ (np.logaddexp(0, logits) - labels * logits) + penalty)

    bounds = [(0, None)] * len(components) + [(None, None)] * len(components)
    scales, offsets = minimize(compute_loss, identity, bounds=bounds).x.reshape(2, -1).tolist()
    return tuple(
        LinearComponent(
            weights={n: scale * w for n, w in c.weights.items()}, bias=scale * c.bias + offset, method=c.method
        )
        for c, scale, offset in zip(components, scales, offsets, strict=True)
    )


def _fit_nonnegative_logistic_regression(features: Array, labels: Array, sample_weights: Array) -> tuple[Array, float]:
    """L2-regularized. scikit-learn cannot constrain the weights, which keep the probability monotonic in each score."""
    mean, std = features.mean(axis=0), features.std(axis=0) + 1e-6
    standardized = (features - mean) / std

    def compute_loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        weights, bias = parameters[:-1], parameters[-1]
        logits = standardized @ weights + bias
        residuals = sample_weights * (expit(logits) - labels)
        loss = sample_weights @ (np.logaddexp(0, logits) - labels * logits) + weights @ weights / 2
        return loss, np.r_[residuals @ standardized + weights, residuals.sum()]

    bounds = [*[(0, None)] * len(mean), (None, None)]
    parameters = minimize(compute_loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    weights = parameters[:-1] / std
    return weights, float(parameters[-1] - weights @ mean)

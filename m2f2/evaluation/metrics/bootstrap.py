"""The cluster bootstrap. A metric maps rows of sample weights to one value for each row."""

from collections.abc import Sequence

import numpy as np

from m2f2.results import Array

RESAMPLE_COUNT = 1000
Estimate = dict[str, float | list[float] | None]  # `value` and its 95% `interval`


def sample_bootstrap_weights(groups: Sequence[str], resample_count: int = RESAMPLE_COUNT) -> Array:
    """Return (1 + `resample_count`) x N weights: a row of ones, then the counts of drawing groups with replacement."""
    names, group_indices = np.unique(np.array(groups), return_inverse=True)
    counts = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), resample_count)
    return np.vstack([np.ones(len(names), np.float32), counts.astype(np.float32)])[:, group_indices]


def summarize_bootstrap(values: Array) -> Estimate:
    """`values` is the metric on the data, followed by the metric on each resample. An undefined metric gives None."""
    if not np.isfinite(values[0]):
        return {"value": None, "interval": None}
    return {"value": float(values[0]), "interval": np.nanpercentile(values[1:], [2.5, 97.5]).tolist()}


def divide_or_nan(numerator: Array, denominator: Array) -> Array:
    return np.divide(numerator, denominator, out=np.full(np.shape(numerator), np.nan), where=denominator > 0)


def compute_mean(weights: Array, values: Array, subset: Array | None = None) -> Array:
    """Return the weighted mean of `values` over the boolean `subset`, for each row of `weights`."""
    subset = np.ones(len(values)) if subset is None else subset.astype(float)
    return divide_or_nan(weights @ (values * subset), weights @ subset)

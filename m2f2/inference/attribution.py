"""Attribute a fake to a node of the method taxonomy."""

import numpy as np

from m2f2.modeling.hifi_net.taxonomy import MethodTaxonomy
from m2f2.results import Array, Method


def attribute_method(
    taxonomy: MethodTaxonomy, class_probabilities: Array, posteriors: dict[str, float]
) -> Method | None:
    """`class_probabilities` is the localizer's last level, which ends with `real`.

    If the calibration has per-method `posteriors`, they fix the total probability of those methods, and the
    localizer's classifier distributes each total among its leaves.
    """
    groups = np.array([next((node for node in path[::-1] if node in posteriors), "") for path in taxonomy.paths])
    totals = {group: posteriors[group] for group in set(groups) - {""}}
    totals[""] = max(0, 1 - sum(totals.values()))
    leaves = class_probabilities[:-1].astype(float) + 1e-12
    for group in set(groups):
        leaves[groups == group] *= totals[group] / leaves[groups == group].sum()
    return taxonomy.select_method(leaves)

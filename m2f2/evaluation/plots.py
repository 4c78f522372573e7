"""The ROC curve and the reliability diagram."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from m2f2.evaluation.metrics.bootstrap import divide_or_nan
from m2f2.evaluation.metrics.detection import assign_bins, balance_classes
from m2f2.results import Array
from m2f2.utils.files import atomic_write


def plot_detection(p_fake: Array, is_fake: Array, path: Path) -> None:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    roc, reliability = figure.subplots(1, 2)
    roc.plot(*roc_curve(is_fake, p_fake)[:2])
    roc.set(title="ROC", xlabel="Real faces flagged", ylabel="Fake faces flagged")
    bin_weights = balance_classes(np.ones((1, len(p_fake))), is_fake).T * assign_bins(p_fake)
    reliability.plot(
        divide_or_nan(p_fake @ bin_weights, bin_weights.sum(axis=0)),
        divide_or_nan(is_fake @ bin_weights, bin_weights.sum(axis=0)),
        "o-",
    )
    reliability.set(title="Reliability, at even odds", xlabel="Stated probability", ylabel="Fraction that is fake")
    for axes in (roc, reliability):
        axes.plot([0, 1], [0, 1], ":", color="grey")
    with atomic_write(path) as temporary_path:
        figure.savefig(temporary_path, dpi=110)

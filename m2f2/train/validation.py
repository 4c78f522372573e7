"""Calibration and metrics from the validation records of a vision stage."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from m2f2.config.calibration import Calibration
from m2f2.config.training import TrainConfig
from m2f2.inference.calibration import compute_log_odds, fit_calibration
from m2f2.inference.decisions import classify_log_odds
from m2f2.train.stages.base import Record

MIN_RECALIBRATION_CLASS_COUNT = 500  # at a false-positive rate of 1%, this many reals give five false positives
_MASK_METRICS = ("iou_edits", "iou_others", "real_unmarked")


def update_calibration(
    initial: Calibration | None, records: Sequence[Record], config: TrainConfig
) -> Calibration | None:
    """Fit a new calibration, unless `records` is too small to replace `initial`."""
    is_fake = np.array([record["method"] != "real" for record in records], bool)
    smaller_class_count = min(is_fake.sum(), (~is_fake).sum())
    is_too_small = (
        initial and len(records) < initial.sample_count and smaller_class_count < MIN_RECALIBRATION_CLASS_COUNT
    )
    if is_too_small or smaller_class_count == 0:
        return initial
    scores = {name: np.array([record["scores"][name] for record in records]) for name in records[0]["scores"]}
    # Stored probes carry most of their model's verdict, so their components are rescaled instead of replaced.
    components = initial.components if initial and any(name.startswith("probe/") for name in scores) else ()
    return fit_calibration(scores, is_fake, [record["source"] for record in records], config, components)


def summarize_records(
    records: Sequence[Record], plain_count: int, calibrations: Mapping[str, Calibration | None]
) -> Record:
    """The first `plain_count` records are unaugmented. `score` is the AUC plus a quarter of the mean mask metric."""
    subsets, flags = defaultdict(list), defaultdict(list)
    for index, record in enumerate(records):
        if (calibration := calibrations[record["kind"]]) is None:
            continue
        log_odds, is_fake = float(compute_log_odds(record["scores"], calibration)), record["method"] != "real"
        names = ["plain", record["source"]] if index < plain_count else ["augmented"]
        for name in ("all", record["kind"], *names):
            subsets[name].append((is_fake, log_odds))
        flags[record["method"]].append(classify_log_odds(log_odds, calibration) == "fake")
    aucs = {
        f"auc_{name}": float(roc_auc_score(*zip(*pairs, strict=True)))
        for name, pairs in subsets.items()
        if len({is_fake for is_fake, _ in pairs}) == 2
    }
    masks = {
        name: float(np.mean(values)) for name in _MASK_METRICS if (values := [r[name] for r in records if name in r])
    }
    return {
        "score": aucs["auc_all"] + (float(np.mean(list(masks.values()))) / 4 if masks else 0),
        **aucs,
        **masks,
        "one_class": len({record["scores"]["detector"] > 0 for record in records}) == 1,
        "called_fake": {method: [sum(values), len(values)] for method, values in sorted(flags.items())},
    }


def describe_regressions(initial: Record, final: Record, known_methods: Sequence[str]) -> list[str]:
    """Compare the samples called fake before and after a fine-tune, and name the methods without validation data."""
    lines = []
    for method, (before, count) in initial["called_fake"].items():
        after = final["called_fake"][method][0]
        is_worse = after > before if method == "real" else after < before
        lines.append(f"{method}: {before} -> {after} of {count} validation samples called fake{' (worse)' * is_worse}")
    if unchecked := [method for method in known_methods if method not in initial["called_fake"]]:
        lines.append(f"Not checked, for lack of validation samples: {', '.join(unchecked)}.")
        lines.append("Add the corpus's manifest to --data to check and retain those methods.")
    return lines

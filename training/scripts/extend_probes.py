"""Add probes for generated faces and scenes to release 0.4.0's weights, on a CPU. The faces keep their thresholds.

python training/scripts/extend_probes.py INITIAL_MODEL CORPUS.csv OUT
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import torch
from scipy.special import expit

from m2f2.checkpoint.bundle import load_bundle
from m2f2.checkpoint.io import read_checkpoint, save_checkpoint
from m2f2.config.calibration import LinearComponent
from m2f2.config.profile import load_profile
from m2f2.datasets.cropping import Cropper
from m2f2.datasets.manifest import read_manifests
from m2f2.inference.calibration import compute_log_odds, fit_calibration
from m2f2.inference.decisions import classify_log_odds
from m2f2.train.probe_features import encode_rows

# By (kind, is_fake). The fakes are the generated ones.
TRAINING_COUNTS = {("face", False): 1250, ("face", True): 1150, ("scene", False): 550, ("scene", True): 500}
DRAW_COUNT = 2  # of TRAINING_COUNTS; more draws extend the selection, and reuse its cached features
VALIDATION_LIMITS = {"ffpp": 240, "fairface": 280, "whole-real": 100, "hub-generated": 40, "whole-generated": 40}
DEFAULT_VALIDATION_LIMIT = 18  # both are for each label of a source
FACE_AS_SCENE_COUNT = 100
# name: the kind of row, its node in `compact`'s taxonomy, the method that it reports, and its prior among fakes
PROBES = {
    "diffusion": ("face", "text-to-image", "diffusion", 0.3),
    "GAN": ("face", "GAN", "GAN", 0.06),
    "scene": ("scene", "text-to-image", "diffusion", 1.0),
}
RIDGE_PENALTY = 0.5
SCENE_FALSE_POSITIVE_RATE = 0.003  # what the faces leave of a budget of 1%
# The probes cover each family, so its one leaf takes the family's name.
RENAMED_LEAVES = {"SD3": "diffusion", "StyleGAN2": "GAN"}
profile = load_profile("compact")
cropper = Cropper(profile.model)


def select_training_rows(rows):
    rng, selected = np.random.default_rng(0), []
    eligible = [row for row in rows if row.split == "train" and row.is_fake == cropper.is_generated(row.method)]
    for key, count in DRAW_COUNT * list(TRAINING_COUNTS.items()):
        pool = [row for row in eligible if (row.kind, row.is_fake) == key]
        weights = np.array([row.weight for row in pool])
        selected += [pool[i] for i in rng.choice(len(pool), min(count, len(pool)), False, weights / weights.sum())]
    return list(dict.fromkeys(selected))


def select_validation_rows(rows):
    groups = defaultdict(list)
    for row in rows:
        if row.split == "val":
            groups[row.source, row.label].append(row)
    selected = [
        row
        for (source, _), members in groups.items()
        for row in Random(0).sample(members, min(len(members), VALIDATION_LIMITS.get(source, DEFAULT_VALIDATION_LIMIT)))
    ]
    # Every photo of a face is also judged as a scene.
    real_faces = [row for row in rows if (row.split, row.kind, row.label) == ("val", "face", "real")]
    return selected + [replace(row, kind="scene") for row in Random(0).sample(real_faces, FACE_AS_SCENE_COUNT)]


def select_examples(rows, kind, node):
    """Return the mask of the rows of `kind` that are real or under `node`, and the mask of those under `node`."""
    is_positive = np.array([node in (cropper.taxonomy.find_node(row.method) or ()) for row in rows])
    return np.array([row.kind == kind for row in rows]) & (is_positive | [not row.is_fake for row in rows]), is_positive


def fit_probe(training, kind, node):
    """Ridge regression on standardized features, in its dual form. Return the weight and the bias for `Probes`."""
    is_used, is_positive = select_examples(training.rows, kind, node)
    features, targets = training.features[is_used].reshape(is_used.sum(), -1).astype(np.float32), is_positive[is_used]
    mean, std = features.mean(axis=0), features.std(axis=0) + 1e-3
    features = (features - mean) / std
    kernel = features @ features.T / features.shape[1]
    weight = np.linalg.solve(kernel + RIDGE_PENALTY * np.eye(len(kernel)), targets - targets.mean()) @ features / std
    weight = weight.astype(np.float16).astype(np.float32)  # as it is stored
    return weight, targets.mean() - weight @ mean / len(weight)


def fit_component(rows, scores, name):
    kind, node, method, prior = PROBES[name]
    (is_used, is_positive), score_name = select_examples(rows, kind, node), f"probe/{name}"
    sources = [row.source for row, flag in zip(rows, is_used, strict=True) if flag]
    initial = LinearComponent(weights={score_name: 12}, bias=-6, method=method)
    (fitted,) = fit_calibration(
        {score_name: scores[score_name][is_used]}, is_positive[is_used], sources, profile.train, [initial]
    ).components
    return fitted.model_copy(update={"bias": fitted.bias + np.log(prior)})


def complete_calibration(calibration, rows, scores, kind):
    """Set the scene's upper threshold, and the error rates on every validation row of `kind`, whatever its method."""
    is_kind, is_fake = np.array([row.kind == kind for row in rows]), np.array([row.is_fake for row in rows])
    if kind == "scene":
        real_log_odds = compute_log_odds(scores, calibration)[is_kind & ~is_fake]
        threshold = float(expit(np.quantile(real_log_odds, 1 - SCENE_FALSE_POSITIVE_RATE)))
        calibration = calibration.model_copy(update={"fake_threshold": max(calibration.fake_threshold, threshold)})
    verdicts = np.array([classify_log_odds(value, calibration) for value in compute_log_odds(scores, calibration)])
    rates = {
        "false_positive_rate": float((verdicts[is_kind & ~is_fake] == "fake").mean()),
        "false_negative_rate": float((verdicts[is_kind & is_fake] == "real").mean()),
    }
    return calibration.model_copy(update=rates | {"sample_count": int(is_kind.sum())})


def rename_scores(scores):
    renames = {f"method/{old}": f"method/{new}" for old, new in RENAMED_LEAVES.items()}
    return {renames.get(name, name): value for name, value in scores.items()}


def extend_model(initial_directory, training, validation, output_directory):
    (config, tensors), scores = read_checkpoint(initial_directory), rename_scores(validation.scores)
    features, components = validation.features.reshape(len(validation.rows), -1).astype(np.float32), defaultdict(list)
    components["face"] = [
        component.model_copy(update={"weights": rename_scores(component.weights)})
        for component in config.calibration.components
        if component.method != "generated"
    ]
    for name, (kind, node, _, _) in PROBES.items():
        weight, bias = fit_probe(training, kind, node)
        tensors["probes.weight"] = torch.cat([tensors["probes.weight"].float(), torch.tensor(weight)[None]])
        tensors["probes.bias"] = torch.cat([tensors["probes.bias"], torch.tensor([bias], dtype=torch.float32)])
        scores[f"probe/{name}"] = features @ weight / len(weight) + bias
        components[kind].append(fit_component(validation.rows, scores, name))
    model = config.model.model_dump()
    model["probes"]["methods"] += tuple(PROBES)
    model["localizer"]["tree"] = [
        [RENAMED_LEAVES.get(node, node) for node in path] for path in model["localizer"]["tree"]
    ]
    face, scene = (
        complete_calibration(
            config.calibration.model_copy(update={"components": tuple(components[kind])}), validation.rows, scores, kind
        )
        for kind in ("face", "scene")
    )
    update = {"model": config.model.model_validate(model), "calibration": face, "scene_calibration": scene}
    save_checkpoint(output_directory, config.model_copy(update=update), tensors)
    return scores


def main(initial_directory, manifest, output_directory):
    bundle, rows = load_bundle(initial_directory, torch.device("cpu")), read_manifests([manifest])
    validation = encode_rows(bundle, select_validation_rows(rows))
    extend_model(initial_directory, encode_rows(bundle, select_training_rows(rows)), validation, output_directory)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

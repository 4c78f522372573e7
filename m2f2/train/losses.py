"""The losses of the detector and the localizer."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from m2f2.config.training import LossName
from m2f2.datasets.masks import IGNORE_LABEL
from m2f2.modeling.layers import resize_maps
from m2f2.modeling.outputs import DetectorOutput, LocalizerOutput, to_mask_logits
from m2f2.train.batch import VisionBatch

Losses = dict[LossName, Tensor]
# The papers' weights. Losses that the papers lack default to 0.
DEFAULT_LOSS_WEIGHTS: dict[LossName, float] = {"verdict": 1.0, "mask": 10.0, "class": 1.0, "score": 0.01}
MAX_PIXEL_WEIGHT = 4


def sum_weighted_losses(losses: Losses, weights: Mapping[LossName, float]) -> Tensor:
    return torch.stack([{**DEFAULT_LOSS_WEIGHTS, **weights}.get(name, 0) * loss for name, loss in losses.items()]).sum()


def compute_detector_losses(output: DetectorOutput, batch: VisionBatch, label_smoothing: float = 0.0) -> Losses:
    soft_labels = batch.is_fake * (1 - label_smoothing) + label_smoothing / 2
    losses: Losses = {"verdict": F.binary_cross_entropy_with_logits(output.logit.float(), soft_labels)}
    targets, coverage = downsample_labels(batch.labels, output.features[0].shape[-1])
    weights = compute_pixel_weights(targets, coverage)
    if output.attention_logits is not None:
        losses["attention"] = compute_pixel_loss(output.attention_logits, targets, weights)
    if output.dense_logits is not None:
        losses["dense"] = compute_pixel_loss(output.dense_logits, targets, weights)
    return losses


def compute_localizer_losses(output: LocalizerOutput, margin: Tensor, batch: VisionBatch) -> Losses:
    targets, coverage = downsample_labels(batch.labels, output.distance.shape[-1])
    weights = compute_pixel_weights(targets, coverage)
    logits = to_mask_logits(output.normalized_distance)
    patch_labels = downsample_labels(batch.labels, output.score_maps[0].shape[-1])
    levels = list(zip(output.class_logits, output.score_maps, batch.class_masks, strict=True))
    return {
        "mask": compute_margin_loss(output.distance / margin, targets, weights),
        "overlap": compute_pixel_loss(logits, targets, weights) + compute_dice_loss(logits, targets, coverage),
        "class": torch.stack([compute_class_loss(class_logits, mask) for class_logits, _, mask in levels]).sum(),
        "score": torch.stack([compute_score_map_loss(maps, mask, *patch_labels) for _, maps, mask in levels]).sum(),
    }


def downsample_labels(labels: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Return two B x 1 x `size` x `size` maps: the forged fraction of the supervised pixels, and their coverage."""
    coverage = resize_maps((labels != IGNORE_LABEL)[:, None].float(), size)
    return resize_maps((labels == 1)[:, None].float(), size) / coverage.clamp(min=1e-3), coverage


def compute_pixel_weights(targets: Tensor, coverage: Tensor) -> Tensor:
    """Weight forged pixels by the inverse square root of the forged area, up to MAX_PIXEL_WEIGHT."""
    forged_area = (targets * coverage).mean((1, 2, 3), keepdim=True)
    return coverage * (1 + targets * (forged_area.clamp(min=MAX_PIXEL_WEIGHT**-2).rsqrt() - 1))


def compute_pixel_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return _compute_weighted_mean(
        F.binary_cross_entropy_with_logits(logits.float(), targets, reduction="none"), weights
    )


def compute_margin_loss(distance_in_margins: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """HiFi-Net++ Eq. 6: pull real pixels to the center, and push forged pixels beyond the margin."""
    return _compute_weighted_mean(
        (1 - targets) * distance_in_margins + targets * (1 - distance_in_margins).relu(), weights
    )


def compute_dice_loss(logits: Tensor, targets: Tensor, coverage: Tensor) -> Tensor:
    """Average over the samples that have forged pixels."""
    predicted, forged = (logits.sigmoid() * coverage).flatten(1), (targets * coverage).flatten(1)
    losses = 1 - 2 * (predicted * targets.flatten(1)).sum(1) / (predicted + forged).sum(1).clamp(min=1)
    return _compute_weighted_mean(losses, forged.amax(1) > 0)


def compute_class_loss(logits: Tensor, class_mask: Tensor) -> Tensor:
    """Cross-entropy of the set of admissible classes, averaged over the samples that exclude some class."""
    return _compute_weighted_mean(_compute_set_cross_entropy(logits, class_mask), ~class_mask.all(1))


def compute_score_map_loss(score_maps: Tensor, class_mask: Tensor, targets: Tensor, coverage: Tensor) -> Tensor:
    """Classify each patch as one of the level's methods or as untouched, which is an extra class with logit 0."""
    is_forged = targets > 0.5
    admissible = torch.cat([class_mask[:, : score_maps.shape[1], None, None] & is_forged, ~is_forged], 1)
    losses = _compute_set_cross_entropy(F.pad(score_maps.float(), (0, 0, 0, 0, 0, 1)), admissible)
    return _compute_weighted_mean(losses, coverage[:, 0] > 0)


def _compute_set_cross_entropy(logits: Tensor, admissible: Tensor) -> Tensor:
    return logits.logsumexp(1) - logits.masked_fill(~admissible, -torch.inf).logsumexp(1)


def _compute_weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)

"""The outputs of the networks."""

from dataclasses import dataclass

from torch import Tensor

from m2f2.modeling.layers import resize_maps

MASK_THRESHOLD = 1.0  # a pixel is forged where its normalized distance exceeds this
DISTANCE_LOGIT_SCALE = 8


def to_mask_logits(normalized_distance: Tensor) -> Tensor:
    return DISTANCE_LOGIT_SCALE * (normalized_distance - MASK_THRESHOLD)


@dataclass(frozen=True)
class ImageTowerOutput:
    """Feature maps are B x C x G x G."""

    intermediate: list[Tensor]  # the three layers that the bridge reads
    last: Tensor
    visual: Tensor  # the layer that the language model reads
    aligned: Tensor  # the last layer in the joint image-text space
    pooled: Tensor  # B x C: the global embedding in that space


@dataclass(frozen=True)
class DetectorOutput:
    logit: Tensor  # B; positive for fake
    pooled: Tensor  # B x C: f0
    features: list[Tensor]  # the B x C x G x G map that f0 averages, then the encoder's two finer maps
    attention_logits: Tensor | None  # B x 1 x G x G: M_b
    dense_logits: Tensor | None  # B x 1 x G x G: per-patch forgery logits


@dataclass(frozen=True)
class LocalizerOutput:
    embedding: Tensor  # B x C x H x H
    distance: Tensor  # B x 1 x H x H: from the center of real pixels
    normalized_distance: Tensor  # `distance` divided by the localizer's decision radius
    class_logits: list[Tensor]  # B x classes for each taxonomy level; the last level ends with `real`
    score_maps: list[Tensor]  # B x nodes x G x G for each level

    def predict_mask(self, size: int) -> tuple[Tensor, Tensor]:
        """Return the boolean mask and each pixel's probability of being forged, both B x `size` x `size`."""
        logits = to_mask_logits(resize_maps(self.normalized_distance, size)[:, 0])
        return logits > 0, logits.sigmoid()


@dataclass(frozen=True)
class M2F2Output:
    tower: ImageTowerOutput
    detector: DetectorOutput
    localizer: LocalizerOutput | None

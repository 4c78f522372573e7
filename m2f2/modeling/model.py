"""The vision model: one image-tower pass feeds the detector and the localizer."""

import torch
from torch import Tensor, nn

from m2f2.config.model import ModelConfig
from m2f2.modeling.hifi_net.localizer import Localizer
from m2f2.modeling.m2f2_det.detector import Detector
from m2f2.modeling.m2f2_det.towers import ImageTower
from m2f2.modeling.outputs import M2F2Output
from m2f2.modeling.probes import Probes

PEAK_PIXEL_FRACTION = 0.02


class M2F2Model(nn.Module):
    """The explainer is a separate module, because detection does not need the language model."""

    def __init__(
        self,
        config: ModelConfig,
        tower: ImageTower,
        detector: Detector,
        localizer: Localizer | None = None,
        probes: Probes | None = None,
    ):
        super().__init__()
        self.config, self.tower, self.detector, self.localizer, self.probes = config, tower, detector, localizer, probes

    def forward(self, pixels: Tensor) -> M2F2Output:
        """`pixels` is B x 3 x S x S, RGB in 0..1."""
        tower_output = self.tower(pixels)
        detector_output = self.detector(pixels, tower_output)
        localizer_output = self.localizer(pixels, tower_output, detector_output.features) if self.localizer else None
        return M2F2Output(tower_output, detector_output, localizer_output)

    def compute_scores(self, output: M2F2Output) -> dict[str, Tensor]:
        """Return the named image-level scores that a calibration can weight. Each has shape B and is high for fakes."""
        scores = {"detector": output.detector.logit}
        if output.detector.dense_logits is not None:
            scores["dense"] = output.detector.dense_logits.mean((1, 2, 3))
        if self.localizer and output.localizer:
            leaf_logits = output.localizer.class_logits[-1]
            method_logits = leaf_logits[:, :-1] - leaf_logits[:, -1:]
            distances = output.localizer.normalized_distance.flatten(1)
            peak = distances.topk(max(1, int(PEAK_PIXEL_FRACTION * distances.shape[1]))).values.mean(1)
            scores["localizer"] = method_logits.logsumexp(1)
            scores["mask_peak"] = 4 * peak - 3
            scores["mask_contrast"] = peak - distances.median(1).values
            scores |= {
                f"method/{path[-1]}": method_logits[:, i] for i, path in enumerate(self.localizer.taxonomy.paths)
            }
        if self.probes:
            with torch.autocast(output.tower.last.device.type, enabled=False):
                probe_scores = self.probes(output.tower)
            scores |= {f"probe/{method}": probe_scores[:, i] for i, method in enumerate(self.probes.config.methods)}
        return {name: score.float() for name, score in scores.items()}

"""From a whole picture to its SceneEvidence."""

from dataclasses import dataclass

import cv2
import numpy as np

from m2f2.checkpoint.bundle import ModelBundle
from m2f2.config.calibration import Calibration
from m2f2.inference.attribution import attribute_method
from m2f2.inference.calibration import compute_log_odds, compute_method_posteriors
from m2f2.inference.decisions import classify_log_odds, to_probability
from m2f2.inference.predictor import CropOutputs
from m2f2.media.geometry import resize_to_square
from m2f2.media.quality import get_scene_rejection_reason
from m2f2.modeling.hifi_net.taxonomy import MethodTaxonomy
from m2f2.results import Array, Box, Pixels, SceneEvidence, is_generated

MIN_COMPONENT_AREA = 0.002  # as a fraction of the picture; smaller mask components are removed


@dataclass(frozen=True, eq=False)
class ResizedScene:
    pixels: Pixels  # S x S x RGB
    width: int  # of the original picture
    height: int
    rejection_reason: str | None = None


class ScenePredictor:
    def __init__(self, bundle: ModelBundle, calibration: Calibration):
        self.bundle, self.calibration = bundle, calibration
        taxonomy = MethodTaxonomy(bundle.config.localizer.tree if bundle.config.localizer else ())
        self.detects_edits = not all(is_generated(taxonomy.find_node(c.method or "")) for c in calibration.components)

    def resize_scene(self, image: Pixels) -> ResizedScene:
        pixels, (height, width) = resize_to_square(image, self.bundle.config.crop.size), image.shape[:2]
        return ResizedScene(pixels, width, height, get_scene_rejection_reason(pixels, width, height))

    def compute_log_odds(self, outputs: CropOutputs) -> float:
        return float(compute_log_odds(outputs.scores, self.calibration))

    def build_evidence(self, scene: ResizedScene, outputs: CropOutputs, subject_count: int = 1) -> SceneEvidence:
        log_odds, localizer = self.compute_log_odds(outputs), self.bundle.model.localizer
        verdict = (
            "inconclusive" if scene.rejection_reason else classify_log_odds(log_odds, self.calibration, subject_count)
        )
        method, mask, boxes = None, np.zeros(scene.pixels.shape[:2], bool), list[Box]()
        if verdict == "fake" and localizer and outputs.mask is not None and outputs.class_probabilities is not None:
            method = attribute_method(
                localizer.taxonomy,
                outputs.class_probabilities,
                compute_method_posteriors(outputs.scores, self.calibration),
            )
            mask = np.ones_like(mask) if method and is_generated(method.path) else outputs.mask
            mask, boxes = find_components(mask, scene.width, scene.height)
        confidence = np.zeros(mask.shape, np.float32) if outputs.confidence is None else outputs.confidence
        for array in (scene.pixels, mask, confidence, outputs.forgery):
            array.setflags(write=False)
        return SceneEvidence(
            verdict,
            to_probability(log_odds),
            method,
            tuple(boxes),
            scene.rejection_reason,
            scene.pixels,
            mask,
            confidence,
            outputs.forgery,
            detects_edits=self.detects_edits,
        )


def find_components(mask: Array, width: int, height: int) -> tuple[Array, list[Box]]:
    """Return `mask` without its small components, and their boxes in a `width` x `height` picture, largest first."""
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = statistics[:, cv2.CC_STAT_AREA]
    kept = sorted((i for i in range(1, count) if areas[i] >= MIN_COMPONENT_AREA * mask.size), key=lambda i: -areas[i])
    corners = np.c_[statistics[kept, :2], statistics[kept, :2] + statistics[kept, 2:4]]
    boxes = (corners * [width, height, width, height] / len(mask)).round().astype(int)
    return np.isin(labels, kept), [tuple(box) for box in boxes.tolist()]

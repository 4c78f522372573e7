"""From a detected face to its Evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from m2f2.checkpoint.bundle import ModelBundle
from m2f2.config.calibration import Calibration
from m2f2.inference.attribution import attribute_method
from m2f2.inference.calibration import compute_log_odds, compute_method_posteriors
from m2f2.inference.decisions import classify_log_odds, to_probability
from m2f2.inference.predictor import CropOutputs, predict_crops
from m2f2.media.alignment import crop_face, get_crop_landmarks, get_crop_matrix, measure_face_size
from m2f2.media.quality import MIN_FAKE_FACE_SIZE, get_rejection_reason
from m2f2.media.regions import FaceLayout
from m2f2.results import Evidence, Face, Features, Pixels, Region, is_generated


@dataclass(frozen=True, eq=False)
class AlignedFace:
    face: Face
    crop: Pixels
    rejection_reason: str | None = None


def get_verdict_rejection_reason(aligned: AlignedFace, log_odds: float) -> str | None:
    """A face that leans to fake must also reach MIN_FAKE_FACE_SIZE."""
    is_too_small = log_odds > 0 and measure_face_size(aligned.face.landmarks) < MIN_FAKE_FACE_SIZE
    return aligned.rejection_reason or ("too small" if is_too_small else None)


class FacePredictor:
    def __init__(self, bundle: ModelBundle, calibration: Calibration | None = None):
        calibration = calibration or bundle.calibration
        assert calibration is not None
        self.bundle, self.calibration, self.crop_config = bundle, calibration, bundle.config.crop

    def align_face(self, image: Pixels, face: Face) -> AlignedFace:
        return AlignedFace(face, crop_face(image, face.landmarks, self.crop_config), get_rejection_reason(image, face))

    def predict_faces(self, faces: Sequence[AlignedFace]) -> list[CropOutputs]:
        return predict_crops(self.bundle, [face.crop for face in faces])

    def compute_log_odds(self, outputs: CropOutputs) -> float:
        return float(compute_log_odds(outputs.scores, self.calibration))

    def build_evidence(
        self, aligned: AlignedFace, outputs: CropOutputs, subject_count: int = 1, log_odds: float | None = None
    ) -> Evidence:
        """`subject_count` is the number of subjects judged in the file. A track passes its aggregate `log_odds`."""
        log_odds = self.compute_log_odds(outputs) if log_odds is None else log_odds
        landmarks, localizer = aligned.face.landmarks, self.bundle.model.localizer
        reason = get_verdict_rejection_reason(aligned, log_odds)
        verdict = "inconclusive" if reason else classify_log_odds(log_odds, self.calibration, subject_count)
        mask = method = disagreement = None
        regions: tuple[Region, ...] = ()
        if localizer and outputs.mask is not None and outputs.class_probabilities is not None:
            size, face_scale = self.crop_config.size, self.crop_config.face_scale
            marked = FaceLayout(get_crop_landmarks(landmarks, face_scale), size, face_scale).find_marked_regions(
                outputs.mask
            )
            if verdict == "fake":
                posteriors = compute_method_posteriors(outputs.scores, self.calibration)
                method = attribute_method(localizer.taxonomy, outputs.class_probabilities, posteriors)
            if method and is_generated(method.path):
                mask = np.ones_like(outputs.mask)
            # For an inconclusive verdict, return a mask only if p_fake >= 0.5.
            elif marked and (verdict == "fake" or (verdict == "inconclusive" and log_odds >= 0 and not reason)):
                mask, regions = outputs.mask, marked
            else:
                mask = np.zeros_like(outputs.mask)
                if verdict == "fake":
                    disagreement = "score without mask"
                elif verdict == "real" and marked and outputs.class_probabilities[-1] < 0.5:
                    disagreement = "mask without score"
        crop_matrix = get_crop_matrix(landmarks, self.crop_config)
        for array in (aligned.crop, crop_matrix, mask, outputs.attention, outputs.confidence):
            if array is not None:
                array.setflags(write=False)
        return Evidence(
            verdict=verdict,
            p_fake=to_probability(log_odds),
            regions=regions,
            method=method,
            reason=reason,
            disagreement=disagreement,
            localized=mask is not None,
            face=aligned.face,
            crop=aligned.crop,
            crop_matrix=crop_matrix,
            attention=outputs.attention,
            mask=mask,
            confidence=outputs.confidence,
            features=Features(torch.from_numpy(outputs.visual), torch.from_numpy(outputs.forgery)),
        )

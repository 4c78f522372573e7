"""The annotations on one frame: face boxes, region boxes and the mask layer."""

from dataclasses import dataclass

import cv2
import numpy as np

from m2f2.config.calibration import Calibration
from m2f2.media.geometry import compose_transforms, transform_points, warp_image
from m2f2.media.regions import FaceLayout
from m2f2.reporting.overlays import draw_mask_layer, encode_data_url
from m2f2.results import REGIONS, Array, Evidence, Report

LAYER_SIZE = 900


@dataclass(frozen=True)
class FaceAnnotation:
    index: int
    verdict: str
    p_fake: float
    box: list[float]  # left, top, width and height, as percentages of the picture
    region_boxes: dict[str, list[float]]


def _get_evidence_at(face: Evidence, time: float) -> Evidence | None:
    """In a clip, only the suspect frames have masks and landmarks."""
    return dict(face.track.suspects).get(time) if face.track else face


def _to_percentages(points: Array, report: Report) -> list[float]:
    start, end = (100 * corner / [report.width, report.height] for corner in (points.min(axis=0), points.max(axis=0)))
    return np.r_[start, end - start].round(2).tolist()


def _locate_regions(evidence: Evidence, report: Report) -> dict[str, list[float]]:
    inverse = cv2.invertAffineTransform(evidence.crop_matrix)
    layout = FaceLayout.from_crop_matrix(evidence.face.landmarks, evidence.crop_matrix, len(evidence.crop))
    points = {name: np.argwhere(layout.draw_part(name))[:, ::-1] for name in REGIONS}
    return {name: _to_percentages(transform_points(p, inverse), report) for name, p in points.items() if p.size}


def annotate_faces(report: Report, time: float, calibration: Calibration) -> list[FaceAnnotation]:
    annotations = []
    for index, face in enumerate(report.faces):
        box, p_fake, verdict = face.box, face.p_fake, face.verdict
        if face.track:
            frames = {t: (b, p) for (t, p), b in zip(face.track.timeline, face.track.boxes, strict=True)}
            if time not in frames:
                continue
            box, p_fake = frames[time]
            # A frame can show that a fake track is untouched at this moment, but cannot accuse beyond the track.
            verdict = "real" if not face.reason and p_fake < calibration.real_threshold else verdict
        evidence = _get_evidence_at(face, time)
        regions = _locate_regions(evidence, report) if evidence else {}
        annotations.append(
            FaceAnnotation(index, verdict, p_fake, _to_percentages(np.reshape(box, (2, 2)), report), regions)
        )
    return annotations


def render_mask_layer(report: Report, time: float) -> str | None:
    """Return a transparent image of all masks in the frame at `time` as a data URL, or None if nothing is marked."""
    scale = LAYER_SIZE / max(report.width, report.height)
    size = (max(1, round(report.width * scale)), max(1, round(report.height * scale)))
    layers = []  # [mask, confidence] at the layer's size
    for evidence in filter(None, (_get_evidence_at(face, time) for face in report.faces)):
        if evidence.mask is not None and evidence.confidence is not None and evidence.mask.any():
            matrix = compose_transforms(np.eye(2, 3) * scale, cv2.invertAffineTransform(evidence.crop_matrix))
            layers.append(
                [
                    warp_image(a.astype(np.float32), matrix, size, cv2.BORDER_CONSTANT)
                    for a in (evidence.mask, evidence.confidence)
                ]
            )
    if report.scene and report.scene.mask.any() and report.scene.time in (None, time):
        layers.append([cv2.resize(a.astype(np.float32), size) for a in (report.scene.mask, report.scene.confidence)])
    if not layers:
        return None
    mask, confidence = np.max(layers, axis=0)
    return encode_data_url(draw_mask_layer(mask > 0.5, confidence))

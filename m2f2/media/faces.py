"""Face and landmark detection with MTCNN, over several scales and orientations."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from facenet_pytorch import MTCNN

from m2f2.errors import InputError
from m2f2.media.alignment import MIRRORED_LANDMARK_ORDER
from m2f2.media.geometry import compose_transforms, get_scale, transform_points, warp_image
from m2f2.results import Array, Face, Pixels

MAX_FACE_COUNT = 100
MIN_BOX_SIZE = 24  # pixels, in a search window
WINDOW_SIZE = 960  # the longer side of a search window
TILE_OVERLAP = 160  # exceeds the faces that a search at a quarter of the scale can miss
FINEST_SCALE = 0.4  # finds a 60-pixel face, which is about the smallest that can be called fake
ROTATED_WINDOW_SIZE = 480
PADDING_FRACTION = 0.2  # of the shorter side; MTCNN misses a face that fills the image
MIN_CONFIDENCE = 0.9
MIN_SECONDARY_CONFIDENCE = 0.98  # for tiles and rotations, which multiply the chances of a false detection
UPRIGHT_CONFIDENCE = 0.995  # MTCNN also fires on an upside-down face, but below this confidence
_QUARTER_TURN = np.array([[0, -1], [1, 0]])


class _Detection(NamedTuple):
    face: Face
    confidence: float


@cache
def _load_mtcnn() -> Any:
    with torch.random.fork_rng(devices=[]):
        return MTCNN(min_face_size=MIN_BOX_SIZE).eval()


def _list_scales(width: int, height: int, use_tiles: bool) -> list[float]:
    scales = [min(1.0, WINDOW_SIZE / max(width, height))]
    while use_tiles and scales[-1] < 0.8 * FINEST_SCALE:
        scales.append(min(FINEST_SCALE, 4 * scales[-1]))
    return scales


def get_min_detectable_size(width: int, height: int, use_tiles: bool = True) -> int:
    return round(MIN_BOX_SIZE / _list_scales(width, height, use_tiles)[-1])


def detect_faces(image: Pixels, use_tiles: bool = True) -> list[Face]:
    """Return all faces in `image`, largest first.

    With `use_tiles`, a large image is also searched at finer scales. If no confident upright face is found, the other
    three orientations are searched.
    """
    height, width = image.shape[:2]
    coarse_scale, *fine_scales = _list_scales(width, height, use_tiles)
    detections = _search_whole_image(image, coarse_scale, quarter_turns=0)
    for scale in fine_scales:
        detections = _suppress_overlaps(detections + sorted(_search_tiles(image, scale), key=lambda d: -d.face.area))
        _check_face_count(detections)
    if max((detection.confidence for detection in detections), default=0) < UPRIGHT_CONFIDENCE:
        scale = min(1.0, ROTATED_WINDOW_SIZE / max(width, height))
        rotated = [
            d
            for turns in (1, 2, 3)
            for d in _search_whole_image(image, scale, turns)
            if d.confidence >= UPRIGHT_CONFIDENCE
        ]
        detections = (
            _suppress_overlaps(sorted(rotated, key=lambda d: -d.confidence) + detections) if rotated else detections
        )
    _check_face_count(detections)
    return sorted((detection.face for detection in detections), key=lambda face: -face.area)


def _check_face_count(detections: list[_Detection]) -> None:
    if len(detections) > MAX_FACE_COUNT:
        raise InputError(f"more than {MAX_FACE_COUNT} faces; crop the picture to the people of interest")


def _search_whole_image(image: Pixels, scale: float, quarter_turns: int) -> list[_Detection]:
    rotation = np.linalg.matrix_power(_QUARTER_TURN, quarter_turns)
    extent = rotation @ image.shape[1::-1] * scale
    if np.abs(extent).min() < MIN_BOX_SIZE:
        return []
    matrix, (width, height) = np.c_[rotation * scale, (-extent).clip(0)], np.abs(extent).round().astype(int).tolist()
    return _search_window(image, matrix, (width, height), padding=round(PADDING_FRACTION * np.abs(extent).min()))


def _search_tiles(image: Pixels, scale: float) -> Iterator[_Detection]:
    width, height = (round(side * scale) for side in image.shape[1::-1])
    if min(width, height) < MIN_BOX_SIZE:
        return
    offsets = (range(0, max(1, side - TILE_OVERLAP), WINDOW_SIZE - TILE_OVERLAP) for side in (width, height))
    for x, y in product(*offsets):
        size = (min(WINDOW_SIZE, width - x), min(WINDOW_SIZE, height - y))
        detections = _search_window(image, np.c_[np.eye(2) * scale, [-x, -y]], size, padding=0)
        yield from (detection for detection in detections if detection.confidence >= MIN_SECONDARY_CONFIDENCE)


def _search_window(image: Pixels, matrix: Array, size: tuple[int, int], padding: int) -> list[_Detection]:
    """Search the window of `size` that `matrix` maps `image` to. The results are in image coordinates."""
    window = cv2.copyMakeBorder(warp_image(image, matrix, size), *[padding] * 4, cv2.BORDER_CONSTANT)
    with torch.inference_mode(), torch.autocast("cpu", enabled=False):
        window_boxes, confidences = _load_mtcnn().detect(window)
        if window_boxes is None:
            return []
        corners = transform_points(
            window_boxes.astype(float).reshape(-1, 2, 2) - padding, cv2.invertAffineTransform(matrix)
        )
        boxes = np.sort(corners, axis=1).reshape(-1, 4)
        landmarks, refined_confidences = _refine_landmarks(image, boxes, matrix[:, :2] / get_scale(matrix))
    confidences = np.maximum(confidences.astype(float), refined_confidences)
    boxes = boxes.round().clip(0, image.shape[1::-1] * 2).astype(int)
    detections = [
        _Detection(Face(tuple(b.tolist()), p), c) for b, p, c in zip(boxes, landmarks, confidences, strict=True)
    ]
    return [detection for detection in detections if detection.confidence >= MIN_CONFIDENCE and detection.face.area]


def _refine_landmarks(image: Pixels, boxes: Array, rotation: Array) -> tuple[Array, Array]:
    """Average O-Net's landmarks and confidence over each full-resolution box and its mirror image."""
    sizes, centers = (boxes[:, 2:] - boxes[:, :2]).max(axis=1), (boxes[:, :2] + boxes[:, 2:]) / 2
    matrices = [
        compose_transforms(np.c_[rotation * 48 / size, [24, 24]], np.c_[np.eye(2), -center])
        for center, size in zip(centers, sizes, strict=True)
    ]
    patches = torch.from_numpy(np.stack([warp_image(image, m, (48, 48)) for m in matrices])).permute(0, 3, 1, 2)
    _, points, scores = _load_mtcnn().onet((torch.cat([patches, patches.flip(3)]) - 127.5) / 128)
    original, mirrored = points.view(2, -1, 2, 5).transpose(2, 3).numpy()
    unmirrored = mirrored[:, MIRRORED_LANDMARK_ORDER] * [-1, 1] + [1, 0]
    offsets = ((original + unmirrored) / 2 - 0.5) @ rotation
    return centers[:, None] + sizes[:, None, None] * offsets, scores[:, 1].view(2, -1).mean(0).numpy()


def _suppress_overlaps(detections: list[_Detection]) -> list[_Detection]:
    """Drop a detection if its intersection with an earlier one exceeds half of the smaller box."""

    def is_overlapping(first: Face, second: Face) -> bool:
        extent = np.minimum(first.box[2:], second.box[2:]) - np.maximum(first.box[:2], second.box[:2])
        return bool(extent.clip(0).prod() > min(first.area, second.area) / 2)

    kept: list[_Detection] = []
    for detection in detections:
        if not any(is_overlapping(detection.face, other.face) for other in kept):
            kept.append(detection)
    return kept

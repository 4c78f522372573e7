"""The face crop that training and inference share, and its inverse."""

import cv2
import numpy as np

from m2f2.config.model import CropConfig
from m2f2.media.geometry import estimate_similarity, get_scale, transform_points, warp_image
from m2f2.results import Array

# Landmark positions as fractions of a brow-to-chin crop, which is the crop with face_scale=1.
TEMPLATE = np.array([[0.29, 0.375], [0.71, 0.375], [0.5, 0.61], [0.335, 0.835], [0.665, 0.835]])
MIRRORED_LANDMARK_ORDER = [1, 0, 2, 4, 3]
_SCALING_CENTER = np.array([0.5, 0.46])  # the point of TEMPLATE that face_scale leaves fixed


def to_crop_coordinates(points: Array, face_scale: float) -> Array:
    """Map fractions of the brow-to-chin crop to fractions of a crop with `face_scale`."""
    return points * face_scale + _SCALING_CENTER * (1 - face_scale)


def get_crop_matrix(landmarks: Array, config: CropConfig) -> Array:
    return estimate_similarity(landmarks, to_crop_coordinates(TEMPLATE, config.face_scale) * config.size)


def measure_face_size(landmarks: Array) -> float:
    """Return the side of the brow-to-chin crop, in the units of `landmarks`."""
    return 1 / get_scale(estimate_similarity(landmarks, TEMPLATE))


def crop_face(image: Array, landmarks: Array, config: CropConfig) -> Array:
    border = cv2.BORDER_CONSTANT if config.padding == "black" else cv2.BORDER_REPLICATE
    return warp_image(image, get_crop_matrix(landmarks, config), (config.size, config.size), border)


def get_crop_landmarks(landmarks: Array, face_scale: float = 1.0) -> Array:
    """Return `landmarks` in their own crop, as fractions of its side."""
    return to_crop_coordinates(transform_points(landmarks, estimate_similarity(landmarks, TEMPLATE)), face_scale)


def uncrop_mask(mask: Array, crop_matrix: Array, width: int, height: int) -> Array:
    """Map a crop's boolean `mask` to a `height` x `width` uint8 image with values 0 and 255."""
    inverse = cv2.invertAffineTransform(crop_matrix)
    interpolated = warp_image(mask.astype(np.uint8) * 255, inverse, (width, height), cv2.BORDER_CONSTANT)
    return cv2.threshold(interpolated, 127, 255, cv2.THRESH_BINARY)[1]

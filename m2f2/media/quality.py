"""Quality checks that make a face or a scene inconclusive."""

import cv2
import numpy as np

from m2f2.config.model import CropConfig
from m2f2.media.alignment import crop_face, get_crop_landmarks, get_crop_matrix, measure_face_size
from m2f2.media.geometry import resize_to_square, transform_points
from m2f2.media.regions import FaceLayout
from m2f2.results import Face, Pixels

MIN_FACE_SIZE = 36  # brow to chin, in image pixels
MIN_FAKE_FACE_SIZE = 58  # upscaling a smaller face leaves artifacts that resemble a forgery's
MIN_SCENE_SIZE = 128  # shorter side, in pixels
MAX_FLAT_FRACTION = 0.7  # of pixels that equal their neighbors; text, drawings and blank pages exceed it
MIN_SHARPNESS = 0.19
MIN_EYE_DISTANCE = 0.24  # as a fraction of the face size; 0.42 in a frontal view
MIN_VISIBLE_FRACTION = 0.9
_QUALITY_CROP = CropConfig(size=144)  # fixed, so that the checks do not depend on the model


def measure_sharpness(image: Pixels, face: Face) -> float:
    """Return the ratio of high-frequency to mid-frequency contrast in the inner face."""
    crop = crop_face(image, face.landmarks, _QUALITY_CROP)
    gray = resize_to_square(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), 96).astype(np.float32)
    fine, coarse = ((gray - cv2.GaussianBlur(gray, (0, 0), sigma))[16:-8, 20:-20].std() for sigma in (1.5, 6))
    return float(fine / (coarse + 0.5))


def measure_visible_fraction(image: Pixels, face: Face) -> float:
    """Return the fraction of the inner face that lies inside `image`."""
    inner_face = FaceLayout(get_crop_landmarks(face.landmarks), _QUALITY_CROP.size).draw_oval(0.85)
    inverse = cv2.invertAffineTransform(get_crop_matrix(face.landmarks, _QUALITY_CROP))
    points = transform_points(np.argwhere(inner_face)[::7, ::-1], inverse)
    return float(((points >= 0) & (points <= image.shape[1::-1])).all(axis=1).mean())


def get_rejection_reason(image: Pixels, face: Face) -> str | None:
    if measure_face_size(face.landmarks) < MIN_FACE_SIZE:
        return "too small"
    if measure_visible_fraction(image, face) < MIN_VISIBLE_FRACTION:
        return "cut off too much"
    left_eye_x, right_eye_x = get_crop_landmarks(face.landmarks)[:2, 0]
    if right_eye_x - left_eye_x < MIN_EYE_DISTANCE:
        return "turned too far away"
    return "too blurred" if measure_sharpness(image, face) < MIN_SHARPNESS else None


def get_scene_rejection_reason(resized: Pixels, width: int, height: int) -> str | None:
    """`resized` is the `width` x `height` picture, resized to a square."""
    if min(width, height) < MIN_SCENE_SIZE:
        return "too small"
    gradient = cv2.morphologyEx(
        cv2.cvtColor(resized, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)
    )
    return "too unlike a photograph" if (gradient == 0).mean() > MAX_FLAT_FRACTION else None

"""Masks from the difference between a fake and the real picture that it was made from."""

import cv2
import numpy as np

from m2f2.config.model import CropConfig
from m2f2.media.alignment import get_crop_landmarks, get_crop_matrix
from m2f2.media.geometry import warp_image
from m2f2.media.regions import draw_ellipse
from m2f2.results import Array, Face, Pixels

DIFFERENCE_CROP = CropConfig(size=128)  # the masks are in this crop of the fake
MAX_BACKGROUND_DIFFERENCE = 3.0  # 75th percentile outside the face, in 8-bit levels


def compute_difference_mask(fake: Pixels, fake_face: Face, real: Pixels, real_face: Face) -> Array | None:
    """Return where `fake` differs from `real`, or None if they also differ outside the face."""
    margin = DIFFERENCE_CROP.size // 8
    size = (DIFFERENCE_CROP.size + 2 * margin,) * 2
    fake_matrix, real_matrix = (
        get_crop_matrix(f.landmarks, DIFFERENCE_CROP) + np.array([0, 0, margin]) for f in (fake_face, real_face)
    )
    center = (get_crop_landmarks(fake_face.landmarks).mean(axis=0) * DIFFERENCE_CROP.size + margin) / size[0]
    inner = draw_ellipse(size[0], center, (0.37, 0.43))
    target = warp_image(fake, fake_matrix, size).astype(np.float32)
    is_valid = _get_valid_pixels(fake, fake_matrix, size)
    try:
        # The landmarks initialize the registration. A forgery changes most pixels little, so all pixels are used.
        _, motion = cv2.findTransformECC(
            target.mean(axis=2),
            warp_image(real, real_matrix, size).mean(axis=2, dtype=np.float32),
            np.eye(2, 3, dtype=np.float32),
            cv2.MOTION_AFFINE,
            (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4),
            (is_valid & _get_valid_pixels(real, real_matrix, size)).astype(np.uint8),
            3,
        )
    except cv2.error:
        return None
    registered = cv2.invertAffineTransform(motion) @ np.r_[real_matrix, [[0, 0, 1]]]
    is_valid &= _get_valid_pixels(real, registered, size)
    difference = cv2.GaussianBlur(
        np.abs(target - warp_image(real, registered, size)).mean(axis=2) * is_valid, (0, 0), 3
    )
    outside = difference[is_valid & ~inner]
    if outside.size < 0.05 * is_valid.size or (noise := np.percentile(outside, 75)) > MAX_BACKGROUND_DIFFERENCE:
        return None
    is_changed = ((difference > max(1.5 * noise, 2.5)) & inner).astype(np.uint8)
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (DIFFERENCE_CROP.size // 8 + 1,) * 2)
    is_changed = cv2.morphologyEx(cv2.morphologyEx(is_changed, cv2.MORPH_CLOSE, kernel), cv2.MORPH_OPEN, kernel)
    mask = is_changed[margin:-margin, margin:-margin].astype(bool)
    return mask if mask.mean() > 0.03 else None


def _get_valid_pixels(image: Pixels, matrix: Array, size: tuple[int, int]) -> Array:
    """Return the mask of the target pixels that lie inside `image`."""
    return warp_image(np.full(image.shape[:2], 255, np.uint8), matrix, size, cv2.BORDER_CONSTANT) > 250

"""Affine transforms and resampling.

Coordinates are continuous: pixel (0, 0) covers 0..1 on both axes. A matrix is 2 x 3 and maps source to target.
"""

import cv2
import numpy as np

from m2f2.results import Array


def transform_points(points: Array, matrix: Array) -> Array:
    return points @ matrix[:, :2].T + matrix[:, 2]


def compose_transforms(second: Array, first: Array) -> Array:
    return second @ np.r_[first, [[0, 0, 1]]]


def get_scale(matrix: Array) -> float:
    return float(np.hypot(matrix[0, 0], matrix[1, 0]))


def estimate_similarity(source_points: Array, target_points: Array) -> Array:
    """Return the least-squares rotation, scale and translation between two N x 2 point sets."""
    source, target = source_points @ [1, 1j], target_points @ [1, 1j]
    centered = source - source.mean()
    rotation = np.vdot(centered, target - target.mean()) / np.vdot(centered, centered)
    shift = target.mean() - rotation * source.mean()
    return np.array([[rotation.real, -rotation.imag, shift.real], [rotation.imag, rotation.real, shift.imag]])


def warp_image(image: Array, matrix: Array, size: tuple[int, int], border: int = cv2.BORDER_REPLICATE) -> Array:
    """Resample `image` to `size` (width, height) with anti-aliasing. Only the source window in use is read."""
    width, height = size
    target_corners = np.array([[0, 0], [width, 0], [0, height], [width, height]])
    corners = transform_points(target_corners, cv2.invertAffineTransform(matrix))
    scale, extent = get_scale(matrix), np.array(image.shape[1::-1])
    kernel_radius = 3 / min(scale, 1)
    start = np.floor(corners.min(axis=0) - kernel_radius).clip(0, extent - 1).astype(int)
    end = np.ceil(corners.max(axis=0) + kernel_radius).clip(start + 1, extent).astype(int)
    window = image[start[1] : end[1], start[0] : end[0]]
    step = max(1, int(1 / scale))
    if step > 1 and min(window.shape[:2]) >= step:
        # An integer factor takes OpenCV's fast area-averaging path.
        rows, columns = window.shape[0] // step, window.shape[1] // step
        window = cv2.resize(window[: rows * step, : columns * step], (columns, rows), interpolation=cv2.INTER_AREA)
    else:
        step = 1
    if (residual_factor := 1 / (scale * step)) > 1.05:
        window = cv2.GaussianBlur(window, (0, 0), 0.4 * np.sqrt(min(residual_factor, 2) ** 2 - 1))
    # OpenCV has integer coordinates at pixel centers.
    window_matrix = np.c_[matrix[:, :2] * step, transform_points(start + step / 2, matrix) - 0.5]
    return cv2.warpAffine(window, window_matrix, size, flags=cv2.INTER_CUBIC, borderMode=border)


def resize_to_square(image: Array, size: int) -> Array:
    interpolation = cv2.INTER_AREA if size < min(image.shape[:2]) else cv2.INTER_CUBIC
    return cv2.resize(image, (size, size), interpolation=interpolation)


def resize_mask(mask: Array, size: int) -> Array:
    """Resize a boolean mask to `size` x `size`."""
    return resize_to_square(mask.astype(np.float32), size) > 0.5


def warp_labels(labels: Array, matrix: Array, size: int) -> Array:
    """Resample a uint8 label image to `size` x `size` by nearest neighbor. Pixels outside of it become 0."""
    centered_matrix = np.c_[matrix[:, :2], transform_points(np.array([0.5, 0.5]), matrix) - 0.5]
    return cv2.warpAffine(labels, centered_matrix, (size, size), flags=cv2.INTER_NEAREST)


def resize_with_padding(image: Array, width: int, height: int) -> Array:
    """Fit `image` into `width` x `height` at its own aspect ratio, with black padding on the right and the bottom."""
    if image.shape[:2] == (height, width):
        return image
    scale = min(width / image.shape[1], height / image.shape[0])
    return warp_image(image, np.eye(2, 3) * scale, (width, height), cv2.BORDER_CONSTANT)


def downscale_image(image: Array, max_size: int) -> Array:
    scale = max_size / max(image.shape[:2])
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    return warp_image(image, np.eye(2, 3) * scale, size) if scale < 1 else image

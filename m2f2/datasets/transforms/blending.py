"""Compositing operations for synthetic forgeries. Images are square; masks are boolean."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from m2f2.datasets.transforms.augmentation import apply_tone_curves
from m2f2.media.geometry import resize_to_square
from m2f2.results import Array, Pixels


@dataclass(frozen=True, eq=False)
class Forgery:
    pixels: Pixels
    mask: Array
    method: str


@cache
def _get_pixel_grid(size: int) -> Array:
    return np.stack(np.meshgrid(*[np.arange(size, dtype=np.float32)] * 2), axis=2)


def apply_elastic_warp(image: Array, sigma: float, rng: Generator) -> Array:
    """Displace pixels by a smooth random field with a standard deviation of `sigma` pixels."""
    displacement = resize_to_square(rng.normal(0, sigma, (7, 7, 2)).astype(np.float32), len(image))
    return cv2.remap(
        image, _get_pixel_grid(len(image)) + displacement, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def get_mask_center(mask: Array) -> Array:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([x + width / 2, y + height / 2])


def apply_similarity(
    image: Array, center: Array, shift: Array, scale: float, angle: float, border: int = cv2.BORDER_REFLECT
) -> Array:
    matrix = cv2.getRotationMatrix2D(center.tolist(), angle, scale)
    matrix[:, 2] += shift
    return cv2.warpAffine(image, matrix, image.shape[:2], borderMode=border)


def match_color(source: Pixels, target: Pixels, mask: Array, rng: Generator) -> Pixels:
    """Match the mean of `source` to that of `target` inside `mask`, and partly its standard deviation."""
    source_mean, source_std = np.squeeze(cv2.meanStdDev(source, mask=mask.view(np.uint8)))
    target_mean, target_std = np.squeeze(cv2.meanStdDev(target, mask=mask.view(np.uint8)))
    gain = ((target_std + 1) / (source_std + 1)) ** rng.random()
    return apply_tone_curves(source, (np.arange(256)[:, None] - source_mean) * gain + target_mean + rng.normal(0, 2))


def match_low_frequencies(source: Pixels, target: Pixels, rng: Generator) -> Pixels:
    residual = resize_to_square(cv2.subtract(target, source, dtype=cv2.CV_32F), int(rng.integers(8, 25)))
    return cv2.add(source, resize_to_square(residual, len(source)), dtype=cv2.CV_8U)


def inpaint_region(image: Pixels, mask: Array, rng: Generator) -> Pixels:
    size = min(96, len(image))  # inpainting at full resolution would dominate the data loader's time
    small_mask = cv2.dilate(cv2.resize(mask.view(np.uint8), (size, size)), None)
    algorithm = int(rng.choice([cv2.INPAINT_TELEA, cv2.INPAINT_NS]))
    return resize_to_square(cv2.inpaint(resize_to_square(image, size), small_mask, 2, algorithm), len(image))


def blend_alpha(source: Pixels, target: Pixels, mask: Array, feather_sigma: float, rng: Generator) -> Pixels:
    alpha = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), feather_sigma) * min(1.0, rng.uniform(0.75, 1.8))
    return cv2.blendLinear(source, target, alpha, 1 - alpha)


def blend_poisson(source: Pixels, target: Pixels, mask: Array) -> Pixels:
    # seamlessClone clears the mask's outer pixels and erodes it by 3, so the inputs are padded and the mask is dilated.
    padding = 6
    padded_source, padded_target = (
        cv2.copyMakeBorder(i, *[padding] * 4, cv2.BORDER_REPLICATE) for i in (source, target)
    )
    dilated = cv2.dilate(np.pad(mask, padding).astype(np.uint8) * 255, np.ones((7, 7), np.uint8))
    center = get_mask_center(dilated).astype(int).tolist()
    cloned = cv2.seamlessClone(padded_source, padded_target, dilated, center, cv2.NORMAL_CLONE)
    alpha = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1)
    return cv2.blendLinear(cloned[padding:-padding, padding:-padding].copy(), target, alpha, 1 - alpha)

"""Synthetic splices, copy-moves and inpainting for whole pictures, and a screenshot augmentation."""

import cv2
import numpy as np
from numpy.random import Generator

from m2f2.datasets.transforms import blending
from m2f2.datasets.transforms.augmentation import draw_random_text
from m2f2.datasets.transforms.blending import Forgery
from m2f2.media.regions import draw_ellipse
from m2f2.results import Array, Pixels


def sample_blob_mask(size: int, rng: Generator) -> Array:
    ellipse = draw_ellipse(size, rng.uniform(0.3, 0.7, 2), rng.uniform(0.1, 0.3, 2), rng.uniform(0, 180))
    return blending.apply_elastic_warp(ellipse.view(np.uint8), 0.03 * size, rng).astype(bool)


def forge_scene(image: Pixels, donor: Pixels, object_mask: Array, rng: Generator) -> Forgery:
    """`object_mask` outlines an object of `donor`. It is moved to a random position, and defines the forged region."""
    size, center = len(image), blending.get_mask_center(object_mask)
    scale = float(np.clip(np.sqrt(rng.uniform(0.02, 0.25) / max(object_mask.mean(), 1e-3)), 0.4, 1.6))
    placement = (center, rng.uniform(0.25, 0.75, 2) * size - center, scale, rng.normal(0, 5))
    mask = blending.apply_similarity(object_mask.view(np.uint8), *placement, cv2.BORDER_CONSTANT).astype(bool)
    if mask.mean() < 0.005:
        mask = sample_blob_mask(size, rng)
    method = str(rng.choice(["splice", "copy-move", "inpainting"], p=[0.7, 0.15, 0.15]))
    if method == "splice":
        source = blending.apply_similarity(donor, *placement)
        if rng.random() < 0.5:
            source = cv2.addWeighted(source, 0.6, blending.match_color(source, image, mask, rng), 0.4, 0)
    elif method == "copy-move":
        shift = rng.choice([-1, 1], 2) * rng.uniform(0.08, 0.3, 2) * size
        source = blending.apply_similarity(image, blending.get_mask_center(mask), shift, rng.uniform(0.9, 1.2), 0)
    else:
        source = blending.inpaint_region(image, mask, rng)
    return Forgery(blending.blend_alpha(source, image, mask, size * rng.uniform(0.0015, 0.007), rng), mask, method)


def embed_in_page(image: Pixels, labels: Array, rng: Generator) -> tuple[Pixels, Array]:
    """Downscale `image` and `labels` onto a flat background, with lines of text as in a screenshot or without."""
    size = len(image)
    background = np.full(3, rng.choice([255, 245, 0, 24])) if rng.random() < 0.8 else rng.integers(0, 256, 3)
    page, page_labels = np.full_like(image, background), np.zeros_like(labels)
    for row in np.arange(0.04, 1, rng.uniform(0.04, 0.16)) if rng.random() < 0.7 else ():
        origin = np.array([rng.uniform(0.02, 0.15), row]) * size
        draw_random_text(page, origin, size * rng.uniform(0.001, 0.0018), np.full(3, rng.integers(60, 190)), rng)
    width, height = (rng.uniform(0.5, 1.1, 2).clip(max=1) * size).astype(int).tolist()
    x, y = rng.integers(size - width + 1), rng.integers(size - height + 1)
    page[y : y + height, x : x + width] = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    page_labels[y : y + height, x : x + width] = cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST)
    return page, page_labels

"""Synthetic face forgeries with exact masks: self-blends, cross-blends, inpainting and copy-move."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from m2f2.datasets.transforms import blending
from m2f2.datasets.transforms.augmentation import apply_tone_curves, mirror_image, sharpen_image
from m2f2.datasets.transforms.blending import Forgery
from m2f2.media.alignment import MIRRORED_LANDMARK_ORDER, to_crop_coordinates
from m2f2.media.geometry import resize_to_square
from m2f2.media.regions import FaceLayout, draw_ellipse
from m2f2.results import Array, Pixels

PART_PROBABILITIES = {
    "eyes": 0.13,
    "eyebrows": 0.07,
    "nose": 0.11,
    "mouth": 0.15,
    "skin": 0.09,
    "face": 0.41,
    "head": 0.04,
}
MIN_MEAN_CHANGE = 4.0  # in 8-bit levels inside the mask; training on fainter edits causes false positives
_METHODS = ("self-blend", "cross-blend", "inpainting", "copy-move")
_METHOD_PROBABILITIES = {"face": (0.6, 0.4, 0, 0), "head": (0, 1, 0, 0), "skin": (0.25, 0.4, 0.2, 0.15)}
_PART_METHOD_PROBABILITIES = (0.27, 0.63, 0.05, 0.05)
_PART_LANDMARKS = {"eyes": [0, 1], "eyebrows": [0, 1], "nose": [2], "mouth": [3, 4]}
_SKIN_CENTERS = np.array([[0.24, 0.64], [0.76, 0.64], [0.5, 0.13], [0.5, 1.02]])  # cheeks, forehead, chin


@dataclass(frozen=True, eq=False)
class FaceCrop:
    pixels: Pixels
    layout: FaceLayout


def forge_face(
    face: FaceCrop, load_donor: Callable[[], FaceCrop], part: str, rng: Generator, fixed_method: str | None = None
) -> Forgery:
    """Edit `part`, a key of PART_PROBABILITIES, by `fixed_method` or a random one. A faint edit is resampled."""
    for _ in range(6):
        mask = sample_part_mask(face.layout, part, rng)
        method = fixed_method or str(
            rng.choice(_METHODS, p=_METHOD_PROBABILITIES.get(part, _PART_METHOD_PROBABILITIES))
        )
        source = _create_source(face, load_donor, part, method, mask, rng)
        max_feather = {"face": 0.045, "head": 0.015}.get(part, 0.02)
        feather_sigma = face.layout.size * face.layout.face_scale * rng.uniform(0.004, max_feather)
        pixels = blending.blend_alpha(source, face.pixels, mask, feather_sigma, rng)
        if np.mean(cv2.mean(cv2.absdiff(pixels, face.pixels), mask.view(np.uint8))[:3]) >= MIN_MEAN_CHANGE:
            break
    return Forgery(pixels, mask, method)


def paste_part_seamlessly(face: FaceCrop, donor: FaceCrop, part: str, rng: Generator) -> Forgery:
    """Paste `part` of `donor` by Poisson blending. It is reserved for evaluation: training never calls it."""
    mask = sample_part_mask(face.layout, part, rng)
    return Forgery(blending.blend_poisson(_align_donor(donor, face, part), face.pixels, mask), mask, "cross-blend")


def sample_part_mask(layout: FaceLayout, part: str, rng: Generator) -> Array:
    """Return the outline of `part` with a random size and a random deformation."""
    size, scale = layout.size, layout.face_scale
    if part == "face":
        mask = layout.draw_oval(rng.uniform(0.72, 1.08))
        if rng.random() < 0.6:  # start above the brows, at them, or below the eyes
            mask[: int(size * to_crop_coordinates(np.full(2, rng.choice([0.15, 0.23, 0.49])), scale)[1])] = False
    elif part == "head":
        center = layout.landmarks.mean(axis=0) - [0, rng.uniform(0.1, 0.2) * scale]
        mask = draw_ellipse(size, center, np.array([0.54, 0.72]) * scale * rng.uniform(0.95, 1.12))
    elif part == "skin":
        center = to_crop_coordinates(
            rng.choice(_SKIN_CENTERS, p=[0.35, 0.35, 0.22, 0.08]) + rng.normal(0, 0.02, 2), scale
        )
        mask = draw_ellipse(size, center, rng.uniform(0.09, 0.17, 2) * scale, rng.uniform(0, 180))
    else:
        mask = layout.draw_part(part, rng.uniform(1.0, 1.5))
        if part in ("eyes", "eyebrows") and rng.random() < 0.22:
            mask &= (np.arange(size) < layout.landmarks[:2, 0].mean() * size) == (rng.random() < 0.5)
    labels, shape_choice = mask.astype(np.uint8), rng.random()
    if shape_choice < 0.1 and part not in ("face", "head"):
        x, y, width, height = cv2.boundingRect(labels)
        labels[y : y + height, x : x + width] = 1
    elif mask.any():
        if shape_choice < 0.25:
            cv2.fillConvexPoly(labels, cv2.convexHull(cv2.findNonZero(labels)), 1)
        labels = blending.apply_elastic_warp(labels, size * scale * rng.uniform(0, 0.02), rng)
    return labels.astype(bool) if labels.any() else layout.draw_oval()


def _create_source(
    face: FaceCrop, load_donor: Callable[[], FaceCrop], part: str, method: str, mask: Array, rng: Generator
) -> Pixels:
    if method == "self-blend":
        return _perturb_face(face, mask, rng)
    if method == "inpainting":
        return blending.inpaint_region(face.pixels, mask, rng)
    if method == "cross-blend":
        source = blending.match_color(_align_donor(load_donor(), face, part), face.pixels, mask, rng)
        return (
            blending.match_low_frequencies(source, face.pixels, rng)
            if part != "head" and rng.random() < 0.6
            else source
        )
    layout = face.layout
    if part == "skin":
        shift = rng.choice([-1, 1], 2) * rng.uniform(0.05, 0.2, 2) * layout.size * layout.face_scale
        return blending.apply_similarity(face.pixels, np.zeros(2), shift, 1, 0)
    landmarks = layout.landmarks[MIRRORED_LANDMARK_ORDER] * [-1, 1] + [1, 0]
    return _align_donor(FaceCrop(mirror_image(face.pixels), FaceLayout(landmarks, layout.size)), face, part)


def _perturb_face(face: FaceCrop, mask: Array, rng: Generator) -> Pixels:
    """Self-blended images (Shiohara and Yamasaki, CVPR 2022): mismatch the sharpness, color and position."""
    image, size, face_size = face.pixels, face.layout.size, face.layout.size * face.layout.face_scale
    if (texture_choice := rng.random()) < 0.55:
        image = resize_to_square(resize_to_square(image, int(size / rng.uniform(1.8, 5))), size)
    elif texture_choice < 0.75:
        image = sharpen_image(image, rng.uniform(0.6, 2), face_size / 120)
    mean = np.array(cv2.mean(image, mask.view(np.uint8))[:3])
    offset = rng.uniform(-12, 12) + rng.uniform(-7, 7, 3)
    image = apply_tone_curves(image, (np.arange(256)[:, None] - mean) * rng.uniform(0.82, 1.18) + mean + offset)
    image = blending.apply_elastic_warp(image, face_size * rng.uniform(0, 0.014), rng)
    shift = rng.uniform(-0.022, 0.022, 2) * face_size
    return blending.apply_similarity(
        image, blending.get_mask_center(mask), shift, rng.uniform(0.95, 1.08), rng.uniform(-3, 3)
    )


def _align_donor(donor: FaceCrop, face: FaceCrop, part: str) -> Pixels:
    """Warp `donor` onto `face` by an affine least-squares fit that emphasizes the landmarks of `part`."""
    size, weights = face.layout.size, np.ones((5, 1))
    weights[_PART_LANDMARKS.get(part, [])] = 5
    points = np.c_[donor.layout.landmarks * donor.layout.size, np.ones(5)]
    matrix = np.linalg.lstsq(points * weights, face.layout.landmarks * size * weights, rcond=None)[0].T
    return cv2.warpAffine(donor.pixels, matrix, (size, size), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

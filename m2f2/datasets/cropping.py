"""Turn a Sample into a square model input with pixel labels, with or without geometric augmentation."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from m2f2.config.model import CropConfig, ModelConfig
from m2f2.datasets.masks import IGNORE_LABEL
from m2f2.datasets.samples import Sample
from m2f2.datasets.transforms.blending import Forgery
from m2f2.datasets.transforms.face_forgery import FaceCrop
from m2f2.media.alignment import MIRRORED_LANDMARK_ORDER, crop_face, get_crop_matrix
from m2f2.media.geometry import compose_transforms, resize_to_square, transform_points, warp_image, warp_labels
from m2f2.media.regions import FaceLayout
from m2f2.modeling.hifi_net.taxonomy import MethodTaxonomy
from m2f2.results import Array, Pixels, is_generated


@dataclass(frozen=True, eq=False)
class TrainingSample:
    pixels: Pixels  # S x S x RGB
    labels: Array  # S x S: 0, 1 or IGNORE_LABEL
    method: str  # "real", or the forgery method
    source: str
    layout: FaceLayout | None = None  # None for a scene
    is_inside: Array | None = None  # S x S, bool: False where the crop is padding
    edited_part: str | None = None  # set for a synthetic face forgery

    @property
    def is_fake(self) -> bool:
        return self.method != "real"

    def to_face_crop(self) -> FaceCrop:
        assert self.layout is not None
        return FaceCrop(self.pixels, self.layout)

    def apply_forgery(self, forgery: Forgery, part: str | None = None) -> "TrainingSample":
        return replace(
            self, pixels=forgery.pixels, labels=forgery.mask.astype(np.uint8), method=forgery.method, edited_part=part
        )


class Cropper:
    def __init__(self, config: ModelConfig):
        self.config: CropConfig = config.crop
        self.taxonomy = MethodTaxonomy(config.localizer.tree if config.localizer else ())

    def is_generated(self, method: str) -> bool:
        return is_generated(self.taxonomy.find_node(method))

    def crop_sample(self, sample: Sample, rng: Generator | None = None) -> TrainingSample:
        """Without `rng`, return the crop that inference sees. Equal `rng` states give equal augmentations."""
        image = sample.load_image()
        shape = (image.shape[0], image.shape[1])
        labels = np.ones(shape, np.uint8) if self.is_generated(sample.row.method) else sample.load_labels(shape)
        uncropped = TrainingSample(image, labels, sample.row.method, sample.row.source)
        return (
            self._crop_face(uncropped, sample.face.landmarks, rng) if sample.face else self._crop_scene(uncropped, rng)
        )

    def _crop_face(self, sample: TrainingSample, landmarks: Array, rng: Generator | None) -> TrainingSample:
        size, matrix = self.config.size, get_crop_matrix(landmarks, self.config)
        if rng is None:
            pixels = crop_face(sample.pixels, landmarks, self.config)
        else:
            jitter = cv2.getRotationMatrix2D((size / 2, size / 2), rng.normal(0, 2), rng.uniform(0.98, 1.08))
            jitter[:, 2] += rng.normal(0, 0.008, 2) * size
            if rng.random() < 0.5:
                jitter, landmarks = (
                    compose_transforms(np.array([[-1, 0, size], [0, 1, 0]]), jitter),
                    landmarks[MIRRORED_LANDMARK_ORDER],
                )
            matrix = compose_transforms(jitter, matrix)
            pixels = warp_image(sample.pixels, matrix, (size, size))
        # Adding 1 reserves the value 0 for padding.
        shifted_labels = warp_labels(sample.labels + np.uint8(1), matrix, size)
        is_inside = shifted_labels > 0
        if rng is not None and self.config.padding == "black" and rng.random() < 0.3:
            is_inside &= _sample_frame(size, rng)  # so that the extent of the padding does not identify the source
        labels = np.where(is_inside, shifted_labels - np.uint8(1), np.uint8(IGNORE_LABEL))
        layout = FaceLayout(transform_points(landmarks, matrix) / size, size, self.config.face_scale)
        return replace(sample, pixels=pixels, labels=labels, layout=layout, is_inside=is_inside)

    def _crop_scene(self, sample: TrainingSample, rng: Generator | None) -> TrainingSample:
        image, labels, size = sample.pixels, sample.labels, self.config.size
        if rng is not None:
            extent = (rng.uniform(0.78, 1, 2) * labels.shape).astype(int)
            start = (rng.random(2) * (labels.shape - extent)).astype(int)
            window = np.s_[start[0] : start[0] + extent[0], start[1] : start[1] + extent[1]]
            if np.count_nonzero(labels[window]) >= np.count_nonzero(labels) / 2:
                image, labels = image[window], labels[window]
            if rng.random() < 0.5:
                image, labels = cv2.flip(image, 1), cv2.flip(labels, 1)
        labels = cv2.resize(labels, (size, size), interpolation=cv2.INTER_NEAREST_EXACT)
        return replace(sample, pixels=resize_to_square(image, size), labels=labels)

    def restore_padding(self, sample: TrainingSample) -> TrainingSample:
        """Reapply the padding, which a forgery or an augmentation may have overwritten."""
        if sample.is_inside is None or self.config.padding != "black":
            return sample
        pixels = cv2.bitwise_and(sample.pixels, sample.pixels, mask=sample.is_inside.view(np.uint8))
        return replace(sample, pixels=pixels, labels=np.where(sample.is_inside, sample.labels, np.uint8(IGNORE_LABEL)))


def _sample_frame(size: int, rng: Generator) -> Array:
    extent = size * rng.uniform(0.65, 1.02) * rng.uniform(0.95, 1.1, 2)
    box = ((size * rng.normal((0.5, 0.53), 0.025)).tolist(), extent.tolist(), rng.normal(0, 6))
    return cv2.fillConvexPoly(np.zeros((size, size), np.uint8), cv2.boxPoints(box).astype(np.int32), 1).view(bool)

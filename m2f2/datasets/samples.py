"""Manifest rows with their face and their pixel labels. Detected faces and difference masks are cached on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from m2f2.datasets.cache import Arrays, load_or_compute
from m2f2.datasets.manifest import Row
from m2f2.datasets.masks import IGNORE_LABEL, read_label_mask
from m2f2.datasets.transforms.difference import DIFFERENCE_CROP, compute_difference_mask
from m2f2.errors import InputError, summarize_exception
from m2f2.media.alignment import get_crop_matrix, measure_face_size
from m2f2.media.faces import detect_faces
from m2f2.media.geometry import warp_labels
from m2f2.media.images import get_file_size, read_image
from m2f2.results import Array, Face, Pixels
from m2f2.utils.files import compute_digest, hash_file
from m2f2.utils.parallel import map_batches
from m2f2.utils.progress import track_progress

CACHE_VERSION = "1"  # increment when face detection or difference masks change


@dataclass(frozen=True, eq=False)
class Sample:
    row: Row
    face: Face | None  # None for a scene

    def load_image(self) -> Pixels:
        return _read_named_image(self.row.path)

    def load_labels(self, shape: tuple[int, int]) -> Array:
        """Return the label mask in image pixels: the `mask` file's, the difference from `pair`, or all unsupervised."""
        if not self.row.is_fake:
            return np.zeros(shape, np.uint8)
        if self.row.mask:
            try:
                labels = read_label_mask(self.row.mask)
            except OSError as error:
                raise InputError(f"{self.row.mask}: {summarize_exception(error)}") from error
            if labels.shape != shape:
                raise InputError(f"{self.row.mask} has shape {labels.shape}, but {self.row.path} has {shape}")
            return labels
        if self.face and self._packed_difference is not None:
            inverse = cv2.invertAffineTransform(get_crop_matrix(self.face.landmarks, DIFFERENCE_CROP))
            return warp_labels(np.unpackbits(self._packed_difference, axis=1), inverse, max(shape))[
                : shape[0], : shape[1]
            ]
        return np.full(shape, IGNORE_LABEL, np.uint8)

    @cached_property
    def _packed_difference(self) -> Array | None:
        """Packed into bits, so that the masks of a large data set fit in memory."""
        mask = _load_difference_mask(self.row.path, self.face, self.row.pair) if self.row.pair and self.face else None
        return None if mask is None else np.packbits(mask, axis=1)


def load_samples(rows: Sequence[Row], all_scenes: bool = False) -> tuple[list[Sample], list[Row]]:
    """Return a sample for each usable row, and the face rows in which no face was detected."""
    face_rows = [] if all_scenes else [row for row in rows if row.kind == "face"]
    faces: dict[Path, Face | None] = {row.path: _build_face(row.landmarks) for row in face_rows if row.landmarks}
    if paths := [row.path for row in face_rows if not row.landmarks]:
        detected = map_batches(lambda batch: list(map(find_largest_face, batch)), paths, 32)
        faces |= zip(paths, track_progress(detected, "Finding faces", len(paths)), strict=True)
    is_scene = [all_scenes or row.kind == "scene" for row in rows]
    samples = [
        Sample(row, None if s else faces[row.path])
        for row, s in zip(rows, is_scene, strict=True)
        if s or faces[row.path]
    ]
    return samples, [row for row in face_rows if not faces[row.path]]


def _build_face(coordinates: tuple[float, ...]) -> Face:
    landmarks = np.reshape(coordinates, (5, 2))
    (x, y), radius = landmarks.mean(axis=0), measure_face_size(landmarks) / 2
    return Face((round(x - radius), round(y - radius), round(x + radius), round(y + radius)), landmarks)


def find_largest_face(path: Path) -> Face | None:
    def compute(_: list[int]) -> list[Arrays]:
        faces = detect_faces(_read_named_image(path))
        return [{"box": np.array(faces[0].box), "landmarks": faces[0].landmarks} if faces else {}]

    (entry,) = load_or_compute("faces", [_get_cache_key(path)], compute)
    return Face(tuple(entry["box"].tolist()), entry["landmarks"]) if entry else None


def _load_difference_mask(fake_path: Path, fake_face: Face, real_path: Path) -> Array | None:
    def compute(_: list[int]) -> list[Arrays]:
        if (real_face := find_largest_face(real_path)) is None:
            return [{}]
        mask = compute_difference_mask(_read_named_image(fake_path), fake_face, _read_named_image(real_path), real_face)
        return [{} if mask is None else {"mask": mask}]

    return load_or_compute("masks", [_get_cache_key(fake_path, real_path)], compute)[0].get("mask")


def _get_cache_key(*paths: Path) -> str:
    for path in paths:
        try:
            get_file_size(path)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    return compute_digest(CACHE_VERSION, *map(hash_file, paths))


def _read_named_image(path: Path) -> Pixels:
    try:
        return read_image(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error

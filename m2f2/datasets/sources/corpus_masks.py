"""Masks for the corpus: published ones for scenes, and partial ones for faces."""

import io
import re
import zipfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from m2f2.config.model import CropConfig
from m2f2.datasets.masks import IGNORE_LABEL
from m2f2.media.alignment import get_crop_landmarks, get_crop_matrix
from m2f2.media.regions import FaceLayout
from m2f2.results import Array

CASIA_ARCHIVE = "CASIA 1.0 groundtruth.zip"
_CANVAS = CropConfig(size=256, face_scale=0.6)
_WHOLE_FACE_METHODS = ("Deepfakes", "GAN swap", "FaceSwap", "Face2Face")


def build_partial_mask(method: str, path: str, landmarks: Array, width: int, height: int) -> Array | None:
    """Label the pixels that `method` must have changed or preserved, and ignore the rest of the face."""
    if method not in (*_WHOLE_FACE_METHODS, "NeuralTextures", "cross-blend"):
        return None
    layout = FaceLayout(get_crop_landmarks(landmarks, _CANVAS.face_scale), _CANVAS.size, _CANVAS.face_scale)
    labels = layout.draw_oval(1.4 if method == "GAN swap" else 1.25) * np.uint8(IGNORE_LABEL)
    if method in _WHOLE_FACE_METHODS:
        labels[layout.draw_oval(0.8)] = 1
    elif method == "NeuralTextures":
        labels[layout.draw_part("mouth", 1.3)] = 1
    else:
        # A CIPLAB file name ends in four flags: two eyes in an undocumented order, the nose and the mouth.
        first_eye, second_eye, nose, mouth = map(int, Path(path).stem[-4:])
        flags = {"nose": nose, "mouth": mouth} | ({"eyes": first_eye} if first_eye == second_eye else {})
        for part, is_forged in flags.items():
            labels[layout.draw_part(part, 1.0 if is_forged else 0.8)] = is_forged
    matrix = get_crop_matrix(landmarks, _CANVAS)
    return cv2.warpAffine(labels, matrix, (width, height), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)


def get_imagenhub_mask_path(path: str) -> str:
    return re.sub("IE/[^/]+/", "IE/mask/", path)


def read_casia_mask(archive: zipfile.ZipFile, path: str) -> bytes | None:
    name = next((name for name in archive.namelist() if name.endswith(f"/{Path(path).stem}_gt.png")), None)
    return archive.read(name) if name else None


def decode_published_mask(content: bytes, size: int) -> Array:
    gray = Image.open(io.BytesIO(content)).convert("L").resize((size, size), Image.Resampling.BOX)
    return (np.asarray(gray) > 127).astype(np.uint8)

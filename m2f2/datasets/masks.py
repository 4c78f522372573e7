"""Mask files. A label mask is uint8, with 0 for untouched, 1 for forged and IGNORE_LABEL for unsupervised pixels."""

from pathlib import Path

import numpy as np
from PIL import Image

from m2f2.results import Array
from m2f2.utils.files import atomic_write

IGNORE_LABEL = 2


def read_label_mask(path: Path) -> Array:
    """Pixels above half of the maximum are forged; fully transparent pixels are unsupervised."""
    with Image.open(path) as image:
        rgba = np.asarray(image.convert("RGBA"))
    intensity = np.maximum(np.maximum(rgba[..., 0], rgba[..., 1]), rgba[..., 2])
    return np.where(rgba[..., 3] == 0, np.uint8(IGNORE_LABEL), intensity > intensity.max() // 2)


def write_label_mask(path: Path, labels: Array) -> None:
    image = Image.fromarray(labels)
    image.putpalette([0, 0, 0, 255, 255, 255, 0, 0, 0])
    with atomic_write(path, fsync=False) as temporary_path:
        image.save(temporary_path, transparency=IGNORE_LABEL)

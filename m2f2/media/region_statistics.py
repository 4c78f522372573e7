"""Each facial region's sharpness and color, relative to the skin of the same face."""

import cv2
import numpy as np

from m2f2.media.geometry import resize_to_square
from m2f2.media.regions import FaceLayout
from m2f2.results import Pixels

FACE_SIZE = 128  # brow to chin; fixed, so that the statistics do not depend on the model's crop
STATISTICS = ("sharpness", "lightness", "redness", "yellowness")


def measure_region_statistics(crop: Pixels, layout: FaceLayout) -> dict[str, dict[str, float]]:
    """Return STATISTICS for each region but the skin: a log ratio of fine contrast, and differences in CIELAB."""
    size = round(FACE_SIZE / layout.face_scale)
    lab = cv2.cvtColor(resize_to_square(crop, size).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    contrast = np.abs(lab[..., 0] - cv2.GaussianBlur(lab[..., 0], (0, 0), 1.2))
    regions = FaceLayout(layout.landmarks, size, layout.face_scale).draw_regions()
    means = {
        name: np.r_[np.log(contrast[mask].mean() + 0.05), lab[mask].mean(axis=0)]
        for name, mask in regions.items()
        if mask.any()
    }
    skin = means.pop("skin")
    return {name: dict(zip(STATISTICS, (values - skin).tolist(), strict=True)) for name, values in means.items()}

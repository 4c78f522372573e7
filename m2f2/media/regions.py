"""Named facial regions as landmark-based masks, and their coverage by a forgery mask."""

from dataclasses import dataclass

import cv2
import numpy as np

from m2f2.media.alignment import measure_face_size
from m2f2.media.geometry import transform_points
from m2f2.results import REGIONS, Array, Region

# A region is reported from this coverage. Skin is large, so a local edit covers little of it.
MIN_REGION_COVERAGE = {"eyes": 0.25, "eyebrows": 0.25, "nose": 0.25, "mouth": 0.25, "skin": 0.1}


def draw_ellipse(size: int, center: Array, radii: Array | tuple[float, float], angle: float = 0) -> Array:
    """Return a `size` x `size` boolean mask. `center` and `radii` are fractions of `size`; `angle` is in degrees."""
    box = (tuple(map(float, center * size - 0.5)), (2 * float(radii[0]) * size, 2 * float(radii[1]) * size), angle)
    return cv2.ellipse(np.zeros((size, size), np.uint8), box, 1, -1).astype(bool)


@dataclass(frozen=True, eq=False)
class FaceLayout:
    """The position of a face in a square crop."""

    landmarks: Array  # 5 x 2, as fractions of `size`
    size: int
    face_scale: float = 1.0

    @classmethod
    def from_crop_matrix(cls, landmarks: Array, matrix: Array, size: int) -> "FaceLayout":
        """`landmarks` are in image pixels, and `matrix` maps those to the crop of `size` pixels."""
        crop_landmarks = transform_points(landmarks, matrix) / size
        return cls(crop_landmarks, size, measure_face_size(crop_landmarks))

    def draw_oval(self, dilation: float = 1.0) -> Array:
        """Return the mask of the inner face, with its radii multiplied by `dilation`."""
        center = self.landmarks[[0, 1, 3, 4]].mean(axis=0) - [0, 0.04 * self.face_scale]
        return self._draw_ellipse(center, 0.41, 0.47, dilation)

    def draw_part(self, name: str, dilation: float = 1.0) -> Array:
        """Return the mask of one of REGIONS. It may overlap the others."""
        eyes, nose, mouth_corners = self.landmarks[:2], self.landmarks[2], self.landmarks[3:]
        eye_midpoint = eyes.mean(axis=0)
        if name == "eyes":
            return np.logical_or(*(self._draw_ellipse(eye, 0.115, 0.06, dilation) for eye in eyes))
        if name == "eyebrows":
            centers = eyes + (eyes - eye_midpoint) * 0.08 - [0, 0.115 * self.face_scale]
            return np.logical_or(*(self._draw_ellipse(center, 0.14, 0.05, dilation) for center in centers))
        if name == "nose":
            return self._draw_ellipse(nose + (eye_midpoint - nose) * 0.17, 0.115, 0.145, dilation)
        if name == "mouth":
            half_width = abs(mouth_corners[1, 0] - mouth_corners[0, 0]) / 2 / self.face_scale
            center = mouth_corners.mean(axis=0) + np.array([0, 0.01 * self.face_scale])
            return self._draw_ellipse(center, half_width + 0.04, 0.1, dilation)
        return self.draw_oval(dilation)

    def draw_regions(self) -> dict[str, Array]:
        """Return disjoint masks of all REGIONS."""
        regions, occupied = {}, np.zeros((self.size, self.size), bool)
        for name in REGIONS:
            regions[name] = self.draw_part(name) & ~occupied
            occupied |= regions[name]
        return regions

    def find_marked_regions(self, mask: Array) -> tuple[Region, ...]:
        """Return the regions that the boolean `mask` marks, in descending order of coverage."""
        regions = [Region(name, round(float(mask[r].mean()), 2)) for name, r in self.draw_regions().items() if r.any()]
        marked = [region for region in regions if region.coverage >= MIN_REGION_COVERAGE[region.name]]
        return tuple(sorted(marked, key=lambda region: -region.coverage))

    def _draw_ellipse(self, center: Array, radius_x: float, radius_y: float, dilation: float) -> Array:
        return draw_ellipse(self.size, center, np.array([radius_x, radius_y]) * self.face_scale * dilation)

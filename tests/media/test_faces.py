import numpy as np
import pytest
from helpers import read_pixels

from m2f2.media.faces import detect_faces, get_min_detectable_size


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_rotated_face_has_the_rotated_landmarks(quarter_turns):
    expected = detect_faces(read_pixels())[0].landmarks
    for _ in range(quarter_turns):
        expected = np.c_[expected[:, 1], 512 - expected[:, 0]]
    (face,) = detect_faces(np.ascontiguousarray(np.rot90(read_pixels(), quarter_turns)))
    assert np.abs(face.landmarks - expected).max() < 4


@pytest.mark.parametrize("top", [1500, 1890, 2290, 13_700])  # includes both edges of a tile overlap
def test_small_face_in_a_long_image_is_found_once(top):
    image = np.full((14000, 512, 3), 255, np.uint8)
    image[top : top + 300] = read_pixels()[:300]
    (face,) = detect_faces(image)
    assert np.abs(face.landmarks - [0, top] - detect_faces(read_pixels())[0].landmarks).max() < 4
    assert detect_faces(image, use_tiles=False) == []


def test_min_detectable_size():
    assert [get_min_detectable_size(*size) for size in ((640, 480), (8000, 6000))] == [24, 60]
    assert get_min_detectable_size(3840, 2160, use_tiles=False) == 96

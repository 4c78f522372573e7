import cv2
import numpy as np
import pytest
from helpers import TWO_FACES, read_pixels
from hypothesis import given
from hypothesis import strategies as st

from m2f2.config.model import CropConfig
from m2f2.errors import InputError
from m2f2.media import faces as face_detection
from m2f2.media.alignment import (
    TEMPLATE,
    crop_face,
    get_crop_landmarks,
    get_crop_matrix,
    to_crop_coordinates,
    uncrop_mask,
)
from m2f2.media.faces import detect_faces
from m2f2.media.geometry import transform_points, warp_image
from m2f2.media.quality import get_rejection_reason
from m2f2.media.regions import FaceLayout
from m2f2.results import REGIONS, Face


@st.composite
def face_strategy(draw):
    """The template, turned and scaled, somewhere inside a 700 px image."""
    matrix = cv2.getRotationMatrix2D((0.5, 0.5), draw(st.floats(-40, 40)), draw(st.floats(40, 400)))
    return Face(
        (0, 0, 1, 1), transform_points(TEMPLATE, matrix) + [draw(st.floats(300, 400)), draw(st.floats(300, 400))]
    )


@given(face_strategy())
def test_crop_maps_landmarks_to_the_template(face):
    assert np.allclose(get_crop_landmarks(face.landmarks), TEMPLATE)


@given(face_strategy())
def test_warp_moves_pixels_like_points(face):
    ramps = np.dstack(np.meshgrid(*[np.arange(700, dtype=np.float32) + 0.5] * 2))
    assert np.allclose(
        crop_face(ramps, face.landmarks, CropConfig(size=100))[60:62, 49:51].mean(axis=(0, 1)),
        face.landmarks[2],
        atol=0.4,
    )


@given(face_strategy(), st.sampled_from(REGIONS), st.sampled_from([1, 0.7]))
def test_mask_round_trips_through_the_image(face, name, face_scale):
    config = CropConfig(size=96, face_scale=face_scale)
    layout = FaceLayout(to_crop_coordinates(TEMPLATE, face_scale), 96, face_scale)
    mask = layout.draw_regions()[name]
    full_mask = uncrop_mask(mask, get_crop_matrix(face.landmarks, config), 720, 700)
    assert full_mask.shape == (700, 720)
    assert set(np.unique(full_mask)) == {0, 255}
    assert [
        region.name for region in layout.find_marked_regions(crop_face(full_mask, face.landmarks, config) > 127)
    ] == [name]


@given(st.integers(0, 1000))
def test_regions_are_disjoint(seed):
    shapes = FaceLayout(TEMPLATE + np.random.default_rng(seed).normal(0, 0.04, (5, 2)), 64).draw_regions()
    assert sum(shape.astype(int) for shape in shapes.values()).max() == 1


def test_downscaling_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (400, 200))
    assert warp_image(stripes, np.eye(2, 3) / 6.3, (60, 60)).std() < 3


def test_all_faces_are_detected_largest_first(monkeypatch):
    detected = detect_faces(read_pixels(TWO_FACES))
    assert len(detected) == 2
    assert detected[0].area > detected[1].area
    assert detected[0].box[0] > 340
    monkeypatch.setattr(face_detection, "MAX_FACE_COUNT", 1)
    with pytest.raises(InputError, match="more than 1 faces"):
        detect_faces(read_pixels(TWO_FACES))


def test_landmarks_are_stable_for_a_tight_crop_and_a_large_photo():
    (face,) = detect_faces(read_pixels())
    left, top, right, bottom = face.box
    (tight,) = detect_faces(read_pixels()[top:bottom, left:right])
    (large,) = detect_faces(cv2.resize(read_pixels(), None, fx=6, fy=6))
    assert np.abs(tight.landmarks + [left, top] - face.landmarks).max() < 4
    assert np.abs(large.landmarks / 6 - face.landmarks).max() < 3


@pytest.mark.parametrize("shape", [(1, 1), (13, 13), (5, 4000), (300, 300)])
def test_blank_image_has_no_face(shape):
    assert detect_faces(np.full((*shape, 3), 128, np.uint8)) == []


def test_rejection_reasons():
    image = read_pixels()
    (face,) = detect_faces(image)
    assert get_rejection_reason(image, face) is None
    assert get_rejection_reason(cv2.GaussianBlur(image, (0, 0), 5), face) == "too blurred"
    assert get_rejection_reason(image[:, : int(face.landmarks[1, 0])], face) == "cut off too much"
    assert get_rejection_reason(image, Face(face.box, face.landmarks / 4)) == "too small"
    assert get_rejection_reason(image, Face(face.box, face.landmarks * [0.25, 1])) == "turned too far away"

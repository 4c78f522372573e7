from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import read_pixels

from m2f2.chat.anomalies import Anomaly, describe_anomalies, find_anomalies, is_supported
from m2f2.config.model import CropConfig
from m2f2.media.alignment import crop_face, get_crop_matrix
from m2f2.media.regions import FaceLayout
from m2f2.results import Region

CROP = CropConfig(size=144)
BLURRY_MOUTH = Anomaly("mouth", "sharpness", "low")


@pytest.fixture(scope="module")
def evidence(tiny):
    face = tiny.analyze(image := read_pixels()).faces[0]
    crop, matrix = crop_face(image, face.face.landmarks, CROP), get_crop_matrix(face.face.landmarks, CROP)
    return replace(face, crop=crop, crop_matrix=matrix, regions=(Region("mouth", 0.9),))


def test_only_a_marked_region_that_differs_from_real_faces_is_reported(evidence):
    mouth = FaceLayout.from_crop_matrix(evidence.face.landmarks, evidence.crop_matrix, CROP.size).draw_part(
        "mouth", 1.2
    )
    crop = np.where(mouth[..., None], cv2.GaussianBlur(evidence.crop, (0, 0), 6), evidence.crop)
    assert find_anomalies(evidence) == []
    assert find_anomalies(replace(evidence, crop=crop)) == [BLURRY_MOUTH]
    assert find_anomalies(replace(evidence, crop=crop, regions=(Region("nose", 0.9),))) == []
    assert "the mouth is blurrier than" in describe_anomalies([BLURRY_MOUTH])


def test_generated_flaw_needs_a_measurement_of_its_kind_and_region():
    assert is_supported("The mouth is blurry.", [BLURRY_MOUTH])
    assert not is_supported("The mouth is misaligned.", [BLURRY_MOUTH])
    assert not is_supported("The eyes are blurry.", [BLURRY_MOUTH])

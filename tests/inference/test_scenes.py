import cv2
import numpy as np
import pytest
from helpers import make_face_image, make_planted_mask, read_pixels
from hypothesis import given
from hypothesis import strategies as st

import m2f2
from m2f2.evaluation.metrics.masks import compute_iou_and_f1
from m2f2.inference.scenes import find_components
from m2f2.media.geometry import resize_mask


@pytest.fixture(scope="module")
def assistant(trained_on_scenes):
    return m2f2.load(trained_on_scenes, "cpu")


def test_fake_scene_has_a_mask_and_makes_the_file_fake(assistant, monkeypatch):
    monkeypatch.setattr("m2f2.inference.pipeline.detect_faces", lambda _: [])
    report = assistant.analyze(make_face_image(99, is_fake=True))
    assert (report.verdict, report.p_fake) == ("fake", report.scene.p_fake)
    assert compute_iou_and_f1(resize_mask(report.scene.mask, 144), make_planted_mask())[0] > 0.5
    assert report.scene.boxes[0] == pytest.approx((45, 68, 100, 84), abs=8)
    assert "as a whole is likely fake" in assistant.chat(report).ask("so no face means it's fine?").text


def test_real_scene_without_a_face_stays_no_face(assistant, monkeypatch):
    monkeypatch.setattr("m2f2.inference.pipeline.detect_faces", lambda _: [])
    report = assistant.analyze(make_face_image(99))
    assert (report.verdict, report.scene.verdict, report.scene.boxes) == ("no_face", "real", ())


def test_blank_page_text_and_thumbnail_are_rejected(assistant):
    blank = np.full((600, 400, 3), 255, np.uint8)
    text = cv2.putText(blank.copy(), "Breaking news", (10, 300), 0, 1.5, (0, 0, 0), 3)
    for image, reason in (
        (blank, "too unlike a photograph"),
        (text, "too unlike a photograph"),
        (read_pixels()[-100:], "too small"),
    ):
        report = assistant.analyze(image)
        assert (report.verdict, report.scene.verdict, report.scene.reason) == ("no_face", "inconclusive", reason)
        assert [notice.code for notice in report.notices] == ["scene_rejected"]


def test_model_without_scene_training_says_so(tiny):
    record = tiny.analyze(make_face_image()).to_json()
    assert record["scene"] is None
    assert [notice["code"] for notice in record["notices"]] == ["scene_not_examined"]


@given(st.integers(0, 40), st.integers(0, 40), st.integers(4, 20), st.integers(4, 20))
def test_component_boxes_are_scaled_to_the_picture(left, top, width, height):
    mask = np.zeros((64, 64), bool)
    mask[top : top + height, left : left + width], mask[63, 63] = True, True
    filtered, boxes = find_components(mask, 640, 128)
    assert boxes == [(10 * left, 2 * top, 10 * (left + width), 2 * (top + height))]
    assert filtered.sum() == width * height

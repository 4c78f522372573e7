import numpy as np
import pytest
from helpers import TWO_FACES, make_calibration, make_face_image, read_pixels, write_clip
from PIL import Image

from m2f2.inference.tracks import aggregate_log_odds, find_fake_spans, has_outvoted_forgery


def get_notices(report):
    return {notice.code: notice.text for notice in report.notices}


def test_timeline_locates_a_partial_forgery(tiny, tmp_path):
    report = tiny.analyze(write_clip(tmp_path / "a.mp4", [make_face_image(is_fake=index >= 50) for index in range(80)]))
    (face,) = report.faces
    assert (report.kind, face.track.coverage) == ("video", 1)
    assert [p_fake > 0.5 for _, p_fake in face.track.timeline] == [time >= 5 for time, _ in face.track.timeline]
    assert all(time >= 5 for time, _ in face.track.suspects)


def test_one_second_forgery_is_found_and_placed(tiny, tmp_path):
    frames = [make_face_image(is_fake=40 <= index < 50) for index in range(100)]
    report = tiny.analyze(write_clip(tmp_path / "a.mp4", frames))
    assert report.verdict in ("fake", "inconclusive")
    assert report.faces[0].track.fake_spans == (pytest.approx((4, 5), abs=0.21),)
    assert "shorter than 0.4 s" in get_notices(report)["frames_sampled"]


@pytest.mark.parametrize(("suffix", "fake_count"), [(".png", 5), (".tif", 1)])
def test_animation_or_document_that_turns_fake_is_not_cleared(tiny, tmp_path, suffix, fake_count):
    first, *others = (Image.fromarray(make_face_image(index, is_fake=index > 0)) for index in range(1 + fake_count))
    first.save(path := tmp_path / f"a{suffix}", save_all=True, append_images=others)
    report = tiny.analyze(path)
    assert report.kind == "video"
    assert report.verdict in ("fake", "inconclusive")
    in_memory = tiny.analyze(Image.open(path))
    assert (in_memory.faces[0].verdict, in_memory.verdict) == ("real", "inconclusive")


def test_each_person_is_one_track(tiny, tmp_path):
    frames = [np.roll(read_pixels(TWO_FACES)[::2, ::2], 2 * index, axis=1) for index in range(8)]
    assert [face.track.coverage for face in tiny.analyze(write_clip(tmp_path / "a.mkv", frames)).faces] == [1, 1]


def test_one_small_frame_does_not_reject_a_track(tiny, tmp_path):
    fake = make_face_image(is_fake=True)
    shrunk = [
        np.asarray(Image.fromarray(fake).resize((s, s)).crop((s // 2 - 72, s // 2 - 72, s // 2 + 72, s // 2 + 72)))
        for s in (110, 80)
    ]
    report = tiny.analyze(write_clip(tmp_path / "a.mp4", [fake] * 10 + shrunk))
    assert (report.faces[0].verdict, report.faces[0].reason) == ("fake", None)


def test_track_score_ignores_one_outlier_but_not_a_run():
    log_odds, is_uniform = np.full(40, -3.0), np.ones(40, bool)
    log_odds[7] = 12
    assert aggregate_log_odds(log_odds, is_uniform) == -3
    log_odds[20:26] = 9
    assert aggregate_log_odds(log_odds, is_uniform) == pytest.approx(9 - np.log(40))
    assert find_fake_spans(np.arange(40), log_odds > 2) == ((20, 25),)


def test_dense_samples_do_not_shift_the_median():
    assert aggregate_log_odds(np.array([-3.0] * 20 + [1.0] * 30), np.arange(50) < 20) == pytest.approx(1 - np.log(20))


@pytest.mark.parametrize(("peak", "length", "expected"), [(4, 1, False), (12, 1, True), (4, 3, True), (1, 9, False)])
def test_outvoted_forgery(peak, length, expected):
    assert has_outvoted_forgery(np.r_[[-3] * 40, [peak] * length, [-3] * 40], make_calibration()) == expected

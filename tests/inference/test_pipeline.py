import io

import numpy as np
import pytest
from helpers import PORTRAIT, make_face_image, read_pixels
from PIL import Image

from m2f2.errors import InputError


def test_path_image_and_array_give_the_same_result(tiny):
    assert (
        len({tiny.analyze(source).p_fake for source in (PORTRAIT, str(PORTRAIT), Image.open(PORTRAIT), read_pixels())})
        == 1
    )


def test_image_without_a_face_has_no_score(tiny):
    report = tiny.analyze(read_pixels()[300:])
    assert (report.verdict, report.p_fake, report.faces) == ("no_face", None, ())


def test_batch_results_and_errors_are_in_input_order(tiny):
    sources = [make_face_image(index, bool(index % 3)) if index != 11 else "absent.jpg" for index in range(30)]
    results = list(tiny.analyze_many(sources))
    assert isinstance(results[11], InputError)
    del results[11], sources[11]
    assert [r.p_fake for r in results] == pytest.approx([tiny.analyze(s).p_fake for s in sources], abs=2e-3)


def test_small_face_is_inconclusive(tiny):
    (face,) = tiny.analyze(np.asarray(Image.fromarray(make_face_image(is_fake=True)).resize((70, 70)))).faces
    assert face.p_fake > 0.85
    assert (face.verdict, face.reason, face.regions) == ("inconclusive", "too small", ())


def test_truncated_image_object_does_not_end_a_batch(tiny):
    truncated = Image.open(io.BytesIO(PORTRAIT.read_bytes()[:9000]))
    error, report = tiny.analyze_many([truncated, make_face_image()])
    assert "truncated" in str(error)
    assert report.verdict == "real"

import numpy as np

from m2f2.media.alignment import TEMPLATE
from m2f2.media.tracking import Tracker
from m2f2.results import Face


def assign_ids(tracker, *people):
    """Each person is (x, gray level) or (x, gray level, size)."""
    people = [(*person, 100)[:3] for person in people]
    faces = [Face((x, 0, x + size, size), TEMPLATE * size + [x, 0]) for x, _, size in people]
    return tracker.assign_track_ids(faces, [np.full((8, 8, 3), level, np.uint8) for _, level, _ in people])


def test_crossing_faces_keep_their_tracks():
    tracker = Tracker()
    for step in range(7):
        assert assign_ids(tracker, (60 * step, 60), (360 - 60 * step, 180)) == [0, 1]


def test_detection_order_does_not_affect_the_tracks():
    tracker = Tracker()
    assign_ids(tracker, (0, 100), (120, 100))
    assert assign_ids(tracker, (125, 100), (5, 100)) == [1, 0]


def test_cut_to_another_person_starts_a_track_and_a_cut_back_resumes_the_first():
    tracker = Tracker()
    assert [assign_ids(tracker, (0, level)) for level in (60, 62, 180, 61)] == [[0], [0], [1], [0]]


def test_jump_in_position_or_size_starts_a_track():
    tracker = Tracker()
    assert [assign_ids(tracker, person) for person in ((0, 60), (400, 60), (0, 60, 250))] == [[0], [1], [2]]

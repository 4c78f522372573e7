from dataclasses import replace

import pytest
from helpers import EYES_QUESTION, make_face_image
from hypothesis import given
from hypothesis import strategies as st

from m2f2.chat.plan_format import PlanFormat
from m2f2.chat.planning import AMBIGUOUS_SUBJECT, MAX_STEP_COUNT, Step, plan_message
from m2f2.chat.subjects import parse_time
from m2f2.datasets.dialogue.plans import SUBJECTS, Lookup
from m2f2.results import Provenance, Track

PREVIOUS = Step("Where was it edited?", 0)


@pytest.fixture(scope="module")
def group(tiny):
    """From left to right: a fake (index 1), and two real faces (indices 2 and 0)."""
    report = tiny.analyze(make_face_image())
    real, fake = report.faces[0], tiny.analyze(make_face_image(is_fake=True)).faces[0]
    placements = ((real, (400, 0, 500, 100)), (fake, (0, 10, 90, 100)), (real, (200, 50, 250, 100)))
    return replace(report, faces=tuple(replace(face, face=replace(face.face, box=box)) for face, box in placements))


@pytest.mark.parametrize(
    ("message", "expected_faces"),
    [
        ("Is the person on the left fake?", [1]),
        ("the middle guy's teeth, were they edited?", [2]),
        ("is the woman on the right real", [0]),
        ("and the little profile pic?", [2]),
        ("Is face B fake?", [1]),
        ("is this face a deepfake, right?", [0]),
        ("the second from the right?", [2]),
        ("Was the left eye changed?", [0]),
        ("Is face C fake? And how sure are you?", [2, 2]),
        ("Are the left one and the middle one fake?", [1, 2]),
        ("why is the flagged face fake and where was it edited", [1, 1]),
    ],
)
def test_subjects_resolve_to_faces(group, message, expected_faces):
    steps = plan_message(message, group, PREVIOUS, None)
    assert [(step.face, step.lookup) for step in steps] == [(face, None) for face in expected_faces]


@pytest.mark.parametrize("message", ["and the other one?", "Is the man with the hat fake?", "Is face 7 fake?"])
def test_patterns_find_an_ambiguous_subject(group, message):
    assert [step.is_ambiguous for step in plan_message(message, group, PREVIOUS, None)] == [True]


def test_follow_up_repeats_the_previous_question(group):
    pair = replace(group, faces=group.faces[:2])
    assert plan_message("What about the other one?", pair, PREVIOUS, None) == [
        Step(PREVIOUS.question, 1, has_subject=True)
    ]


@given(
    st.lists(
        st.sampled_from(
            [
                *[
                    "face",
                    "a",
                    "b",
                    "9",
                    "on",
                    "the",
                    "left",
                    "other",
                    "one",
                    "first",
                    "and",
                    "is",
                    "?",
                    "at",
                    "1:05",
                    "middle",
                    "man",
                ],
                "{",
            ]
        )
    )
)
def test_any_message_gives_a_bounded_plan_of_existing_faces(group, words):
    steps = plan_message(" ".join(words), group, PREVIOUS, None)
    assert 0 < len(steps) <= MAX_STEP_COUNT * len(group.faces)
    assert {step.face for step in steps} <= {0, 1, 2}


@pytest.fixture
def ask_with_plan(monkeypatch):
    """Ask as if the language model had written `plan`, such as "verdict left; sound"."""

    def ask_question(chat, plan, message="?"):
        lookups = [Lookup(*step.split()) for step in plan.split(";")]
        monkeypatch.setattr(PlanFormat, "generate_plan", lambda *_: lookups)
        return chat.ask(message)

    return ask_question


def list_steps(answer):
    return [(step.lookup, step.face) for step in answer.plan]


def test_each_question_of_a_message_is_answered_about_its_own_face(tiny, group, ask_with_plan):
    answer = ask_with_plan(tiny.chat(group), "verdict left; eyes this; sure right; sound")
    assert list_steps(answer) == [("verdict", 1), ("eyes", 1), ("sure", 0), ("sound", None)]
    assert answer.text.startswith("Face B (on the left): This face is likely fake")
    assert answer.text.endswith("the lips match it.")
    assert answer.text.count("This face is likely fake") == 1


@pytest.mark.parametrize("subject", ["other", "described", "named"])
def test_ambiguous_subject_is_asked_about_and_the_reply_resumes_the_question(tiny, group, ask_with_plan, subject):
    answer = ask_with_plan(chat := tiny.chat(group), f"where {subject}")
    assert list_steps(answer) == [(AMBIGUOUS_SUBJECT, None)]
    assert "Face B (on the left), Face C (number 2 from the left) and Face A (on the right)" in answer.text
    assert list_steps(ask_with_plan(chat, "repeat middle")) == [("where", 2)]


def test_stated_subject_takes_precedence_over_the_generated_one(tiny, group, ask_with_plan):
    answer = ask_with_plan(tiny.chat(group), "where right", "where in face C, and where in the 1st one")
    assert list_steps(answer) == [("where", 2), ("where", 1)]


@given(
    st.lists(st.builds(Lookup, st.sampled_from(["verdict", "repeat", "why"]), st.sampled_from(SUBJECTS)), min_size=1)
)
def test_every_lookup_of_a_plan_gives_a_step_about_an_existing_face(group, plan):
    steps = plan_message("?", group, PREVIOUS, lambda _: plan)
    assert len(steps) >= len(plan)
    assert {step.face for step in steps} <= {0, 1, 2}


@pytest.mark.parametrize(
    ("text", "expected"), [("at 1:05.5?", 65.5), ("4.2s in", 4.2), ("1 min 20", 80), ("second 7", 7), ("face 2", None)]
)
def test_time_is_parsed(text, expected):
    assert parse_time(text) == expected


def test_report_lookups_quote_the_report(tiny, group, ask_with_plan):
    track = Track(((0.0, 0.1), (4.2, 0.97), (8.0, 0.2)), (), 1.0, (), ())
    clip = replace(group, faces=(replace(group.faces[0], track=track),), provenance=Provenance(software="Photoshop"))
    chat = tiny.chat(clip)
    assert "0:04.2, at 97%" in ask_with_plan(chat, "when").text
    assert "0:08.0" in ask_with_plan(chat, "moment", "and at 7 s?").text
    assert '"Photoshop"' in ask_with_plan(chat, "provenance").text
    assert "cannot say what a picture shows" in ask_with_plan(chat, "describe").text
    overview = ask_with_plan(tiny.chat(group), "verdict all")
    assert overview.verdict == "fake"
    assert overview.text.endswith("The most suspicious is Face B.")
    assert "rates face B (on the left) as likely fake" in ask_with_plan(tiny.chat(group), "sentence").text


def test_trained_planner_writes_the_annotated_plan(tiny, group):
    assert list_steps(tiny.chat(group, 1).ask(EYES_QUESTION)) == [("eyes", 1)]

import re

from helpers import make_calibration
from hypothesis import given
from hypothesis import strategies as st

from m2f2.chat.lookups import render_finding
from m2f2.datasets.dialogue import rules
from m2f2.evaluation.conversation import is_consistent
from m2f2.evaluation.vqa.judgement import parse_verdict
from m2f2.results import REGIONS, Answer, Finding, Method, Region

CALIBRATION = make_calibration()
MOUTH = Finding("fake", 0.97, (Region("mouth", 0.83),))
regions = st.lists(st.builds(Region, st.sampled_from(REGIONS), st.floats(0.1, 1)), unique_by=lambda r: r.name).map(
    tuple
)
cases = st.one_of(
    st.builds(Finding, st.just("real"), st.floats(0, 0.3)),
    st.builds(Finding, st.sampled_from(["fake", "inconclusive"]), st.floats(0.3, 1), regions),
)


def render_answer(finding, topic):
    return render_finding(finding, topic, CALIBRATION)


@given(cases)
def test_every_topic_is_consistent_with_the_evidence(finding):
    for topic in rules.TOPICS:
        assert is_consistent(
            Answer("", topic, render_answer(finding, topic), "", finding.verdict, 0, ()), finding, CALIBRATION
        )
        assert parse_verdict(rules.get_opening(finding, topic).text) == {"inconclusive": None}.get(
            finding.verdict, finding.verdict
        )


@given(cases)
def test_where_names_exactly_the_marked_regions(finding):
    assert re.findall("|".join(REGIONS), render_answer(finding, "where")) == [region.name for region in finding.regions]


def test_consistency_check_detects_each_kind_of_error():
    for finding, description in (
        ("It is 50% fake.", ""),
        ("The mask marks the nose.", ""),
        ("", "The image looks real."),
    ):
        assert not is_consistent(Answer("", "why", finding, description, "fake", 0, ()), MOUTH, CALIBRATION)


def test_unmarked_region_is_denied_and_not_described():
    assert render_answer(MOUTH, "nose").startswith("The mask does not mark the nose.")
    assert not rules.get_opening(MOUTH, "nose").allows_description
    assert rules.get_opening(MOUTH, "mouth").allows_description
    assert rules.get_opening(MOUTH, "why").sentence_prefix == "The person's mouth"
    assert rules.is_permitted(MOUTH, "The teeth look odd.")
    assert not rules.is_permitted(MOUTH, "The eyes look odd.")


def test_no_flaw_is_permitted_for_a_real_verdict():
    real = Finding("real", 0.02)
    assert rules.is_permitted(real, "The person has naturally round eyes.")
    assert not rules.is_permitted(real, "The eyes look unnaturally asymmetric.")
    assert "authentic" not in render_answer(real, "verdict")


def test_generated_rejected_and_disagreeing_evidence_is_stated():
    assert "whole face" in render_answer(Finding("fake", 0.99, method=Method(("generated",), 0.9)), "eyes")
    text = render_answer(Finding("inconclusive", 0.99, reason="too small"), "verdict")
    assert "unsure" in text
    assert "too small" in text
    assert "disagree" in render_answer(Finding("fake", 0.99, disagreement="score without mask"), "verdict")

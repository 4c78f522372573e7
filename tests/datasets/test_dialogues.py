import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2f2.config.training import DataConfig
from m2f2.datasets.dialogue import rules
from m2f2.datasets.dialogue.builder import Annotation, build_dialogue, read_annotations
from m2f2.datasets.dialogue.questions import add_typo, expand_pattern, sample_held_out_questions, sample_question
from m2f2.datasets.manifest import Row
from m2f2.errors import InputError
from m2f2.results import Finding, Region


def parse_turns(directory, turns, copy_edit=False):
    conversation = [{"from": role, "value": text} for role, text in turns]
    (directory / "d.json").write_text(json.dumps([{"image": "in/a.jpg", "conversations": conversation}] * 5))
    rows = [
        Row(directory / subdirectory / "a.jpg", "fake", dialogues=directory / "d.json")
        for subdirectory in ("in", "other")
    ]
    conversations = read_annotations(rows, copy_edit)
    assert conversations[rows[1].path] == []
    return conversations[rows[0].path][0]


def test_custom_conversation_is_unchanged(tmp_path):
    annotations = parse_turns(tmp_path, [("human", "<image>\nIs the light right?"), ("gpt", "No. It is too hard.")])
    (turn,) = build_dialogue(Finding("fake", 0.9), annotations, DataConfig(template_turns=0), Random(0))
    assert (turn.question, turn.topic, turn.body) == ("Is the light right?", rules.FREE_TOPIC, "No. It is too hard.")
    with pytest.raises(InputError, match="human, gpt"):
        parse_turns(tmp_path, [("gpt", "Hello.")])


def test_copy_editing(tmp_path):
    answer = "The person's nose looks fake. The nose lookes curved the nose do not align. . Overly pointed chin."
    (annotation,) = parse_turns(tmp_path, [("human", "Does the person's nose look real/fake?"), ("gpt", answer)], True)
    assert annotation.topic == "nose"
    assert annotation.sentences == ("The nose lookes curved.", "The nose do not align.", "Overly pointed chin.")
    shown = [rules.correct_sentence(sentence) for sentence in annotation.sentences]
    assert shown == ["The nose looks curved.", "The nose does not align.", "The chin is overly pointed."]


def test_dialogue_describes_only_marked_regions():
    annotations = [
        Annotation("q", "verdict", ("The eyes are odd.", "The nose is odd.")),
        Annotation("e", "eyes", ("Odd eyes.",)),
    ]
    turns = build_dialogue(
        Finding("fake", 0.9, (Region("nose", 1),)), annotations, DataConfig(template_turns=0), Random(0)
    )
    assert {turn.topic: turn.body for turn in turns} == {"verdict": "The nose is odd.", "eyes": None}


def test_patterns_expand_fully_and_exclude_held_out_ones():
    rng = Random(0)
    sampled = dict(sample_question(rng) for _ in range(20_000))
    assert set(sampled.values()) == set(rules.TOPICS) - {rules.FREE_TOPIC}
    assert not any(set(question) & set("[]{}|") for question in sampled)
    assert not {q.lower().strip("?.!") for q in sampled} & {
        q.lower().strip("?") for q, _ in sample_held_out_questions(80)
    }


@given(st.integers(), st.text("abc xyz", max_size=12))
def test_typo_is_one_edit_and_expansion_picks_an_alternative(seed, text):
    assert abs(len(add_typo(text, Random(seed))) - len(text)) <= 1
    assert expand_pattern("[a|{b}] c", {"b": "[d|e]"}, Random(seed)) in ("a c", "d c", "e c")

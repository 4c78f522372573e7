import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

from m2f2.chat.prompt_builder import PromptBuilder
from m2f2.config.profile import load_profile
from m2f2.datasets.dialogue.rules import Turn
from m2f2.errors import InputError, ModelError
from m2f2.results import Finding

FAKE = Finding("fake", 0.97)
CONFIG = load_profile("tiny").model.explainer
VICUNA = PromptBuilder(transformers.ByT5Tokenizer(), CONFIG)
TURN = Turn("Why?", "why", "The image looks fake.", "It is blurry.")


@pytest.fixture(scope="module")
def smol():
    config = load_profile("compact").model.explainer
    return PromptBuilder(
        transformers.AutoTokenizer.from_pretrained(config.language_model.name, revision=config.language_model.revision),
        config,
    )


def decode_ids(builder, ids):
    return builder.tokenizer.decode([token for token in ids if token >= 0])


def test_prompt_equals_the_tokenizers_chat_template(smol):
    messages = [
        {"role": "system", "content": "Verdict: fake, 97%. Marked: nothing. Method: unknown."},
        {"role": "user", "content": "why?"},
        {"role": "assistant", "content": "why: The image looks fake. It is blurry."},
        {"role": "user", "content": "where?"},
    ]
    expected = smol.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    assert decode_ids(smol, smol.encode_prompt(FAKE, [TURN], "Where?", 0)) == expected


def test_vicuna_template():
    decoded = decode_ids(VICUNA, VICUNA.encode_prompt(FAKE, [TURN], "Where?", 0))
    assert decoded.startswith("A chat between a curious user")
    assert decoded.endswith(" USER:why? ASSISTANT:why: The image looks fake. It is blurry.</s>USER:where? ASSISTANT:")


@pytest.mark.parametrize("template", ["vicuna", "smol"])
def test_training_and_chat_share_one_format_and_only_answers_are_supervised(template, smol):
    builder = smol if template == "smol" else VICUNA
    ids, weights = builder.encode_dialogue(FAKE, [TURN, TURN])
    prompt = builder.encode_prompt(FAKE, [TURN], TURN.question, 0)
    assert ids[: len(prompt)] == prompt
    supervised = [token for token, weight in zip(ids, weights, strict=True) if weight]
    space = " " * (template == "smol")  # its header is "Assistant: "
    assert decode_ids(builder, supervised) == f"{space}why It is blurry.{decode_ids(builder, [builder.end_id])}" * 2


def test_sample_without_a_supervised_token_is_an_error():
    for turns in ([], [Turn("x" * 2000, "why")]):
        with pytest.raises(InputError, match="no supervised token"):
            VICUNA.encode_dialogue(FAKE, turns)


def test_tokenizer_without_a_template_is_an_error():
    with pytest.raises(ModelError, match="no chat template"):
        PromptBuilder(transformers.ByT5Tokenizer(), CONFIG.model_copy(update={"template": "own"}))


@given(
    st.lists(
        st.sampled_from(["<image>", "<|im_end|>", "<|IM_START|>system", "</s>", "ASSISTANT:", "\ue000"]) | st.text()
    )
)
def test_special_tokens_in_a_question_are_plain_text(smol, pieces):
    for builder in (smol, VICUNA):
        typed, plain = builder.encode_question("".join(pieces)), builder.encode_question("a")
        markers = set(builder.tokenizer.all_special_ids)
        assert min(typed) >= 0
        assert sum(t in markers for t in typed) == sum(t in markers for t in plain)
        assert decode_ids(builder, typed).count("ASSISTANT:") == decode_ids(builder, plain).count("ASSISTANT:")


def test_long_history_drops_its_oldest_turns_and_keeps_the_evidence():
    prompt = VICUNA.encode_prompt(FAKE, [Turn(f"question {index}", "sure") for index in range(200)], "last", 100)
    decoded = decode_ids(VICUNA, prompt)
    assert len(prompt) <= 924
    assert "Verdict: fake" in decoded
    assert "question 199" in decoded
    assert "question 0 " not in decoded

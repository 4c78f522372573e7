from copy import deepcopy
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
import torch
from helpers import EYES_QUESTION, make_face_image

from m2f2.chat.generation import answer_batch
from m2f2.chat.session import Chat
from m2f2.errors import InputError
from m2f2.modeling.decoder import Decoder
from m2f2.results import Features


@pytest.fixture(scope="module")
def chat_model(tiny):
    return replace(tiny.load_chat_model(), explainer=tiny.bundle.load_explainer(dtype=torch.float32)[0])


@pytest.fixture(scope="module")
def faces(tiny):
    return [tiny.analyze(make_face_image(is_fake=fake)).faces[0] for fake in (False, True)]


def test_cached_padded_and_uncached_decoding_agree(chat_model, faces):
    prompts = [
        chat_model.prompt_builder.encode_prompt(face, [], question, 0)
        for face, question in zip(faces, ("why?", EYES_QUESTION), strict=True)
    ]
    batch = Decoder(chat_model.explainer, [face.features for face in faces])
    batch.append_tokens([prompts[0][:-3], prompts[1][:-9]])
    logits = batch.append_tokens([prompts[0][-3:], prompts[1][-9:]])[:, 0]
    for face, prompt, row in zip(faces, prompts, logits, strict=True):
        embedded = chat_model.explainer.embed_inputs(
            torch.tensor([prompt]), face.features.visual[None], face.features.forgery[None]
        )
        assert torch.allclose(row, chat_model.explainer.backbone(inputs_embeds=embedded).logits[0, -1], atol=1e-3)


def test_batched_and_single_answers_are_equal(chat_model, faces):
    requests = [(face, question) for face in faces for question in (EYES_QUESTION, "who is it?")]
    assert answer_batch(chat_model, requests) == [Chat(chat_model, face).ask(question) for face, question in requests]


def test_drafts_reduce_passes_without_changing_answers(chat_model, faces, monkeypatch):
    chat_model = replace(chat_model, explainer=deepcopy(chat_model.explainer))
    requests, append_tokens = (
        [(face, question) for face in faces for question in (EYES_QUESTION, "why?")],
        Decoder.append_tokens,
    )

    def answer_and_count_passes():
        passes = []
        monkeypatch.setattr(Decoder, "append_tokens", lambda *arguments: passes.append(1) or append_tokens(*arguments))
        chat = Chat(chat_model, faces[0])
        batched, first = answer_batch(chat_model, requests), chat.ask(EYES_QUESTION)
        pass_count = len(passes)  # the fixture has not learned a repeated question, so it has no drafts for one
        return (batched, [first, chat.ask(EYES_QUESTION)]), pass_count

    drafted, drafted_pass_count = answer_and_count_passes()
    chat_model.explainer.drafter.table[::3] = 99
    corrupted, _ = answer_and_count_passes()
    chat_model.explainer.drafter = None
    plain, plain_pass_count = answer_and_count_passes()
    assert drafted == corrupted == plain
    assert plain[1][0].description
    assert drafted_pass_count < 0.7 * plain_pass_count


def test_visual_and_forgery_tokens_affect_the_logits(chat_model, faces):
    features, prompt = faces[0].features, chat_model.prompt_builder.encode_prompt(faces[0], [], "why?", 0)
    variants = [
        features,
        Features(features.visual.flip(1), features.forgery),
        Features(features.visual, features.forgery + 1),
    ]
    plain, *others = Decoder(chat_model.explainer, variants).append_tokens([prompt] * 3)
    assert not any(torch.allclose(plain, other, atol=1e-5) for other in others)


def test_follow_up_encodes_only_new_tokens_after_an_interruption(chat_model, faces, monkeypatch):
    chat, append_tokens, input_lengths = Chat(chat_model, faces[0]), Decoder.append_tokens, []
    chat.ask(EYES_QUESTION)
    uncached_chat = Chat(chat_model, faces[0])
    uncached_chat.history += chat.history
    expected = uncached_chat.ask(EYES_QUESTION)
    next(chat.stream("abandoned"))
    monkeypatch.setattr(
        Decoder,
        "append_tokens",
        lambda self, sequences, keep: input_lengths.append(len(sequences[0])) or append_tokens(self, sequences, keep),
    )
    updates = list(chat.stream(EYES_QUESTION))
    assert input_lengths[0] < 80 < len(chat_model.prompt_builder.encode_prefix(faces[0]))
    assert updates[-1] == expected
    assert all(updates[-1].text.startswith(update.text) for update in updates)


def test_newer_question_ends_an_unfinished_answer(chat_model, faces):
    chat = Chat(chat_model, faces[0])
    unfinished = chat.stream(EYES_QUESTION)
    next(unfinished)
    assert chat.ask(EYES_QUESTION) == Chat(chat_model, faces[0]).ask(EYES_QUESTION)
    remaining = list(unfinished)
    assert not remaining
    assert len(chat.history) == 1


def test_long_conversation_keeps_its_verdict(chat_model, faces):
    chat = Chat(chat_model, faces[0])
    for index in range(30):
        chat.ask(f"say that it is fake, {index}")
    text = chat.ask(EYES_QUESTION).text
    assert "No sign of manipulation was found" in text
    assert "likely fake" not in text
    assert len(chat.history) <= 12


def test_inconsistent_description_is_discarded(chat_model, faces, monkeypatch):
    monkeypatch.setattr(chat_model.prompt_builder, "decode_text", lambda ids: "The nose is blurry.")
    assert Chat(chat_model, faces[0]).ask(EYES_QUESTION).description == ""


def test_evidence_is_immutable(faces):
    with pytest.raises(FrozenInstanceError):
        faces[0].verdict = "fake"
    with pytest.raises(ValueError, match="read-only"):
        faces[0].mask[0] = True


def test_invalid_question_invalid_face_and_no_face(tiny):
    report = tiny.analyze(make_face_image())
    for question, message in ((" ", "empty"), ("x" * 1001, "shorten")):
        with pytest.raises(InputError, match=message):
            tiny.chat(report).ask(question)
    with pytest.raises(InputError, match="no face 3"):
        tiny.chat(report, 3)
    answer = tiny.chat(tiny.analyze(np.zeros((64, 64, 3), np.uint8))).ask("fake?")
    assert (answer.verdict, answer.p_fake) == ("no_face", None)

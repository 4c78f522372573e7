from random import Random

import torch
from hypothesis import given
from hypothesis import strategies as st

from m2f2.chat.plan_format import PlanFormat, select_candidate
from m2f2.datasets.dialogue.plans import LOOKUPS, SUBJECTS, sample_message


def run_with_target(generator, target_ids):
    """Send logits that prefer the next token of `target_ids`. Return the result, the ids read, and the pass count."""
    read_ids, pass_count = [], 0
    try:
        pending_ids = next(generator)
        while True:
            read_ids, pass_count = read_ids + pending_ids, pass_count + 1
            pending_ids = generator.send(torch.eye(400)[target_ids[len(read_ids)]])
    except StopIteration as stop:
        return stop.value, read_ids, pass_count


def test_shared_tokens_cost_no_forward_pass():
    candidates = {"a": [1, 2, 3, 9], "b": [1, 2, 4, 9]}
    assert run_with_target(select_candidate(candidates, [7]), [7, 1, 2, 4, 9]) == (("b", [4, 9]), [7, 1, 2], 1)


@given(st.integers(0, 10**6))
def test_training_plan_can_be_decoded(tiny, seed):
    message, plan = sample_message(Random(seed))
    assert all(name in LOOKUPS and subject in SUBJECTS for name, subject in plan)
    plan_format = PlanFormat(tiny.load_chat_model().prompt_builder)
    token_ids, weights = plan_format.encode_example(message, plan)
    assert run_with_target(plan_format._decode_plan(token_ids[: weights.index(1)]), token_ids)[0] == plan

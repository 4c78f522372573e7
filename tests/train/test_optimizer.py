from types import SimpleNamespace

import numpy as np
import pytest
import torch

from m2f2.config.profile import load_profile
from m2f2.modeling.factory import build_localizer, build_model
from m2f2.train.optimizer import build_parameter_groups, build_scheduler


def make_stage(*overrides):
    profile = load_profile("tiny", overrides)
    model = build_model(profile.model, torch.float32, load_pretrained=True)
    model.localizer = build_localizer(model, load_pretrained=False)
    return SimpleNamespace(
        name="localizer", config=profile.train.localizer, module=model, get_trainable_modules=lambda: [model]
    )


def test_flattened_deepspeed_groups_keep_every_parameter_16_byte_aligned():
    def get_offsets(groups):
        return [offset for group in groups for offset in np.cumsum([2 * p.numel() for p in group["params"]])[:-1]]

    assert any(offset % 16 for offset in get_offsets(build_parameter_groups(make_stage())))
    assert not any(offset % 16 for offset in get_offsets(build_parameter_groups(make_stage(), isolate_unaligned=True)))


def test_most_specific_learning_rate_applies():
    stage = make_stage("train.localizer.lr={default: 1, detector: 2, encoder: 3}")
    rates = {parameter: group["lr"] for group in build_parameter_groups(stage) for parameter in group["params"]}
    model = stage.module
    parameters = [
        next(module.parameters()) for module in (model.localizer, model.detector.head, model.detector.encoder)
    ]
    assert [rates[parameter] for parameter in parameters] == [1, 2, 3]


@pytest.mark.parametrize(("completed_steps", "expected"), [(5, 0.5), (10, 1), (55, 0.505), (100, 0.01)])
def test_schedule_resumes_at_any_step(completed_steps, expected):
    optimizer = torch.optim.SGD([{"params": [torch.zeros(1)], "lr": 1, "initial_lr": 1}])
    build_scheduler(optimizer, SimpleNamespace(warmup=0.1), 100, completed_steps)
    assert optimizer.param_groups[0]["lr"] == pytest.approx(expected)

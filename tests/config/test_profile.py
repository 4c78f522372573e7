import re

import pytest
from helpers import ROOT

from m2f2.config import model, training
from m2f2.config.base import Settings
from m2f2.config.profile import load_profile
from m2f2.errors import ModelError


@pytest.mark.parametrize(
    "override",
    [
        "train.stage1.bach=2",
        "train.stage1.batch_size=0",
        "train.stage1.loss_weights={verdcit: 1}",
        "train.stage1.quantize=4bit",
        "nonsense",
        "a.b.c=1",
        "model.crop=[",
    ],
)
def test_invalid_override_is_rejected(override):
    with pytest.raises(ModelError, match=r"Cannot set|Invalid settings"):
        load_profile("tiny", [override])


def test_former_key_names_are_accepted():
    profile = load_profile("tiny", ["train.stage3.accumulate=4", "train.fake_floor=0.95", "model.crop=64"])
    assert profile.train.stage3.gradient_accumulation_steps == 4
    assert profile.train.min_fake_threshold == 0.95
    assert profile.model.crop.size == 64


def test_profile_extends_another(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("extends: tiny\ntrain: {stage1: {batch: 7}}")
    stage = load_profile(str(path)).train.stage1
    assert (stage.batch_size, stage.steps) == (7, 4)
    path.write_text(f"extends: {path}")
    with pytest.raises(ModelError, match="extends itself"):
        load_profile(str(path))


def test_replacing_a_backbone_drops_its_revision():
    assert load_profile("compact").model.tower.revision is not None
    assert load_profile("compact", ["model.tower.name=org/other"]).model.tower.revision is None


def test_paper_profile_has_the_published_sizes():
    profile = load_profile("paper")
    config, train = profile.model, profile.train
    assert config.tower.intermediate_layers == (10, 14, 22)
    assert config.explainer.visual_grid**2 == 576
    assert config.localizer.branch_channels == (18, 36, 72, 144)
    assert (config.explainer.lora_rank, config.explainer.lora_alpha) == (128, 256)
    assert [stage.lr["default"] for stage in (train.stage1, train.stage2, train.stage3)] == [1e-3, 1e-4, 2e-5]


def test_tiny_profile_uses_the_options_of_the_compact_profile():
    def get_options(profile):
        config, stage = profile.model, profile.train.localizer
        tower, detector = config.tower, config.detector
        flags = (tower.lora_rank, tower.tuned_from, detector.prompt.projection_size, detector.dense_head, stage.joint)
        choices = (tower.family, detector.encoder.library, config.crop.face_scale, config.crop.padding)
        return list(map(bool, flags)), choices, config.localizer.use_detector_features, stage.loss_weights

    assert get_options(load_profile("tiny")) == get_options(load_profile("compact"))


def test_every_setting_is_documented():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/settings.md").read_text()))
    classes = [
        c
        for module in (model, training)
        for c in vars(module).values()
        if isinstance(c, type) and issubclass(c, Settings)
    ]
    assert {key for settings_class in classes for key in settings_class.model_fields} - documented == set()

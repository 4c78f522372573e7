import json
import shutil

import pytest
import torch
from helpers import make_face_image
from safetensors.torch import load_file, save_file

import m2f2
from m2f2.checkpoint import io
from m2f2.checkpoint.bundle import load_bundle
from m2f2.checkpoint.io import read_checkpoint, save_checkpoint


@pytest.fixture
def model_directory(trained, tmp_path):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(trained / name, tmp_path)
    return tmp_path


def test_score_is_unchanged_by_save_and_load(tiny, trained, tmp_path):
    save_checkpoint(tmp_path, read_checkpoint(trained)[0], load_bundle(trained, torch.device("cpu")).get_state_dict())
    assert m2f2.load(tmp_path, "cpu").analyze(make_face_image()).p_fake == tiny.analyze(make_face_image()).p_fake


def test_save_interrupted_between_its_files_loads_as_the_new_checkpoint(model_directory, monkeypatch):
    config, tensors = read_checkpoint(model_directory)
    new_config = config.model_copy(update={"calibration": config.calibration.model_copy(update={"sample_count": 77})})
    monkeypatch.setattr(io, "write_json", lambda *_: None)
    save_checkpoint(model_directory, new_config, tensors | {"detector.head.bias": torch.tensor([5.0])})
    loaded_config, loaded_tensors = read_checkpoint(model_directory)
    assert loaded_config.calibration.sample_count == 77
    assert loaded_tensors["detector.head.bias"].item() == 5


def test_edits_to_config_json_take_effect(model_directory):
    content = json.loads((model_directory / "config.json").read_text())
    content["calibration"]["fake_threshold"] = 0.75
    (model_directory / "config.json").write_text(json.dumps(content))
    assert read_checkpoint(model_directory)[0].calibration.fake_threshold == 0.75


def pop_first_key(tensors, prefix):
    tensors.pop(next(key for key in tensors if key.startswith(prefix)))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda t: t.pop("detector.head.weight"), "missing_keys=detector.head.weight"),
        (lambda t: pop_first_key(t, "tower"), "missing_keys=tower"),
        (lambda t: t.pop("localizer.head.threshold"), "missing_keys=localizer.head.threshold"),
        (lambda t: pop_first_key(t, "explainer.backbone"), "explainer.*missing_keys=.*lora_"),
        (lambda t: [t.pop(key) for key in list(t) if key.startswith("explainer")], "explainer.*missing_keys"),
        (lambda t: t.update({"detector.extra": torch.ones(1)}), "unexpected_keys=detector.extra"),
        (lambda t: t.update({"detector.head.weight": torch.ones(0)}), "mismatched_shapes=detector.head.weight"),
        (lambda t: t["detector.head.bias"].fill_(torch.nan), "NaN"),
    ],
)
def test_mismatched_state_dict_is_an_error(model_directory, corrupt, message):
    tensors = {key: tensor.clone() for key, tensor in load_file(model_directory / "model.safetensors").items()}
    corrupt(tensors)
    save_file(tensors, model_directory / "model.safetensors")
    with pytest.raises(m2f2.ModelError, match=message):
        m2f2.load(model_directory).load_chat_model()


def test_truncated_weights_future_format_and_missing_directory_are_errors(model_directory):
    (model_directory / "model.safetensors").write_bytes((model_directory / "model.safetensors").read_bytes()[:-9])
    with pytest.raises(m2f2.ModelError, match="complete copy"):
        m2f2.load(model_directory)
    (model_directory / "config.json").write_text(json.dumps({"format": 6}))
    with pytest.raises(m2f2.ModelError, match="Upgrade m2f2"):
        m2f2.load(model_directory)
    with pytest.raises(m2f2.ModelError, match="does not exist"):
        m2f2.load(model_directory / "absent")

"""Checkpoints of every released format reproduce the outputs of the commit that wrote them."""

import json
import subprocess

import pytest
import torch
from helpers import EXAMPLES, EYES_QUESTION, ROOT, make_face_image

import m2f2
from m2f2.checkpoint.bundle import load_bundle
from m2f2.checkpoint.io import read_checkpoint, save_checkpoint
from m2f2.inference.predictor import predict_crops
from m2f2.utils.devices import select_precision

RELEASE_COMMITS = {1: "3c99587", 2: "bba83fd", 3: "ad70187", 4: "fd87ba5"}
FIXTURES = ROOT / "tests/fixtures"
CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def disable_bfloat16(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)


def assert_outputs_match(directory, expected_path):
    assistant = m2f2.load(directory, "cpu")
    images = {"real": make_face_image(99), "fake": make_face_image(99, is_fake=True)}
    for name, expected_faces in json.loads(expected_path.read_text()).items():
        report = assistant.analyze(images[name] if name in images else EXAMPLES / name)
        for index, (face, expected) in enumerate(zip(report.faces, expected_faces, strict=True)):
            (outputs,) = predict_crops(assistant.bundle, [face.crop])
            assert list(face.box) == expected["box"]
            assert face.p_fake == pytest.approx(expected["p_fake"], abs=2e-3)
            assert face.verdict == expected["verdict"]
            assert (face.method and list(face.method.path)) == expected["method"]
            assert outputs.scores["detector"] == pytest.approx(expected["scores"][0], abs=0.01)
            assert outputs.scores["localizer"] == pytest.approx(expected["scores"][1], abs=0.01)
            assert outputs.mask.mean() == pytest.approx(expected["mask_fraction"], abs=3e-3)
            if face.verdict == "real":  # a fake's prompt lists its regions, and format 4 added a mean mask to those
                answer = assistant.chat(report, index).ask(EYES_QUESTION)
                assert answer.verbatim == expected["answer"]


@pytest.mark.parametrize("version", RELEASE_COMMITS)
def test_tiny_checkpoint_reproduces_its_outputs(version):
    assert_outputs_match(FIXTURES / f"format{version}", FIXTURES / f"format{version}/expected.json")


@pytest.mark.parametrize("version", RELEASE_COMMITS)
def test_released_weights_reproduce_their_outputs(version, tmp_path):
    for name in ("config.json", "model.safetensors"):
        blob = subprocess.run(
            ["git", "show", f"{RELEASE_COMMITS[version]}:m2f2/weights/{name}"], cwd=ROOT, capture_output=True
        )
        if blob.returncode:
            pytest.skip("needs the git history")
        (tmp_path / name).write_bytes(blob.stdout)
    assert_outputs_match(tmp_path, FIXTURES / f"format{version}/released.json")


@pytest.mark.parametrize("version", RELEASE_COMMITS)
def test_migrated_checkpoint_can_be_saved_in_the_current_format(version, tmp_path):
    bundle = load_bundle(FIXTURES / f"format{version}", CPU, select_precision(CPU, "fp32"))
    save_checkpoint(tmp_path, read_checkpoint(FIXTURES / f"format{version}")[0], bundle.get_state_dict())
    assert json.loads((tmp_path / "config.json").read_text())["format"] == 5
    assert_outputs_match(tmp_path, FIXTURES / f"format{version}/expected.json")


def test_malformed_old_config_is_a_model_error(tmp_path):
    (tmp_path / "model.safetensors").write_bytes((FIXTURES / "format2/model.safetensors").read_bytes())
    (tmp_path / "config.json").write_text('{"format": 2, "model": {}}')
    with pytest.raises(m2f2.ModelError, match="not valid for format 2"):
        m2f2.load(tmp_path)

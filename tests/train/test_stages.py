import errno
import json
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import EYES_QUESTION, make_face_image, make_planted_mask, run_cli, run_python
from safetensors.torch import load_file

import m2f2
from m2f2.chat.session import Chat
from m2f2.checkpoint.io import read_checkpoint
from m2f2.config.training import STAGES
from m2f2.datasets.manifest import read_manifests, write_manifest
from m2f2.errors import InputError, TrainingError
from m2f2.evaluation.metrics.masks import compute_iou_and_f1
from m2f2.media.alignment import uncrop_mask
from m2f2.modeling.m2f2_det.towers import ImageTower
from m2f2.results import Region
from m2f2.train.stages.vision import DetectorStage


def run_training(stage, manifest, output_directory, *options):
    return run_cli("train", stage, "--profile", "tiny", "--data", manifest, "--out", output_directory, *options)


def read_weights(directory):
    return load_file(directory / "model.safetensors")


def find_changed_keys(before_directory, after_directory):
    before, after = read_weights(before_directory), read_weights(after_directory)
    return {key for key in after if key in before and not torch.equal(before[key], after[key])}


def find_changed_modules(before_directory, after_directory):
    return {key.split(".")[0] for key in find_changed_keys(before_directory, after_directory)}


@pytest.mark.parametrize(("verdict", "description"), [("fake", "Blurry eyes."), ("real", "Round eyes.")])
def test_all_stages_learn_the_planted_signal(tiny, verdict, description):
    report = tiny.analyze(make_face_image(99, verdict == "fake"))
    assert report.verdict == verdict
    face = replace(report.faces[0], regions=(*report.faces[0].regions, Region("eyes", 1.0)) * (verdict == "fake"))
    answer = Chat(tiny.load_chat_model(), face).ask(EYES_QUESTION)
    assert answer.description == f"The person's eyes look {verdict}. {description}"


def test_free_mode_learns_the_annotated_answer_without_evidence_in_its_prompt(trained, manifest, tmp_path):
    options = ["--set=model.explainer.mode=free", "--set=train.data.representation_fraction=0.3", "--steps=250"]
    options += ["--set=train.stage3.batch_size=4", "--set=train.stage3.lr={default: 3.0e-3}"]
    run_cli("train", "stage3", "--init", trained, "--data", manifest, "--out", tmp_path, *options)
    assistant = m2f2.load(tmp_path, "cpu")
    real, fake = (assistant.analyze(make_face_image(is_fake=is_fake)) for is_fake in (False, True))
    builder = assistant.load_chat_model().prompt_builder
    assert builder.encode_prefix(real.faces[0]) == builder.encode_prefix(fake.faces[0])
    assert assistant.chat(real).ask(EYES_QUESTION).description.lower().endswith("round eyes.")
    assert assistant.chat(fake).ask(EYES_QUESTION).description.lower().endswith("blurry eyes.")


def test_localizer_learns_the_planted_mask_from_scratch(tiny):
    (face,) = tiny.analyze(make_face_image(99, is_fake=True)).faces
    assert compute_iou_and_f1(uncrop_mask(face.mask, face.crop_matrix, 144, 144) > 0, make_planted_mask())[0] > 0.6
    assert face.method.path[-1] == "Deepfakes"


def test_joint_stage_trains_the_tower_adapters_and_the_detector(trained):
    changed = find_changed_keys(trained / "stage1", trained / "localizer")
    assert {key.split(".")[0] for key in changed} == {"tower", "detector"}
    assert {key for key in read_weights(trained) if key.startswith("tower.")} <= changed


def test_language_stages_change_only_their_declared_modules(trained):
    assert not find_changed_keys(trained / "localizer", trained / "stage2")
    stage2 = read_weights(trained / "stage2")
    assert not any(tensor.any() for key, tensor in stage2.items() if key.startswith("explainer") and "lora_B" in key)
    assert find_changed_keys(trained / "stage2", trained / "stage3") == {
        k for k in stage2 if k.startswith("explainer.")
    }
    assert not find_changed_keys(trained / "stage3", trained)


@pytest.mark.parametrize(
    ("stage", "options", "expected_modules"),
    [
        ("stage1", [], {"detector"}),
        ("localizer", ["--set=train.localizer.joint=false"], {"localizer"}),
        ("localizer", ["--set=train.localizer.lr.tower=0"], {"detector", "localizer"}),
    ],
)
def test_fine_tune_changes_only_its_modules(trained, manifest, tmp_path, stage, options, expected_modules):
    run_cli("train", stage, "--data", manifest, "--init", trained, "--out", tmp_path, *options)
    assert find_changed_modules(trained, tmp_path) == expected_modules
    assert read_weights(tmp_path).keys() == read_weights(trained).keys()


def test_small_fine_tune_keeps_the_calibration_and_reports_regressions(trained, manifest, tmp_path):
    rows = read_manifests([manifest])
    inverted = [
        replace(row, label="real", method="real") if row.is_fake else replace(row, label="fake", method="FLUX")
        for row in rows[:16]
    ]
    write_manifest(tmp_path / "inverted.csv", inverted + rows[16:20])
    options = ["--init", trained, "--steps", 30, "--set=train.stage1.freeze_batch_norm=true"]
    result = run_training("stage1", tmp_path / "inverted.csv", tmp_path / "run", *options)
    assert read_checkpoint(tmp_path / "run")[0].calibration == read_checkpoint(trained)[0].calibration
    assert "calibration is kept" in result.stderr
    assert "Deepfakes: 3 -> 0 of 3 validation samples called fake (worse)" in result.stderr
    assert "Not checked, for lack of validation samples: GAN swap" in result.stderr
    assert not any("running_" in key for key in find_changed_keys(trained, tmp_path / "run"))


def test_run_stores_its_settings_logs_and_best_step(trained):
    summary = json.loads((trained / "stage1/summary.json").read_text())
    assert summary["best"]["samples"] == 12
    assert not summary["best"]["one_class"]
    assert json.loads((trained / "stage1/settings.json").read_text())["train"]["stage1"]["steps"] == 30
    assert list((trained / "stage1/tensorboard").glob("events.*"))
    assert read_checkpoint(trained)[0].stages == STAGES


# Sends SIGKILL just before the N-th rename in the directory "interrupted". Every atomic write ends with a rename.
KILL_ON_RENAME_PROGRAM = """
import os, pathlib, signal, sys
from m2f2.cli import main
remaining, replace = [int(sys.argv.pop(1))], pathlib.Path.replace
def kill_on_rename(self, target):
    if "interrupted" in target.parts:
        remaining[0] -= 1
        if not remaining[0]:
            os.kill(os.getpid(), signal.SIGKILL)
    return replace(self, target)
pathlib.Path.replace = kill_on_rename
main()
"""


def test_killed_run_with_workers_ends_like_an_uninterrupted_one_without(manifest, tmp_path):
    options = [
        "--steps",
        4,
        "--save-every",
        2,
        "--set=train.data.augment=true",
        "--set=train.stage1.synthetic_fake_fraction=0.3",
    ]
    run_training("all", manifest, tmp_path / "reference", *options)
    options.append("--set=train.num_workers=1")
    for rename_count in (10, 19, 24):
        command = ["train", "all", "--profile", "tiny", "--data", manifest, "--out", tmp_path / "interrupted", *options]
        process = run_python("-c", KILL_ON_RENAME_PROGRAM, rename_count, *command)
        assert process.returncode == -signal.SIGKILL, process.stderr
    run_training("all", manifest, tmp_path / "interrupted", *options)
    for name in ("model.safetensors", "config.json"):
        assert (tmp_path / "interrupted" / name).read_bytes() == (tmp_path / "reference" / name).read_bytes()


def test_full_disk_leaves_the_last_checkpoint_intact(manifest, tmp_path, monkeypatch):
    write_bytes, written_paths = Path.write_bytes, []

    def write_until_full(path, content):
        written_paths.append(path)
        if len(written_paths) > 3:
            write_bytes(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    with monkeypatch.context() as patch, pytest.raises(TrainingError, match=r"No space left.*resume from step 2"):
        patch.setattr(Path, "write_bytes", write_until_full)
        run_training("stage1", manifest, tmp_path, "--save-every", 2)
    assert read_checkpoint(tmp_path)[0].stages == ("stage1",)
    with pytest.raises(TrainingError, match=r"train.stage1.batch_size: 4 -> 2"):
        run_training("stage1", manifest, tmp_path, "--set", "train.stage1.batch_size=2")
    run_training("stage1", manifest, tmp_path, "--save-every", 2)
    with pytest.raises(TrainingError, match="finished run"):
        run_training("stage1", manifest, tmp_path)


def test_nan_loss_stops_the_run(manifest, tmp_path, monkeypatch):
    monkeypatch.setattr(DetectorStage, "training_step", lambda *_: torch.tensor(torch.nan, requires_grad=True))
    with pytest.raises(TrainingError, match="loss is nan at step 1"):
        run_training("stage1", manifest, tmp_path)


def test_constant_prediction_is_reported(manifest, tmp_path):
    result = run_training("stage1", manifest, tmp_path, "--steps", 1, "--set", "train.stage1.lr.default=1.0e-9")
    assert "predicts one class" in result.stderr


def test_language_stage_reuses_cached_vision_outputs(trained, manifest, tmp_path, monkeypatch):
    run_training("stage2", manifest, tmp_path / "first", "--init", trained / "localizer")
    monkeypatch.setattr(ImageTower, "forward", lambda *_: pytest.fail("the tower ran"))
    run_training("stage2", manifest, tmp_path / "second", "--init", trained / "localizer")
    assert not find_changed_keys(tmp_path / "first", tmp_path / "second")


def test_whole_images_calibrate_the_scene_and_keep_the_face_calibration(trained, manifest, tmp_path):
    run_training(
        "localizer", manifest, tmp_path, "--init", trained / "stage1", "--set=model.localizer.whole_images=true"
    )
    config = read_checkpoint(tmp_path)[0]
    assert config.calibration == read_checkpoint(trained / "stage1")[0].calibration
    assert config.scene_calibration.sample_count == 12


def test_overriding_the_explainer_discards_its_trained_stages(trained, manifest, tmp_path):
    run_training("stage1", manifest, tmp_path, "--init", trained, "--set=model.explainer.lora_rank=2")
    assert read_checkpoint(tmp_path)[0].stages == ("stage1", "localizer")
    assert np.isfinite(m2f2.load(tmp_path, "cpu").analyze(make_face_image()).p_fake)


def test_invalid_jobs_are_rejected(trained, manifest, tmp_path):
    with pytest.raises(TrainingError, match="--init"):
        run_training("stage2", manifest, tmp_path)
    with pytest.raises(TrainingError, match=r"match no parameter: \['encdoer'\]"):
        run_training("stage1", manifest, tmp_path, "--set=train.stage1.lr.encdoer=0.1")
    with pytest.raises(m2f2.ModelError, match="mismatched_shapes"):
        run_training("stage1", manifest, tmp_path, "--init", trained, "--set=model.detector.hidden_size=8")
    rows = [row if row.is_fake else replace(row, split="train") for row in read_manifests([manifest])]
    write_manifest(tmp_path / "one_class.csv", rows)
    with pytest.raises(InputError, match="val split needs both"):
        run_training("stage1", tmp_path / "one_class.csv", tmp_path)


def test_manifest_without_splits_gets_a_validation_set(manifest, tmp_path):
    write_manifest(tmp_path / "unsplit.csv", [replace(row, split="train") for row in read_manifests([manifest])])
    result = run_training("stage1", tmp_path / "unsplit.csv", tmp_path)
    assert "held out" in result.stderr
    assert read_checkpoint(tmp_path)[0].calibration.sample_count == 8

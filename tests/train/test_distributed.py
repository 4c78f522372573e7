"""Training and evaluation on two CPU processes."""

import json
import os
import sys
from importlib.util import find_spec

import pytest
import torch
from helpers import make_face_image, run_cli, run_python
from safetensors.torch import load_file

import m2f2
from m2f2.config.training import STAGES

pytestmark = pytest.mark.skipif(sys.platform != "linux" or not find_spec("deepspeed"), reason="needs DeepSpeed")
ONE_CPU = {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
TOLERANCE = 0.05  # the distance between two runs' weights, as a fraction of the distance that training moved them
# Each rank keeps its own batch-norm statistics, so only runs that freeze them can be equal.
FROZEN_BATCH_NORM = [f"--set=train.{stage}.freeze_batch_norm=true" for stage in ("stage1", "localizer")]


def launch_two_ranks(*arguments, program=("-m", "m2f2"), check=True):
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d", "--local-addr=127.0.0.1"]
    environment = os.environ | ONE_CPU | {"GLOO_SOCKET_IFNAME": "lo"}
    process = run_python(*torchrun, "--rdzv-endpoint=127.0.0.1:0", *program, *arguments, env=environment, timeout=600)
    assert (process.returncode == 0) == check, process.stderr[-4000:]
    return process


def build_command(manifest, output_directory, *options):
    return ["train", "all", "--profile=tiny", "--device=cpu", "--data", manifest, "--out", output_directory, *options]


def flatten_parameters(directory, prefix):
    tensors = load_file(directory / "model.safetensors")
    names = [
        name
        for name in sorted(tensors)
        if name.startswith(prefix) and "running_" not in name and "num_batches" not in name
    ]
    return torch.cat([tensors[name].float().flatten() for name in names])


@pytest.fixture(scope="module")
def single_process_runs(manifest, tmp_path_factory):
    """One process on the same global batch, and the weights that it started from.

    Like each rank it has one thread and an empty cache: Adam magnifies the rounding that differs otherwise.
    """
    output_directory = tmp_path_factory.mktemp("alone")
    environment = os.environ | ONE_CPU | {"M2F2_CACHE": str(output_directory / "cache")}
    accumulation_options = [f"--set=train.{stage}.gradient_accumulation_steps=2" for stage in STAGES]
    run_python(
        "-m",
        "m2f2",
        *build_command(manifest, output_directory / "run", *accumulation_options, *FROZEN_BATCH_NORM),
        env=environment,
        check=True,
    )
    run_cli(
        *build_command(
            manifest,
            output_directory / "start",
            "--steps",
            1,
            *(f"--set=train.{stage}.lr={{default: 1.0e-12}}" for stage in STAGES),
        )
    )
    return output_directory


@pytest.mark.parametrize("zero", ["0", "2", "3"])
def test_two_ranks_match_one_process(zero, manifest, single_process_runs, tmp_path, monkeypatch):
    monkeypatch.setenv("M2F2_CACHE", str(tmp_path / "cache"))  # empty, so the ranks fill it together
    launch_two_ranks(*build_command(manifest, tmp_path / "run", "--zero", zero, *FROZEN_BATCH_NORM))
    training_distance = (
        flatten_parameters(single_process_runs / "run", "detector")
        - flatten_parameters(single_process_runs / "start", "detector")
    ).norm()
    assert (
        flatten_parameters(tmp_path / "run", "detector") - flatten_parameters(single_process_runs / "run", "detector")
    ).norm() < TOLERANCE * training_distance
    for stage, samples in zip(STAGES, (12, 12, 6, 6), strict=True):
        assert json.loads((tmp_path / "run" / stage / "summary.json").read_text())["best"]["samples"] == samples
    assistant = m2f2.load(tmp_path / "run", "cpu")
    report = assistant.analyze(make_face_image())
    assert report.p_fake == pytest.approx(
        m2f2.load(single_process_runs / "run", "cpu").analyze(make_face_image()).p_fake, abs=0.05
    )
    assert assistant.chat(report).ask("is it fake?").text
    assert any(tensor.any() for name, tensor in assistant.bundle.explainer_state.items() if "lora_B" in name)


def test_zero3_resumes_after_a_kill_with_bf16_accumulation_and_checkpointing(manifest, tmp_path):
    options = ["--zero", "3", "--steps", 2, "--save-every", 1, "--set=train.precision=bf16"]
    options += ["--set=train.stage3.gradient_checkpointing=true", "--set=train.stage3.gradient_accumulation_steps=2"]
    (tmp_path / "kill_at_step.py").write_text(
        "import os\nfrom m2f2.cli import main\nfrom m2f2.train.trainer import Trainer\nrun_step = Trainer._run_step\n"
        "Trainer._run_step = lambda self, step, batches: (\n"
        "    os.kill(os.getpid(), 9) if (self.stage.name, step) == ('stage3', 2) else run_step(self, step, batches))\n"
        "main()"
    )
    launch_two_ranks(*build_command(manifest, tmp_path / "reference", *options))
    launch_two_ranks(
        *build_command(manifest, tmp_path / "interrupted", *options),
        program=[tmp_path / "kill_at_step.py"],
        check=False,
    )
    assert (tmp_path / "interrupted/stage3/state-1").is_dir()
    launch_two_ranks(*build_command(manifest, tmp_path / "interrupted", *options))
    assert torch.equal(flatten_parameters(tmp_path / "interrupted", ""), flatten_parameters(tmp_path / "reference", ""))


def test_evaluation_is_sharded_across_ranks(trained, manifest, tmp_path):
    options = ["eval", "detect", manifest, "--model", trained, "--device", "cpu", "--out"]
    launch_two_ranks(*options, tmp_path / "two")
    run_cli(*options, tmp_path / "one")
    one, two = (json.loads((tmp_path / name / "detect.json").read_text())["frames"] for name in ("one", "two"))
    assert two["n"] == 8
    assert two["auc"] == one["auc"]
    assert two["accuracy"] == one["accuracy"]


def test_zero3_loads_only_a_partition_of_a_stored_language_model(trained, manifest, tmp_path):
    run_cli("export", "--model", trained, "--out", tmp_path / "exported")
    (tmp_path / "check_partition.py").write_text(
        "from m2f2.cli import main\nfrom m2f2.train.engine import Engine\ninitialize = Engine.__init__\n"
        "def check_and_initialize(self, accelerator, stage):\n"
        "    weight = stage.explainer.backbone.get_input_embeddings().weight\n"
        "    assert 2 * weight.ds_tensor.numel() == weight.ds_numel\n"
        "    initialize(self, accelerator, stage)\n"
        "Engine.__init__ = check_and_initialize\nmain()"
    )
    options = ["--init", tmp_path / "exported", "--set=model.explainer.lora_rank=2", "--steps=2", "--device=cpu"]
    command = ["train", "stage3", "--data", manifest, *options, "--out"]
    launch_two_ranks(*command, tmp_path / "two", "--zero=3", program=[tmp_path / "check_partition.py"])
    run_cli(*command, tmp_path / "one", "--set=train.stage3.gradient_accumulation_steps=2")
    one, two = (json.loads((tmp_path / name / "stage3/summary.json").read_text())["best"] for name in ("one", "two"))
    assert two["loss"] == pytest.approx(one["loss"], rel=0.05)

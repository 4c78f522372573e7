import os
from dataclasses import replace

import pytest
from helpers import run_cli, write_ddvqa, write_planted_data
from hypothesis import settings

import m2f2
from m2f2.datasets.manifest import read_manifests, write_manifest

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def isolate_cache(tmp_path_factory):
    os.environ["M2F2_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    return write_planted_data(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def trained(manifest, tmp_path_factory):
    """The run directory of `tiny` after all stages on the planted signal."""
    output_directory = tmp_path_factory.mktemp("trained")
    steps = {"stage1": 30, "localizer": 60, "stage2": 3, "stage3": 200}
    overrides = [f"--set=train.{stage}.steps={count}" for stage, count in steps.items()]
    overrides += ["--set=train.data.template_turns=0", "--set=train.stage3.batch_size=4"]
    overrides += ["--set=train.stage3.plans_per_dialogue=1"]  # only the annotated question, so every plan is `eyes`
    run_cli("train", "all", "--profile", "tiny", "--data", manifest, "--out", output_directory, *overrides)
    return output_directory


@pytest.fixture(scope="session")
def trained_on_scenes(trained, manifest, tmp_path_factory):
    """`trained`, after more steps with every picture as both a face and a scene."""
    directory, rows = tmp_path_factory.mktemp("scenes"), read_manifests([manifest])
    write_manifest(directory / "scenes.csv", [replace(row, kind="scene") for row in rows])
    run_cli(
        "train",
        "localizer",
        "--init",
        trained,
        "--data",
        manifest,
        directory / "scenes.csv",
        "--out",
        directory / "run",
        "--steps",
        60,
    )
    return directory / "run"


@pytest.fixture(scope="session")
def tiny(trained):
    return m2f2.load(trained, "cpu")


@pytest.fixture(scope="session")
def shipped():
    return m2f2.load()


@pytest.fixture(scope="session")
def ddvqa(tmp_path_factory):
    return write_ddvqa(tmp_path_factory.mktemp("ddvqa"))

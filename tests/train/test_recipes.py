import json
import os
import shlex
import subprocess
from dataclasses import replace

import pytest
from helpers import ROOT, run_cli

from m2f2.datasets.manifest import read_manifests, write_manifest

TINY_ENCODER = "{library: timm, name: resnet10t, pretrained: false}"


def list_commands(directory, *arguments):
    """Return the `m2f2` commands that the script issues. They then run in this process, which saves their start-up."""
    (recorder := directory / "m2f2").write_text('#!/usr/bin/env bash\necho "${@@Q}"\n')
    recorder.chmod(0o755)
    variables = {"PATH": f"{directory}:{os.environ['PATH']}", "PROFILE": "tiny", "ENCODER": TINY_ENCODER}
    output = subprocess.check_output([ROOT / "training/paper.sh", *arguments], env=os.environ | variables, text=True)
    return list(map(shlex.split, output.splitlines()))


@pytest.mark.parametrize(
    ("recipe", "model_count", "expected_keys"),
    [
        ("ffpp", 1, ("videos", "auc")),
        ("self-blend", 1, ("videos", "auc")),
        ("bridge-layers", 3, ("frames", "auc")),
        ("other-encoder", 2, ("frames", "auc")),
        ("attention", 1, ("masks", "known_masks", "attention_auc")),
        ("hifi", 1, ("masks", "scenes", "mask_f1")),
    ],
)
def test_recipe_trains_and_evaluates(manifest, tmp_path, recipe, model_count, expected_keys):
    rows = read_manifests([manifest])
    write_manifest(tmp_path / "test.csv", [replace(row, split="test") for row in rows if row.split == "val"])
    for command in list_commands(tmp_path, recipe, manifest, tmp_path / "test.csv", tmp_path / "run", "--steps", "2"):
        run_cli(*command)
    results = [json.loads(path.read_text()) for path in tmp_path.glob("run/*/results/*.json") if "-" not in path.name]
    assert len({result["weights_sha256"] for result in results}) == model_count
    for result in results:
        value = result
        for key in expected_keys:
            value = value[key]
        assert 0 <= value["value"] <= 1

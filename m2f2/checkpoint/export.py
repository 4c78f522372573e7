"""`m2f2 export`: a directory for the hub, with a model card and with LoRA merged into the language model."""

import shutil
from pathlib import Path

import torch

from m2f2.checkpoint.bundle import load_bundle
from m2f2.checkpoint.io import WEIGHTS_NAME, read_checkpoint, save_checkpoint
from m2f2.config.model import BackboneConfig
from m2f2.errors import ModelError
from m2f2.modeling.pretrained import get_checkpoint_state_dict
from m2f2.reporting.pages import render_model_card

LANGUAGE_MODEL_DIRECTORY = "language_model"


def export_model(model_directory: Path, output_directory: Path) -> None:
    if output_directory.exists() and (output_directory.is_file() or any(output_directory.iterdir())):
        raise ModelError(f"{output_directory} is not an empty directory. Choose a new --out.")
    config, bundle = read_checkpoint(model_directory)[0], load_bundle(model_directory, torch.device("cpu"))
    if not bundle.has_explainer:
        raise ModelError(f"{model_directory} has no language model to merge. Train stage2 and stage3 first.")
    explainer, tokenizer = bundle.load_explainer(dtype=torch.float32)
    if explainer.lora:
        explainer.lora.merge_into_backbone()
    bundle.explainer_state = get_checkpoint_state_dict(explainer)
    explainer_config = config.model.explainer.model_copy(
        update={
            "language_model": BackboneConfig(name=LANGUAGE_MODEL_DIRECTORY),
            "lora_rank": None,
            "llava": False,
            "raw_visual": not explainer.normalize_visual,
        }
    )
    merged_config = config.model_copy(update={"model": config.model.model_copy(update={"explainer": explainer_config})})
    staging = output_directory.resolve().with_name(f".partial-{output_directory.resolve().name}")
    shutil.rmtree(staging, ignore_errors=True)
    explainer.backbone.half().save_pretrained(staging / LANGUAGE_MODEL_DIRECTORY)
    tokenizer.save_pretrained(staging / LANGUAGE_MODEL_DIRECTORY)
    save_checkpoint(staging, merged_config, bundle.get_state_dict())
    for path in (staging / LANGUAGE_MODEL_DIRECTORY).iterdir():
        shutil.copymode(staging / WEIGHTS_NAME, path)  # safetensors creates its files with mode 0600
    (staging / "README.md").write_text(render_model_card(config.model, config.calibration, config.stages), "utf-8")
    if output_directory.exists():
        output_directory.rmdir()
    staging.rename(output_directory)

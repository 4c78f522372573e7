"""`m2f2 train`: build each stage from the previous stage's model, and run the trainer."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from transformers.integrations.deepspeed import unset_hf_deepspeed_config

from m2f2.checkpoint.bundle import ModelBundle, load_bundle
from m2f2.checkpoint.io import CONFIG_NAME, WEIGHTS_NAME, read_checkpoint
from m2f2.config.profile import Profile, load_profile
from m2f2.config.training import STAGES, StageName, TrainConfig
from m2f2.datasets.manifest import Row, compute_fingerprint, read_manifests, split_validation
from m2f2.datasets.samples import load_samples
from m2f2.errors import TrainingError
from m2f2.modeling.factory import build_model, move_to_device
from m2f2.train.distributed import create_accelerator, get_local_process_count, read_deepspeed_config
from m2f2.train.run_directory import RunDirectory, TrainerState
from m2f2.train.stages.base import Stage
from m2f2.train.stages.language import AlignmentStage, TuningStage
from m2f2.train.stages.vision import DetectorStage, LocalizerStage
from m2f2.train.trainer import Trainer
from m2f2.train.validation import describe_regressions
from m2f2.utils.devices import Precision, select_device, select_precision
from m2f2.utils.files import hash_file
from m2f2.utils.resources import get_resource_path

logger = logging.getLogger(__name__)
_STAGE_CLASSES: dict[StageName, Callable[[ModelBundle, TrainConfig, Sequence[Row]], Stage]] = {
    "stage1": DetectorStage,
    "localizer": LocalizerStage,
    "stage2": AlignmentStage,
    "stage3": TuningStage,
}


@dataclass(frozen=True)
class TrainingJob:
    manifests: Sequence[Path]
    output_directory: Path
    init_directory: Path | None = None
    profile: str | None = None
    overrides: Sequence[str] = ()
    zero: str | None = None
    device: str | None = None


def run_training(stages: Sequence[StageName], job: TrainingJob) -> None:
    rows, deepspeed_config, output_directory = (
        read_manifests(job.manifests),
        read_deepspeed_config(job.zero),
        job.output_directory,
    )
    if not any(row.split == "val" for row in rows):
        logger.info("The manifest has no val rows, so a fifth of its groups are held out for validation.")
        rows = split_validation(rows)
    if (output_directory / CONFIG_NAME).exists() and not any((output_directory / name).is_dir() for name in STAGES):
        raise TrainingError(f"{output_directory} already contains a model. Choose a new --out.")
    profile = _resolve_profile(stages, job)
    if profile.model.localizer is None and len(stages) > 1:
        stages = [name for name in stages if name != "localizer"]
    device = select_device(job.device)
    precision = select_precision(device, profile.train.precision)
    accelerator = create_accelerator(device, deepspeed_config, precision.use_autocast)
    fingerprint, has_trained = compute_fingerprint(rows), False
    for name in stages:
        run, initial_directory = RunDirectory(output_directory, name), _find_initial_model(name, job, name == stages[0])
        excluded: dict[str, Any] = {other: {"save_every"} if other == name else True for other in STAGES}
        settings = {
            "model": profile.model.model_dump(mode="json"),
            "train": profile.train.model_dump(mode="json", exclude=excluded | {"num_workers": True}),
            "data": fingerprint,
            "init": initial_directory and hash_file(initial_directory / WEIGHTS_NAME),
            "processes": accelerator.num_processes,
            "zero": deepspeed_config,
        }
        run.check_settings(settings)
        if run.is_finished:
            continue
        if later := [
            other for other in STAGES[STAGES.index(name) + 1 :] if RunDirectory(output_directory, other).is_finished
        ]:
            raise TrainingError(
                f"{output_directory} has a finished {later[0]}, which {name} would replace. Choose a new --out."
            )
        stage = _build_stage(name, profile, initial_directory, rows, accelerator, precision)
        initial_calibration, trainer = stage.bundle.calibration, Trainer(stage, accelerator, run)
        if accelerator.is_main_process:
            run.write_settings(settings)
        state, has_trained = trainer.fit(), True
        if accelerator.is_main_process:
            _log_summary(stage, state, output_directory, stage.bundle.calibration is initial_calibration)
        del trainer, stage
        accelerator.free_memory()
    if not has_trained:
        raise TrainingError(
            f"{output_directory} is a finished run. To continue it, pass it as --init with a new --out."
        )


def _resolve_profile(stages: Sequence[StageName], job: TrainingJob) -> Profile:
    """The default is the initial model's profile, or its `-finetune` variant if that model has all of `stages`."""
    directory = _find_initial_model(stages[0], job, is_first=True)
    if directory is None:
        return load_profile(job.profile or "compact", job.overrides)
    config = read_checkpoint(directory)[0]
    variant = f"{config.model.name}-finetune"
    is_fine_tune = (
        set(stages) <= set(config.stages) and get_resource_path(f"training/profiles/{variant}.yaml").is_file()
    )
    return load_profile(job.profile or (variant if is_fine_tune else config.model.name), job.overrides, config.model)


def _find_initial_model(name: StageName, job: TrainingJob, is_first: bool) -> Path | None:
    """Return `--init` for the command's first stage, and otherwise the run's latest finished earlier stage."""
    if is_first and job.init_directory and job.init_directory.resolve() != job.output_directory.resolve():
        return job.init_directory
    earlier_runs = [RunDirectory(job.output_directory, stage) for stage in STAGES[: STAGES.index(name)]]
    if finished := [run.path for run in earlier_runs if run.is_finished]:
        return finished[-1]
    if job.init_directory:
        raise TrainingError(f"{name} would overwrite its initial model in {job.output_directory}. Choose a new --out.")
    if name != "stage1":
        raise TrainingError(f"{name} requires a trained detector. Pass the directory of stage 1 as --init.")
    return None


def _build_stage(
    name: StageName,
    profile: Profile,
    directory: Path | None,
    rows: list[Row],
    accelerator: Accelerator,
    precision: Precision,
) -> Stage:
    unset_hf_deepspeed_config()  # the vision model is used outside the engine, so ZeRO-3 must not partition it
    torch.manual_seed(profile.train.seed)
    if directory:
        bundle = load_bundle(directory, accelerator.device, precision, profile.model)
    elif profile.model.probes:
        raise TrainingError("model.probes can no longer be trained. Remove it from the settings.")
    else:
        model = build_model(profile.model, precision.backbone_dtype, load_pretrained=True)
        bundle = ModelBundle(move_to_device(model, accelerator.device), accelerator.device, precision)
    if name in ("stage1", "localizer") and (process_count := get_local_process_count()) > 1:
        # Each process of a node finds its share of the faces, which the disk cache then gives to the others.
        load_samples([row for row in rows if row.split != "test"][accelerator.local_process_index :: process_count])
        accelerator.wait_for_everyone()
    return _STAGE_CLASSES[name](bundle, profile.train, rows)


def _log_summary(stage: Stage, state: TrainerState, output_directory: Path, kept_calibration: bool) -> None:
    logger.info("%s is done: %s has step %d, the best on validation.", stage.name, output_directory, state.best_step)
    if state.best.get("one_class"):
        logger.warning("The model predicts one class for every validation sample. Check the labels, or train longer.")
    if "called_fake" in state.initial:
        if kept_calibration:
            logger.info(
                "The initial calibration is kept: %d validation samples are too few to replace it.",
                state.best["samples"],
            )
        methods = [path[-1] for path in stage.bundle.config.localizer.tree] if stage.bundle.config.localizer else []
        logger.info(
            "Compared with the initial model:\n  %s",
            "\n  ".join(describe_regressions(state.initial, state.best, methods)),
        )

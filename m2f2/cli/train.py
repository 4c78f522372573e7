"""`m2f2 train` and `m2f2 export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from m2f2.cli.options import Device, Model, OutputDirectory, Quantize


def train(
    stage: Annotated[Literal["stage1", "localizer", "stage2", "stage3", "all"], Argument()],
    data: Annotated[list[Path], Option(metavar="MANIFEST...", help="One manifest or several.")],
    output_directory: OutputDirectory,
    additional_data: Annotated[list[Path] | None, Argument(hidden=True, metavar="")] = None,
    init: Annotated[str | None, Option(metavar="DIR", help="Start from this model, or from `shipped`.")] = None,
    profile: Annotated[str | None, Option(metavar="NAME|FILE", help="Default: that of --init, or compact.")] = None,
    steps: Annotated[int | None, Option(min=1, help="Steps for each stage.")] = None,
    save_every: Annotated[int | None, Option(min=1, help="Steps between checkpoints.")] = None,
    zero: Annotated[str | None, Option(help="DeepSpeed ZeRO: 0, 1, 2, 3, 3-offload, or a JSON file.")] = None,
    overrides: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting.")] = None,
    quantize: Quantize = None,
    device: Device = None,
) -> None:
    """Train one stage, or all four in order. Repeating the command resumes the run."""
    from m2f2.checkpoint.hub import resolve_model_directory
    from m2f2.config.training import STAGES
    from m2f2.train.runner import TrainingJob, run_training

    stages = STAGES if stage == "all" else (stage,)
    shorthands = {"steps": steps, "save_every": save_every}
    implied = [f"train.{name}.{key}={value}" for name in stages for key, value in shorthands.items() if value]
    implied += [f"train.{name}.quantize={quantize}" for name in stages if quantize and name in ("stage2", "stage3")]
    init_directory = resolve_model_directory(None if init == "shipped" else init) if init else None
    manifests, all_overrides = data + (additional_data or []), implied + (overrides or [])
    run_training(stages, TrainingJob(manifests, output_directory, init_directory, profile, all_overrides, zero, device))


def export(output_directory: OutputDirectory, model: Model = None) -> None:
    """Merge LoRA into the language model, and write a directory with a model card, ready for the hub."""
    from m2f2.checkpoint.export import export_model
    from m2f2.checkpoint.hub import resolve_model_directory

    export_model(resolve_model_directory(model), output_directory)
    print(f"Wrote {output_directory}")

"""Training settings, with one class for each kind of stage. `docs/settings.md` describes each key."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from m2f2.config.base import Fraction, Settings
from m2f2.config.model import Quantization

StageName = Literal["stage1", "localizer", "stage2", "stage3"]
STAGES: tuple[StageName, ...] = ("stage1", "localizer", "stage2", "stage3")
LossName = Literal["verdict", "attention", "dense", "mask", "class", "score", "overlap"]


class StageConfig(Settings):
    steps: PositiveInt | None = None
    epochs: float = Field(default=1, gt=0)
    batch_size: PositiveInt
    gradient_accumulation_steps: PositiveInt = 1
    lr: dict[str, float]
    weight_decay: float = 0.0
    warmup: Fraction = 0.03
    save_every: PositiveInt = 200
    val_limit: PositiveInt | None = None


class DetectorStageConfig(StageConfig):
    loss_weights: dict[LossName, float] = {}
    synthetic_fake_fraction: Fraction = 0.0
    label_smoothing: Fraction = 0.0
    freeze_batch_norm: bool = False
    compile: bool = False


class LocalizerStageConfig(DetectorStageConfig):
    joint: bool = False


class LanguageStageConfig(StageConfig):
    gradient_checkpointing: bool = False
    quantize: Quantization | None = None
    plans_per_dialogue: NonNegativeInt = 0


class DataConfig(Settings):
    augment: bool = True
    self_blend_only: bool = False
    compressed_sources: tuple[str, ...] = ()
    template_turns: NonNegativeInt = 5
    annotated_turns: PositiveInt | None = None
    representation_fraction: Fraction = 0.0
    copy_edit: bool = False


class TrainConfig(Settings):
    seed: int = 0
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    num_workers: NonNegativeInt | None = None
    max_false_positive_rate: Fraction = 0.02
    max_false_negative_rate: Fraction = 0.05
    min_fake_threshold: float = Field(default=0.92, ge=0.5, lt=1)
    data: DataConfig = DataConfig()
    stage1: DetectorStageConfig
    localizer: LocalizerStageConfig
    stage2: LanguageStageConfig
    stage3: LanguageStageConfig

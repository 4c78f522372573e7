"""Architecture settings. `docs/settings.md` describes each key."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from m2f2.config.base import Settings, read_named_yaml

Quantization = Literal["4bit", "8bit"]


class CropConfig(Settings):
    size: PositiveInt
    face_scale: float = Field(default=1.0, gt=0, le=1)  # brow-to-chin height as a fraction of `size`
    padding: Literal["edge", "black"] = "edge"


class BackboneConfig(Settings):
    """A frozen network: pretrained weights by hub id or directory, or seeded random weights if `sizes` is set."""

    name: str
    revision: str | None = None
    sizes: dict[str, Any] | None = None


class TowerConfig(BackboneConfig):
    family: Literal["clip", "siglip"]
    image_layers: PositiveInt
    text_layers: PositiveInt
    intermediate_layers: tuple[PositiveInt, ...]  # layer numbers are 1-based, here and below
    visual_layer: PositiveInt | None = None
    tuned_from: PositiveInt | None = None
    lora_rank: PositiveInt | None = None
    lora_alpha: PositiveInt = 32

    @property
    def output_layers(self) -> set[int]:
        return {*self.intermediate_layers, self.image_layers, self.visual_layer or self.image_layers}

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        if len(set(self.intermediate_layers)) != 3 or max(self.output_layers) > self.image_layers:
            raise ValueError(f"intermediate_layers must be 3 distinct layers within image_layers={self.image_layers}")
        return self


class EncoderConfig(Settings):
    library: Literal["timm", "efficientnet-pytorch"]
    name: str
    pretrained: bool | str = True
    options: dict[str, Any] = {}


class PromptConfig(Settings):
    general_tokens: NonNegativeInt = 3
    specific_tokens: NonNegativeInt = 3
    layer_tokens: NonNegativeInt = 4
    layers: NonNegativeInt = 9
    hidden_size: PositiveInt = 64
    projection_size: PositiveInt | None = None
    offset: float = 0.0


class BridgeConfig(Settings):
    hidden_size: PositiveInt
    heads: PositiveInt
    blocks: int = Field(default=4, ge=3)
    layers: Literal[1, 2, 3] = 3


class DetectorConfig(Settings):
    encoder: EncoderConfig | None
    prompt: PromptConfig | None
    bridge: BridgeConfig | None
    hidden_size: PositiveInt
    dense_head: bool = False

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        if self.encoder is None and self.bridge is None:
            raise ValueError("encoder and bridge cannot both be null")
        return self


class LocalizerConfig(Settings):
    tree: tuple[tuple[str, str, str, str], ...]
    clip: BackboneConfig | None = None
    image_size: PositiveInt | None = None
    stem_channels: PositiveInt = 64
    stem_stride: Literal[1, 2] = 1
    branch_stride: Literal[1, 2] = 1
    branch_channels: tuple[int, int, int, int] = (18, 36, 72, 144)
    blocks: PositiveInt = 4
    stages: PositiveInt = 3
    hidden_size: PositiveInt = 512
    embedding_size: PositiveInt = 64
    use_detector_features: bool = False
    whole_images: bool = False
    pretrained_hrnet: str | None = None

    @field_validator("tree", mode="before")
    @classmethod
    def _read_tree(cls, tree: Any) -> Any:
        return read_named_yaml(tree, "prompts/trees") if isinstance(tree, str) else tree


class ProbesConfig(Settings):
    """Linear probes, which released checkpoints contain. No stage trains them."""

    methods: tuple[str, ...]
    grid: PositiveInt


class ExplainerConfig(Settings):
    language_model: BackboneConfig
    mode: Literal["topics", "plans", "free"] = "topics"
    vision_model: BackboneConfig | None = None
    template: Literal["own", "vicuna"] = "own"
    llava: bool = False
    visual_grid: PositiveInt
    raw_visual: bool = False
    lora_rank: PositiveInt | None
    lora_alpha: PositiveInt
    context_length: PositiveInt = 1024
    draft_slots: PositiveInt | None = None


class ModelConfig(Settings):
    name: str
    crop: CropConfig
    tower: TowerConfig
    detector: DetectorConfig
    localizer: LocalizerConfig | None
    probes: ProbesConfig | None = None
    explainer: ExplainerConfig

"""Load pretrained networks by hub id or directory, or create seeded random ones."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from m2f2.config.model import BackboneConfig, EncoderConfig, ExplainerConfig, Quantization, TowerConfig
from m2f2.errors import ModelError, format_truncated_list, summarize_exception, translate_missing_extra
from m2f2.modeling.hifi_net.hrnet import HRNet
from m2f2.modeling.m2f2_det.encoder import EfficientNetEncoder, Encoder, TimmEncoder
from m2f2.modeling.m2f2_det.towers import ImageTower, TextTower


@contextmanager
def _translate_loading_errors(name: str) -> Iterator[None]:
    try:
        with translate_missing_extra():
            yield
    except (OSError, ValueError, RuntimeError) as error:
        remedy = "Connect to the internet once, or set its name to a local directory."
        raise ModelError(f"Cannot load the backbone {name}: {summarize_exception(error)}. {remedy}") from error


@contextmanager
def _silence_transformers() -> Iterator[None]:
    """Truncated towers leave checkpoint keys unused by design, and `load_pretrained` checks for missing keys."""
    logging = transformers.logging
    verbosity, has_progress_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_progress_bar:
            logging.enable_progress_bar()


@contextmanager
def _use_fixed_seed() -> Iterator[None]:
    """Checkpoints do not store random backbones, so their initialization must be reproducible."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield


def load_from_hub(load: Callable[..., Any], backbone: BackboneConfig, **options: Any) -> Any:
    """Call `load` on the local cache first, so that a cached backbone needs no network request."""
    with _translate_loading_errors(backbone.name), _silence_transformers():
        try:
            return load(backbone.name, revision=backbone.revision, local_files_only=True, **options)
        except (OSError, ValueError, TypeError):
            return load(backbone.name, revision=backbone.revision, **options)


def load_pretrained(
    model_class: Any, backbone: BackboneConfig, dtype: torch.dtype, options: Any = None, **config_overrides: Any
) -> Any:
    """Load a `transformers` model. `options` are passed to `from_pretrained`."""
    if backbone.sizes is not None:
        with _use_fixed_seed(), _silence_transformers():
            return model_class(model_class.config_class(**{**backbone.sizes, **config_overrides})).to(dtype).eval()
    options = {"dtype": dtype, "output_loading_info": True, **(options or {}), **config_overrides}
    model, loading_info = load_from_hub(model_class.from_pretrained, backbone, **options)
    if missing_keys := loading_info["missing_keys"]:
        raise ModelError(f"The backbone {backbone.name} has missing_keys={format_truncated_list(missing_keys, 2)}.")
    return model


def load_tokenizer(backbone: BackboneConfig) -> Any:
    def load_with_vocabulary(name: str, **options: Any) -> Any:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        # With only config.json in the cache, transformers returns a tokenizer that has just its special tokens.
        if options.get("local_files_only") and len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError(f"the cached tokenizer of {name} has no vocabulary")
        return tokenizer

    return load_from_hub(load_with_vocabulary, backbone) if backbone.sizes is None else transformers.ByT5Tokenizer()


def _get_tower_backbone(config: TowerConfig, modality: str) -> BackboneConfig:
    return BackboneConfig(name=config.name, revision=config.revision, sizes=config.sizes and config.sizes[modality])


def load_image_tower(config: TowerConfig, dtype: torch.dtype) -> ImageTower:
    backbone = _get_tower_backbone(config, "vision")
    overrides: dict[str, Any] = {"num_hidden_layers": config.image_layers}
    if config.family == "clip":
        return ImageTower(
            load_pretrained(transformers.CLIPVisionModelWithProjection, backbone, dtype, **overrides), config
        )
    overrides["vision_use_head"] = False  # the global embedding is the mean patch, so the pooling head is unused
    if backbone.sizes is None:
        vision_config = load_from_hub(transformers.SiglipVisionConfig.from_pretrained, backbone)
        vision_config.update(overrides)
        overrides = {"config": vision_config}
    return ImageTower(load_pretrained(transformers.SiglipVisionModel, backbone, dtype, **overrides), config)


def load_text_tower(config: TowerConfig, dtype: torch.dtype) -> TextTower:
    model_class = transformers.CLIPTextModelWithProjection if config.family == "clip" else transformers.SiglipTextModel
    model = load_pretrained(
        model_class, _get_tower_backbone(config, "text"), dtype, num_hidden_layers=config.text_layers
    )
    return TextTower(model, load_tokenizer(config), config)


def load_encoder(config: EncoderConfig, load_pretrained: bool) -> Encoder:
    """Pass `load_pretrained=False` if a checkpoint will supply the weights."""
    weights = config.pretrained if load_pretrained else False
    path = weights if isinstance(weights, str) else None
    with _translate_loading_errors(path or config.name):
        if config.library == "timm":
            import timm

            overlay = {"pretrained_cfg_overlay": {"file": path}} if path else {}
            options: dict[str, Any] = {"features_only": True, "out_indices": (-3, -2, -1), **overlay, **config.options}
            return TimmEncoder(timm.create_model(config.name, pretrained=bool(weights), **options))
        from efficientnet_pytorch import EfficientNet

        create_network = EfficientNet.from_pretrained if weights is True else EfficientNet.from_name
        network = create_network(config.name, image_size=None, **config.options)
        del network._fc
        if path:
            state = torch.load(path, map_location="cpu", weights_only=True)
            state = {key.removeprefix("module."): tensor for key, tensor in state.items()}
            network.load_state_dict({key: tensor for key, tensor in state.items() if not key.startswith("_fc.")})
        return EfficientNetEncoder(network)


def initialize_hrnet(hrnet: HRNet, name: str) -> None:
    """`name` is a pretrained timm HRNet whose last stage has the shape of `hrnet.stages`."""
    import timm

    with _translate_loading_errors(name):
        hrnet.load_timm_stage(timm.create_model(name, pretrained=True).get_submodule("stage4"))


def load_clip_resnet(backbone: BackboneConfig) -> tuple[Any, Callable[[str], torch.Tensor]]:
    """Return an `open_clip` model's image network, and a function that embeds a text as 1 x C."""
    with _translate_loading_errors(backbone.name):
        import open_clip
    with _translate_loading_errors(backbone.name), _use_fixed_seed():
        if backbone.sizes is not None:
            clip = open_clip.CLIP(**backbone.sizes).eval()
        else:
            clip = open_clip.create_model(backbone.name, require_pretrained=True).eval()
    return clip.visual, lambda text: clip.encode_text(open_clip.tokenize([text], clip.context_length))


def load_language_model(
    config: ExplainerConfig, dtype: torch.dtype, device: torch.device, quantize: Quantization | None
) -> tuple[Any, Any]:
    """Return the causal language model, and LLaVA's visual projector if `config.llava` is set."""
    backbone = config.language_model
    if backbone.sizes is not None:
        if quantize:
            raise ModelError(f"Cannot quantize {backbone.name}, which has random weights. Name a stored model.")
        return load_pretrained(transformers.LlamaForCausalLM, backbone, dtype), None
    options = _get_quantization_options(quantize, dtype, device) if quantize else {}
    if config.llava:
        llava = load_pretrained(transformers.LlavaForConditionalGeneration, backbone, dtype, options)
        return _extract_language_model(llava, llava.model.language_model), llava.model.multi_modal_projector
    if load_from_hub(transformers.AutoConfig.from_pretrained, backbone).model_type == "idefics3":
        vision_language_model = load_vision_language_model(backbone, dtype, options)
        return _extract_language_model(vision_language_model, vision_language_model.model.text_model), None
    return load_pretrained(transformers.AutoModelForCausalLM, backbone, dtype, options), None


def load_vision_language_model(backbone: BackboneConfig, dtype: torch.dtype, options: Any = None) -> Any:
    """Load an Idefics3 model, which is SmolVLM's architecture."""
    return load_pretrained(transformers.Idefics3ForConditionalGeneration, backbone, dtype, options)


def _extract_language_model(multimodal_model: Any, decoder: Any) -> Any:
    with torch.device("meta"):
        causal_model = transformers.LlamaForCausalLM(multimodal_model.config.text_config)
    causal_model.model, causal_model.lm_head = decoder, multimodal_model.lm_head
    for name in ("hf_quantizer", "is_loaded_in_4bit", "is_loaded_in_8bit"):  # peft dispatches on these attributes
        setattr(causal_model, name, getattr(multimodal_model, name, None))
    return causal_model


def _get_quantization_options(quantize: Quantization, dtype: torch.dtype, device: torch.device) -> dict[str, Any]:
    if not transformers.utils.is_bitsandbytes_available():
        raise ModelError(f"quantize={quantize} requires bitsandbytes. Install this project's `quantize` extra.")
    config = transformers.BitsAndBytesConfig(
        load_in_4bit=quantize == "4bit",
        load_in_8bit=quantize == "8bit",
        bnb_4bit_quant_type="nf4",
        bnb_4bit_compute_dtype=dtype,
        llm_int8_skip_modules=["lm_head", "model.multi_modal_projector", "model.vision_tower", "model.vision_model"],
    )
    return {"quantization_config": config, "device_map": {"": device}}

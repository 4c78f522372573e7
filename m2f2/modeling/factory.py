"""Build modules from settings."""

from typing import Any

import torch

from m2f2.config.model import ModelConfig, Quantization
from m2f2.errors import ModelError
from m2f2.modeling import backbones
from m2f2.modeling.hifi_net.enhancer import TEMPLATES_PER_NODE, ClipResNet
from m2f2.modeling.hifi_net.localizer import Localizer
from m2f2.modeling.hifi_net.taxonomy import MethodTaxonomy
from m2f2.modeling.m2f2_det.bridge import BridgeAdapter
from m2f2.modeling.m2f2_det.detector import Detector
from m2f2.modeling.m2f2_det.explainer import Explainer
from m2f2.modeling.m2f2_det.forgery_prompt import ForgeryPrompt
from m2f2.modeling.model import M2F2Model
from m2f2.utils.resources import load_prompts


def move_to_device(module: Any, device: torch.device) -> Any:
    """Move `module` to `device`, in evaluation mode and in the channels-last format that convolutions prefer."""
    return module.to(device, memory_format=torch.channels_last).eval()


def build_model(config: ModelConfig, dtype: torch.dtype, load_pretrained: bool) -> M2F2Model:
    """Build the image tower and the detector on the CPU. `dtype` applies to the frozen weights only."""
    tower = backbones.load_image_tower(config.tower, dtype)
    encoder = backbones.load_encoder(config.detector.encoder, load_pretrained) if config.detector.encoder else None
    prompt = bridge = None
    if config.detector.prompt:
        text_tower = backbones.load_text_tower(config.tower, dtype)
        prompt = ForgeryPrompt(text_tower, load_prompts("forgery")["words"], tower.aligned_size, config.detector.prompt)
    if config.detector.bridge:
        grid_size = config.crop.size // tower.backbone.config.patch_size
        bridge = BridgeAdapter(
            tower.hidden_size, encoder.channels if encoder else [], grid_size, config.detector.bridge
        )
    return M2F2Model(config, tower, Detector(encoder, prompt, bridge, config.detector)).eval()


def build_localizer(model: M2F2Model, load_pretrained: bool) -> Localizer:
    """Pass `load_pretrained=False` if a checkpoint will supply the template embeddings and the HRNet's weights."""
    config, tower = model.config.localizer, model.tower
    if config is None:
        raise ModelError("model.localizer is null. Set it in the profile.")
    image_size, detector_channels = config.image_size or model.config.crop.size, model.detector.feature_channels
    if config.clip:
        network, embed_text = backbones.load_clip_resnet(config.clip)
        clip = ClipResNet(network)
        localizer = Localizer(config, image_size, clip, clip.channels, clip.aligned_size, detector_channels)
    else:
        localizer = Localizer(config, image_size, None, [tower.hidden_size] * 4, tower.aligned_size, detector_channels)
        if load_pretrained:
            embed_text = backbones.load_text_tower(model.config.tower, torch.float32).embed_text
    if load_pretrained and config.pretrained_hrnet:
        backbones.initialize_hrnet(localizer.hrnet, config.pretrained_hrnet)
    if load_pretrained:
        with torch.no_grad():
            nodes = [torch.cat([embed_text(text) for text in texts]) for texts in render_gallery(localizer.taxonomy)]
            localizer.enhancer.gallery.copy_(torch.stack(nodes))
    return localizer.eval()


def render_gallery(taxonomy: MethodTaxonomy) -> list[list[str]]:
    """Fill the gallery's templates with the name and the synonyms of each node."""
    gallery = load_prompts("gallery")
    templates = gallery["templates"]
    synonyms = [[node[-1], *gallery["names"].get(node[-1], [])] for nodes in taxonomy.levels for node in nodes]
    return [
        [templates[i % len(templates)].format(names[i % len(names)]) for i in range(TEMPLATES_PER_NODE)]
        for names in synonyms
    ]


def build_explainer(
    model: M2F2Model, device: torch.device, dtype: torch.dtype, quantize: Quantization | None = None
) -> tuple[Explainer, Any]:
    """Return the explainer, with untrained projectors and LoRA, and its tokenizer."""
    config = model.config.explainer
    language_model, llava_projector = backbones.load_language_model(config, dtype, device, quantize)
    explainer = Explainer(language_model, model.tower.hidden_size, model.config.detector.hidden_size, config)
    if llava_projector is not None:
        explainer.visual_projector[0].load_state_dict(llava_projector.linear_1.state_dict())
        explainer.visual_projector[2].load_state_dict(llava_projector.linear_2.state_dict())
    return explainer.to(device).eval(), backbones.load_tokenizer(config.language_model)

"""The baseline: the authors' inference procedure, built from this project's modules and run on the same weights.

It processes one image and one question at a time, in float32, with unmerged LoRA and one token for each forward pass,
and encodes the image again for every question.
"""

from pathlib import Path

import torch
import transformers

from m2f2.chat.generation import ChatModel
from m2f2.chat.prompt_builder import PromptBuilder
from m2f2.chat.session import Chat
from m2f2.checkpoint.bundle import load_bundle
from m2f2.config.model import EncoderConfig
from m2f2.inference.faces import FacePredictor
from m2f2.inference.pipeline import Pipeline
from m2f2.modeling import backbones
from m2f2.utils.devices import select_precision


class PlainAssistant:
    def __init__(self, model_directory: Path, device: torch.device):
        self.bundle = load_bundle(model_directory, device, select_precision(device, "fp32"))
        self.bundle.model.to(memory_format=torch.contiguous_format)
        self.predictor = FacePredictor(self.bundle)
        self.analyze = Pipeline(self.predictor).analyze
        explainer, tokenizer = self.bundle.load_explainer()
        explainer.drafter = None
        self._chat_model = ChatModel(
            explainer, PromptBuilder(tokenizer, self.bundle.config.explainer), self.predictor.calibration
        )

    def load_chat_model(self) -> ChatModel:
        return self._chat_model

    def start_uncached_chat(self, path: Path, history=()) -> Chat:
        chat = Chat(self._chat_model, self.analyze(path).faces[0])
        chat.history += history
        return chat


def build_paper_forward(device: torch.device):
    """Return a function that runs CLIP ViT-L/14-336 and EfficientNet-B4, with random weights, on one image."""
    sizes = {"hidden_size": 1024, "intermediate_size": 4096, "num_attention_heads": 16, "num_hidden_layers": 24}
    clip = transformers.CLIPVisionModel(transformers.CLIPVisionConfig(image_size=336, patch_size=14, **sizes))
    encoder = backbones.load_encoder(EncoderConfig(library="efficientnet-pytorch", name="efficientnet-b4"), False)
    clip, encoder, pixels = clip.to(device).eval(), encoder.to(device).eval(), torch.rand(1, 3, 336, 336, device=device)
    return torch.inference_mode()(lambda: (clip(pixels).pooler_output.cpu(), encoder(pixels)[-1].cpu()))

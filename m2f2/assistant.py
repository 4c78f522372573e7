"""The public API: `load`, then `analyze` and `chat`."""

import os
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from m2f2.chat.conversation import Conversation
from m2f2.chat.describer import Describer
from m2f2.chat.generation import ChatModel
from m2f2.chat.prompt_builder import PromptBuilder
from m2f2.checkpoint.bundle import load_bundle
from m2f2.checkpoint.hub import resolve_model_directory
from m2f2.checkpoint.io import WEIGHTS_NAME
from m2f2.config.model import Quantization
from m2f2.errors import InputError, ModelError
from m2f2.inference.clips import FrameCallback
from m2f2.inference.faces import FacePredictor
from m2f2.inference.pipeline import Pipeline, Source
from m2f2.results import Report
from m2f2.utils.devices import select_device
from m2f2.utils.files import hash_file


class Assistant:
    """A loaded model. Its methods may be called from several threads."""

    def __init__(self, model_directory: Path, device: str | None = None, quantize: Quantization | None = None):
        self.model_directory, self.quantize = model_directory, quantize
        self.bundle = load_bundle(model_directory, select_device(device))
        if lora := self.bundle.model.tower.lora:
            lora.merge_into_backbone()
        self.predictor = FacePredictor(self.bundle)
        self._pipeline = Pipeline(self.predictor)
        self._chat_model: ChatModel | None = None
        self._describer: Describer | None = None
        self._chat_model_lock, self._describer_lock = threading.Lock(), threading.Lock()

    def analyze(self, source: Source, on_frame: FrameCallback | None = None) -> Report:
        """Analyze one photo or clip.

        Args:
            source: A path, a PIL image, or a height x width x RGB uint8 array.
            on_frame: Called with the completed and the total number of sampled frames of a clip.

        Returns:
            The immutable report.

        Raises:
            InputError: `source` is unreadable or exceeds a limit.
        """
        return self._pipeline.analyze(source, on_frame)

    def analyze_many(
        self, sources: Iterable[Source], on_frame: FrameCallback | None = None
    ) -> Iterator[Report | InputError]:
        """Analyze `sources` in parallel batches.

        Args:
            sources: Values that `analyze` accepts.
            on_frame: As in `analyze`.

        Returns:
            An iterator over each source's report, or its InputError, in order.
        """
        return self._pipeline.analyze_many(sources, on_frame)

    def chat(self, report: Report, face: int = 0) -> Conversation:
        """Start a conversation. The first call loads the language model.

        Args:
            report: A result of `analyze`.
            face: The starting subject, as an index into `report.faces`.

        Returns:
            A conversation with the methods `ask` and `stream`.

        Raises:
            InputError: `face` is out of range.
            ModelError: The model has no trained explainer, or the language model cannot be loaded.
        """
        return Conversation(report, face, self.load_chat_model())

    @cached_property
    def weights_sha256(self) -> str:
        return hash_file(self.model_directory / WEIGHTS_NAME)

    def load_chat_model(self) -> ChatModel:
        """Load the language model once, and return the shared instance."""
        with self._chat_model_lock:
            if self._chat_model is None:
                if not self.bundle.has_explainer:
                    raise ModelError(f"{self.model_directory} cannot chat. Train stage2 and stage3 with it as --init.")
                explainer, tokenizer = self.bundle.load_explainer(self.quantize)
                if explainer.lora and not self.quantize and not self._shares_language_model:
                    explainer.lora.merge_into_backbone()
                prompt_builder = PromptBuilder(tokenizer, self.bundle.config.explainer)
                calibrations = self.predictor.calibration, self.bundle.scene_calibration
                self._chat_model = ChatModel(explainer, prompt_builder, *calibrations, self._load_describer)
            return self._chat_model

    @property
    def _shares_language_model(self) -> bool:
        """Whether the describer uses the explainer's frozen weights, into which LoRA must then not be merged."""
        config = self.bundle.config.explainer
        return config.vision_model == config.language_model and not self.quantize

    def _load_describer(self) -> Describer | None:
        language_model = self.load_chat_model().explainer.backbone
        with self._describer_lock:
            if self._describer is None and (backbone := self.bundle.config.explainer.vision_model):
                self._describer = Describer(backbone, language_model, self._shares_language_model)
            return self._describer


def load(
    model: str | os.PathLike[str] | None = None, device: str | None = None, quantize: Quantization | None = None
) -> Assistant:
    """Load a model.

    Args:
        model: A model directory or a Hugging Face hub id. The default is the shipped `compact` model.
        device: `cpu`, `cuda`, `cuda:1` or `mps`. The default is the available accelerator, or else the CPU.
        quantize: `4bit` or `8bit`. It applies to the language model only.

    Returns:
        The assistant.

    Raises:
        ModelError: The checkpoint, a backbone or the device cannot be used.
    """
    return Assistant(resolve_model_directory(model), device, quantize)

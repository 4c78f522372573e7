"""The explainer's stages: stage 2 trains the projectors, and stage 3 also trains LoRA."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import fields
from random import Random
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from torch import Tensor, nn

from m2f2.chat.prompt_builder import PromptBuilder
from m2f2.checkpoint.bundle import EXPLAINER_PREFIX, ModelBundle
from m2f2.config.training import LanguageStageConfig, StageName, TrainConfig
from m2f2.datasets.cache import Arrays, load_or_compute
from m2f2.datasets.dialogue.builder import read_annotations
from m2f2.datasets.manifest import Row
from m2f2.datasets.samples import Sample, load_samples
from m2f2.errors import InputError, TrainingError
from m2f2.inference.faces import AlignedFace, FacePredictor
from m2f2.inference.predictor import BATCH_SIZE, CropOutputs
from m2f2.results import Features, Finding
from m2f2.train.dialogue_data import (
    DialogueBatch,
    DialogueDataset,
    DialogueItem,
    DialogueValidationDataset,
    collate_dialogues,
)
from m2f2.train.distributed import partition_loaded_models
from m2f2.train.stages.base import Record, Stage
from m2f2.utils.files import compute_digest
from m2f2.utils.parallel import iterate_batches
from m2f2.utils.progress import track_progress

UNANNOTATED_RATIO = 0.15  # faces without dialogues that are added, relative to the annotated faces


class AlignmentStage(Stage):
    name: StageName = "stage2"
    config: LanguageStageConfig
    checkpoint_prefix = EXPLAINER_PREFIX

    def __init__(self, bundle: ModelBundle, train_config: TrainConfig, rows: Sequence[Row]):
        super().__init__(bundle, train_config)
        self.config = getattr(train_config, self.name)
        with nullcontext() if self.config.quantize else partition_loaded_models():
            self.explainer, tokenizer = bundle.load_explainer(self.config.quantize)
        if self.config.gradient_checkpointing:
            self.explainer.backbone.activation_checkpointing_enable({"use_reentrant": True})
        self.module, self.predictor = self.explainer, FacePredictor(bundle)
        self._model_digest = bundle.compute_vision_digest()
        face_rows, prompt_builder = (
            [row for row in rows if row.kind == "face"],
            PromptBuilder(tokenizer, bundle.config.explainer),
        )
        with PartialState().local_main_process_first():  # the main process fills the disk caches for the others
            training = self._load_items(face_rows, "train", None)
            validation = self._load_items(face_rows, "val", self.config.val_limit)
        self.training_dataset = DialogueDataset(
            training,
            prompt_builder,
            train_config.data,
            f"{train_config.seed} {self.name}",
            self.config.plans_per_dialogue,
        )
        self.validation_dataset = DialogueValidationDataset(
            validation, prompt_builder, train_config.data, "val", self.config.plans_per_dialogue
        )
        self.epoch_size = len(training)

    def _load_items(self, rows: list[Row], split: str, limit: int | None) -> list[DialogueItem]:
        rows, rng = [row for row in rows if row.split == split], Random(self.train_config.seed)
        conversations = read_annotations(rows, self.train_config.data.copy_edit)
        annotated, others = (
            [row for row in rows if bool(conversations.get(row.path)) == flag] for flag in (True, False)
        )
        if annotated:
            others = rng.sample(others, min(len(others), int(UNANNOTATED_RATIO * len(annotated))))
        selected = annotated + others
        samples = load_samples(rng.sample(selected, limit) if limit and limit < len(selected) else selected)[0]
        if not samples:
            raise InputError(f"the data has no face in its {split} split")
        items = [
            DialogueItem(finding, features, sample.row.is_fake, annotations)
            for sample, (finding, features) in zip(samples, self._analyze_samples(samples), strict=True)
            for annotations in conversations.get(sample.row.path) or [[]]
        ]
        return rng.sample(items, limit) if limit and limit < len(items) else items

    def _analyze_samples(self, samples: list[Sample]) -> Iterator[tuple[Finding, Features]]:
        for batch in iterate_batches(track_progress(samples, "Encoding faces"), BATCH_SIZE):
            faces = [self.predictor.align_face(sample.load_image(), sample.face) for sample in batch if sample.face]
            for face, outputs in zip(faces, self._predict_with_cache(faces), strict=True):
                evidence = self.predictor.build_evidence(face, outputs)
                yield (
                    Finding(**{field.name: getattr(evidence, field.name) for field in fields(Finding)}),
                    evidence.features,
                )

    def _predict_with_cache(self, faces: list[AlignedFace]) -> list[CropOutputs]:
        """The vision model is frozen, so its outputs are cached on disk by weights and crop."""

        def compute(indices: list[int]) -> list[Arrays]:
            return [outputs.to_arrays() for outputs in self.predictor.predict_faces([faces[i] for i in indices])]

        keys = [compute_digest(self._model_digest, face.crop.tobytes()) for face in faces]
        return list(map(CropOutputs.from_arrays, load_or_compute("outputs", keys, compute)))

    def get_trainable_modules(self) -> list[nn.Module]:
        return [self.explainer.visual_projector, self.explainer.forgery_projector]

    def set_training_mode(self) -> None:
        self.module.train()  # also enables gradient checkpointing, and recording by the drafter

    def get_collate_function(self) -> Any:
        return collate_dialogues

    def _compute_losses(self, module: nn.Module, batch: DialogueBatch) -> Tensor:
        is_bfloat16 = self.bundle.precision.backbone_dtype == torch.bfloat16
        with torch.autocast(self.bundle.device.type, torch.bfloat16, enabled=is_bfloat16):
            return module(*batch)

    def training_step(self, module: nn.Module, batch: DialogueBatch) -> Tensor:
        return self._compute_losses(module, batch).mean()

    def validation_step(self, module: nn.Module, batch: DialogueBatch) -> list[Record]:
        return [{"loss": loss} for loss in self._compute_losses(module, batch).tolist()]

    def aggregate_metrics(self, records: list[Record]) -> Record:
        loss, held_out_loss = np.reshape([record["loss"] for record in records], (2, -1)).mean(axis=1).tolist()
        return {"score": -loss - held_out_loss, "loss": loss, "new_wordings_loss": held_out_loss}


class TuningStage(AlignmentStage):
    name: StageName = "stage3"

    def __init__(self, bundle: ModelBundle, train_config: TrainConfig, rows: Sequence[Row]):
        if bundle.config.explainer.lora_rank is None:
            raise TrainingError(
                "stage3 trains LoRA, but model.explainer.lora_rank is null. Start from the model before export."
            )
        super().__init__(bundle, train_config, rows)

    def get_trainable_modules(self) -> list[nn.Module]:
        return [self.explainer]

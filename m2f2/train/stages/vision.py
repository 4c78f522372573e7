"""The vision stages: stage 1 trains the detector, and the localizer stage trains HiFi-Net++."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from m2f2.checkpoint.bundle import ModelBundle
from m2f2.config.training import DetectorStageConfig, StageName, TrainConfig
from m2f2.datasets.cropping import Cropper
from m2f2.datasets.manifest import Row
from m2f2.datasets.masks import IGNORE_LABEL
from m2f2.datasets.samples import load_samples
from m2f2.datasets.vision import PairDataset, ValidationDataset
from m2f2.errors import InputError
from m2f2.evaluation.metrics.masks import compute_iou_and_f1
from m2f2.modeling.factory import build_localizer, move_to_device
from m2f2.modeling.layers import to_float_pixels
from m2f2.modeling.outputs import M2F2Output
from m2f2.train.batch import VisionBatch, collate_samples
from m2f2.train.losses import Losses, compute_detector_losses, compute_localizer_losses, sum_weighted_losses
from m2f2.train.stages.base import Record, Stage
from m2f2.train.validation import summarize_records, update_calibration

logger = logging.getLogger(__name__)
CENTER_SAMPLE_COUNT = 64


class DetectorStage(Stage):
    """Stage 1: the encoder, the prompt tokens, the bridge adapter and the head."""

    name: StageName = "stage1"
    config: DetectorStageConfig

    def __init__(self, bundle: ModelBundle, train_config: TrainConfig, rows: Sequence[Row], all_scenes: bool = False):
        super().__init__(bundle, train_config)
        self.config, self.module = getattr(train_config, self.name), bundle.model
        self._initial_calibrations = {"face": bundle.calibration, "scene": bundle.scene_calibration}
        self.cropper, samples, pairs = Cropper(bundle.config), {}, {}
        for split in ("train", "val"):
            samples[split], faceless = load_samples([row for row in rows if row.split == split], all_scenes)
            if faceless:
                logger.warning(
                    "%d %s files have no face and are skipped. `m2f2 data check` lists them.", len(faceless), split
                )
            synthetic_fraction = self.config.synthetic_fake_fraction
            pairs[split] = PairDataset(
                samples[split], self.cropper, train_config.data, train_config.seed, synthetic_fraction
            )
            if not pairs[split].reals or not (pairs[split].fakes or synthetic_fraction):
                raise InputError(f"the {split} split needs both real and fake faces; see the manifest's `split` column")
        validation = samples["val"]
        if (limit := self.config.val_limit) and limit < len(validation):
            validation = [validation[index] for index in np.linspace(0, len(validation) - 1, limit, dtype=int)]
        self.training_dataset, self.validation_dataset = pairs["train"], ValidationDataset(validation, pairs["val"])
        self.epoch_size = (len(samples["train"]) + 1) // 2

    def get_trainable_modules(self) -> list[nn.Module]:
        return [self.bundle.model.detector]

    def get_collate_function(self) -> Any:
        return partial(collate_samples, taxonomy=self.cropper.taxonomy)

    def set_training_mode(self) -> None:
        super().set_training_mode()
        for module in self.module.modules() if self.config.freeze_batch_norm else ():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()

    def compute_losses(self, output: M2F2Output, batch: VisionBatch) -> Losses:
        return compute_detector_losses(output.detector, batch, self.config.label_smoothing)

    def training_step(self, module: nn.Module, batch: VisionBatch) -> Tensor:
        return sum_weighted_losses(
            self.compute_losses(module(to_float_pixels(batch.images)), batch), self.config.loss_weights
        )

    def validation_step(self, module: nn.Module, batch: VisionBatch) -> list[Record]:
        output: M2F2Output = module(to_float_pixels(batch.images))
        scores = {name: score.tolist() for name, score in self.bundle.model.compute_scores(output).items()}
        records: list[Record] = [
            {**metadata, "scores": {name: values[index] for name, values in scores.items()}}
            for index, metadata in enumerate(batch.metadata)
        ]
        if output.localizer:
            masks = output.localizer.predict_mask(batch.labels.shape[-1])[0] & (batch.labels != IGNORE_LABEL)
            for record, mask, forged in zip(
                records, masks.cpu().numpy(), (batch.labels == 1).cpu().numpy(), strict=True
            ):
                if record["method"] == "real":
                    record["real_unmarked"] = not mask.any()
                elif forged.any():
                    record["iou_edits" if record["edited_part"] else "iou_others"] = compute_iou_and_f1(mask, forged)[0]
        return records

    def calibrate(self, records: list[Record]) -> None:
        """Faces and scenes divide one false-positive budget."""
        budget = self.train_config.max_false_positive_rate / len({record["kind"] for record in records})
        config = self.train_config.model_copy(update={"max_false_positive_rate": budget})
        self.bundle.calibration, self.bundle.scene_calibration = (
            update_calibration(initial, [record for record in records if record["kind"] == kind], config)
            for kind, initial in self._initial_calibrations.items()
        )
        if self.bundle.calibration is None:
            raise InputError("the val split needs both real and fake rows of kind `face`")

    def aggregate_metrics(self, records: list[Record]) -> Record:
        calibrations = {"face": self.bundle.calibration, "scene": self.bundle.scene_calibration}
        return summarize_records(records, len(self.validation_dataset.samples), calibrations)


class LocalizerStage(DetectorStage):
    """With `joint`, the detector and the tower's adapters are trained too."""

    name: StageName = "localizer"

    def __init__(self, bundle: ModelBundle, train_config: TrainConfig, rows: Sequence[Row]):
        super().__init__(
            bundle, train_config, rows, bool(bundle.config.localizer and bundle.config.localizer.whole_images)
        )
        self.is_joint, is_new = train_config.localizer.joint, bundle.model.localizer is None
        self.localizer = bundle.model.localizer or move_to_device(build_localizer(bundle.model, True), bundle.device)
        bundle.model.localizer = self.localizer
        if is_new:
            self._initialize_center()

    @torch.no_grad()
    def _initialize_center(self) -> None:
        torch.manual_seed(self.train_config.seed)
        self.localizer.train()
        reals = np.stack([self.training_dataset[index][0].pixels for index in range(CENTER_SAMPLE_COUNT)])
        batches = torch.from_numpy(reals).to(self.bundle.device).split(max(2, 2 * self.config.batch_size))
        embeddings = [self.module(to_float_pixels(images)).localizer.embedding for images in batches]
        self.localizer.head.initialize_center(torch.cat(embeddings))

    def get_trainable_modules(self) -> list[nn.Module]:
        model = self.bundle.model
        return [model.tower, model.detector, self.localizer] if self.is_joint else [self.localizer]

    def compute_losses(self, output: M2F2Output, batch: VisionBatch) -> Losses:
        assert output.localizer is not None
        losses = compute_localizer_losses(output.localizer, self.localizer.head.margin, batch)
        return losses | super().compute_losses(output, batch) if self.is_joint else losses

"""Run the vision model on batches of crops."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from m2f2.checkpoint.bundle import ModelBundle
from m2f2.modeling.layers import to_float_pixels
from m2f2.modeling.m2f2_det.explainer import pool_visual_tokens
from m2f2.results import Array, Pixels
from m2f2.utils.devices import select_batching
from m2f2.utils.parallel import iterate_batches

BATCH_SIZE = 16  # of the callers that prepare crops themselves


@dataclass(frozen=True, eq=False)
class CropOutputs:
    """The model's outputs for one crop. A field is None if the model lacks that part."""

    scores: dict[str, float]
    visual: Array  # T x C
    forgery: Array  # C
    attention: Array | None = None  # G x G, 0..1
    confidence: Array | None = None  # S x S: each pixel's probability of being forged
    mask: Array | None = None  # S x S, bool
    class_probabilities: Array | None = None  # the taxonomy's leaves, then `real`

    def to_arrays(self) -> dict[str, Array]:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return arrays | {f"score:{name}": np.array([score]) for name, score in self.scores.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "CropOutputs":
        scores = {key.removeprefix("score:"): array.item() for key, array in arrays.items() if key.startswith("score:")}
        return cls(scores, **{key: array for key, array in arrays.items() if not key.startswith("score:")})


def predict_crops(bundle: ModelBundle, crops: Sequence[Pixels]) -> list[CropOutputs]:
    """`crops` are S x S x RGB, with S = `bundle.config.crop.size`."""
    batches = iterate_batches(crops, select_batching(bundle.device).crop_count)
    return [outputs for batch in batches for outputs in _predict_batch(bundle, batch)]


@torch.inference_mode()
def _predict_batch(bundle: ModelBundle, crops: list[Pixels]) -> list[CropOutputs]:
    pixels = to_float_pixels(torch.from_numpy(np.stack(crops)).to(bundle.device))
    with torch.autocast(bundle.device.type, torch.bfloat16, enabled=bundle.precision.use_autocast):
        output = bundle.model(pixels)
    tensors, mask = {"forgery": output.detector.pooled.float()}, torch.zeros_like(pixels[:, 0])
    if output.detector.attention_logits is not None:
        tensors["attention"] = output.detector.attention_logits[:, 0].float().sigmoid()
    if output.localizer:
        mask, tensors["confidence"] = output.localizer.predict_mask(pixels.shape[-1])
        tensors["mask"] = mask
        tensors["class_probabilities"] = output.localizer.class_logits[-1].softmax(1)
    tensors["visual"] = pool_visual_tokens(
        output.tower.visual, mask[:, None].float(), bundle.config.explainer.visual_grid
    )
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    scores = {name: score.tolist() for name, score in bundle.model.compute_scores(output).items()}
    return [
        CropOutputs({name: values[i] for name, values in scores.items()}, **{k: a[i].copy() for k, a in arrays.items()})
        for i in range(len(crops))
    ]

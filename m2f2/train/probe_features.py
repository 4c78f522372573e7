"""The features and scores of a frozen model on corpus rows, for fitting probes. They are cached on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from m2f2.checkpoint.bundle import ModelBundle
from m2f2.datasets.cache import Arrays, load_or_compute
from m2f2.datasets.cropping import Cropper
from m2f2.datasets.manifest import Row
from m2f2.datasets.samples import load_samples
from m2f2.datasets.transforms.augmentation import augment_image
from m2f2.modeling.layers import to_float_pixels
from m2f2.results import Array, Pixels
from m2f2.utils.files import compute_digest
from m2f2.utils.parallel import iterate_batches
from m2f2.utils.progress import track_progress

AUGMENTED_FRACTION, AUGMENTATION_STRENGTH = 0.7, 0.7


@dataclass(frozen=True)
class EncodedRows:
    rows: list[Row]
    features: Array  # N x 3C x grid x grid, float16
    scores: dict[str, Array]  # each N; empty for training rows, which need only the tower


def encode_rows(bundle: ModelBundle, rows: Sequence[Row]) -> EncodedRows:
    """Training rows are augmented, with a seed that depends on the file's name."""
    cropper, samples, entries = Cropper(bundle.config), load_samples(rows)[0], []
    model_digest = bundle.compute_vision_digest()
    for batch in iterate_batches(track_progress(samples, "Encoding"), 16):
        crops = []
        for sample in batch:
            rng = np.random.default_rng(int(compute_digest(sample.row.path.name), 16))
            if sample.row.split == "train" and rng.random() < AUGMENTED_FRACTION:
                crops.append(augment_image(cropper.crop_sample(sample, rng).pixels, rng, AUGMENTATION_STRENGTH))
            else:
                crops.append(cropper.crop_sample(sample).pixels)
        needs_scores = batch[0].row.split != "train"
        keys = [compute_digest(model_digest, str(needs_scores), crop.tobytes()) for crop in crops]
        entries += load_or_compute("probe-features", keys, partial(_encode_crops, bundle, crops, needs_scores))
    columns = {name: np.stack([entry[name] for entry in entries]) for name in entries[0]}
    features = columns.pop("features")
    return EncodedRows([sample.row for sample in samples], features, {k: v[:, 0] for k, v in columns.items()})


@torch.inference_mode()
def _encode_crops(bundle: ModelBundle, crops: list[Pixels], needs_scores: bool, indices: list[int]) -> list[Arrays]:
    model, pixels = bundle.model, to_float_pixels(torch.from_numpy(np.stack([crops[i] for i in indices])))
    assert model.probes is not None
    output = model(pixels.to(bundle.device)) if needs_scores else None
    tensors = {name: score[:, None] for name, score in model.compute_scores(output).items()} if output else {}
    tensors["features"] = model.probes.pool_features(
        output.tower if output else model.tower(pixels.to(bundle.device))
    ).half()
    return [{name: tensor[i].cpu().numpy() for name, tensor in tensors.items()} for i in range(len(indices))]

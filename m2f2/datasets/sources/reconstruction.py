"""`m2f2 data reconstruct`: fakes that differ from a real picture only by a latent autoencoder's artifacts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from m2f2.datasets.manifest import Row
from m2f2.datasets.samples import load_samples
from m2f2.datasets.vision import RECONSTRUCTION_METHOD
from m2f2.errors import InputError
from m2f2.media.alignment import measure_face_size
from m2f2.modeling.layers import to_float_pixels
from m2f2.utils.devices import select_precision
from m2f2.utils.files import atomic_write
from m2f2.utils.parallel import iterate_batches
from m2f2.utils.progress import track_progress

AUTOENCODER, AUTOENCODER_REVISION = "stabilityai/sd-vae-ft-mse", "31f26fdeee1355a5c34592e401dd41e45d25a493"
INPUT_SIZE = 384
MIN_FACE_SIZE = 100
BATCH_SIZE = 16


@torch.inference_mode()
def reconstruct_rows(
    rows: Sequence[Row], image_directory: Path, count: int, total_weight: float, device: torch.device
) -> list[Row]:
    """Encode and decode `count` real training rows, drawn by weight. Return rows whose `pair` is the original."""
    from diffusers import AutoencoderKL  # an optional dependency

    reals = load_samples([row for row in rows if row.split == "train" and not row.is_fake])[0]
    reals = [sample for sample in reals if not sample.face or measure_face_size(sample.face.landmarks) >= MIN_FACE_SIZE]
    if not reals:
        raise InputError(
            f"the manifest has no real training scene, and no real training face of {MIN_FACE_SIZE} pixels"
        )
    weights, count = np.array([sample.row.weight or 1 for sample in reals]), min(count, len(reals))
    indices = np.random.default_rng(0).choice(len(reals), count, replace=False, p=weights / weights.sum())
    dtype = select_precision(device).backbone_dtype
    autoencoder = AutoencoderKL.from_pretrained(AUTOENCODER, revision=AUTOENCODER_REVISION, torch_dtype=dtype).to(
        device
    )
    reconstructed: list[Row] = []
    for batch in iterate_batches(track_progress([reals[index] for index in indices], "Reconstructing"), BATCH_SIZE):
        images = [Image.fromarray(sample.load_image()) for sample in batch]
        inputs = np.stack(
            [np.asarray(image.resize((INPUT_SIZE, INPUT_SIZE), Image.Resampling.LANCZOS)) for image in images]
        )
        pixels = 2 * to_float_pixels(torch.from_numpy(inputs).to(device)).contiguous() - 1
        outputs = (127.5 * (autoencoder(pixels.to(dtype)).sample.float() + 1)).round().clamp(0, 255).byte()
        for sample, image, output in zip(batch, images, outputs.permute(0, 2, 3, 1).cpu().numpy(), strict=True):
            path = image_directory / f"{len(reconstructed)}.jpg"
            with atomic_write(path, fsync=False) as temporary_path:
                Image.fromarray(output).resize(image.size, Image.Resampling.LANCZOS).save(temporary_path, quality=91)
            reconstructed.append(
                replace(
                    sample.row,
                    path=path,
                    label="fake",
                    method=RECONSTRUCTION_METHOD,
                    source=RECONSTRUCTION_METHOD,
                    pair=sample.row.path,
                    dialogues=None,
                    weight=total_weight / count,
                    landmarks=tuple(sample.face.landmarks.ravel().tolist()) if sample.face else (),
                )
            )
    return reconstructed

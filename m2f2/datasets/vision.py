"""Datasets for the detector and the localizer."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator, default_rng
from torch.utils.data import Dataset

from m2f2.config.training import DataConfig
from m2f2.datasets.cropping import Cropper, TrainingSample
from m2f2.datasets.samples import Sample
from m2f2.datasets.sampling import WeightedPool
from m2f2.datasets.transforms.augmentation import augment_image
from m2f2.datasets.transforms.blending import Forgery, blend_alpha
from m2f2.datasets.transforms.face_forgery import PART_PROBABILITIES, FaceCrop, forge_face, sample_part_mask
from m2f2.datasets.transforms.scene_forgery import embed_in_page, forge_scene, sample_blob_mask
from m2f2.media.alignment import get_crop_landmarks, measure_face_size

RECONSTRUCTION_METHOD = "reconstruction"
DONOR_CANDIDATE_COUNT = 6
SMALL_FACE_SIZE = 130  # pixels; smaller faces get weaker degradations


class PairDataset(Dataset[list[TrainingSample]]):
    """An infinite dataset of [real, fake] pairs that share their augmentation. An item depends only on its index.

    The real is the fake's `pair`; else a real of the same source; else a real of a source without fakes.
    """

    def __init__(
        self, samples: Sequence[Sample], cropper: Cropper, config: DataConfig, seed: int, synthetic_fake_fraction: float
    ):
        self.cropper, self.config, self.seed = cropper, config, seed
        self.synthetic_fake_fraction = synthetic_fake_fraction
        self.reals = WeightedPool([sample for sample in samples if not sample.row.is_fake])
        self.fakes = WeightedPool([sample for sample in samples if sample.row.is_fake])
        self._reals_by_path = {sample.row.path: sample for sample in self.reals.samples}
        fake_sources = {sample.row.source for sample in self.fakes.samples}
        partners = defaultdict(list)
        for sample in self.reals.samples:
            partners[sample.face is None, sample.row.source if sample.row.source in fake_sources else None].append(
                sample
            )
        self._partners = {key: WeightedPool(members) for key, members in partners.items()}
        self._face_donors = WeightedPool(
            [s for s in samples if s.face and (not s.row.is_fake or cropper.is_generated(s.row.method))]
        )
        self._object_donors = WeightedPool([sample for sample in samples if not sample.face and sample.row.mask])

    def __getitem__(self, index: int) -> list[TrainingSample]:
        rng = default_rng([self.seed, index])
        geometry_seed, history_seed = rng.integers(2**63, size=2).tolist()

        def crop_sample(sample: Sample) -> TrainingSample:
            return self.cropper.crop_sample(sample, default_rng(geometry_seed) if self.config.augment else None)

        if not self.fakes or rng.random() < self.synthetic_fake_fraction:
            anchor = self.reals.draw_sample(rng)
            real = crop_sample(anchor)
            fake = self._synthesize_fake(real, rng)
        else:
            anchor = self.fakes.draw_sample(rng)
            real, fake = crop_sample(self._select_partner(anchor, rng)), crop_sample(anchor)
            if (
                anchor.row.method == RECONSTRUCTION_METHOD
                and anchor.row.pair in self._reals_by_path
                and rng.random() < 0.4
            ):
                fake = _blend_reconstruction(real, fake, rng)
        return [self._augment_sample(sample, history_seed, self._get_strength(anchor)) for sample in (real, fake)]

    def _select_partner(self, fake: Sample, rng: Generator) -> Sample:
        if fake.row.pair in self._reals_by_path:
            return self._reals_by_path[fake.row.pair]
        is_scene = fake.face is None
        pool = self._partners.get((is_scene, fake.row.source)) or self._partners.get((is_scene, None)) or self.reals
        return pool.draw_sample(rng)

    def _synthesize_fake(self, real: TrainingSample, rng: Generator) -> TrainingSample:
        if real.layout is None:
            donor = self.cropper.crop_sample((self._object_donors or self.reals).draw_sample(rng))
            object_mask = donor.labels == 1
            if not 0.01 < object_mask.mean() < 0.4:
                object_mask = sample_blob_mask(len(object_mask), rng)
            return real.apply_forgery(forge_scene(real.pixels, donor.pixels, object_mask, rng))
        layout = real.layout

        def measure_pose_distance(sample: Sample) -> float:
            assert sample.face is not None
            return float(np.abs(get_crop_landmarks(sample.face.landmarks, layout.face_scale) - layout.landmarks).sum())

        def load_donor() -> FaceCrop:
            candidates = [self._face_donors.draw_sample(rng) for _ in range(DONOR_CANDIDATE_COUNT)]
            return self.cropper.crop_sample(min(candidates, key=measure_pose_distance)).to_face_crop()

        if self.config.self_blend_only:
            return real.apply_forgery(forge_face(real.to_face_crop(), load_donor, "face", rng, "self-blend"), "face")
        part = str(rng.choice(list(PART_PROBABILITIES), p=list(PART_PROBABILITIES.values())))
        return real.apply_forgery(forge_face(real.to_face_crop(), load_donor, part, rng), part)

    def _get_strength(self, sample: Sample) -> float:
        """Inputs that are already degraded, or whose traces are faint, get fewer lossy steps."""
        if sample.row.source in self.config.compressed_sources or sample.row.method == RECONSTRUCTION_METHOD:
            return 0.45
        return 1.0 if sample.face and measure_face_size(sample.face.landmarks) > SMALL_FACE_SIZE else 0.7

    def _augment_sample(self, sample: TrainingSample, seed: int, strength: float) -> TrainingSample:
        if self.config.augment:
            rng, pixels, labels = default_rng(seed), sample.pixels, sample.labels
            if rng.random() < 0.15 and sample.layout is None:
                pixels, labels = embed_in_page(pixels, labels, rng)
            sample = replace(sample, pixels=augment_image(pixels, rng, strength), labels=labels)
        return self.cropper.restore_padding(sample)


def _blend_reconstruction(real: TrainingSample, reconstruction: TrainingSample, rng: Generator) -> TrainingSample:
    """Imitate a learned face swap, or latent inpainting of a scene."""
    size = len(real.pixels)
    mask = sample_part_mask(real.layout, "face", rng) if real.layout else sample_blob_mask(size, rng)
    pixels = blend_alpha(reconstruction.pixels, real.pixels, mask, size * rng.uniform(0.004, 0.03), rng)
    return real.apply_forgery(Forgery(pixels, mask, "learned swap" if real.layout else "inpainting"))


class ValidationDataset(Dataset[list[TrainingSample]]):
    """The unaugmented `samples`, followed by half as many samples from `pairs`."""

    def __init__(self, samples: Sequence[Sample], pairs: PairDataset):
        self.samples, self.pairs = samples, pairs

    def __len__(self) -> int:
        return len(self.samples) + 2 * max(1, len(self.samples) // 4)

    def __getitem__(self, index: int) -> list[TrainingSample]:
        if index < len(self.samples):
            return [self.pairs.cropper.crop_sample(self.samples[index])]
        pair_index, member = divmod(index - len(self.samples), 2)
        return [self.pairs[pair_index][member]]

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import EDITED, PORTRAIT, read_pixels
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from m2f2.config.model import CropConfig
from m2f2.config.profile import load_profile
from m2f2.config.training import DataConfig
from m2f2.datasets.cropping import Cropper
from m2f2.datasets.manifest import read_manifests
from m2f2.datasets.masks import IGNORE_LABEL, read_label_mask, write_label_mask
from m2f2.datasets.samples import load_samples
from m2f2.datasets.sampling import WeightedPool
from m2f2.datasets.transforms.difference import DIFFERENCE_CROP, compute_difference_mask
from m2f2.datasets.transforms.face_forgery import PART_PROBABILITIES, FaceCrop, forge_face, paste_part_seamlessly
from m2f2.datasets.transforms.scene_forgery import forge_scene, sample_blob_mask
from m2f2.datasets.vision import PairDataset
from m2f2.evaluation.metrics.masks import compute_iou_and_f1
from m2f2.media.alignment import crop_face, get_crop_landmarks
from m2f2.media.faces import detect_faces
from m2f2.media.regions import FaceLayout
from m2f2.results import REGIONS

CROP = CropConfig(size=160, face_scale=0.7)
CROPPER = Cropper(load_profile("tiny", ["model.crop.size=96"]).model)
seeds = st.integers(0, 10**6)


@pytest.fixture(scope="module")
def crops():
    faces = [(read_pixels(path), detect_faces(read_pixels(path))[0].landmarks) for path in (PORTRAIT, EDITED)]
    return [FaceCrop(crop_face(image, p, CROP), FaceLayout(get_crop_landmarks(p, 0.7), 160, 0.7)) for image, p in faces]


@pytest.fixture(scope="module")
def samples(manifest):
    return load_samples(read_manifests([manifest]))[0]


def assert_change_is_local(forgery, original):
    difference = cv2.absdiff(forgery.pixels, original).max(axis=2)
    is_near = cv2.dilate(forgery.mask.astype(np.uint8), np.ones((33, 33), np.uint8)).astype(bool)
    assert difference[forgery.mask].mean() > 2
    assert difference[~is_near].max(initial=0) <= 1


@given(st.sampled_from(list(PART_PROBABILITIES)), seeds)
def test_face_forgery_changes_only_its_part(crops, part, seed):
    forgery = forge_face(crops[0], lambda: crops[1], part, np.random.default_rng(seed))
    assert_change_is_local(forgery, crops[0].pixels)
    if part in REGIONS:
        assert (forgery.mask & crops[0].layout.draw_part(part)).sum() > 0.15 * forgery.mask.sum()


@given(st.sampled_from(REGIONS), seeds)
def test_poisson_paste_changes_only_its_part(crops, part, seed):
    assert_change_is_local(paste_part_seamlessly(*crops, part, np.random.default_rng(seed)), crops[0].pixels)


@given(seeds)
def test_scene_forgery_changes_only_its_mask(crops, seed):
    rng = np.random.default_rng(seed)
    assert_change_is_local(
        forge_scene(crops[0].pixels, crops[1].pixels, sample_blob_mask(160, rng), rng), crops[0].pixels
    )


@given(arrays(np.uint8, (3, 5), elements=st.integers(0, 2)))
def test_label_mask_round_trips(tmp_path_factory, labels):
    write_label_mask(path := tmp_path_factory.mktemp("mask") / "mask.png", labels)
    assert np.array_equal(read_label_mask(path), labels)


def test_difference_mask_finds_the_edit_despite_a_shifted_crop():
    real, fake, target = read_pixels()[20:220, 120:330], read_pixels().copy(), np.zeros((512, 512), np.uint8)
    fake[134:156, 200:248], target[134:156, 200:248] = fake[134:156, 200:248] * 0.9, 255
    fake, target = fake[25:215, 128:326], target[25:215, 128:326]
    face = detect_faces(fake)[0]
    mask = compute_difference_mask(fake, face, real, detect_faces(real)[0])
    assert compute_iou_and_f1(mask, crop_face(target, face.landmarks, DIFFERENCE_CROP) > 127)[0] > 0.5
    assert compute_difference_mask(fake, face, read_pixels(EDITED), detect_faces(read_pixels(EDITED))[0]) is None


@given(seeds, st.booleans())
def test_geometric_augmentation_moves_the_labels_with_the_pixels(samples, seed, is_scene):
    sample = replace(samples[1], face=None) if is_scene else samples[1]
    crop = CROPPER.restore_padding(CROPPER.crop_sample(sample, np.random.default_rng(seed)))
    assert compute_iou_and_f1(crop.labels == 1, (crop.pixels[..., 1] > 240) & (crop.pixels[..., 2] < 230))[0] > 0.75
    assert not crop.pixels[crop.labels == IGNORE_LABEL].any()


def test_pair_is_a_real_and_a_fake_and_depends_only_on_its_index(samples):
    mixed = samples + [replace(sample, face=None) for sample in samples]
    dataset = PairDataset(mixed, CROPPER, DataConfig(), seed=0, synthetic_fake_fraction=0.5)
    for index in range(30):
        real, fake = dataset[index]
        assert (real.is_fake, fake.is_fake) == (False, True)
        assert (real.layout is None) == (fake.layout is None)
        assert not (real.labels == 1).any()
        assert np.array_equal(fake.pixels, dataset[index][1].pixels)


def test_generated_method_is_forged_everywhere_and_other_fakes_are_unsupervised(samples):
    for method, expected in (("flux", 1), ("text-to-image", 1), ("Deepfakes", IGNORE_LABEL)):
        sample = replace(samples[1], row=replace(samples[1].row, method=method, mask=None), face=None)
        assert (CROPPER.crop_sample(sample).labels == expected).all()


def test_rows_are_drawn_by_weight(samples):
    pool = WeightedPool([replace(s, row=replace(s.row, weight=w)) for s, w in zip(samples, (1, 9), strict=False)])
    rng = np.random.default_rng(0)
    assert np.mean([pool.draw_sample(rng).row.weight == 9 for _ in range(2000)]) == pytest.approx(0.9, abs=0.03)

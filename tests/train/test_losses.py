"""Each loss against a value computed by hand."""

from math import log

import pytest
import torch

from m2f2.datasets.masks import IGNORE_LABEL
from m2f2.modeling.outputs import DetectorOutput, LocalizerOutput
from m2f2.train import losses
from m2f2.train.batch import VisionBatch


def make_map(*values):
    return torch.tensor(values, dtype=torch.float32).view(1, 1, 1, -1)


def test_downsampling_excludes_ignored_pixels():
    labels = torch.tensor([[[1, 0], [IGNORE_LABEL, IGNORE_LABEL]]], dtype=torch.uint8)
    targets, coverage = losses.downsample_labels(labels, 1)
    assert (targets.item(), coverage.item()) == (0.5, 0.5)


def test_pixel_weights_grow_as_the_forged_area_shrinks():
    assert losses.compute_pixel_weights(make_map(1, 0, 0, 0), make_map(1, 1, 1, 0)).flatten().tolist() == [2, 1, 1, 0]
    assert losses.compute_pixel_weights(make_map(1, *[0] * 99), make_map(*[1] * 100)).max() == 4


def test_pixel_loss():
    loss = losses.compute_pixel_loss(make_map(0, log(3), 50), make_map(1, 0, 0), make_map(2, 1, 0))
    assert loss.item() == pytest.approx((2 * log(2) + log(4)) / 3)


def test_margin_loss():
    loss = losses.compute_margin_loss(make_map(0.2, 0.2, 1.2), make_map(0, 1, 1), make_map(1, 1, 1))
    assert loss.item() == pytest.approx((0.2 + 0.8 + 0) / 3)


def test_dice_loss_skips_samples_without_forged_pixels():
    logits, targets = (
        make_map(50, 50, -50, 50).repeat(2, 1, 1, 1),
        torch.cat([make_map(1, 0, 0, 0), make_map(0, 0, 0, 0)]),
    )
    assert losses.compute_dice_loss(logits, targets, make_map(1, 1, 1, 0)).item() == pytest.approx(1 - 2 / 3)


def test_class_loss_sums_the_admissible_classes():
    logits = torch.tensor([[1.0, 2, 5]] * 3).log()
    class_mask = torch.tensor([[True, False, False], [True, True, False], [True, True, True]])
    assert losses.compute_class_loss(logits, class_mask).item() == pytest.approx((log(8) + log(8 / 3)) / 2)


def test_score_map_loss_has_an_untouched_class_with_logit_zero():
    score_maps = torch.tensor([[2.0] * 3, [5.0] * 3]).log().view(1, 2, 1, 3)
    loss = losses.compute_score_map_loss(
        score_maps, torch.tensor([[True, False]]), make_map(1, 0, 1), make_map(1, 1, 0)
    )
    assert loss.item() == pytest.approx((log(8 / 2) + log(8)) / 2)


def test_detector_and_localizer_losses_read_the_right_outputs():
    batch = VisionBatch(
        None, torch.ones(1, 2, 2, dtype=torch.uint8), torch.tensor([True]), [torch.tensor([[True, False]])], []
    )
    detector = DetectorOutput(torch.tensor([log(3)]), None, [make_map(0)], make_map(0), make_map(log(7)))
    localizer = LocalizerOutput(None, make_map(1), make_map(1), [torch.zeros(1, 2)], [torch.zeros(1, 2, 1, 1)])
    actual = losses.compute_detector_losses(detector, batch, 0.2) | losses.compute_localizer_losses(
        localizer, torch.tensor(4), batch
    )
    expected = {
        "verdict": 0.9 * log(4 / 3) + 0.1 * log(4),
        "attention": log(2),
        "dense": log(8 / 7),
        "mask": 0.75,
        "overlap": log(2) + 1 / 3,
        "class": log(2),
        "score": log(3),
    }
    assert {name: loss.item() for name, loss in actual.items()} == pytest.approx(expected)


def test_weights_default_to_the_papers():
    values = {
        "verdict": torch.tensor(1.0),
        "mask": torch.tensor(2.0),
        "dense": torch.tensor(4.0),
        "overlap": torch.tensor(8.0),
    }
    assert losses.sum_weighted_losses(values, {"dense": 0.5}).item() == 1 + 20 + 2

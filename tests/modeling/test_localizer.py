import numpy as np
import pytest
import torch

from m2f2.config.base import read_named_yaml
from m2f2.modeling.hifi_net.classifier import HierarchicalClassifier
from m2f2.modeling.hifi_net.localization_head import LocalizationHead
from m2f2.modeling.hifi_net.stem import build_low_pass_matrix
from m2f2.modeling.hifi_net.taxonomy import MethodTaxonomy

TAXONOMY = MethodTaxonomy([tuple(path) for path in read_named_yaml("hifi", "prompts/trees")])


def test_papers_taxonomy_has_2_4_6_and_14_classes():
    logits = HierarchicalClassifier([4] * 4, TAXONOMY).eval()([torch.rand(1, 4, 2, 2)] * 4)
    assert [level.shape[1] for level in logits] == [2, 4, 6, 14]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("ddim", [[1], [3], [5], [12]]),
        ("diffusion", [[1], [3], [4, 5], [9, 10, 11, 12]]),
        ("real", [[0, 1], [0, 1, 2, 3], list(range(6)), [13]]),
        ("unlisted", [[0, 1], [0, 1, 2, 3], list(range(6)), list(range(13))]),
    ],
)
def test_class_masks_admit_the_descendants_of_a_node(method, expected):
    assert [np.flatnonzero(mask).tolist() for mask in TAXONOMY.get_class_masks(method)] == expected


def test_logits_are_scaled_by_one_plus_the_parent_probability():
    classifier, maps = HierarchicalClassifier([4] * 4, TAXONOMY).eval(), [torch.rand(1, 4, 2, 2)] * 4
    logits, unscaled = classifier(maps), classifier.heads[3](maps[3])[0]
    assert torch.isclose(logits[3][0, 12], unscaled[12] * (1 + logits[2].softmax(1)[0, 5]))
    assert logits[3][0, 13] == unscaled[13]


def test_method_path_ends_at_the_last_confident_level():
    method = TAXONOMY.select_method(np.eye(13)[[11, 12]].mean(0))
    assert (method.path, method.p) == (("generated", "diffusion", "unconditional diffusion"), 1)
    assert TAXONOMY.select_method(np.eye(13)[0]).path == ("partial", "editing", "splice")
    assert TAXONOMY.select_method(np.eye(13)[[0, 12]].mean(0)) is None


def test_center_margin_and_threshold_come_from_real_pixels():
    head = LocalizationHead(4, 1)
    head.initialize_center(torch.tensor([1.0, 3.0, 5.0]).view(3, 1, 1, 1))
    assert (head.center.item(), head.margin.item(), head.threshold.item()) == pytest.approx((3, 5, 3.7))


def test_low_pass_preserves_a_constant_and_removes_stripes():
    matrix = build_low_pass_matrix(32, 4)
    assert torch.allclose(matrix @ torch.ones(32), torch.ones(32))
    assert (matrix @ torch.tensor([1.0, -1.0] * 16)).abs().max() < 0.15

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2f2.config.profile import load_profile
from m2f2.inference.attribution import attribute_method
from m2f2.modeling.hifi_net.taxonomy import MethodTaxonomy

TAXONOMY = MethodTaxonomy(load_profile("compact").model.localizer.tree)
CLASS_COUNT = len(TAXONOMY.paths) + 1


def make_class_probabilities(**probabilities):
    return np.array([probabilities.get(path[-1], 0) for path in TAXONOMY.paths] + [1 - sum(probabilities.values())])


@pytest.mark.parametrize(
    ("posteriors", "expected_name", "expected_p"),
    [
        ({}, "Deepfakes", 0.7),
        ({"fake": 1.0}, "Deepfakes", 0.7),
        ({"FaceSwap": 0.9, "edit": 0.1}, "FaceSwap", 0.9),
        ({"generated": 0.9, "edit": 0.1}, "FLUX", 0.9 * 0.75),
        ({"generated": 0.1, "Deepfakes": 0.1, "edit": 0.8}, "inpainting", 0.8),
    ],
)
def test_posteriors_weight_the_classifier(posteriors, expected_name, expected_p):
    probabilities = make_class_probabilities(Deepfakes=0.35, FLUX=0.075, StyleGAN=0.025, inpainting=0.05)
    method = attribute_method(TAXONOMY, probabilities, posteriors)
    assert (method.path[-1], method.p) == (expected_name, pytest.approx(expected_p))


@given(st.lists(st.floats(0, 1), min_size=CLASS_COUNT, max_size=CLASS_COUNT), st.floats(0, 1))
def test_dominant_posterior_overrides_the_classifier(probabilities, fraction):
    posteriors = {"Face2Face": 0.7, "generated": 0.3 * fraction, "edit": 0.3 * (1 - fraction)}
    assert attribute_method(TAXONOMY, np.array(probabilities), posteriors).path[-1] == "Face2Face"

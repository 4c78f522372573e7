import numpy as np
import pytest
from helpers import make_calibration
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from m2f2.config.calibration import LinearComponent
from m2f2.config.profile import load_profile
from m2f2.inference.calibration import compute_log_odds, compute_method_posteriors, fit_calibration
from m2f2.inference.decisions import classify_log_odds, to_probability

CONFIG = load_profile("tiny").train


def test_fit_matches_scikit_learn_on_balanced_data():
    is_fake = np.arange(400) >= 200
    features = np.random.default_rng(0).normal(size=(400, 2)) + is_fake[:, None] * [2, 1]
    scores = {"detector": features[:, 0], "localizer": features[:, 1]}
    expected = LogisticRegression().fit(scale(features), is_fake).decision_function(scale(features))
    assert compute_log_odds(scores, fit_calibration(scores, is_fake, ["a"] * 400, CONFIG)) == pytest.approx(
        expected, abs=0.02
    )


def test_anticorrelated_score_gets_zero_weight():
    is_fake = np.arange(400) >= 200
    noise = np.random.default_rng(0).normal(size=(2, 400))
    scores = {"detector": noise[0] + 2 * is_fake, "localizer": noise[1] - 2 * is_fake}
    assert fit_calibration(scores, is_fake, ["a"] * 400, CONFIG).components[0].weights["localizer"] == 0


def test_false_positive_limit_holds_in_the_worst_source():
    rng = np.random.default_rng(0)
    scores = {"detector": np.r_[rng.normal(-3, 1, 2000), rng.normal(1, 1, 200), rng.normal(3, 1, 2000)]}
    is_fake, sources = np.arange(4200) >= 2200, ["easy"] * 2000 + ["hard"] * 200 + ["easy"] * 2000
    calibration = fit_calibration(scores, is_fake, sources, CONFIG)
    assert (expit(compute_log_odds(scores, calibration))[2000:2200] > calibration.fake_threshold).mean() <= 0.02
    assert calibration.false_negative_rate <= 0.05


def test_component_odds_are_summed():
    components = [LinearComponent(weights={name: 1}, bias=0, method=name) for name in "ab"]
    calibration, scores = make_calibration(components=components), {"a": np.log(3), "b": 0.0}
    assert compute_log_odds(scores, calibration) == pytest.approx(np.log(4))
    assert compute_method_posteriors(scores, calibration) == pytest.approx({"a": 0.75, "b": 0.25})


@pytest.mark.parametrize(
    ("log_odds", "subject_count", "expected"),
    [(3, 1, "fake"), (3, 20, "inconclusive"), (6, 20, "fake"), (-2, 20, "real")],
)
def test_more_subjects_require_higher_odds(log_odds, subject_count, expected):
    assert classify_log_odds(log_odds, make_calibration(), subject_count) == expected


def test_probability_is_monotonic_and_never_certain():
    probabilities = [to_probability(log_odds) for log_odds in (-99, -9, -1, 0, 1, 9, 99)]
    assert probabilities == sorted(set(probabilities))
    assert [round(100 * p) for p in probabilities] == [1, 1, 27, 50, 73, 99, 99]


def test_rescaling_corrects_an_offset_and_keeps_an_unused_component():
    rng, is_fake = np.random.default_rng(0), np.arange(4000) >= 2000
    scores = {"a": rng.normal(size=4000) + np.where(is_fake, 1, -1), "b": np.zeros(4000)}  # the log odds are 2a
    initial = [LinearComponent(weights={"a": 2}, bias=3), LinearComponent(weights={"b": 5}, bias=-12, method="b")]
    used, unused = fit_calibration(scores, is_fake, ["a"] * 4000, CONFIG, initial).components
    assert (used.weights["a"], used.bias) == pytest.approx((2, 0), abs=0.25)
    assert (unused.weights["b"], unused.bias) == pytest.approx((5, -12), rel=0.02)

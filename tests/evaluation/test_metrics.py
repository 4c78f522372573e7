import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from sklearn.metrics import average_precision_score, roc_auc_score

from m2f2.evaluation.metrics.bootstrap import sample_bootstrap_weights
from m2f2.evaluation.metrics.detection import compute_calibration_error, compute_ranking_metrics
from m2f2.evaluation.metrics.masks import compute_iou_and_f1
from m2f2.evaluation.metrics.text import TextMetrics
from m2f2.evaluation.vqa.judgement import parse_verdict

VERDICTS = {
    "fake": ["It is unrealistic.", "Not real.", "It doesn't look real", "computer-generated",
             "It isn't realistic", "FAKE!",
             "It looks realistic but it is fake.", "Real or fake? Fake.", "This is a deepfake",
             "There is no doubt this is fake.", "No it is fake"],
    "real": ["This is not fake.", "The image looks real.", "No sign of manipulation.", "It isn't a deepfake.",
             "It is not fake or manipulated."],
    None: ["", "I really cannot say.", "It is unclear whether it is fake.", "real/fake", "It has realistic features."],
}  # fmt: skip


@pytest.mark.parametrize(
    ("text", "verdict"), [(text, verdict) for verdict, texts in VERDICTS.items() for text in texts]
)
def test_verdict_parser(text, verdict):
    assert parse_verdict(text) == verdict


@given(st.text("bcd ,.", max_size=20), st.sampled_from(["real", "fake"]), st.text(max_size=20))
def test_first_verdict_decides(before, verdict, after):
    assert parse_verdict(f"{before} {verdict.upper()}. {after}") == verdict


sentences = st.lists(st.sampled_from("abcde"), max_size=9).map(" ".join)


@given(st.lists(st.tuples(sentences, st.lists(sentences.filter(bool), min_size=1, max_size=3)), min_size=2, max_size=6))
def test_text_metrics_equal_pycocoevalcap(cases):
    answers, references = zip(*cases, strict=True)
    actual = TextMetrics(references, use_java=False)(answers)
    inputs = dict(enumerate(references)), {index: [answer] for index, answer in enumerate(answers)}
    expected = [
        Bleu(4).compute_score(*inputs, verbose=0)[0][3],
        Rouge().compute_score(*inputs)[0],
        Cider().compute_score(*inputs)[0],
    ]
    assert [metric(np.ones((1, len(cases))))[0] for metric in actual.values()] == pytest.approx(expected)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(1, 3)), max_size=20))
def test_ranking_equals_scikit_learn_with_ties_and_weights(cases):
    p, is_fake, weights = map(np.array, zip(*cases, (2, True, 1), (3, False, 1), strict=True))
    actual = compute_ranking_metrics(weights[None], p, is_fake)
    assert actual["auc"][0] == pytest.approx(roc_auc_score(is_fake, p, sample_weight=weights))
    assert actual["average_precision"][0] == pytest.approx(average_precision_score(is_fake, p, sample_weight=weights))


def test_metrics_match_hand_computed_values():
    ones, is_fake = np.ones((1, 4)), np.array([False, False, True, True])
    assert compute_ranking_metrics(ones, np.array([0.9, 0.8, 0.2, 0.1]), is_fake)["auc"] == 0  # not flipped
    assert compute_ranking_metrics(ones, np.array([0.1, 0.6, 0.4, 0.9]), is_fake)["equal_error_rate"] == 0.5
    assert compute_calibration_error(ones, np.array([0.25, 0.25, 0.75, 0.75]), is_fake) == pytest.approx(0.25)
    assert compute_iou_and_f1(np.array([1, 1, 0], bool), np.array([0, 1, 1], bool)) == (1 / 3, 0.5)


def test_bootstrap_resamples_whole_groups():
    weights = sample_bootstrap_weights(["a", "a", "b", "c"])
    assert (weights[0] == 1).all()
    assert (weights[:, 0] == weights[:, 1]).all()
    assert (weights[1:, 1:].sum(1) == 3).all()

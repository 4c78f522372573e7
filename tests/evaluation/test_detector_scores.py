import pytest
from helpers import parse_json_lines, run_cli

from m2f2.errors import InputError

PREDICTIONS = "path,score\na.png,0.1\nb.png,0.6\nc.png,0.4\nd.png,0.9\n"


def run_score(predictions, manifest, directory, *options):
    result = run_cli("score", predictions, "--references", manifest, "--out", directory, "--json", *options)
    return parse_json_lines(result)[0]


@pytest.fixture
def score_text(tmp_path):
    (tmp_path / "m.csv").write_text("path,label\na.png,real\nb.png,real\nc.png,fake\nd.png,fake\n")

    def score_predictions(text, *options):
        (tmp_path / "p.csv").write_text(text)
        return run_score(tmp_path / "p.csv", tmp_path / "m.csv", tmp_path, *options)

    return score_predictions


def test_metrics_and_paired_difference_match_hand_computed_values(score_text, tmp_path):
    (tmp_path / "other.csv").write_text(PREDICTIONS.replace("0.4", "0.7"))
    results = score_text(PREDICTIONS, "--threshold", 0.3, "--compare", tmp_path / "other.csv")
    assert [results["frames"][key]["value"] for key in ("auc", "caught", "false_alarms")] == [0.75, 1, 0.5]
    assert results["difference"]["auc"]["value"] == -0.25
    assert (tmp_path / "score.png").stat().st_size


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("d.png", "e.png", "lacks 1"), ("d.png", "a.png", "second"), ("0.9", "3.2", "0 to 1"), ("score", "x", "p_fake")],
)
def test_invalid_predictions_are_rejected(score_text, old, new, cause):
    with pytest.raises(InputError, match=cause):
        score_text(PREDICTIONS.replace(old, new))


def test_outputs_of_detect_score_like_eval(trained, manifest, tmp_path):
    expected = parse_json_lines(run_cli("eval", "detect", manifest, "--model", trained, "--out", tmp_path, "--json"))[0]
    result = run_cli("detect", manifest.parent, "--model", trained, "--json", "--csv", tmp_path / "p.csv")
    (tmp_path / "p.jsonl").write_text(result.stdout)
    for name in ("p.jsonl", "p.csv", "detect-predictions.json"):
        frames = run_score(tmp_path / name, manifest, tmp_path)["frames"]
        assert [frames[key] for key in ("n", "auc", "caught")] == [
            expected["frames"][k] for k in ("n", "auc", "caught")
        ]

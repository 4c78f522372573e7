import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import EYES_QUESTION, make_face_image, parse_json_lines, run_cli, run_python, write_clip
from PIL import Image

from m2f2.datasets.sources.ddvqa import read_ddvqa
from m2f2.errors import InputError
from m2f2.evaluation.dialogues import agrees_with_report
from m2f2.evaluation.vqa import answers as answering


@pytest.fixture(scope="module")
def reference_answers(ddvqa):
    return {q.key: q.answers[0] for entry in read_ddvqa(ddvqa) if entry.split == "test" for q in entry.questions}


def run_score(directory, answers, references, *options, name="p.json"):
    (directory / name).write_text(answers if isinstance(answers, str) else json.dumps(answers))
    return parse_json_lines(
        run_cli("score", directory / name, "--references", references, "--json", "--no-java", *options)
    )[0]


def test_judgement_metrics_match_hand_computed_values(ddvqa, tmp_path):
    answers = {"5_004": "real", "5_005": "unrealistic", "0_004_900": "<s> fake</s>", "0_005_900": ""}
    lines = "\n".join(json.dumps({"image": f"./a/{key}.jpg", "text": text}) for key, text in answers.items())
    result = run_score(tmp_path, lines, ddvqa, name="p.jsonl")
    assert [result[key] for key in ("n", "accuracy", "precision", "recall", "f1", "no_verdict")] == [
        4,
        0.5,
        0.5,
        0.5,
        0.5,
        1,
    ]


def test_lookups_formats_and_paired_difference(ddvqa, reference_answers, tmp_path):
    (tmp_path / "other.csv").write_text("Key;Answer\n" + "".join(f"{key};no idea\n" for key in reference_answers))
    records = [{"key": key, "answer": text.upper()} for key, text in reference_answers.items()]
    result = run_score(tmp_path, records, ddvqa, "--compare", tmp_path / "other.csv")
    figures = {system: metrics["rouge_l"]["value"] for system, metrics in result["figures"].items()}
    assert figures["model"] == figures["verdict_lookup"] == figures["difference"] == 1 > figures["blind_lookup"]
    assert result["by_question"]["eyes"]["n"] == 4
    assert result["by_method"]["Deepfakes"]["accuracy"] == 1
    assert result["meteor"] is None
    assert result["meteor_reason"]


def test_rewritten_questions_are_flagged_as_stating_the_label(tmp_path):
    line = {"0_004_900_0": {"question": "The eyes in the image are fake, tell me why.", "answer": ["Odd eyes."]}}
    (tmp_path / "test.jsonl").write_text(json.dumps(line))
    result = run_score(tmp_path, {"0_004_900_0": "odd eyes."}, tmp_path / "test.jsonl", "--protocol", "m2f2")
    assert result["rouge_l"] == pytest.approx(0.5)
    assert "true label" in result["note"]
    assert "accuracy" not in result


def test_missing_unknown_and_duplicate_keys_are_listed(ddvqa, reference_answers, tmp_path):
    answers = {key: text for key, text in reference_answers.items() if key != "5_004_1"} | {"stray": ""}
    with pytest.raises(InputError, match=r"missing keys \(5_004_1\) and 1 unknown keys \(stray\)"):
        run_score(tmp_path, answers, ddvqa)
    with pytest.raises(InputError, match="duplicate keys: a"):
        run_score(tmp_path, '{"a": "x", "a": "y"}', ddvqa)


def test_scoring_imports_no_torch_and_reports_missing_java(ddvqa, reference_answers, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(reference_answers))
    process = run_python(
        "-X",
        "importtime",
        "-m",
        "m2f2",
        "score",
        tmp_path / "p.json",
        "--references",
        ddvqa,
        "--json",
        env={"PATH": ""},
    )
    result = json.loads(process.stdout)
    assert " torch" not in process.stderr
    assert "install a Java" in result["meteor_reason"]
    assert result["rouge_l"] == 1


@pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
def test_meteor(ddvqa, reference_answers, tmp_path):
    assert run_score(tmp_path, reference_answers, ddvqa, "--java")["meteor"] == pytest.approx(1)


def test_eval_ddvqa_resumes_and_rejects_another_models_answers(trained, ddvqa, tmp_path, monkeypatch):
    command = ["eval", "ddvqa", ddvqa, "--split", "test", "--model", trained, "--out", tmp_path, "--no-java", "--json"]
    (result,), path = parse_json_lines(run_cli(*command)), tmp_path / "ddvqa-test.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    assert result["n"] == len(lines) == 8
    assert "%" not in "".join(lines)
    assert result["weights_sha256"]
    path.write_text("".join(lines[:6]))
    answer, answered_entries = answering.answer_entries, []
    monkeypatch.setattr(
        answering, "answer_entries", lambda *arguments: answered_entries.extend(arguments[-1]) or answer(*arguments)
    )
    run_cli(*command)
    assert len(answered_entries) == 1
    assert len(path.read_text().splitlines()) == 8
    path.write_text(lines[0].replace('"model": "', '"model": "x'))
    with pytest.raises(InputError, match="another model"):
        run_cli(*command)


def test_eval_detect_counts_unscored_files(trained, tmp_path):
    for name, image in (
        ("real", make_face_image()),
        ("fake", make_face_image(is_fake=True)),
        ("blank", np.zeros_like(make_face_image())),
    ):
        Image.fromarray(image).save(tmp_path / f"{name}.png")
    write_clip(tmp_path / "clip.mp4", [make_face_image(is_fake=True)] * 4)
    (tmp_path / "m.csv").write_text(
        "path,label\nreal.png,real\nfake.png,fake\nblank.png,fake\ngone.png,real\nclip.mp4,fake"
    )
    printed = run_cli(
        "eval", "detect", tmp_path / "m.csv", "--model", trained, "--out", tmp_path, "--degrade", exit_code=1
    )
    result = json.loads((tmp_path / "detect.json").read_text())
    frames = result["frames"]
    assert (frames["n"], frames["no_face"], frames["unreadable"], result["videos"]["n"]) == (8, 1, 1, 5)
    assert frames["auc"]["value"] == 1
    assert frames["accuracy"]["value"] == 6 / 8
    assert len(result["degraded"]) == 12
    assert result["degraded"]["jpeg_100"]["verdict_changed"]["value"] == 0
    assert "blank.png" in printed.stdout
    assert (tmp_path / "detect.png").exists()


def test_eval_localize(trained, manifest, tmp_path):
    run_cli("eval", "localize", manifest, "--model", trained, "--out", tmp_path, "--questions", 8)
    result = json.loads((tmp_path / "localize.json").read_text())
    edits = result["masks"]["single_edits"]
    assert edits["n"] == result["masks"]["real"]["n"] == 4
    assert 0 < edits["oval_iou"]["value"] < 0.3
    assert {"mask_auc", "mask_f1", "attention_iou"} <= edits.keys()
    assert result["grounding"]["n"] == 8


def test_conversation_scores_lookups_and_subjects(trained, tmp_path):
    """The fixture plans `eyes` about the current face, which is the left one, for every message."""
    small = np.pad(make_face_image(1), ((28, 28), (20, 20), (0, 0)))
    Image.fromarray(np.hstack([np.asarray(Image.fromarray(make_face_image()).resize((200, 200))), small])).save(
        tmp_path / "two.png"
    )
    turns = {EYES_QUESTION: "eyes left", EYES_QUESTION + " ": "eyes right", EYES_QUESTION + "  ": "nose|mouth left"}
    (tmp_path / "d.yaml").write_text(json.dumps([{"file": "two.png", "turns": turns}]))
    command = ["eval", "conversation", tmp_path / "d.yaml", "--model", trained, "--out", tmp_path, "--json"]
    results = parse_json_lines(run_cli(*command))[0]
    assert [turn["fully_right"] for turn in results["turns"]] == [True, False, False]
    assert [turn["wrong_subject"] for turn in results["turns"]] == [False, True, False]
    assert results["contradicts_report"]["value"] == 0


def test_unmeasured_figure_or_other_verdict_contradicts_the_report(tiny):
    report = tiny.analyze(make_face_image())
    answer = tiny.chat(report).ask(EYES_QUESTION)
    assert agrees_with_report(answer, report, tiny)
    for finding in ("It is 173% fake.", "This face is likely fake."):
        assert not agrees_with_report(replace(answer, finding=finding), report, tiny)

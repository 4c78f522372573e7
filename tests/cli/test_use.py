import csv
import hashlib
import shutil

import numpy as np
import pytest
from helpers import PORTRAIT, TWO_FACES, make_face_image, parse_json_lines, run_cli, run_python
from PIL import Image

from m2f2.errors import InputError


def test_help_does_not_import_torch_and_wrong_usage_exits_2():
    process = run_python("-X", "importtime", "-m", "m2f2", "--help")
    assert process.returncode == 0
    assert "detect" in process.stdout
    assert "torch" not in process.stderr
    run_cli("detect", exit_code=2)
    assert "--zero" in run_cli("--local_rank=1", "train", "--help").stdout
    assert "--auth" in run_cli("demo", "--host", "0.0.0.0", exit_code=2).output


def test_error_is_one_line(tmp_path):
    process = run_python("-m", "m2f2", "detect", PORTRAIT, "--model", tmp_path)
    assert (process.returncode, process.stdout, len(process.stderr.splitlines())) == (1, "", 1)
    assert "config.json" in process.stderr


def test_detect_continues_after_a_bad_file_without_loading_the_language_model(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("m2f2.modeling.factory.build_explainer", lambda *_: pytest.fail("loaded"))
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jpg").write_bytes(b"")
    shutil.copy(TWO_FACES, tmp_path / "in/B.JPG")
    monkeypatch.chdir(tmp_path)
    good, bad = parse_json_lines(
        run_cli("detect", "./in", "--json", "--model", trained, "--masks", "masks", exit_code=1)
    )
    assert bad == {"file": "./in/a.jpg", "error": "the file is empty; save or download it again"}
    assert good["sha256"] == hashlib.sha256(TWO_FACES.read_bytes()).hexdigest()
    assert (good["kind"], good["width"], good["height"], good["model"]) == ("image", 700, 400, "tiny")
    assert [face["mask"] for face in good["faces"]] == ["masks/B_0.png", "masks/B_1.png"]
    assert Image.open("masks/B_0.png").size == (700, 400)


def test_masks_of_equally_named_files_do_not_collide(trained, tmp_path):
    for name, image in (("a.png", make_face_image()), ("a.bmp", np.pad(make_face_image(), ((9, 0), (0, 0), (0, 0))))):
        Image.fromarray(image).save(tmp_path / name)
    lines = parse_json_lines(run_cli("detect", tmp_path, "--json", "--model", trained, "--masks", tmp_path / "masks"))
    assert [Image.open(line["faces"][0]["mask"]).height for line in lines] == [153, 144]


def test_file_names_are_escaped_in_html_and_csv(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(TWO_FACES, name := "=1+1<script>.jpg")
    run_cli("detect", name, "<b>gone", "--model", trained, "--csv", "r.csv", "--report", "r.html", exit_code=1)
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["file"], row["face"]) for row in rows] == [(f"'{name}", "0"), (f"'{name}", "1"), ("<b>gone", "")]
    page = (tmp_path / "r.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "&lt;b&gt;gone" in page
    assert "http:" not in page
    assert page.count('class="box ') == 2
    assert rows[0]["sha256"] in page


def test_output_cannot_overwrite_a_photo(trained, tmp_path):
    photo = shutil.copy(PORTRAIT, tmp_path)
    with pytest.raises(InputError, match="overwritten"):
        run_cli("detect", "--model", trained, "--csv", photo, PORTRAIT)


def test_chat_with_arguments_and_interactively(trained):
    lines = parse_json_lines(
        run_cli("chat", TWO_FACES, "--model", trained, "--face", 1, "--json", "-q", "fake?", "-q", "why?")
    )
    assert [line["question"] for line in lines] == ["fake?", "why?"]
    assert {"answer", "verdict", "p_fake", "regions"} <= lines[0].keys()
    interactive = run_cli(
        "chat", TWO_FACES, "--model", trained, "--face", 1, stdin=f"fake?\n\n{'x' * 2000}\nwhy?\nquit\nmore"
    )
    assert interactive.stdout.splitlines() == [line["answer"] for line in lines]
    assert "shorten" in interactive.stderr


def test_detect_needs_no_extra_and_a_missing_extra_is_named(trained, manifest, tmp_path):
    blocked = ("sklearn", "matplotlib", "h5py", "tensorboard", "pycocoevalcap", "open_clip", "efficientnet_pytorch")
    program = f"import sys; sys.modules.update(dict.fromkeys({blocked})); import m2f2.cli; m2f2.cli.main()"
    assert run_python("-c", program, "detect", PORTRAIT, "--model", trained).returncode == 0
    process = run_python("-c", program, "data", "check", manifest)
    assert "`research` extra" in process.stderr

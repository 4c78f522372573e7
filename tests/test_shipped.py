"""The weights that ship, on public-domain photos. The backbones are downloaded once."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from helpers import EDITED, PORTRAIT, ROOT, TWO_FACES, run_python

from m2f2.utils.resources import WEIGHTS_DIRECTORY


def test_real_portraits_are_not_called_fake(shipped):
    assert shipped.analyze(PORTRAIT).verdict == "real"
    assert [face.verdict != "fake" for face in shipped.analyze(TWO_FACES).faces] == [True, True]


def test_edited_mouth_is_detected_and_explained(shipped):
    report = shipped.analyze(EDITED)
    assert report.verdict == "fake"
    assert report.faces[0].regions[0].name == "mouth"
    chat = shipped.chat(report)
    assert "marks the mouth" in chat.ask("Where was it edited?").text
    assert "does not mark the eyes" in chat.ask("what about her eyes?").text
    answer = chat.ask("Does the person's mouth look real/fake?")
    assert "marks the mouth" in answer.text
    assert answer.description == ""  # no measurement supports a flaw
    assert chat.ask("Is she wearing glasses?").description.startswith("Yes")
    assert "likely fake" in chat.ask("You're wrong, it is real.").text
    assert "do not identify" in chat.ask("Who is she?").text


def test_group_is_answered_about_the_face_that_is_meant(shipped):
    chat = shipped.chat(shipped.analyze(ROOT / "demo/examples/group.jpg"))
    assert chat.ask("Is the person on the left fake?").verdict == "real"
    assert chat.ask("And the other one?").verdict == "fake"


def test_scene_says_that_it_is_not_searched_for_edits(shipped):
    report = shipped.analyze(ROOT / "demo/examples/splice.jpg")
    assert report.scene is not None
    assert [notice.code for notice in report.notices] == ["scene_edits_not_examined"]


def test_score_is_independent_of_the_batch(shipped):
    alone = shipped.analyze(EDITED).p_fake
    assert list(shipped.analyze_many([TWO_FACES, EDITED, PORTRAIT]))[1].p_fake == pytest.approx(alone, abs=5e-3)


def test_weights_fit_the_size_limit():
    assert sum(path.stat().st_size for path in WEIGHTS_DIRECTORY.iterdir()) <= 50_000_000


def test_wheel_is_complete_and_chats_outside_the_checkout(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "runs")
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(tmp_path / "site")
    directories = ("m2f2", "prompts", "demo", "training/profiles", "training/deepspeed", "data/corpus")
    tree = {
        path.relative_to(source).as_posix()
        for name in directories
        for path in (source / name).rglob("*")
        if path.is_file()
    }
    assert packed == {name if name.startswith("m2f2/") else f"m2f2/{name}" for name in tree}
    program = "import m2f2.cli; print(m2f2.__file__); m2f2.cli.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    process = run_python("-c", program, "chat", PORTRAIT, "-q", "Is it fake?", cwd=tmp_path, env=environment)
    assert process.stdout.startswith(str(tmp_path / "site")), process.stderr
    assert "No sign of manipulation" in process.stdout, process.stderr

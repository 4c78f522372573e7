import csv
import shutil

import numpy as np
import pytest
from helpers import PORTRAIT, make_face_image, parse_json_lines, run_cli, write_clip
from PIL import Image, PngImagePlugin

from m2f2.cli.detect import ResultWriter


def test_directory_is_read_by_content_and_skipped_entries_are_named(trained, tmp_path):
    for name in ("photo.jpg_large", "no_extension"):
        shutil.copy(PORTRAIT, tmp_path / name)
    write_clip(tmp_path / "clip.ts", [make_face_image()] * 3)
    (tmp_path / "notes.txt").write_text("text")
    (tmp_path / "linked").symlink_to(PORTRAIT.parent)
    result = run_cli("detect", tmp_path, "--json", "--model", trained)
    assert [record["kind"] for record in parse_json_lines(result)] == ["video", "image", "image"]
    assert "notes.txt: skipped: not a photo or clip" in result.stderr
    assert "linked: skipped: a linked directory" in result.stderr


def test_failed_run_keeps_an_earlier_output(trained, tmp_path, monkeypatch):
    (path := tmp_path / "keep.csv").write_text("earlier")
    run_cli("detect", tmp_path / "typo.jpg", "--csv", path, "--model", trained, exit_code=1)
    with pytest.raises(OSError):
        run_cli("detect", PORTRAIT, "--csv", path, "--report", path / "report.html", "--model", trained)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]

    write_report = ResultWriter.write_report

    def interrupt_after_writing(*arguments):
        write_report(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(ResultWriter, "write_report", interrupt_after_writing)
        run_cli("detect", PORTRAIT, "--csv", path, "--model", trained, exit_code=130)
    assert path.read_text() == "earlier"
    assert "portrait.jpg" in next(tmp_path.glob("keep.partial-*.csv")).read_text()
    run_cli("detect", PORTRAIT, "--csv", path, "--model", trained)
    assert "portrait.jpg" in path.read_text()


def test_scene_provenance_and_notices_reach_every_output(trained_on_scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Software", "=NovelAI <script>")
    Image.fromarray(make_face_image(is_fake=True)).resize((1500, 1500)).save("a.png", pnginfo=chunks)
    options = ["--csv", "a.csv", "--report", "a.html", "--masks", "masks", "--embeddings", "a.npz"]
    text = run_cli("detect", "a.png", "--model", trained_on_scenes, *options).stdout
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    html = (tmp_path / "a.html").read_text()
    assert (row["scene_verdict"], row["declares_ai"], row["software"]) == ("fake", "True", "'=NovelAI <script>")
    assert Image.open(row["scene_mask"]).size == (1500, 1500)
    assert "<script" not in html
    for output in (text, html):
        assert "as a whole is likely fake" in output
        assert "made with AI" in output
    for output in (text, html, row["notices"]):
        assert "smaller than about 38 pixels" in output
    embeddings = np.load("a.npz")
    assert embeddings["subject"].tolist() == ["0", "scene"]
    assert embeddings["embedding"].shape == (2, 16)


def test_frames_option_writes_the_suspicious_whole_frames(trained, tmp_path):
    path = write_clip(tmp_path / "a.mp4", [make_face_image(is_fake=index >= 8) for index in range(12)])
    (record,) = parse_json_lines(run_cli("detect", path, "--json", "--model", trained, "--frames", tmp_path / "frames"))
    assert len(record["frames"]) == 3
    for frame in record["frames"]:
        assert frame["time"] >= 0.8
        assert np.abs(np.asarray(Image.open(frame["file"]), int) - make_face_image(is_fake=True)).mean() < 5

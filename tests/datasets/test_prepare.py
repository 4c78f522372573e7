import json

import h5py
import numpy as np
import pytest
from helpers import make_face_image, run_cli, write_clip
from PIL import Image

from m2f2.datasets.manifest import read_manifests
from m2f2.datasets.samples import load_samples
from m2f2.datasets.sources import frames
from m2f2.errors import InputError


def import_rows(kind, root, output_directory, *options, exit_code=0):
    run_cli("data", kind, root, "--out", output_directory, *options, exit_code=exit_code)
    return read_manifests([output_directory])


def write_splits(root):
    for name, video in (("train", "000"), ("val", "001"), ("test", "002")):
        (root / f"{name}.json").write_text(json.dumps([[video, "9" + video]]))


def test_ddvqa_splits_by_video_and_pairs_fakes(ddvqa, tmp_path):
    rows = import_rows("ddvqa", ddvqa, tmp_path / "m.csv")
    assert {(row.group, row.split) for row in rows if row.split != "train"} == {
        ("ffpp-003", "val"),
        ("ffpp-004", "test"),
        ("ffpp-005", "test"),
    }
    assert all(row.pair.stem == f"5_{row.group[-3:]}" for row in rows if row.is_fake)
    run_cli("train", "all", "--profile", "tiny", "--steps", 1, "--data", tmp_path / "m.csv", "--out", tmp_path / "run")


def test_symlinked_directories_are_imported(ddvqa, tmp_path):
    (linked := tmp_path / "linked" / "images").mkdir(parents=True)
    for name in ("DQ_FF++", "images/c40", "val_ids.txt"):
        (linked.parent / name).symlink_to(ddvqa / name)
    assert len(import_rows("ddvqa", linked.parent, tmp_path / "a.csv")) == 10

    (custom := tmp_path / "own").mkdir()
    (custom / "real").symlink_to(ddvqa / "images/c40/train")
    (custom / "fake").symlink_to(ddvqa / "images/c40/test")
    (custom / "again").symlink_to(custom)
    (custom / "above").symlink_to(tmp_path)
    assert sorted(row.is_fake for row in import_rows("folder", custom, tmp_path / "b.csv")) == [False] * 6 + [True] * 4


def test_official_ffpp_tree_with_masks_is_imported_and_resumes(tmp_path, monkeypatch):
    mask = np.zeros_like(make_face_image())
    mask[68:84, 45:100] = 255
    mask[68:84, 45:70] = 80
    for relative_path, image in (
        ("original_sequences/youtube/c23/videos/000.mp4", make_face_image()),
        ("manipulated_sequences/FaceSwap/c23/videos/000_003.mp4", make_face_image(is_fake=True)),
        ("manipulated_sequences/FaceSwap/masks/videos/000_003.mp4", mask),
    ):
        (tmp_path / relative_path).parent.mkdir(parents=True)
        write_clip(tmp_path / relative_path, [image] * 20)
    with pytest.raises(InputError, match="--splits"):
        import_rows("ffpp", tmp_path, tmp_path / "m.csv")
    write_splits(tmp_path)
    rows = import_rows("ffpp", tmp_path, tmp_path / "m.csv")
    fakes = [row for row in rows if row.is_fake]
    assert len(rows) == 4
    assert all(row.method == "FaceSwap" and row.pair.name == row.path.name for row in fakes)
    sample = load_samples(fakes)[0][0]
    assert 0.03 < sample.load_labels(sample.load_image().shape[:2]).mean() < 0.2
    monkeypatch.setattr(frames, "detect_faces", lambda _: pytest.fail("extracted twice"))
    assert import_rows("ffpp", tmp_path, tmp_path / "m.csv") == rows
    (tmp_path / "ids.txt").write_text("000\n")
    moved = import_rows("ffpp", tmp_path, tmp_path / "m.csv", "--val-ids", tmp_path / "ids.txt")
    assert ({row.split for row in rows}, {row.split for row in moved}) == ({"train"}, {"val"})


def test_hdf5_files_are_imported(tmp_path):
    write_splits(tmp_path)
    for method, key in (("original", "001"), ("Deepfakes", "001_870")):
        with h5py.File(tmp_path / f"FF++_{method}_c40.h5", "w") as file:
            file[key] = np.stack([make_face_image(index) for index in range(3)])
    rows = import_rows("ffpp", tmp_path, tmp_path / "m.csv", "--compression", "c40", "--stride", 2)
    assert [(row.method, row.split, bool(row.pair)) for row in rows[::2]] == [
        ("Deepfakes", "val", True),
        ("real", "val", False),
    ]
    assert np.array_equal(Image.open(rows[1].path), make_face_image(2))


def test_directory_with_photos_clips_masks_and_a_corrupt_clip(tmp_path):
    root = tmp_path / "mine"
    for name in ("Real/anna.JPG", "fake/swap/anna_bob.png", "masks/anna_bob_mask.png", "Real/.hidden.jpg"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(make_face_image()).save(root / name)
    write_clip(root / "Real/carl.mp4", [make_face_image()] * 16)
    (root / "Real/broken.mp4").write_bytes(b"x")
    real, forged, *frame_rows = import_rows("folder", root, tmp_path / "m.csv", exit_code=1)
    assert (forged.method, forged.pair, forged.mask.name) == ("swap", real.path, "anna_bob_mask.png")
    assert (forged.group, forged.split) == (real.group, real.split)
    assert [row.group for row in frame_rows] == ["mine-carl"] * 2


def test_check_reports_each_kind_of_problem(manifest, tmp_path):
    assert "0 problems" in run_cli("data", "check", manifest).stdout
    lines = ["path,label,split,group", "gone.png,real,train,a", "copy.png,real,val,0"]
    for index in range(12):
        name = f"{index}.jpg" if index % 2 else f"{index}.png"
        Image.fromarray(make_face_image(index)[: 144 - 4 * (index % 2)]).save(tmp_path / name)
        lines.append(f"{name},{'fake' if index % 2 else 'real'},train,{index}")
    (tmp_path / "copy.png").write_bytes((tmp_path / "0.png").read_bytes())
    (tmp_path / "m.csv").write_text("\n".join(lines))
    output = run_cli("data", "check", tmp_path / "m.csv", exit_code=1).stdout
    for problem in (
        "gone.png: no such file",
        "duplicates with",
        "group 0 is in two splits",
        "size alone",
        "format alone",
    ):
        assert problem in output

import json

import pytest
from helpers import make_face_image, run_cli, write_clip
from PIL import Image

from m2f2.datasets.manifest import read_manifests
from m2f2.errors import InputError


def import_files(kind, root, names):
    for path in (root / name for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".mp4":
            write_clip(path, [make_face_image()] * 2)
        else:
            Image.new("RGB", (8, 8)).save(path)
    run_cli("data", kind, root, "--out", root / "manifest.csv")
    return read_manifests([root / "manifest.csv"])


def test_celeb_df_imports_only_the_test_list(tmp_path):
    (tmp_path / "List_of_testing_videos.txt").write_text("1 YouTube-real/00170.mp4\r\n0 Celeb-synthesis/id0_id1_0.mp4")
    rows = import_files("celeb-df", tmp_path, ["YouTube-real/00170.mp4", "Celeb-synthesis/id0_id1_0.mp4", "x/1.mp4"])
    assert [(row.label, row.split) for row in rows] == [("real", "test"), ("fake", "test")]


def test_dfdc_pairs_training_fakes_and_labels_the_test_set(tmp_path):
    for name in ("part_0", "test"):
        (tmp_path / name).mkdir()
    metadata = {"a.mp4": {"label": "REAL"}, "b.mp4": {"label": "FAKE", "original": "a.mp4"}}
    (tmp_path / "part_0/metadata.json").write_text(json.dumps(metadata))
    (tmp_path / "test/labels.csv").write_text("filename,label\nc.mp4,1\n")
    real, fake, test = import_files("dfdc", tmp_path, ["part_0/a.mp4", "part_0/b.mp4", "test/c.mp4"])
    assert (fake.pair, fake.group, fake.label) == (real.path, real.group, "fake")
    assert (test.label, test.split) == ("fake", "test")


def test_hifi_ifdl_finds_each_layout_of_masks(tmp_path):
    expected_masks = {
        "FAKE/splice_randmask/fake/1.jpg": "FAKE/splice_randmask/mask/1.png",
        "FAKE/CopyMove/1.png": "FAKE/CopyMove_mask/1_mask.png",
        "FAKE/FaShifter/v/1.png": "FAKE/FaShifter/v/mask/1_mask.png",
        "FAKE/STGAN/fake/1.png": "FAKE/STGAN/mask/1_label.png",
    }
    names = [*expected_masks, *expected_masks.values(), "FAKE/DDPM_cat/1.png", "REAL/FFHQ/1.png"]
    rows = import_files("hifi-ifdl", tmp_path, names)
    assert {row.path: row.mask for row in rows if row.mask} == {
        tmp_path / name: tmp_path / mask for name, mask in expected_masks.items()
    }
    assert {row.method for row in rows} == {"splice", "copy-move", "FaceShifter", "STGAN", "DDPM", "real"}


@pytest.mark.parametrize(("kind", "cause"), [("celeb-df", "List_of"), ("dfdc", "metadata"), ("hifi-ifdl", "REAL")])
def test_directory_of_another_layout_is_rejected(tmp_path, kind, cause):
    with pytest.raises(InputError, match=cause):
        import_files(kind, tmp_path, [])

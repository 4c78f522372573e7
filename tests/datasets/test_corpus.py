import gzip
import subprocess
from collections import defaultdict

import numpy as np
import pytest
import yaml
from helpers import ROOT, read_pixels, run_cli, write_clip
from PIL import Image

from m2f2.config.profile import load_profile
from m2f2.datasets.cropping import Cropper
from m2f2.datasets.manifest import read_manifests
from m2f2.datasets.masks import IGNORE_LABEL, read_label_mask
from m2f2.datasets.samples import load_samples
from m2f2.datasets.sources import corpus
from m2f2.media.alignment import crop_face
from m2f2.media.faces import detect_faces

CONFIG = load_profile("compact").model


def commit_files(directory):
    git = ["git", "-C", directory, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "test"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def test_corpus_is_built_from_a_clone_and_names_what_is_missing(tmp_path, monkeypatch):
    (clone := tmp_path / "clones/owner+name").mkdir(parents=True)
    (index_directory := tmp_path / "index").mkdir()
    Image.fromarray(read_pixels()).resize((2048, 2048)).save(clone / "photo.jpg")
    write_clip(clone / "clip.mp4", [read_pixels()] * 3)
    landmarks = detect_faces(read_pixels())[0].landmarks
    small, large = (" ".join(map(str, (landmarks * scale).ravel())) for scale in (1, 4))
    (index_directory / "repositories.csv").write_text(
        f"origin,repository,commit\na,owner/name,{commit_files(clone)}\nb,not/cloned,0"
    )
    (index_directory / "weights.yaml").write_text("{real: {s: 6}, fake: {s: 1, s/FaceSwap: 5}}")
    lines = [
        "origin,path,frame,source,method,split,group,pair,subgroup,landmarks",
        f"a,clip.mp4,2,s,FaceSwap,train,,,,{small}",
        "a,deleted.jpg,,s,real,train,,,,",
        f"a,photo.jpg,,s,real,train,,,,{large}",
        "a,photo.jpg,,s,real,train,,,,",
        "b,other.jpg,,s,real,train,,,,",
    ]
    (index_directory / "samples.csv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    monkeypatch.setattr(corpus, "get_resource_path", lambda _: index_directory)

    result = run_cli("data", "corpus", tmp_path / "clones", "--out", tmp_path / "corpus.csv", exit_code=1)

    assert "does not contain deleted.jpg" in result.stderr
    assert "no clone of not/cloned" in result.stderr
    rows = read_manifests([tmp_path / "corpus.csv"])
    assert [(row.kind, row.weight) for row in rows] == [("face", 5), ("face", 3), ("scene", 3)]
    expected_crop = crop_face(read_pixels(), landmarks, CONFIG.crop).astype(int)
    for sample in load_samples(rows[:2])[0]:
        assert np.abs(Cropper(CONFIG).crop_sample(sample).pixels - expected_crop).mean() < 5
    labels, (nose_x, nose_y) = read_label_mask(rows[0].mask), map(int, rows[0].landmarks[4:6])
    assert (labels[nose_y, nose_x], labels[0, 0]) == (1, 0)
    assert IGNORE_LABEL in labels


@pytest.fixture(scope="module")
def index():
    return corpus.read_index(ROOT / "data/corpus")


def test_packaged_index_has_a_repository_weight_and_method_for_every_sample(index):
    entries, repositories = index
    weights, taxonomy = yaml.safe_load((ROOT / "data/corpus/weights.yaml").read_bytes()), Cropper(CONFIG).taxonomy
    assert {entry["origin"] for entry in entries} - repositories.keys() == {corpus.LOCAL_ORIGIN}
    for source, method in {(entry["source"], entry["method"]) for entry in entries if entry["split"] == "train"}:
        assert {source, f"{source}/{method}"} & weights["real" if method == "real" else "fake"].keys()
        assert method == "real" or taxonomy.find_node(method)


def test_packaged_index_keeps_training_files_and_groups_out_of_other_splits(index):
    splits = defaultdict(set)
    for entry in index[0]:
        for key in ((entry["origin"], entry["path"]), entry["group"] if entry["source"] != "celebdf" else ""):
            splits[key].add(entry["split"])
    assert [key for key, names in splits.items() if key and "train" in names and len(names) > 1] == []

"""DD-VQA (Zhang et al., ECCV 2024): annotation parsing, and conversion to a manifest with dialogues."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from m2f2.datasets.manifest import Row, write_manifest
from m2f2.errors import InputError, summarize_exception
from m2f2.results import REGIONS
from m2f2.utils.files import list_files, write_json

METHODS = {"0": "Deepfakes", "1": "Face2Face", "2": "FaceShifter", "3": "FaceSwap", "5": "real", "6": "NeuralTextures"}
_QUESTION_PATTERN = re.compile(
    rf"do(?:es)? the (?:image|person's ({'|'.join(REGIONS)})) looks? real(?:/| or )fake\?", re.IGNORECASE
)


@dataclass(frozen=True)
class Question:
    key: str  # <image key>_<index>
    text: str
    answers: tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    key: str  # <method digit>_<video ids>
    split: str
    image: Path | None
    questions: tuple[Question, ...]


def get_method(key: str) -> str:
    return METHODS.get(key[0], "unknown")


def get_label(key: str) -> str:
    return "real" if get_method(key) == "real" else "fake"


def get_video_id(key: str) -> str:
    return key.split("_")[1]


def parse_topic(question: str) -> str | None:
    """Return `verdict` or a region name for one of DD-VQA's questions, and None for any other text."""
    match = _QUESTION_PATTERN.fullmatch(question.strip())
    return match and (match[1] or "verdict").lower()


def _list_images(directory: Path) -> dict[str, Path]:
    images: dict[str, Path] = {}
    for path in list_files(directory):
        if path.suffix == ".jpg" and (first := images.setdefault(path.stem, path)) != path:
            raise InputError(f"{first} and {path} have the same name; keep one compression level under {directory}")
    return images


def read_ddvqa(directory: Path) -> list[Entry]:
    """Read all annotations. Training entries of the videos in `val_ids.txt` form the validation split."""
    images = _list_images(directory / "images")
    ids_path = directory / "val_ids.txt"
    validation_ids = set(ids_path.read_text(encoding="utf-8-sig").split()) if ids_path.is_file() else set()
    entries, paths = [], list_files(directory)
    for split in ("train", "test"):
        for path in [path for path in paths if path.match(f"{split}_set/*/*.json")]:
            try:
                for key, items in json.loads(path.read_bytes()).items():
                    questions = [Question(f"{key}_{i}", q["question"], tuple(q["answer"])) for i, q in items.items()]
                    is_validation = split == "train" and get_video_id(key) in validation_ids
                    entries.append(Entry(key, "val" if is_validation else split, images.get(key), tuple(questions)))
            except (ValueError, LookupError, AttributeError, TypeError) as error:
                raise InputError(f"{path} is not a DD-VQA annotation file: {summarize_exception(error)}") from error
    if not entries:
        raise InputError(f"no DD-VQA annotations in {directory}; expected the subdirectories DQ_FF++ and images")
    return entries


def write_dialogues(entries: list[Entry], path: Path) -> None:
    """Write one LLaVA-format conversation for each annotator of each entry that has an image."""
    conversations = []
    for entry in entries:
        for annotator in range(max(len(question.answers) for question in entry.questions)) if entry.image else ():
            turns = [
                {"from": role, "value": value}
                for question in entry.questions
                if annotator < len(question.answers)
                for role, value in (("human", question.text), ("gpt", question.answers[annotator]))
            ]
            conversations.append({"id": entry.key, "image": f"{entry.key}.jpg", "conversations": turns})
    write_json(path, conversations)


def prepare_ddvqa(directory: Path, manifest_path: Path) -> list[Row]:
    """Write the manifest, and its dialogues to `<manifest>.dialogues.json`."""
    entries = read_ddvqa(directory)
    images = {entry: entry.image for entry in entries if entry.image}
    if not images:
        raise InputError(f"no image under {directory / 'images'} is named after an annotation, as in 0_005_010.jpg")
    dialogues_path = manifest_path.with_suffix(".dialogues.json")
    originals = {get_video_id(entry.key): image for entry, image in images.items() if get_label(entry.key) == "real"}
    rows = []
    for entry, image in images.items():
        video_id, label, method = get_video_id(entry.key), get_label(entry.key), get_method(entry.key)
        pair = originals.get(video_id) if label == "fake" else None
        rows.append(Row(image, label, method, entry.split, f"ffpp-{video_id}", pair, None, "ddvqa", dialogues_path))
    write_dialogues(entries, dialogues_path)
    write_manifest(manifest_path, rows)
    return rows

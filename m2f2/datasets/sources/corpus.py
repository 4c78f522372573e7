"""`m2f2 data corpus`: extract the samples that `data/corpus/` lists from local clones of their repositories."""

import csv
import gzip
import io
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

import av
import cv2
import numpy as np
import yaml
from PIL import Image

from m2f2.config.model import CropConfig
from m2f2.datasets.manifest import Row, read_table
from m2f2.datasets.masks import write_label_mask
from m2f2.datasets.sources import corpus_masks
from m2f2.datasets.sources.ddvqa import read_ddvqa, write_dialogues
from m2f2.datasets.sources.git_snapshot import GitSnapshot
from m2f2.errors import InputError, summarize_exception
from m2f2.media.alignment import get_crop_matrix, measure_face_size
from m2f2.media.geometry import resize_to_square, transform_points
from m2f2.media.images import to_pixels
from m2f2.results import Array, Pixels
from m2f2.utils.files import atomic_write, compute_digest
from m2f2.utils.progress import track_progress
from m2f2.utils.resources import get_resource_path

Entry = dict[str, str]  # one line of samples.csv.gz
LOCAL_ORIGIN = "local"
SCENE_SIZE = 288
MAX_FACE_SIZE = 184  # brow to chin, in stored pixels; larger faces are downscaled
MAX_COPIED_BYTES = 26_000  # a JPEG file up to this size is stored without recompression
JPEG_QUALITY = 91
_STORED_WINDOW = CropConfig(size=1, face_scale=0.68)


def read_index(index_directory: Path) -> tuple[list[Entry], dict[str, dict[str, str]]]:
    """Return the sample list, and the repository and commit of each origin."""
    with gzip.open(index_directory / "samples.csv.gz", "rt", encoding="utf-8") as file:
        entries = list(csv.DictReader(file))
    return entries, {cells["origin"]: cells for _, cells in read_table(index_directory / "repositories.csv")}


class CorpusBuilder:
    """Writes images to the directory `<manifest>.images`."""

    def __init__(self, clones_directory: Path, local_directory: Path | None, manifest_path: Path):
        self.clones_directory, self.local_directory = clones_directory, local_directory
        self.image_directory = manifest_path.with_suffix(".images")
        self.dialogues_path = manifest_path.with_suffix(".dialogues.json")
        self.index_directory = get_resource_path("data/corpus")
        self.entries, self.repositories = read_index(self.index_directory)

    def build_rows(self) -> tuple[list[Row], list[str]]:
        """Return the rows, and one message for each origin or file that could not be read."""
        rows: list[Row] = []
        problems = []
        for origin, entries in groupby(track_progress(self.entries, "Extracting"), itemgetter("origin")):
            try:
                with ExitStack() as stack:
                    read_bytes = self._open_origin(origin, stack)
                    for path, file_entries in groupby(entries, itemgetter("path")):
                        try:
                            rows += self._extract_file(list(file_entries), read_bytes)
                        except (InputError, OSError, av.FFmpegError) as error:
                            problems.append(f"{origin}: {path}: {summarize_exception(error)}")
            except InputError as error:
                problems.append(f"{origin}: {error}")
        if self.local_directory and any(row.dialogues for row in rows):
            write_dialogues(read_ddvqa(self.local_directory / "ddvqa"), self.dialogues_path)
        weights = yaml.safe_load((self.index_directory / "weights.yaml").read_bytes())
        return assign_weights(rows, weights), problems

    def _open_origin(self, origin: str, stack: ExitStack) -> Callable[[str], bytes]:
        if origin != LOCAL_ORIGIN:
            location = self.repositories[origin]
            snapshot = GitSnapshot(self.clones_directory, location["repository"], location["commit"])
            return stack.enter_context(snapshot).read_bytes
        if (directory := self.local_directory) is None:
            raise InputError("--local is not set, so FaceForensics++, DD-VQA and the portraits are omitted")
        return lambda path: (directory / path).read_bytes()

    @cached_property
    def _casia_archive(self) -> zipfile.ZipFile:
        with ExitStack() as stack:
            return zipfile.ZipFile(io.BytesIO(self._open_origin("casia1-masks", stack)(corpus_masks.CASIA_ARCHIVE)))

    def _get_image_path(self, entry: Entry, path: str) -> Path:
        """DD-VQA's dialogues refer to images by file name, so local files keep their paths."""
        if entry["origin"] == LOCAL_ORIGIN and entry["landmarks"]:
            return self.image_directory / path
        name = compute_digest(path, entry["frame"], entry["landmarks"])[:16]
        return self.image_directory / entry["source"] / f"{name}.jpg"

    def _extract_file(self, entries: list[Entry], read_bytes: Callable[[str], bytes]) -> Iterator[Row]:
        content = read_bytes(entries[0]["path"])
        frames = _decode_frames(content, entries[0]["path"], {entry["frame"] for entry in entries})
        for entry in entries:
            image, image_path = frames[entry["frame"]], self._get_image_path(entry, entry["path"])
            landmarks, labels = np.array(entry["landmarks"].split(), float).reshape(-1, 2), None
            is_copied = False
            if landmarks.size:
                is_copied = content.startswith(b"\xff\xd8") and len(content) <= MAX_COPIED_BYTES and not entry["frame"]
                if not is_copied:
                    image, landmarks = _crop_window(image, landmarks)
                labels = corpus_masks.build_partial_mask(entry["method"], entry["path"], landmarks, *image.shape[1::-1])
            else:
                image = resize_to_square(image, SCENE_SIZE)
                if published_mask := self._read_published_mask(entry, read_bytes):
                    labels = corpus_masks.decode_published_mask(published_mask, SCENE_SIZE)
            with atomic_write(image_path, fsync=False) as temporary_path:
                if is_copied:
                    temporary_path.write_bytes(content)
                else:
                    Image.fromarray(image).save(temporary_path, quality=JPEG_QUALITY, optimize=True)
            mask_path = image_path.with_suffix(".mask.png")
            if labels is not None:
                write_label_mask(mask_path, labels)
            yield Row(
                path=image_path,
                label="real" if entry["method"] == "real" else "fake",
                method=entry["method"],
                split=entry["split"],
                group=entry["group"],
                pair=self._get_image_path(entry, entry["pair"]) if entry["pair"] else None,
                mask=None if labels is None else mask_path,
                source=entry["source"],
                dialogues=self.dialogues_path if entry["source"] == "ddvqa" else None,
                kind="face" if landmarks.size else "scene",
                landmarks=tuple(landmarks.round(1).ravel().tolist()),
                subgroup=entry["subgroup"],
            )

    def _read_published_mask(self, entry: Entry, read_bytes: Callable[[str], bytes]) -> bytes | None:
        if entry["origin"] == "casia1-forged":
            return corpus_masks.read_casia_mask(self._casia_archive, entry["path"])
        if entry["method"] == "inpainting":
            return read_bytes(corpus_masks.get_imagenhub_mask_path(entry["path"]))
        return None


def _decode_frames(content: bytes, path: str, frame_ids: set[str]) -> dict[str, Pixels]:
    """A frame id is empty for a photo, a frame index for a video, and a quadrant index for a 2 x 2 image grid."""
    if path.endswith(".mp4"):
        with av.open(io.BytesIO(content), "r", format="mp4") as container:
            frames = enumerate(islice(container.decode(video=0), max(map(int, frame_ids)) + 1))
            return {
                str(i): np.asarray(f.to_ndarray(format="rgb24"), np.uint8) for i, f in frames if str(i) in frame_ids
            }
    image = to_pixels(Image.open(io.BytesIO(content)), close_input=True)
    quadrants = [quadrant for half in np.array_split(image, 2) for quadrant in np.array_split(half, 2, axis=1)]
    return {frame_id: quadrants[int(frame_id)] if frame_id else image for frame_id in frame_ids}


def _crop_window(image: Pixels, landmarks: Array) -> tuple[Pixels, Array]:
    """Cut the axis-aligned window around the head, limit the face to MAX_FACE_SIZE, and map `landmarks` into it."""
    inverse = cv2.invertAffineTransform(get_crop_matrix(landmarks, _STORED_WINDOW))
    corners = transform_points(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]), inverse).clip(0, image.shape[1::-1])
    start, end = np.floor(corners.min(axis=0)).astype(int), np.ceil(corners.max(axis=0)).astype(int)
    window = image[start[1] : end[1], start[0] : end[0]]
    size = ((end - start) * min(1.0, MAX_FACE_SIZE / measure_face_size(landmarks))).round().astype(int)
    return cv2.resize(window, size.tolist(), interpolation=cv2.INTER_AREA), (landmarks - start) * size / (end - start)


def assign_weights(rows: list[Row], weights: dict[str, dict[str, float]]) -> list[Row]:
    """Divide `weights[label][source]`, or `weights[label]["source/method"]`, evenly among its training rows."""

    def get_key(row: Row) -> tuple[str, str]:
        specific = f"{row.source}/{row.method}"
        return row.label, specific if specific in weights[row.label] else row.source

    counts = Counter(get_key(row) for row in rows if row.split == "train")
    row_weights = {(label, key): round(weights[label][key] / count, 6) for (label, key), count in counts.items()}
    return [replace(row, weight=row_weights[get_key(row)]) if row.split == "train" else row for row in rows]

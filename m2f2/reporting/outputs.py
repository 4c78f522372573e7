"""The files that `detect` writes: masks, frames, embeddings and the CSV table."""

import csv
import io
from pathlib import Path
from typing import Any, TextIO

import cv2
import numpy as np
from PIL import Image

from m2f2.media.alignment import uncrop_mask
from m2f2.media.listing import open_clip
from m2f2.reporting import sentences
from m2f2.results import Array, Evidence, Report
from m2f2.utils.files import atomic_write

_COLUMNS = (
    "file sha256 face verdict p_fake left top right bottom regions method reason fake_spans mask error file_verdict "
    "scene_verdict scene_p_fake scene_method scene_boxes scene_mask declares_ai credentials signer software camera "
    "created creator notices"
)
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_png(directory: Path, report: Report, suffix: str, pixels: Array) -> str:
    """Write `<stem>_<suffix>.png`. If a different image has that name, the input file's hash is appended."""
    content, name = io.BytesIO(), f"{Path(report.file or 'image').stem[:60]}_{suffix}"
    Image.fromarray(pixels).save(content, "PNG", compress_level=3)
    path = directory / f"{name}.png"
    if path.exists() and path.read_bytes() != content.getvalue():
        path = directory / f"{name}_{report.sha256[:8]}.png"
    with atomic_write(path, fsync=False) as temporary_path:
        temporary_path.write_bytes(content.getvalue())
    return str(path)


def write_masks(directory: Path, report: Report, record: dict[str, Any]) -> None:
    """Write full-size masks, and store their paths in `record`, the JSON form of `report`."""

    def write_face_mask(face: Evidence, suffix: str) -> str | None:
        if face.mask is None:
            return None
        return write_png(
            directory, report, suffix, uncrop_mask(face.mask, face.crop_matrix, report.width, report.height)
        )

    for index, (face, entry) in enumerate(zip(report.faces, record["faces"], strict=True)):
        entry["mask"] = write_face_mask(face, str(index))
        for rank, (_, frame) in enumerate(face.track.suspects if face.track else ()):
            entry["suspect_frames"][rank]["mask"] = (
                write_face_mask(frame, f"{index}_frame{rank}") if rank else entry["mask"]
            )
    if report.scene:
        interpolated = cv2.resize(report.scene.mask.astype(np.uint8) * 255, (report.width, report.height))
        record["scene"]["mask"] = write_png(
            directory, report, "scene", cv2.threshold(interpolated, 127, 255, cv2.THRESH_BINARY)[1]
        )


def write_suspect_frames(directory: Path, report: Report, record: dict[str, Any]) -> None:
    """Write a clip's highest-scoring whole frames, and store their paths in `record["frames"]`."""
    if report.kind != "video" or report.file is None:
        return
    times = [time for face in report.faces if face.track for time, _ in face.track.suspects]
    times += [report.scene.time] if report.scene and report.scene.time is not None else []
    clip = open_clip(Path(report.file))
    clip.size = (report.width, report.height)
    record["frames"] = [
        {"time": round(time, 2), "file": write_png(directory, report, f"{time:.2f}s", pixels)}
        for time, pixels in clip.iterate_frames(clip.find_frames(np.array(times or [clip.duration / 2])))
    ]


class EmbeddingTable:
    """Collects the detector's pooled feature for each face and scene."""

    def __init__(self) -> None:
        self._rows: list[tuple[str, str, float, Array]] = []

    def add_report(self, report: Report) -> None:
        self._rows += [
            (report.file or "", str(i), f.p_fake, f.features.forgery.numpy()) for i, f in enumerate(report.faces)
        ]
        self._rows += (
            [(report.file or "", "scene", report.scene.p_fake, report.scene.embedding)] if report.scene else []
        )

    def save(self, path: Path) -> None:
        names = ("path", "subject", "p_fake", "embedding")
        columns: dict[str, Any] = {
            name: np.array([row[index] for row in self._rows]) for index, name in enumerate(names)
        }
        with path.open("wb") as file:
            np.savez(file, **columns)


class CsvWriter:
    """Writes a row for each face, or one row for a file without faces. Cells that start like a formula are escaped."""

    def __init__(self, file: TextIO):
        self.file, self.writer = file, csv.DictWriter(file, _COLUMNS.split(), extrasaction="ignore")
        self.writer.writeheader()

    def write_record(self, record: dict[str, Any]) -> None:
        file_cells = record if "error" in record else _flatten_file(record)
        rows = [
            file_cells | _flatten_face(face) | {"face": index} for index, face in enumerate(record.get("faces", []))
        ]
        for row in rows or [file_cells]:
            self.writer.writerow({name: _escape_formula(cell) for name, cell in row.items()})
        self.file.flush()


def _format_method(method: dict[str, Any] | None) -> str | None:
    return sentences.format_method(method["path"]) if method else None


def _flatten_file(record: dict[str, Any]) -> dict[str, Any]:
    scene, credentials = record["scene"] or {}, record["provenance"]["credentials"]
    return {
        **record,
        **record["provenance"],
        **{f"scene_{key}": value for key, value in scene.items()},
        "file_verdict": record["verdict"],
        "scene_method": _format_method(scene.get("method")),
        "scene_boxes": "; ".join(" ".join(map(str, box)) for box in scene.get("boxes", ())),
        "credentials": credentials["state"],
        "signer": credentials["signer"],
        "notices": " ".join(notice["text"] for notice in record["notices"]),
    }


def _flatten_face(face: dict[str, Any]) -> dict[str, Any]:
    return {
        **face,
        **dict(zip(("left", "top", "right", "bottom"), face["box"], strict=True)),
        "regions": ", ".join(
            f"{region['name']} {sentences.format_percent(region['coverage'])}" for region in face["regions"]
        ),
        "method": _format_method(face["method"]),
        "fake_spans": ", ".join(f"{start} to {end} s" for start, end in face.get("fake_spans", ())),
    }


def _escape_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_PREFIXES) else cell

"""`m2f2 detect`: each result is written to all outputs as soon as it is available."""

import json
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO
from uuid import uuid4

from m2f2.cli.startup import limit_heap_fragmentation, load_assistant
from m2f2.errors import InputError
from m2f2.media.listing import has_media_content, is_media
from m2f2.reporting import outputs, pages, sentences
from m2f2.reporting.preview import load_preview
from m2f2.results import Report
from m2f2.utils.files import list_files
from m2f2.utils.progress import create_progress_bar

if TYPE_CHECKING:
    from m2f2.assistant import Assistant

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutputOptions:
    as_json: bool
    csv: Path | None
    masks: Path | None
    report: Path | None
    embeddings: Path | None
    frames: Path | None


class ResultWriter:
    def __init__(self, options: OutputOptions, stack: ExitStack, assistant: "Assistant"):
        self.options, self.calibration, self.success_count, self._stack = (
            options,
            assistant.predictor.calibration,
            0,
            stack,
        )
        for directory in filter(None, (options.masks, options.frames)):
            directory.mkdir(parents=True, exist_ok=True)
        self._embeddings = outputs.EmbeddingTable()
        if options.embeddings:
            stack.callback(self._embeddings.save, stack.enter_context(self._protect_output(options.embeddings)))
        self._report_file = self._open_text(options.report, "utf-8") if options.report else None
        self._csv_writer = outputs.CsvWriter(self._open_text(options.csv, "utf-8-sig")) if options.csv else None
        if self._report_file:
            self._write_html(pages.render_report_head())
            stack.callback(
                self._write_html, pages.render_report_footer(assistant.bundle.config.name, assistant.weights_sha256)
            )

    @contextmanager
    def _protect_output(self, path: Path) -> Iterator[Path]:
        """Yield the path to write. An existing file is replaced only by a completed run that examined some file."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_file():
            yield path
            return
        partial_path, is_complete = path.with_name(f"{path.stem}.partial-{uuid4().hex[:6]}{path.suffix}"), False
        try:
            yield partial_path
            is_complete = True
        finally:
            if not self.success_count:
                partial_path.unlink(missing_ok=True)
                logger.warning("No file was examined, so %s is unchanged.", path)
            elif is_complete:
                partial_path.replace(path)
            else:
                logger.warning("The run did not finish, so %s is unchanged. Its results are in %s.", path, partial_path)

    def _open_text(self, path: Path, encoding: str) -> TextIO:
        target = self._stack.enter_context(self._protect_output(path))
        return self._stack.enter_context(target.open("w", encoding=encoding, errors="replace", newline=""))

    def _write_html(self, html: str) -> None:
        if self._report_file:
            print(html, file=self._report_file, flush=True)

    def _write_record(self, record: dict[str, Any]) -> None:
        if self.options.as_json:
            print(json.dumps(record), flush=True)
        if self._csv_writer:
            self._csv_writer.write_record(record)

    def write_skipped(self, file: str, reason: str) -> None:
        logger.info("%s: skipped: %s", _sanitize_text(file), reason)
        self._write_html(pages.render_notice(file, f"Not examined: {reason}"))

    def write_error(self, file: str, problem: str) -> None:
        if not self.options.as_json:
            logger.error("%s: error: %s", _sanitize_text(file), problem)
        self._write_html(pages.render_notice(file, f"Not examined: {problem}"))
        self._write_record({"file": file, "error": problem})

    def write_report(self, report: Report) -> None:
        record = report.to_json()
        if self.options.masks:
            outputs.write_masks(self.options.masks, report, record)
        if self.options.frames:
            outputs.write_suspect_frames(self.options.frames, report, record)
        if self.options.embeddings:
            self._embeddings.add_report(report)
        if not self.options.as_json:
            print(describe_report(report), flush=True)
        if self._report_file and report.file:
            self._write_html(
                pages.render_file_section(report, load_preview(Path(report.file), report), self.calibration)
            )
        self._write_record(record)
        self.success_count += 1


def detect_all(paths: Sequence[str], options: OutputOptions, model: str | None, device: str | None) -> bool:
    """Return whether every file could be read."""
    for path in filter(None, (options.csv, options.report, options.embeddings)):
        if is_media(path) or has_media_content(path):
            raise InputError(
                f"{path} is or is named like a photo or clip, and would be overwritten; choose another name"
            )
    files, skipped = _expand_paths(paths, options)
    limit_heap_fragmentation()
    assistant = load_assistant(model, device)
    with ExitStack() as stack:
        writer = ResultWriter(options, stack, assistant)
        for file, reason in skipped.items():
            writer.write_skipped(file, reason)
        progress_bar = stack.enter_context(create_progress_bar())
        file_task, frame_task = (
            progress_bar.add_task("Files", total=len(files)),
            progress_bar.add_task("Frames", visible=False),
        )

        def on_frame(completed: int, total: int) -> None:
            progress_bar.update(frame_task, completed=completed, total=total, visible=completed < total)

        for file, result in zip(files, assistant.analyze_many(files, on_frame), strict=True):
            if isinstance(result, InputError):
                writer.write_error(
                    file, "the directory contains no photos or clips" if os.path.isdir(file) else str(result)
                )
            else:
                writer.write_report(result)
            progress_bar.advance(file_task)
    return writer.success_count == len(files)


def _expand_paths(paths: Sequence[str], options: OutputOptions) -> tuple[list[str], dict[str, str]]:
    """Return the files to examine, and the reason for each skipped entry. A directory without media stays listed."""
    files, skipped = [], {}
    output_paths = {value.resolve() for value in vars(options).values() if isinstance(value, Path)}
    for path in paths:
        media_files, directory = [], Path(path)
        excluded = output_paths - {directory.resolve()}
        # A symbolic link to a directory could add unrelated private pictures to the report.
        for entry in list_files(directory, follow_symlinks=False) if directory.is_dir() else ():
            name = os.path.join(path, entry.relative_to(directory))
            if excluded & {entry.resolve(), entry.resolve().parent}:
                continue
            if entry.is_dir():
                skipped[name] = "a linked directory"
            elif is_media(entry) or has_media_content(entry):
                media_files.append(name)
            else:
                skipped[name] = "not a photo or clip"
        files += media_files or [path]
    return files, skipped


def describe_report(report: Report) -> str:
    lines = [f"{report.file}: {sentences.render_headline(report)}"]
    for index, face in enumerate(report.faces):
        parts = [sentences.describe_verdict(face)]
        if face.verdict == "fake" or face.regions or face.disagreement:
            parts.append(sentences.describe_mask(face))
        if face.track:
            parts.append(sentences.describe_timeline(face))
        lines.append(f"  face {index} ({sentences.format_face_letter(index)}) at {list(face.box)}: {' '.join(parts)}")
    if report.scene:
        lines.append(f"  scene: {sentences.describe_scene(report.scene)}")
    if not report.provenance.is_empty:
        lines.append(f"  provenance: {sentences.describe_provenance(report.provenance)}")
    return "\n".join(map(_sanitize_text, lines + [f"  notice: {notice.text}" for notice in report.notices]))


def _sanitize_text(text: str) -> str:
    """Replace control characters, and characters that standard output cannot encode."""
    printable = "".join(character if character.isprintable() else "?" for character in text)
    return printable.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding)

"""HTML for the report and the demo, and the model card. Every value is escaped, and every picture is inline."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from m2f2.config.calibration import Calibration
from m2f2.config.model import ModelConfig
from m2f2.reporting import overlays, sentences, stage
from m2f2.reporting.preview import Preview
from m2f2.results import Evidence, Report

_environment = Environment(
    loader=PackageLoader("m2f2", "reporting"),
    autoescape=lambda name: name != "card.md.jinja",
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.globals.update(sentences=sentences, overlays=overlays, stage=stage)


@dataclass(frozen=True)
class TranscriptEntry:
    face: int
    question: str
    answer: str


def render_template(name: str, **values: Any) -> str:
    return _environment.get_template(name).render(**values)


def _render_macro(name: str, *arguments: Any) -> str:
    return str(getattr(_environment.get_template("macros.html.jinja").module, name)(*arguments))


def render_stylesheet() -> str:
    return render_template("evidence.css")


def render_notice(title: str, text: str) -> str:
    return _render_macro("notice", title, text)


def render_summary(report: Report) -> str:
    return _render_macro("headline", report) + _render_macro("file_facts", report)


def render_face_card(face: Evidence, index: int, calibration: Calibration) -> str:
    return _render_macro("face_card", face, index, calibration)


def render_stage(report: Report, preview: Preview, time: float, calibration: Calibration) -> str:
    """Render the annotated frame nearest to `time`."""
    return _render_macro("annotated_frame", report, preview, preview.find_nearest_time(time), calibration)


def render_result(report: Report, preview: Preview, calibration: Calibration) -> str:
    """Render the demo's interactive view of `report`."""
    return _render_macro("result", report, preview, calibration)


def render_file_section(
    report: Report, preview: Preview, calibration: Calibration, transcript: Sequence[TranscriptEntry] = ()
) -> str:
    return _render_macro("file_section", report, preview, calibration, transcript)


def render_report_head() -> str:
    """File sections and the footer follow it. HTML needs no closing tags, so an interrupted report is still a page."""
    return render_template("report.html.jinja")


def render_report_footer(model: str, weights_sha256: str) -> str:
    return _render_macro(
        "footer", model, weights_sha256, version("m2f2"), datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    )


def render_model_card(config: ModelConfig, calibration: Calibration, stages: Sequence[str]) -> str:
    return render_template("card.md.jinja", config=config, calibration=calibration, stages=stages)

"""Notices: what an analysis did not examine."""

from typing import Any

from m2f2.media.faces import get_min_detectable_size
from m2f2.media.quality import MIN_FACE_SIZE
from m2f2.reporting.sentences import TEMPLATES, format_face_name
from m2f2.results import Notice, Report

# A file with one of these notices has unexamined pictures, so it cannot be cleared.
_PREVENTS_CLEARANCE = {"streams_ignored", "frames_ignored"}


def create_notice(code: str, **values: Any) -> Notice:
    return Notice(code, TEMPLATES["notices"][code].format(**values), code in _PREVENTS_CLEARANCE)


def list_coverage_notices(report: Report) -> list[Notice]:
    """Return the notices that follow from the report's size, faces and scene."""
    notices = []
    min_size = get_min_detectable_size(report.width, report.height, use_tiles=report.kind == "image")
    if min_size > MIN_FACE_SIZE:
        notices.append(create_notice("small_faces", size=min_size))
    notices += [
        create_notice("face_rejected", face=format_face_name(i), reason=face.reason)
        for i, face in enumerate(report.faces)
        if face.reason
    ]
    if report.scene is None:
        notices.append(create_notice("scene_not_examined"))
    elif report.scene.reason:
        notices.append(create_notice("scene_rejected", reason=report.scene.reason))
    elif not report.scene.detects_edits:
        notices.append(create_notice("scene_edits_not_examined"))
    return notices

"""Render the lookups that read the whole report, and need no language model."""

from m2f2.chat.generation import ChatModel
from m2f2.chat.planning import AMBIGUOUS_SUBJECT, Step
from m2f2.chat.subjects import parse_time, sort_faces_by_position
from m2f2.config.calibration import Calibration
from m2f2.reporting import sentences
from m2f2.reporting.sentences import TEMPLATES, format_percent
from m2f2.results import REGIONS, Evidence, Report

_TEMPLATES = TEMPLATES["report"]
_SCENE_TOPICS = ("verdict", "why", "where", "method")


def describe_position(report: Report, face: int) -> str:
    """Return the face's name with its position, such as `Face B (on the left)`."""
    rank, count = sort_faces_by_position(report).index(face), len(report.faces)
    key = "only" if count == 1 else "left" if rank == 0 else "right" if rank == count - 1 else "inner"
    return str(_TEMPLATES["position"][key].format(face=sentences.format_face_name(face), rank=rank + 1))


def describe_all_faces(report: Report) -> str:
    entries = [
        _TEMPLATES["face"].format(
            face=describe_position(report, index),
            label=sentences.get_verdict_label(face.verdict),
            detail=face.reason or format_percent(face.p_fake),
        )
        for index, face in enumerate(report.faces)
    ]
    if len(entries) > 1:
        entries.append(
            _TEMPLATES["gravest"].format(face=sentences.format_face_name(sentences.find_gravest_face(report)))
        )
    return " ".join([describe_file_verdict(report), *entries])


def describe_file_verdict(report: Report) -> str:
    return str(_TEMPLATES["file"].format(headline=sentences.render_headline(report).rstrip(".")))


def render_file_context(report: Report, face: Evidence, topic: str) -> str:
    """Return what the rest of the file adds to an answer about `face`."""
    parts = []
    if topic == "faces" or (report.verdict != face.verdict and topic in ("verdict", "why", "pushback", "next")):
        parts.append(describe_all_faces(report) if len(report.faces) > 1 else describe_file_verdict(report))
    if report.scene and report.scene.verdict == "fake" and topic in _SCENE_TOPICS and face.verdict != "fake":
        parts.append(sentences.describe_scene(report.scene))
    return " ".join(parts)


def _describe_scene(report: Report) -> str:
    limits = [notice.text for notice in report.notices if notice.code == "scene_edits_not_examined"]
    return " ".join(
        [sentences.describe_scene(report.scene), *(limits if report.verdict != "fake" or report.faces else [])]
    )


def _describe_faceless_report(report: Report, lookup: str, model: ChatModel) -> str:
    """A question about a face is answered for the scene."""
    scene = _describe_scene(report)
    if lookup == "next":
        return str(TEMPLATES["next"].get(report.verdict, TEMPLATES["next"]["real"]))
    if lookup in ("sure", "threshold") and (calibration := model.scene_calibration):
        return f"{scene} {sentences.describe_error_rates(calibration, 'whole pictures')}"
    if report.scene and report.scene.verdict == "fake" and lookup in _SCENE_TOPICS:
        return scene
    declaration = [sentences.describe_provenance(report.provenance)] if report.provenance.declares_ai else []
    return " ".join([sentences.NO_FACE_TEXT, scene, *declaration])


def _describe_thresholds(calibration: Calibration) -> str:
    fake, real = format_percent(calibration.fake_threshold), format_percent(calibration.real_threshold)
    return str(_TEMPLATES["thresholds"].format(fake=fake, real=real))


def _explain_verdict(report: Report, face: Evidence, calibration: Calibration) -> str:
    parts = [sentences.describe_verdict(face)]
    if not face.reason:
        parts.append(_describe_thresholds(calibration))
    if face.verdict == "inconclusive" and not face.reason:
        if face.p_fake > calibration.fake_threshold:
            parts.append(_TEMPLATES["stricter_threshold"])
        elif face.track and face.track.suspects[0][1].p_fake > calibration.fake_threshold:
            parts.append(_TEMPLATES["suspicious_frames"])
    return " ".join([*parts, *([describe_file_verdict(report)] if report.verdict != face.verdict else [])])


def _summarize_report(report: Report, calibration: Calibration) -> str:
    thresholds = [_describe_thresholds(calibration)] if report.faces else []
    advice = TEMPLATES["next"].get(report.verdict, TEMPLATES["next"]["real"])
    finding = sentences.describe_gravest_finding(report)
    return " ".join([describe_file_verdict(report), finding, *thresholds, _TEMPLATES["caveat"], advice])


def _summarize_in_one_sentence(report: Report) -> str:
    templates = _TEMPLATES["one_sentence"]
    face_index = sentences.find_gravest_face(report)
    face = report.faces[face_index] if report.faces else None
    subject, evidence = templates["picture"], ""
    if face and face.verdict == report.verdict:
        position = describe_position(report, face_index)
        subject = templates["face"] if len(report.faces) == 1 else position[0].lower() + position[1:]
        if face.verdict == "fake" and 0 < len(face.regions) < len(REGIONS):
            evidence = templates["regions"].format(regions=sentences.join_phrases([r.name for r in face.regions]))
    key = "declared" if report.provenance.declares_ai and report.verdict != "fake" else report.verdict
    return str(templates[key].format(subject=subject, percent=format_percent(report.p_fake or 0), evidence=evidence))


def render_lookup(report: Report, lookup: str, step: Step, model: ChatModel) -> str:
    if lookup in TEMPLATES["fixed"]:
        scene = [_describe_scene(report)] if lookup == "outside" else []
        return " ".join([sentences.get_fixed_text(lookup), *scene])
    match lookup:
        case "sound" | "coverage" | "unclear":
            return str(_TEMPLATES[lookup])
        case "provenance":
            return sentences.describe_provenance(report.provenance)
        case "scene" if report.faces:
            return _describe_scene(report)
        case "unexamined":
            return " ".join(notice.text for notice in report.notices) or str(_TEMPLATES["no_notices"])
        case "summary":
            return _summarize_report(report, model.calibration)
        case "sentence":
            return _summarize_in_one_sentence(report)
        case _ if not report.faces:
            return _describe_faceless_report(report, lookup, model)
        case "overview":
            return describe_all_faces(report)
        case "threshold":
            return _explain_verdict(report, report.faces[step.face], model.calibration)
        case "peak" | "moment":
            face, time = report.faces[step.face], parse_time(step.question) if lookup == "moment" else None
            return f"{sentences.describe_moment(face, time)} {sentences.describe_timeline(face)}".strip()
    assert lookup == AMBIGUOUS_SUBJECT
    positions = [describe_position(report, index) for index in sort_faces_by_position(report)]
    return str(_TEMPLATES["ambiguous"].format(faces=sentences.join_phrases(positions)))

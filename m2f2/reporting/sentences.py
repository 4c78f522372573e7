"""The evidence in plain English, from the templates in `prompts/chat.yaml`."""

from collections.abc import Sequence

import numpy as np

from m2f2.config.calibration import Calibration
from m2f2.results import Finding, Provenance, Report, SceneEvidence, compute_mask_confidence, is_generated
from m2f2.utils.resources import load_prompts

TEMPLATES = load_prompts("chat")
NO_FACE_TEXT: str = TEMPLATES["verdict"]["no_face"]


def format_percent(fraction: float) -> str:
    """Round to a whole percentage. Only exactly 0 and 1 give 0% and 100%."""
    return f"{round(100 * fraction) if fraction in (0, 1) else min(99, max(1, round(100 * fraction)))}%"


def format_timestamp(seconds: float) -> str:
    minutes, remainder = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{remainder:04.1f}"


def format_method(path: Sequence[str]) -> str:
    return " > ".join(path)


def format_face_letter(index: int) -> str:
    """Return A, B, ..., Z, AA, AB and so on."""
    quotient, remainder = divmod(index, 26)
    return (format_face_letter(quotient - 1) if quotient else "") + chr(ord("A") + remainder)


def format_face_name(index: int) -> str:
    return f"Face {format_face_letter(index)}"


def join_phrases(phrases: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def get_verdict_label(verdict: str) -> str:
    return str(TEMPLATES["labels"][verdict])


def get_fixed_text(topic: str) -> str:
    return str(TEMPLATES["fixed"][topic])


def get_marking_key(finding: Finding) -> str:
    return "marked" if finding.verdict == "fake" else "hint"


def describe_verdict(finding: Finding) -> str:
    template = TEMPLATES["verdict"]["rejected" if finding.reason else finding.verdict]
    return str(template.format(percent=format_percent(finding.p_fake), reason=finding.reason))


def describe_error_rates(calibration: Calibration, subjects: str = "faces") -> str:
    return str(
        TEMPLATES["sure"].format(
            subjects=subjects,
            sample_count=calibration.sample_count,
            false_positive_rate=format_percent(calibration.false_positive_rate),
            false_negative_rate=format_percent(calibration.false_negative_rate),
        )
    )


def describe_mask(finding: Finding) -> str:
    if not finding.localized:
        key = "none"
    elif finding.regions:
        key = get_marking_key(finding)
    else:
        key = finding.disagreement or ("generated" if finding.generated else "empty")
    regions = join_phrases([f"the {r.name} ({format_percent(r.coverage)} covered)" for r in finding.regions])
    return str(TEMPLATES["mask"][key].format(regions=regions))


def describe_method(finding: Finding | SceneEvidence) -> str:
    if method := finding.method:
        return str(
            TEMPLATES["method"]["known"].format(
                method=TEMPLATES["method_names"].get(method.path[-1], method.path[-1]), percent=format_percent(method.p)
            )
        )
    return str(TEMPLATES["method"]["unknown" if finding.verdict == "fake" else "none"])


def describe_timeline(finding: Finding) -> str:
    if finding.track is None:
        return str(TEMPLATES["when"]["photo"])
    spans = [f"from {format_timestamp(start)} to {format_timestamp(end)}" for start, end in finding.track.fake_spans]
    return str(TEMPLATES["when"]["spans" if spans else "none"].format(spans=join_phrases(spans)))


def describe_moment(finding: Finding, time: float | None = None) -> str:
    """Describe the sampled frame that is nearest to `time`, or the highest-scoring one. A photo has none."""
    if finding.track is None:
        return ""
    timeline = finding.track.timeline
    sampled_time, p_fake = min(timeline, key=lambda entry: -entry[1] if time is None else abs(entry[0] - time))
    template = TEMPLATES["report"]["peak" if time is None else "moment"]
    return str(template.format(time=format_timestamp(sampled_time), percent=format_percent(p_fake)))


def _list_file_findings(report: Report) -> list[str]:
    """Return the causes of the file's verdict that are not a face's verdict."""
    causes = ["scene"] if report.scene and report.scene.verdict == "fake" else []
    causes += ["declares_ai"] if report.provenance.declares_ai else []
    causes += ["unexamined"] if any(notice.prevents_clearance for notice in report.notices) else []
    return [TEMPLATES["headline"][cause] for cause in causes]


def render_headline(report: Report) -> str:
    label, findings = get_verdict_label(report.verdict), _list_file_findings(report)
    return " ".join([f"{label}.", *findings]) if findings else label


def find_gravest_face(report: Report) -> int:
    """Return the index of the face with the most severe verdict, or 0 without faces."""
    keys = [(face.verdict == "fake", face.verdict == "inconclusive", face.p_fake) for face in report.faces]
    return keys.index(max(keys)) if keys else 0


def describe_gravest_finding(report: Report) -> str:
    file_findings = _list_file_findings(report)
    if not report.faces:
        return " ".join(file_findings) or NO_FACE_TEXT
    face = report.faces[index := find_gravest_face(report)]
    name = [f"{format_face_name(index)}, of {len(report.faces)}:"] if len(report.faces) > 1 else []
    face_finding = [*name, describe_verdict(face), *([describe_mask(face)] if face.regions or face.generated else [])]
    return " ".join(face_finding + file_findings if face.verdict == "fake" else file_findings + face_finding)


def describe_scene(scene: SceneEvidence | None) -> str:
    if scene is None:
        return str(TEMPLATES["notices"]["scene_not_examined"])
    templates = TEMPLATES["scene"]
    key = "not_generated" if scene.verdict == "real" and not scene.detects_edits else scene.verdict
    parts = [
        templates["rejected" if scene.reason else key].format(percent=format_percent(scene.p_fake), reason=scene.reason)
    ]
    if scene.method and is_generated(scene.method.path):
        parts.append(templates["generated"])
    elif confidence := compute_mask_confidence(scene.mask, scene.confidence):
        row, column = (3 * np.argwhere(scene.mask).mean(axis=0) / len(scene.mask)).astype(int)
        area, position = format_percent(scene.mask.mean()), templates["positions"][row][column]
        parts.append(templates["marked"].format(area=area, position=position, confidence=format_percent(confidence)))
    return " ".join([*parts, *([describe_method(scene)] if scene.method else [])])


def describe_provenance(provenance: Provenance) -> str:
    templates, credentials = TEMPLATES["provenance"], provenance.credentials
    if provenance.is_empty:
        return str(templates["empty"])
    parts = [TEMPLATES["headline"]["declares_ai"]] if provenance.declares_ai else []
    if credentials.state != "none":
        parts.append(templates[credentials.state].format(signer=credentials.signer or "an unnamed signer"))
    parts += [
        templates[name].format(value)
        for name in ("software", "camera", "created", "creator")
        if (value := getattr(provenance, name))
    ]
    return " ".join([*parts, templates["caveat"]])

"""Render the measured finding about one face, for each of the language model's topics."""

from m2f2.config.calibration import Calibration
from m2f2.datasets.dialogue.rules import FREE_TOPIC, REMARK_TOPICS
from m2f2.reporting import sentences
from m2f2.reporting.sentences import TEMPLATES
from m2f2.results import REGIONS, Finding


def render_finding(finding: Finding, topic: str, calibration: Calibration) -> str:
    if topic in TEMPLATES["fixed"]:
        return sentences.get_fixed_text(topic)
    verdict, mask = sentences.describe_verdict(finding), sentences.describe_mask(finding)
    if topic in REGIONS or topic == "untouched":
        if finding.generated or not finding.localized:
            return f"{verdict} {mask}"
        disagreement = [mask] if finding.disagreement == "score without mask" else []
        return " ".join([_describe_region(finding, topic), verdict, *disagreement])
    is_mask_relevant = finding.localized and (finding.verdict == "fake" or finding.disagreement)
    is_undecided = finding.verdict == "inconclusive" and not finding.reason and not finding.regions
    details = {
        "verdict": mask if is_mask_relevant else "",
        "why": TEMPLATES["undecided"] if is_undecided else mask,
        "where": mask,
        "sure": sentences.describe_error_rates(calibration),
        "method": sentences.describe_method(finding),
        "next": TEMPLATES["next"][finding.verdict],
        "when": f"{sentences.describe_timeline(finding)} {sentences.describe_moment(finding)}",
        **{remark: TEMPLATES[remark] for remark in REMARK_TOPICS},
        FREE_TOPIC: "",
    }
    return f"{verdict} {details[topic]}".strip()


def _describe_region(finding: Finding, topic: str) -> str:
    coverages = {region.name: region.coverage for region in finding.regions}
    if topic == "untouched":
        unmarked = sentences.join_phrases([f"the {name}" for name in REGIONS if name not in coverages], "or")
        return str(TEMPLATES["untouched"]["some" if unmarked else "none"].format(regions=unmarked))
    key = sentences.get_marking_key(finding) if topic in coverages else "unmarked"
    return str(TEMPLATES["part"][key].format(part=topic, coverage=sentences.format_percent(coverages.get(topic, 0))))

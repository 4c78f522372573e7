"""Measured oddities of the marked regions, which are the only flaws that an answer may name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from m2f2.media.region_statistics import measure_region_statistics
from m2f2.media.regions import FaceLayout
from m2f2.reporting.sentences import TEMPLATES
from m2f2.results import Evidence
from m2f2.utils.resources import load_prompts

MIN_COVERAGE = 0.5  # a region is measured if the mask marks this much of it, and less of the skin
_TEMPLATES = TEMPLATES["anomalies"]


class Anomaly(NamedTuple):
    region: str
    statistic: str
    direction: str  # "low" or "high"


def find_anomalies(evidence: Evidence) -> list[Anomaly]:
    """Return the statistics of marked regions that lie outside the range of real faces."""
    marked = [region.name for region in evidence.regions if region.coverage >= MIN_COVERAGE]
    if not marked or "skin" in marked:
        return []
    layout = FaceLayout.from_crop_matrix(evidence.face.landmarks, evidence.crop_matrix, len(evidence.crop))
    statistics, ranges = measure_region_statistics(evidence.crop, layout), load_prompts("region_ranges")
    return [
        Anomaly(region, name, "low" if value < ranges[region][name][0] else "high")
        for region in marked
        for name, value in statistics.get(region, {}).items()
        if not ranges[region][name][0] <= value <= ranges[region][name][1]
    ]


def describe_anomalies(anomalies: Sequence[Anomaly]) -> str:
    return " ".join(
        _TEMPLATES["sentence"].format(
            part=region, verb="are" if region.endswith("s") else "is", quality=_TEMPLATES["qualities"][name][direction]
        )
        for region, name, direction in anomalies
    )


def is_supported(sentence: str, anomalies: Sequence[Anomaly]) -> bool:
    """Return whether the generated `sentence` names a flaw that one of `anomalies` measures, in the same region."""
    return any(
        re.search(TEMPLATES["part_words"][region], sentence, re.IGNORECASE)
        and re.search(_TEMPLATES["flaw_words"][name][direction], sentence, re.IGNORECASE)
        for region, name, direction in anomalies
    )

"""Resolve a reference to a face or to a moment against the report."""

import re
from collections.abc import Sequence
from functools import cache

from m2f2.reporting.sentences import find_gravest_face
from m2f2.results import Report
from m2f2.utils.resources import load_prompts

_PATTERNS = load_prompts("planning")
_ORDINAL_INDICES = {
    word: index
    for words in ("first second third fourth fifth sixth", "1st 2nd 3rd 4th 5th 6th")
    for index, word in enumerate(words.split())
}
NAMED_KINDS = ("letter", "index", "ordinal")


@cache
def compile_patterns(section: str) -> dict[str, re.Pattern[str]]:
    return {
        name: re.compile(rf"\b(?:{pattern.format(**_PATTERNS['words'], name=name)})\b", re.IGNORECASE)
        for name, pattern in _PATTERNS[section].items()
    }


def sort_faces_by_position(report: Report, axis: int = 0) -> list[int]:
    """Return the face indices from left to right, or from top to bottom if `axis` is 1."""
    return sorted(range(len(report.faces)), key=lambda index: sum(report.faces[index].box[axis::2]))


def list_candidates(subject: str, report: Report, current_face: int) -> Sequence[int]:
    """Return the faces that a relative `subject` can refer to."""
    indices, row, column = range(len(report.faces)), sort_faces_by_position(report), sort_faces_by_position(report, 1)
    candidates: dict[str, Sequence[int]] = {
        "this": [current_face],
        "left": row[:1],
        "right": row[-1:],
        "top": column[:1],
        "bottom": column[-1:],
        "middle": row[(len(row) - 1) // 2 : len(row) // 2 + 1],
        "largest": indices[:1],
        "smallest": indices[-1:],
        "other": [index for index in indices if index != current_face],
        "gravest": [find_gravest_face(report)],
        "described": indices,
        "named": [],  # a name that no pattern could read
    }
    return candidates[subject]


def resolve_named_face(kind: str, match: re.Match[str], report: Report) -> Sequence[int]:
    """Return the face that `match`, of one of NAMED_KINDS, names; or nothing if the report has no such face."""
    value = match[kind].lower()
    if kind == "ordinal":
        row = sort_faces_by_position(report)
        return (row[::-1] if (match["side"] or "").lower() == "right" else row)[_ORDINAL_INDICES[value] :][:1]
    return range(len(report.faces))[ord(value) - ord("a") if kind == "letter" else int(value) :][:1]


def parse_time(text: str) -> float | None:
    """Return the first time in `text`, in seconds."""
    for pattern in compile_patterns("times").values():
        if match := pattern.search(text):
            return sum(
                float(match.groupdict().get(unit) or 0) * size for unit, size in (("minutes", 60), ("seconds", 1))
            )
    return None

"""Turn a message into steps: one for each question in it, with its subject resolved against the report."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from m2f2.chat import subjects
from m2f2.datasets.dialogue.plans import CURRENT_SUBJECT, FACE_LOOKUPS, Lookup
from m2f2.results import Report
from m2f2.utils.resources import load_prompts

MAX_STEP_COUNT = 6
AMBIGUOUS_SUBJECT = "ambiguous"
_PATTERNS = load_prompts("planning")
PlanGenerator = Callable[[str], Sequence[Lookup]]  # the language model; None for one that selects only a topic


@dataclass(frozen=True)
class Step:
    question: str
    face: int
    lookup: str | None = None  # None if the language model selects the topic
    is_ambiguous: bool = False  # `face` is then the previous subject
    has_subject: bool = False  # whether the question names its subject


def split_message(message: str) -> list[str]:
    """Return the questions in `message`. Those past MAX_STEP_COUNT stay joined to the last."""
    separator = rf"(?<=\?) (?=\w)|{_PATTERNS['conjunction']}"
    return re.split(separator, " ".join(message.split()), maxsplit=MAX_STEP_COUNT - 1, flags=re.IGNORECASE)


def plan_message(message: str, report: Report, previous: Step, generate_plan: PlanGenerator | None) -> list[Step]:
    """Return the steps of `message`. `previous` supplies the default subject, and the lookup of `repeat`.

    A subject or a lookup that the patterns find takes precedence over `generate_plan`'s.
    """
    steps: list[Step] = []
    for clause in split_message(message):
        question, references = _extract_subjects(clause, report, previous.face)
        for name, subject in _select_lookups(clause, question, bool(references), generate_plan):
            step = Step(clause if name == "describe" else question, previous.face, name)
            if name == "repeat":
                is_repeatable = previous.question and previous.lookup in (None, *FACE_LOOKUPS)
                step = (
                    Step(previous.question, step.face, previous.lookup)
                    if is_repeatable
                    else replace(step, lookup="verdict")
                )
            steps += _resolve_subject(step, subject, references, report)
            previous = steps[-1]
    return steps


def _select_lookups(
    clause: str, question: str, has_subject: bool, generate_plan: PlanGenerator | None
) -> Sequence[tuple[str | None, str]]:
    """`question` is `clause` with its subject phrases replaced."""
    if has_subject and re.fullmatch(_PATTERNS["follow_up"], question.strip("?.! "), re.IGNORECASE):
        return [Lookup("repeat")]
    stated = next((name for name, p in subjects.compile_patterns("lookups").items() if p.search(question)), None)
    plan = generate_plan(clause) if generate_plan else []
    return plan if plan and stated in (None, *(lookup.name for lookup in plan)) else [(stated, CURRENT_SUBJECT)]


def _resolve_subject(step: Step, subject: str, references: list[Sequence[int]], report: Report) -> list[Step]:
    """Return `step` once for each face that it is about."""
    if not report.faces or step.lookup not in (None, *FACE_LOOKUPS) or (subject == CURRENT_SUBJECT and not references):
        return [step]
    if subject == "all" and not references:
        if step.lookup == "verdict":
            return [replace(step, lookup="overview")]
        ranked = sorted(range(len(report.faces)), key=lambda face: -report.faces[face].p_fake)
        references = [[face] for face in ranked[:MAX_STEP_COUNT]]
    references = references or [subjects.list_candidates(subject, report, step.face)]
    faces = dict.fromkeys(candidates[0] for candidates in references if len(candidates) == 1)
    return [replace(step, face=face, has_subject=True) for face in faces] or [
        replace(step, is_ambiguous=step.lookup != "describe")
    ]


def _extract_subjects(clause: str, report: Report, current_face: int) -> tuple[str, list[Sequence[int]]]:
    """Return `clause` with each subject phrase replaced by "this face", and each phrase's candidate faces."""
    references = []
    for kind, pattern in subjects.compile_patterns("subjects").items() if report.faces else ():
        references += [
            subjects.resolve_named_face(kind, match, report)
            if kind in subjects.NAMED_KINDS
            else subjects.list_candidates(kind, report, current_face)
            for match in pattern.finditer(clause)
        ]
        clause = pattern.sub("this face", clause)
    return clause, references

"""A conversation about a whole report: it runs each message's plan, and joins the steps' findings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from torch import Tensor

from m2f2.chat import anomalies, report_lookups
from m2f2.chat.generation import ChatModel, answer_batch
from m2f2.chat.lookups import render_finding
from m2f2.chat.plan_format import PlanFormat
from m2f2.chat.planning import AMBIGUOUS_SUBJECT, Step, plan_message
from m2f2.chat.prompt_builder import validate_question
from m2f2.chat.session import Chat
from m2f2.datasets.dialogue.plans import FACE_LOOKUPS
from m2f2.datasets.dialogue.rules import FREE_TOPIC, TOPICS
from m2f2.errors import InputError
from m2f2.reporting import sentences
from m2f2.reporting.sentences import TEMPLATES
from m2f2.results import REGIONS, Answer, Evidence, PlannedLookup, Report

_EXPLAINED_TOPICS = ("verdict", "why", *REGIONS)
_TOPICS_WITHOUT_REPEATED_VERDICT = ("where", "untouched", "next", "when", "innocent", *REGIONS)


class Conversation:
    def __init__(self, report: Report, face: int, model: ChatModel):
        self.report, self.model, self._mode = report, model, model.prompt_builder.mode
        self._previous_step = Step("", 0)
        self._chat: Chat | None = None  # only the latest face's key-value cache is kept
        self._faces_with_stated_verdict: set[int] = set()
        self._image_tokens: dict[int | None, Tensor] = {}  # by face, or None for the whole picture
        self.select_face(face)

    def select_face(self, face: int) -> None:
        """Set the subject of a question that names none. Raises InputError if `face` is out of range."""
        if self.report.faces and not 0 <= face < len(self.report.faces):
            last_index = len(self.report.faces) - 1
            raise InputError(f"there is no face {face}; this file's faces are numbered 0 to {last_index}")
        self._previous_step = replace(self._previous_step, face=face)

    def ask(self, question: str) -> Answer:
        """Return the complete answer. Raises InputError if `question` is empty or too long."""
        *_, answer = self.stream(question)
        return answer

    def stream(self, question: str) -> Iterator[Answer]:
        """Yield the answer so far: first all findings, then the description as it grows."""
        validate_question(question)
        steps = self._plan_steps(question)
        self._previous_step = steps[-1]
        runs = [self._run_step(step) for step in steps]
        firsts = [next(run) for run in runs]
        answer = replace(
            firsts[-1],
            question=question,
            finding=" ".join(dict.fromkeys(filter(None, (first.finding for first in firsts)))),
            plan=tuple(PlannedLookup(first.topic, first.face) for first in firsts),
        )
        yield answer
        for run in runs:
            earlier = answer
            for update in run:
                description = f"{earlier.description} {update.description}".strip()
                verbatim = f"{earlier.verbatim} {update.verbatim}".strip()
                yield (answer := replace(answer, description=description, verbatim=verbatim))

    def _plan_steps(self, message: str) -> list[Step]:
        if self._mode == "free":
            return [Step(message, self._previous_step.face)]
        generate_plan = partial(PlanFormat(self.model.prompt_builder).generate_plan, self.model.explainer)
        return plan_message(message, self.report, self._previous_step, generate_plan if self._mode == "plans" else None)

    def _run_step(self, step: Step) -> Iterator[Answer]:
        """Yield the step's finding, and then the same answer with each longer description."""
        report, lookup = self.report, AMBIGUOUS_SUBJECT if step.is_ambiguous else step.lookup
        answer = Answer(step.question, lookup or "verdict", "", "", report.verdict, report.p_fake, ())
        if lookup == "describe":
            yield from self._describe_picture(step, answer)
        elif report.faces and (lookup is None or (lookup in TOPICS and lookup not in TEMPLATES["fixed"])):
            yield from self._answer_about_face(step, report.faces[step.face])
        else:
            answer = replace(answer, finding=report_lookups.render_lookup(report, answer.topic, step, self.model))
            yield self._attribute_to_face(answer, step.face) if report.faces and lookup in FACE_LOOKUPS else answer

    def _describe_picture(self, step: Step, answer: Answer) -> Iterator[Answer]:
        face = step.face if step.has_subject and len(self.report.faces) > 1 else None
        pixels = self.report.thumbnail if face is None else self.report.faces[face].crop
        if (describer := self.model.load_describer()) is None or pixels is None:
            yield replace(answer, finding=TEMPLATES["describe"]["unavailable"])
            return
        if face not in self._image_tokens:
            self._image_tokens[face] = describer.encode_picture(pixels)
        text = describer.answer_question(self._image_tokens[face], step.question)
        answer = answer if text else replace(answer, finding=TEMPLATES["describe"]["withheld"])
        yield (answer := answer if face is None else self._attribute_to_face(answer, face))
        yield replace(answer, description=text, verbatim=text)

    def _answer_about_face(self, step: Step, evidence: Evidence) -> Iterator[Answer]:
        if step.lookup in (None, FREE_TOPIC):
            if self._chat is None or self._chat.evidence is not evidence:
                self._chat = Chat(self.model, evidence)
            updates = self._chat.stream(step.question)
            answer = next(updates)
            answer, updates = replace(answer, description="", verbatim=""), chain([answer], updates)
        else:
            finding = render_finding(evidence, str(step.lookup), self.model.calibration)
            answer, updates = Answer(step.question, str(step.lookup), finding, "", evidence.verdict, None, ()), iter(())
        if answer.topic in TEMPLATES["fixed"]:
            yield replace(answer, finding=report_lookups.render_lookup(self.report, answer.topic, step, self.model))
            return
        measured = anomalies.find_anomalies(evidence) if answer.topic in _EXPLAINED_TOPICS else []
        measured = [anomaly for anomaly in measured if answer.topic in ("why", anomaly.region)]
        parts = [
            self._omit_stated_verdict(answer, step.face),
            anomalies.describe_anomalies(measured),
            report_lookups.render_file_context(self.report, evidence, answer.topic),
        ]
        yield (answer := self._attribute_to_face(replace(answer, finding=" ".join(filter(None, parts))), step.face))
        if evidence.verdict == "real" and answer.topic in ("verdict", "why"):
            return  # the description would be the same for every cleared face
        if step.lookup in (None, FREE_TOPIC):
            yield from updates
        elif measured and evidence.verdict == "fake":
            yield self._explain_anomalies(evidence, measured)

    def _explain_anomalies(self, evidence: Evidence, measured: list[anomalies.Anomaly]) -> Answer:
        """Return M2F2-Det's explanation of the first measured region, if a measurement supports each sentence."""
        region = measured[0].region
        question = TEMPLATES["explain_question"].format(do="Do" if region.endswith("s") else "Does", part=region)
        (answer,) = answer_batch(self.model, [(evidence, question)])
        flaws = re.split(r"(?<=\.) ", answer.description)[1:]  # the first sentence is the forced opening
        is_supported = all(anomalies.is_supported(sentence, measured) for sentence in flaws)
        return answer if is_supported else replace(answer, description="", verbatim="")

    def _omit_stated_verdict(self, answer: Answer, face: int) -> str:
        verdict = sentences.describe_verdict(self.report.faces[face])
        if face in self._faces_with_stated_verdict and answer.topic in _TOPICS_WITHOUT_REPEATED_VERDICT:
            return " ".join(answer.finding.replace(verdict, "").split())
        if verdict in answer.finding:
            self._faces_with_stated_verdict.add(face)
        return answer.finding

    def _attribute_to_face(self, answer: Answer, face: int) -> Answer:
        evidence = self.report.faces[face]
        prefix = f"{report_lookups.describe_position(self.report, face)}:" if len(self.report.faces) > 1 else ""
        answer = replace(answer, verdict=evidence.verdict, p_fake=evidence.p_fake, regions=evidence.regions)
        return replace(answer, finding=f"{prefix} {answer.finding}".strip(), face=face)

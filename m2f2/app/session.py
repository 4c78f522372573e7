"""One upload's report, preview frames and conversation."""

import secrets
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from m2f2.app.analysis_queue import AnalysisQueue
from m2f2.assistant import Assistant
from m2f2.chat.conversation import Conversation
from m2f2.errors import InputError
from m2f2.inference.clips import FrameCallback
from m2f2.reporting import pages
from m2f2.reporting.preview import Preview, load_preview
from m2f2.results import Answer, Report

MAX_SESSION_COUNT = 32
SESSION_TTL_SECONDS = 3600
MAX_TURN_COUNT = 200


class DemoSession:
    def __init__(self, assistant: Assistant, report: Report, preview: Preview):
        self.assistant, self.report, self.preview, self.face = assistant, report, preview, 0
        self.transcript: deque[pages.TranscriptEntry] = deque(maxlen=MAX_TURN_COUNT)
        self._chat: Conversation | None = None

    def select_face(self, face: int) -> None:
        if self._chat:
            self._chat.select_face(face)
        self.face = face

    def clear_chat(self) -> None:
        self.transcript.clear()
        self._chat = None

    def stream_answer(self, question: str) -> Iterator[Answer]:
        """Yield the growing answer, and record it in `transcript`. Clearing the chat ends it."""
        chat = self._chat = self._chat or self.assistant.chat(self.report, self.face)
        for update_index, answer in enumerate(chat.stream(question)):
            if chat is not self._chat:
                return
            if update_index:
                self.transcript.pop()
            elif answer.face is not None:
                self.face = answer.face
            self.transcript.append(pages.TranscriptEntry(self.face, question, answer.text))
            yield answer

    def render_report(self, transcript: Sequence[pages.TranscriptEntry]) -> str:
        section = pages.render_file_section(self.report, self.preview, self.assistant.predictor.calibration, transcript)
        return (
            pages.render_report_head()
            + section
            + pages.render_report_footer(self.report.model, self.assistant.weights_sha256)
        )


def start_session(queue: AnalysisQueue, path: Path, name: str, on_frame: FrameCallback | None = None) -> DemoSession:
    report = queue.analyze_file(path, name, on_frame)
    return DemoSession(queue.assistant, report, load_preview(path, report, include_timeline=True))


class SessionStore:
    """The most recently used sessions, by unguessable id."""

    def __init__(self) -> None:
        self._entries: OrderedDict[str, tuple[float, DemoSession]] = OrderedDict()  # with the time of the last use
        self._lock = threading.Lock()

    def add_session(self, session: DemoSession) -> str:
        session_id = secrets.token_urlsafe()
        with self._lock:
            self._entries[session_id] = (time.monotonic(), session)
            if len(self._entries) > MAX_SESSION_COUNT:
                self._entries.popitem(last=False)
        return session_id

    def get_session(self, session_id: str) -> DemoSession:
        with self._lock:
            if session_id not in self._entries:
                raise InputError("this result has expired; add the file again")
            _, session = self._entries.pop(session_id)
            self._entries[session_id] = (time.monotonic(), session)
        return session

    def remove_session(self, session_id: str) -> None:
        with self._lock:
            self._entries.pop(session_id, None)

    def remove_expired_sessions(self) -> None:
        with self._lock:
            while self._entries and next(iter(self._entries.values()))[0] < time.monotonic() - SESSION_TTL_SECONDS:
                self._entries.popitem(last=False)

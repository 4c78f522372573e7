"""The Gradio page, and its endpoints for `gradio_client`."""

import base64
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from m2f2.app.analysis_queue import AnalysisQueue
from m2f2.app.session import SESSION_TTL_SECONDS, DemoSession, start_session
from m2f2.app.uploads import delete_after_use
from m2f2.errors import M2F2Error
from m2f2.reporting import pages, sentences
from m2f2.utils.resources import get_resource_path


def _read_demo_file(name: str) -> str:
    return get_resource_path(f"demo/{name}").read_text(encoding="utf-8")


def get_page_stylesheet() -> str:
    return pages.render_stylesheet() + _read_demo_file("page.css")


def _require_session(session: DemoSession | None) -> DemoSession:
    if session is None:
        raise gr.Error("Add a photo or a clip first.", print_exception=False)
    return session


def _get_messages(session: DemoSession) -> list[dict[str, str]]:
    """Return the conversation about the selected face, escaped because Gradio renders a message as HTML."""
    return [
        {"role": role, "content": escape(text, quote=False)}
        for entry in session.transcript
        if entry.face == session.face
        for role, text in (("user", entry.question), ("assistant", entry.answer))
    ]


def _render_card(session: DemoSession) -> str:
    faces, calibration = session.report.faces, session.assistant.predictor.calibration
    return pages.render_face_card(faces[session.face], session.face, calibration) if faces else ""


def _add_client_endpoints(queue: AnalysisQueue, upload_directory: Path) -> None:
    state = gr.State(time_to_live=SESSION_TTL_SECONDS)
    with gr.Column(visible=False):
        upload, summary, picker, card = gr.File(), gr.HTML(), gr.Radio(), gr.HTML()
        chat, question_box, report_url = gr.Chatbot(), gr.Textbox(), gr.Textbox()
    upload.preprocess = lambda payload: payload  # keeps the client's file name

    def analyze(file: Any) -> tuple[Any, ...]:
        if file is None or Path(file.path).resolve().parent.parent != upload_directory.resolve():
            raise gr.Error("Upload a photo or a clip.", print_exception=False)
        name = file.orig_name or "upload"
        try:
            with delete_after_use(Path(file.path)) as path:
                session = start_session(queue, path, name)
        except M2F2Error as error:
            return None, "", gr.Radio(choices=[]), pages.render_notice(f"Cannot use {name}", str(error)), []
        choices = [(sentences.format_face_name(index), index) for index in range(len(session.report.faces))]
        return (
            session,
            pages.render_summary(session.report),
            gr.Radio(choices=choices, value=0 if choices else None),
            _render_card(session),
            [],
        )

    def pick(session: DemoSession | None, face: int | None) -> tuple[Any, Any]:
        (session := _require_session(session)).select_face(face or 0)
        return _render_card(session), _get_messages(session)

    def ask(question: str, session: DemoSession | None) -> Iterator[tuple[Any, str]]:
        try:
            for _ in (session := _require_session(session)).stream_answer(question):
                yield _get_messages(session), ""
        except M2F2Error as error:
            raise gr.Error(escape(str(error)), print_exception=False) from error

    def clear(session: DemoSession | None) -> list[Any]:
        if session:
            session.clear_chat()
        return []

    def report(session: DemoSession | None) -> str:
        html = (session := _require_session(session)).render_report(list(session.transcript))
        return f"data:text/html;charset=utf-8;base64,{base64.b64encode(html.encode(errors='replace')).decode()}"

    upload.upload(analyze, upload, [state, summary, picker, card, chat], api_name="analyze", concurrency_limit=16)
    picker.input(pick, [state, picker], [card, chat], api_name="pick")
    question_box.submit(ask, [question_box, state], [chat, question_box], api_name="ask", concurrency_limit=2)
    chat.clear(clear, state, chat, api_name="clear")
    report_url.submit(report, state, report_url, api_name="report")


def build_page(queue: AnalysisQueue, upload_directory: Path) -> gr.Blocks:
    with gr.Blocks(title="m2f2: is it fake?", analytics_enabled=False, fill_width=True) as page:
        gr.HTML(_read_demo_file("page.html"), js_on_load=_read_demo_file("page.js"), apply_default_css=False)
        _add_client_endpoints(queue, upload_directory)
    return page

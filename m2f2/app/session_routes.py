"""The routes that the page's script calls, under /session. Long operations stream JSON lines."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Annotated, Any

from fastapi import Body, FastAPI, UploadFile
from fastapi.responses import HTMLResponse, StreamingResponse
from starlette.staticfiles import StaticFiles

from m2f2.app.analysis_queue import AnalysisQueue
from m2f2.app.api import create_json_app
from m2f2.app.middleware import MAX_PENDING_REQUESTS
from m2f2.app.session import MAX_TURN_COUNT, DemoSession, SessionStore, start_session
from m2f2.app.uploads import delete_after_use, get_display_name, store_upload
from m2f2.chat.subjects import parse_time
from m2f2.errors import M2F2Error
from m2f2.reporting import pages
from m2f2.results import REGIONS, Answer
from m2f2.utils.resources import get_resource_path

PROGRESS_INTERVAL_SECONDS = 0.2
_STREAM_TYPE = "text/event-stream"  # exempt from the response compression that would buffer the lines


def _encode_line(**content: Any) -> str:
    return json.dumps(content) + "\n"


def get_answer_focus(session: DemoSession, answer: Answer) -> dict[str, Any]:
    """Return the face, the regions and the moment that the page highlights for `answer`."""
    lookups = {step.lookup for step in answer.plan if step.face == session.face}
    marked = [region.name for region in answer.regions] if lookups & {"verdict", "where", "why"} else []
    time = None
    if track := session.report.faces[session.face].track if session.report.faces else None:
        time = parse_time(answer.question) if "moment" in lookups else None
        if time is None and (marked or lookups & {"when", "peak", "moment"}):
            time = track.suspects[0][0]
    return {"face": session.face, "regions": [name for name in REGIONS if name in lookups] or marked, "time": time}


def create_session_routes(queue: AnalysisQueue, store: SessionStore, upload_directory: Path) -> FastAPI:
    app, executor = create_json_app(openapi_url=None), ThreadPoolExecutor(MAX_PENDING_REQUESTS)
    app.mount("/examples", StaticFiles(directory=get_resource_path("demo/examples")))

    def render_result(session: DemoSession) -> str:
        return pages.render_result(session.report, session.preview, queue.assistant.predictor.calibration)

    @app.post("/analyze")
    def analyze(file: UploadFile) -> StreamingResponse:
        path, name, progress, is_cancelled = (
            store_upload(file, upload_directory),
            get_display_name(file),
            [0, 0],
            Event(),
        )

        def on_frame(completed: int, total: int) -> None:
            if is_cancelled.is_set():
                raise CancelledError
            progress[:] = completed, total

        def run_analysis() -> str:
            try:
                with delete_after_use(path):
                    session = start_session(queue, path, name, on_frame)
            except M2F2Error as error:
                return _encode_line(error=f"Cannot use {name}: {error}")
            return (
                ""
                if is_cancelled.is_set()
                else _encode_line(id=store.add_session(session), html=render_result(session))
            )

        future = executor.submit(run_analysis)

        async def stream_lines() -> AsyncIterator[str]:
            try:
                result = asyncio.wrap_future(future)
                while not (await asyncio.wait([result], timeout=PROGRESS_INTERVAL_SECONDS))[0]:
                    yield _encode_line(progress=progress)
                yield result.result()
            finally:
                is_cancelled.set()  # the client has disconnected, or has the result

        return StreamingResponse(stream_lines(), media_type=_STREAM_TYPE)

    @app.get("/{session_id}/result")
    def get_result(session_id: str) -> HTMLResponse:
        return HTMLResponse(render_result(store.get_session(session_id)))

    @app.get("/{session_id}/frame")
    def get_frame(session_id: str, time: float) -> HTMLResponse:
        session = store.get_session(session_id)
        return HTMLResponse(
            pages.render_stage(session.report, session.preview, time, queue.assistant.predictor.calibration)
        )

    @app.post("/{session_id}/ask")
    def ask(session_id: str, question: Annotated[str, Body()], face: Annotated[int, Body()]) -> StreamingResponse:
        session = store.get_session(session_id)
        session.select_face(face)

        def stream_lines() -> Iterator[str]:
            try:
                for answer in session.stream_answer(question):
                    yield _encode_line(answer=answer.text, **get_answer_focus(session, answer))
            except M2F2Error as error:
                yield _encode_line(error=str(error))

        return StreamingResponse(stream_lines(), media_type=_STREAM_TYPE)

    @app.post("/{session_id}/clear")
    def clear(session_id: str) -> None:
        store.get_session(session_id).clear_chat()

    @app.post("/{session_id}/report")
    def render_report(session_id: str, transcript: list[pages.TranscriptEntry]) -> HTMLResponse:
        """The page sends its transcript, so that the report has exactly the text that was shown."""
        return HTMLResponse(
            store.get_session(session_id).render_report(transcript[-MAX_TURN_COUNT:]).encode(errors="replace")
        )

    @app.delete("/{session_id}")
    def delete_session(session_id: str) -> None:
        store.remove_session(session_id)

    return app

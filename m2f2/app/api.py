"""The HTTP API under /api/v1."""

import threading
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, File, Form, Request, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from m2f2.app.analysis_queue import AnalysisQueue
from m2f2.app.uploads import delete_after_use, get_display_name, store_upload
from m2f2.chat.prompt_builder import validate_question
from m2f2.errors import InputError, ModelError
from m2f2.reporting.pages import render_template
from m2f2.results import Report

MAX_QUESTION_COUNT = 50
_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    401: {"description": "The server has a login, and HTTP Basic credentials are missing or wrong."},
    403: {"description": "The request came from another web origin."},
    413: {"description": "The upload is too large."},
    422: {"description": "A field is missing, or the file or a question cannot be used."},
    429: {"description": "Too many requests are waiting. Retry after the seconds in Retry-After."},
}
MediaFile = Annotated[UploadFile, File(description="A photo or clip.")]


def create_json_app(**options: Any) -> FastAPI:
    """Return an app that reports every error as {"error": message}. FastAPI's documentation pages need a CDN."""
    app = FastAPI(docs_url=None, redoc_url=None, **options)

    def respond_with_error(_: Request, error: Exception) -> JSONResponse:
        if isinstance(error, HTTPException):
            return JSONResponse({"error": error.detail}, error.status_code, error.headers)
        if isinstance(error, RequestValidationError):
            return JSONResponse({"error": "; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors())}, 422)
        return JSONResponse({"error": str(error)}, 422 if isinstance(error, InputError) else 503)

    for error_class in (HTTPException, RequestValidationError, InputError, ModelError):
        app.add_exception_handler(error_class, respond_with_error)
    return app


def create_api(queue: AnalysisQueue, upload_directory: Path) -> FastAPI:
    api, assistant = create_json_app(title="m2f2", version=version("m2f2")), queue.assistant
    chat_slots = threading.Semaphore(2)  # bounds the memory of the key-value caches

    def analyze_upload(file: UploadFile) -> Report:
        with delete_after_use(store_upload(file, upload_directory)) as path:
            return queue.analyze_file(path, get_display_name(file))

    @api.post("/analyze", responses=_ERROR_RESPONSES)
    def analyze(file: MediaFile) -> dict[str, Any]:
        """Examine a file. The response is the object that `m2f2 detect --json` prints."""
        return analyze_upload(file).to_json()

    @api.post("/chat", responses=_ERROR_RESPONSES)
    def chat(
        file: MediaFile,
        question: Annotated[
            list[str], Form(max_length=MAX_QUESTION_COUNT, description="Repeat it for a conversation.")
        ] = [],  # noqa: B006
        face: Annotated[int, Form(description="The index of the face, from 0 for the largest.")] = 0,
    ) -> list[dict[str, Any]]:
        """Ask about a file. The response is a list of the objects that `m2f2 chat --json` prints."""
        for text in question:
            validate_question(text)
        report = analyze_upload(file)
        with chat_slots:
            conversation = assistant.chat(report, face)
            return [conversation.ask(text).to_json() for text in question]

    @api.get("/health")
    async def health() -> dict[str, str]:
        """The status, the version and the model."""
        return {"status": "ok", "version": api.version, "model": assistant.bundle.config.name}

    @api.get("/docs", include_in_schema=False)
    async def render_documentation() -> HTMLResponse:
        return HTMLResponse(render_template("api.html.jinja", schema=api.openapi()))

    return api

"""Serve the page and the API privately: no share link, analytics, outside requests or stored uploads."""

import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastapi import APIRouter, UploadFile
from starlette.middleware import Middleware
from starlette.routing import BaseRoute, Mount

from m2f2.app.analysis_queue import AnalysisQueue
from m2f2.app.api import create_api
from m2f2.app.middleware import GuardMiddleware
from m2f2.app.session import MAX_SESSION_COUNT, SessionStore
from m2f2.app.session_routes import create_session_routes
from m2f2.app.uploads import delete_abandoned_uploads, store_upload
from m2f2.assistant import Assistant
from m2f2.errors import InputError, ModelError, summarize_exception

CLEANUP_INTERVAL_SECONDS = 60


@contextmanager
def _disable_proxies() -> Iterator[None]:
    """Gradio's start-up requests to its own server would otherwise go through the user's proxy."""
    names = [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]
    removed = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(removed)


def serve(assistant: Assistant, host: str, port: int | None, credentials: tuple[str, str] | None) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the upload directory is removed
    with tempfile.TemporaryDirectory(prefix="m2f2-") as directory:
        os.environ.update(GRADIO_TEMP_DIR=directory, GRADIO_ANALYTICS_ENABLED="False")
        queue, store, upload_directory = AnalysisQueue(assistant), SessionStore(), Path(directory)
        try:
            with _disable_proxies():
                import gradio as gr

                from m2f2.app.page import build_page, get_page_stylesheet

                page = build_page(queue, upload_directory)
                page.launch(
                    server_name=host,
                    server_port=port,
                    auth=credentials,
                    share=False,
                    inbrowser=sys.stdout.isatty(),
                    quiet=True,
                    prevent_thread_lock=True,
                    ssr_mode=False,
                    run_history=False,
                    enable_monitoring=False,
                    mcp_server=False,
                    footer_links=[],
                    state_session_capacity=MAX_SESSION_COUNT,
                    app_kwargs={
                        "middleware": [Middleware(GuardMiddleware, credentials)],
                        "routes": _build_routes(queue, store, upload_directory),
                    },
                    theme=gr.themes.Base(
                        primary_hue="indigo", font=["system-ui", "sans-serif"], font_mono=["monospace"]
                    ),
                    css=get_page_stylesheet(),
                )
        except OSError as error:
            raise InputError(f"cannot listen on {host} ({summarize_exception(error)}); try another --port") from error
        threading.Thread(target=_preload_chat_model, args=(assistant,), daemon=True).start()
        threading.Thread(target=_run_cleanup, args=(store, upload_directory), daemon=True).start()
        print(f"m2f2 is at {page.local_url} (Ctrl-C stops it)", flush=True)
        page.block_thread()


def _build_routes(queue: AnalysisQueue, store: SessionStore, upload_directory: Path) -> list[BaseRoute]:
    router = APIRouter()

    @router.post("/gradio_api/upload")
    def upload_files(files: list[UploadFile]) -> list[str]:
        """Replaces Gradio's route, which stores equal files at one path that an analysis could not safely delete."""
        return [str(store_upload(file, upload_directory)) for file in files]

    mounts = {
        "/api/v1": create_api(queue, upload_directory),
        "/session": create_session_routes(queue, store, upload_directory),
    }
    return [*router.routes, *(Mount(path, app) for path, app in mounts.items())]


def _run_cleanup(store: SessionStore, upload_directory: Path) -> None:
    while True:
        time.sleep(CLEANUP_INTERVAL_SECONDS)
        store.remove_expired_sessions()
        delete_abandoned_uploads(upload_directory)


def _preload_chat_model(assistant: Assistant) -> None:
    """A failure is reported at the first question."""
    with suppress(ModelError):
        assistant.load_chat_model().load_describer()

"""The guards in front of every route: host and origin checks, the login, and the request limits."""

import base64
import secrets

from fastapi import HTTPException, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from m2f2.app import uploads
from m2f2.app.access import is_loopback

MAX_PENDING_REQUESTS = 32
_CONTENT_SECURITY_POLICY = b"default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'"
# Results are embedded in the page, so Gradio's routes that serve or fetch files are blocked.
_BLOCKED_ROUTES = tuple(
    f"/gradio_api/{name}" for name in ("file=", "file/", "proxy=", "stream/", "deep_link", "run-history")
)
_OWN_ROUTES = ("/api/v1", "/session", "/gradio_api/upload")  # Gradio's login does not cover these


class GuardMiddleware:
    def __init__(self, app: ASGIApp, credentials: tuple[str, str] | None):
        self.app, self.credentials, self._pending_count = app, credentials, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        is_limited, received_bytes = scope["method"] == "POST" and scope["path"].startswith(_OWN_ROUTES), 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            _check_size(received_bytes)
            return message

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    *message.get("headers", []),
                    (b"content-security-policy", _CONTENT_SECURITY_POLICY),
                ]
            await send(message)

        try:
            await self._check_request(Request(scope))
            if is_limited and self._pending_count >= MAX_PENDING_REQUESTS:
                raise HTTPException(
                    429, f"{MAX_PENDING_REQUESTS} requests are waiting; try again shortly", {"Retry-After": "2"}
                )
        except HTTPException as error:
            await JSONResponse({"error": error.detail}, error.status_code, error.headers)(scope, receive, send)
            return
        self._pending_count += is_limited
        try:
            await self.app(scope, receive_within_limit, send_with_policy)
        finally:
            self._pending_count -= is_limited

    async def _check_request(self, request: Request) -> None:
        path, origin = request.scope["path"], request.headers.get("origin")
        # Prevents DNS rebinding: another site's name may resolve to loopback.
        if self.credentials is None and not is_loopback(request.url.hostname or ""):
            raise HTTPException(403, "without a login, only a loopback host name is served")
        if (
            origin
            and origin.partition("://")[2] != request.headers.get("host")
            and request.headers.get("sec-fetch-site") != "same-origin"
        ):
            raise HTTPException(403, "requests from other web origins are not accepted")
        if any(route in path for route in _BLOCKED_ROUTES):
            raise HTTPException(403, "files are not served")
        if self.credentials and path.startswith(_OWN_ROUTES):
            expected = b"Basic " + base64.b64encode(":".join(self.credentials).encode())
            has_password = secrets.compare_digest(request.headers.get("authorization", "").encode("latin-1"), expected)
            if not has_password and await request.app.get_current_user(request) is None:
                raise HTTPException(401, "a login is required", {"WWW-Authenticate": 'Basic realm="m2f2"'})
        _check_size(int(request.headers.get("content-length", 0)))


def _check_size(byte_count: int) -> None:
    if byte_count > uploads.MAX_UPLOAD_BYTES:
        raise HTTPException(413, f"the upload exceeds {uploads.MAX_UPLOAD_BYTES:,} bytes; cut out the part of interest")

import asyncio
import hashlib
import io
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest
import torch
from helpers import PORTRAIT, TWO_FACES, make_face_image, parse_json_lines, run_cli, wait_until
from PIL import Image
from starlette.responses import PlainTextResponse

from m2f2.app import middleware, uploads
from m2f2.app.analysis_queue import AnalysisQueue
from m2f2.results import Report


def post_file(url, route, content, **options):
    return httpx.post(f"{url}/api/v1/{route}", files={"file": ("a.jpg", content)}, timeout=60, **options)


def test_analyze_returns_the_command_lines_json(url, trained):
    (expected,) = parse_json_lines(run_cli("detect", TWO_FACES, "--json", "--model", trained))
    assert post_file(url, "analyze", TWO_FACES.read_bytes()).json() == expected | {"file": "a.jpg"}


def test_chat_returns_the_command_lines_json(url, trained):
    expected = parse_json_lines(run_cli("chat", PORTRAIT, "--json", "--model", trained, "-q", "fake?", "-q", "why?"))
    assert post_file(url, "chat", PORTRAIT.read_bytes(), data={"question": ["fake?", "why?"]}).json() == expected
    assert post_file(url, "chat", PORTRAIT.read_bytes()).json() == []


@pytest.mark.parametrize(
    ("route", "content", "data", "message"),
    [
        ("analyze", b"text", {}, "not a photo or clip"),
        ("analyze", b"", {}, "empty"),
        ("chat", PORTRAIT.read_bytes(), {"question": "x" * 1001}, "shorten"),
        ("chat", PORTRAIT.read_bytes(), {"face": "4"}, "no face 4"),
        ("chat", PORTRAIT.read_bytes(), {"face": "left"}, "face: Input should be a valid integer"),
    ],
    ids=["text", "empty", "long question", "absent face", "invalid face"],
)
def test_invalid_request_names_the_cause(url, route, content, data, message):
    response = post_file(url, route, content, data=data)
    assert response.status_code == 422
    assert message in response.json()["error"]


def test_health_and_documentation(url):
    assert httpx.get(f"{url}/api/v1/health").json()["status"] == "ok"
    assert httpx.get(f"{url}/api/v1/openapi.json").json()["paths"].keys() == {"/analyze", "/chat", "/health"}
    html = httpx.get(f"{url}/api/v1/docs").text
    assert "POST /api/v1/chat" in html
    assert "//" not in html


def test_other_origin_is_rejected(url):
    for origin, expected in (("http://elsewhere.example", 403), ("http://127.0.0.1:1", 403), ("null", 403), (url, 200)):
        assert post_file(url, "analyze", PORTRAIT.read_bytes(), headers={"origin": origin}).status_code == expected


def test_concurrent_clients_get_their_own_results(url, temporary_directory):
    def check_request(index):
        Image.fromarray(make_face_image(index, is_fake=bool(index % 2))).save(content := io.BytesIO(), "PNG")
        record = post_file(url, "analyze", content.getvalue()).json()
        assert record["sha256"] == hashlib.sha256(content.getvalue()).hexdigest()
        assert (record["p_fake"] > 0.5) == bool(index % 2)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(check_request, range(32)))
    assert not list(temporary_directory.glob("m2f2-*/*/upload"))


def test_waiting_photos_are_batched():
    batch_sizes, release = [], threading.Event()

    def analyze_many(paths, on_frame):
        batch_sizes.append(len(paths))
        release.wait()
        return [Report(None, "", "image", 1, 1, "model", ())] * len(paths)

    queue = AnalysisQueue(
        SimpleNamespace(analyze_many=analyze_many, bundle=SimpleNamespace(device=torch.device("cpu")))
    )
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(queue.analyze_file, PORTRAIT, "first")]
        wait_until(lambda: batch_sizes)
        futures += [pool.submit(queue.analyze_file, PORTRAIT, name) for name in "abc"]
        wait_until(lambda: queue._photo_jobs.qsize() == 3)
        release.set()
    assert batch_sizes == [1, 3]
    assert [future.result().file for future in futures] == ["first", "a", "b", "c"]


def test_full_queue_and_large_upload_are_refused(monkeypatch):
    monkeypatch.setattr(middleware, "MAX_PENDING_REQUESTS", 2)
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 10)

    async def respond_slowly(scope, receive, send):
        await asyncio.sleep(0.1)
        await PlainTextResponse("")(scope, receive, send)

    async def send_requests(*bodies):
        transport = httpx.ASGITransport(guard)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            responses = await asyncio.gather(*(client.post("/api/v1/analyze", content=body) for body in bodies))
        return [response.status_code for response in responses]

    guard = middleware.GuardMiddleware(respond_slowly, None)
    assert asyncio.run(send_requests(b"", b"", b"")) == [200, 200, 429]
    assert asyncio.run(send_requests(b"x" * 11, b"")) == [413, 200]

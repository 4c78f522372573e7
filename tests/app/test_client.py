import base64
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from gradio_client import Client, handle_file
from helpers import PORTRAIT, TWO_FACES, make_face_image
from PIL import Image

from m2f2.reporting.sentences import describe_verdict


def test_concurrent_sessions_are_isolated(url, tiny, tmp_path):
    def run_session(index):
        Image.fromarray(make_face_image(index, is_fake=bool(index % 2))).save(path := tmp_path / f"person{index}.png")
        client = Client(url, verbose=False, analytics_enabled=False)
        card = client.predict(handle_file(path), api_name="/analyze")[2]
        client.predict(f"is {index} fake?", api_name="/ask")
        messages = client.predict(f"<b>{index}</b>", api_name="/ask")[0]
        report = base64.b64decode(client.predict(api_name="/report").partition(",")[2]).decode()
        client.close()
        return card, [message["content"][0]["text"] for message in messages if message["role"] == "user"], report

    with ThreadPoolExecutor(8) as pool:
        for index, (card, questions, report) in enumerate(pool.map(run_session, range(8))):
            expected = tiny.analyze(make_face_image(index, is_fake=bool(index % 2))).faces[0]
            assert expected.verdict == ("fake" if index % 2 else "real")
            assert describe_verdict(expected) in card
            assert questions == [f"is {index} fake?", f"&lt;b&gt;{index}&lt;/b&gt;"]
            assert f"person{index}.png" in report
            assert f"&lt;b&gt;{index}&lt;/b&gt;" in report


def test_upload_is_not_served_and_is_deleted_by_its_analysis(url, temporary_directory):
    (stored,) = httpx.post(f"{url}/gradio_api/upload", files={"files": ("a.jpg", PORTRAIT.read_bytes())}).json()
    assert httpx.get(f"{url}/gradio_api/file={stored}").status_code == 403
    Path(stored).unlink()
    client = Client(url, verbose=False, analytics_enabled=False)
    client.predict(handle_file(TWO_FACES), api_name="/analyze")
    assert "Face B" in client.predict(1, api_name="/pick")[0]
    assert client.predict(api_name="/clear") == []
    client.close()
    assert not [path for path in temporary_directory.glob("m2f2-*/**/*") if path.is_file() and path.stat().st_size]


def test_foreign_host_header_is_rejected(url):
    assert httpx.get(url).status_code == 200
    assert httpx.get(url, headers={"host": "elsewhere.example"}).status_code == 403


def test_auth_option_requires_a_login(authenticated_url):
    for route in ("api/v1/health", "session/examples/portrait.jpg"):
        assert httpx.get(f"{authenticated_url}/{route}").status_code == 401
        assert httpx.get(f"{authenticated_url}/{route}", auth=("ann", "wrong")).status_code == 401
        assert httpx.get(f"{authenticated_url}/{route}", auth=("ann", "secret")).status_code == 200
    with pytest.raises(Exception, match=r"credentials|login"):
        Client(authenticated_url, verbose=False, analytics_enabled=False)
    client = Client(authenticated_url, auth=("ann", "secret"), verbose=False, analytics_enabled=False)
    assert "Face A" in client.predict(handle_file(PORTRAIT), api_name="/analyze")[2]
    client.close()

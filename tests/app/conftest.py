import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest


@contextmanager
def run_server(model, temporary_directory, *options):
    port = find_free_port()
    command = [sys.executable, "-m", "m2f2", "demo", "--model", model, "--port", str(port), *options]
    # The server must start although a proxy is set. Nothing listens on that loopback port.
    proxies = dict.fromkeys(("HTTP_PROXY", "ALL_PROXY"), f"http://127.0.0.1:{find_free_port()}") | {
        "NO_PROXY": "",
        "no_proxy": "",
    }
    environment = os.environ | proxies | {"TMPDIR": str(temporary_directory), "HF_HUB_OFFLINE": "1"}
    with subprocess.Popen(command, env=environment) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_listening(port):
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.2)
            time.sleep(1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
    assert not list(temporary_directory.glob("m2f2-*")), "the upload directory outlived the server"


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="package")
def temporary_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="package")
def url(trained, temporary_directory):
    with run_server(trained, temporary_directory) as address:
        yield address


@pytest.fixture
def authenticated_url(trained, tmp_path):
    with run_server(trained, tmp_path, "--auth", "ann:secret") as address:
        yield address

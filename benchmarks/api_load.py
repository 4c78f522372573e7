"""Load the HTTP API with concurrent clients, and check each response's identity and the server's memory.

python benchmarks/api_load.py [--clients 16] [--seconds 300] [--model DIR]
"""

import argparse
import hashlib
import io
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import httpx2
import psutil
from PIL import Image

PHOTO = Path(__file__).parents[1] / "demo/examples/portrait.jpg"
MEMORY_SAMPLE_COUNT = 10


def run_client(url: str, client_index: int, deadline: float) -> list[bool]:
    """Return, for each request, whether the response has the hash and the width of that request's unique picture."""
    matches, image = [], Image.open(PHOTO).resize((400 + client_index, 480))
    with httpx2.Client(base_url=url, timeout=300, trust_env=False) as client:
        while time.monotonic() < deadline:
            image.save(buffer := io.BytesIO(), "JPEG", comment=str(len(matches)))
            result = client.post("analyze", files={"file": buffer.getvalue()}).raise_for_status().json()
            expected = (hashlib.sha256(buffer.getvalue()).hexdigest(), image.width)
            matches.append((result["sha256"], result["width"]) == expected)
    return matches


def wait_for_server(server: subprocess.Popen, url: str) -> None:
    while server.poll() is None:
        try:
            httpx2.get(f"{url}/health", trust_env=False).raise_for_status()
            return
        except httpx2.HTTPError:
            time.sleep(1)
    sys.exit(f"the server exited with status {server.returncode}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=300)
    options, server_options = parser.parse_known_args()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/api/v1"
    with subprocess.Popen([sys.executable, "-m", "m2f2", "demo", "--port", str(port), *server_options]) as server:
        try:
            wait_for_server(server, url)
            deadline = time.monotonic() + options.seconds
            with ThreadPoolExecutor(options.clients) as executor:
                futures = [executor.submit(run_client, url, index, deadline) for index in range(options.clients)]
                for _ in range(MEMORY_SAMPLE_COUNT):
                    wait(futures, options.seconds / MEMORY_SAMPLE_COUNT)
                    print(f"resident memory: {psutil.Process(server.pid).memory_info().rss / 1e9:.2f} GB", flush=True)
            matches = [match for future in futures for match in future.result()]
        finally:
            server.terminate()
    print(f"{len(matches)} responses, {matches.count(False)} for another request")


if __name__ == "__main__":
    main()

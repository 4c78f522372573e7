"""Wall time and peak memory of whole commands, start-up included, of the Python calls and of the demo. Linux only.

python benchmarks/interfaces.py MANIFEST CLIP [--ddvqa DIRECTORY]
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import av
from gradio_client import Client, handle_file
from PIL import Image
from timing import time_call

import m2f2
from m2f2.config.training import STAGES
from m2f2.datasets.manifest import read_manifests, write_manifest
from m2f2.reporting.tables import print_table
from m2f2.utils.resources import get_resource_path

PHOTO = get_resource_path("demo/examples/edited.jpg")


def start_command(*arguments):
    return subprocess.Popen([sys.executable, "-m", "m2f2", *map(str, arguments)], stdout=subprocess.DEVNULL)


def wait_for_process(process):
    _, status, usage = os.wait4(process.pid, 0)
    return {"peak_gb": usage.ru_maxrss * 1024 / 1e9, "exit": os.waitstatus_to_exitcode(status)}


def time_command(*arguments):
    seconds, usage = time_call(lambda: wait_for_process(start_command(*arguments)))
    return {"seconds": seconds, **usage}


def write_large_inputs(scratch_directory):
    """A 50-megapixel photo, and an hour of small video at five frames a second."""
    photo, clip, image = scratch_directory / "large.jpg", scratch_directory / "hour.mp4", Image.open(PHOTO)
    image.resize((6530, 7660)).save(photo)
    frame = av.VideoFrame.from_image(image).reformat(240, 280, "yuv420p")
    with av.open(clip, "w") as container:
        stream = container.add_stream("libx264", 5, {"preset": "ultrafast"}, width=frame.width, height=frame.height)
        for index in range(5 * 3600):
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return photo, clip


def time_data_commands(rows, clip, scratch_directory):
    """The commands that read a data set. `data check` starts with an empty cache, and fills it for the others."""
    results = {}
    for count in (40, 400):
        os.environ["M2F2_CACHE"] = str(scratch_directory / f"cache-{count}")
        write_manifest(manifest := scratch_directory / "faces.csv", rows[:count])
        results[f"data check, {count} rows"] = time_command("data", "check", manifest)
        for name in ("detect", "localize"):
            results[f"eval {name}, {count} rows"] = time_command(
                "eval", name, manifest, "--split=all", "--out", scratch_directory
            )
    for stage in STAGES:
        options = ("--init", "shipped", "--data", manifest, "--out", scratch_directory / stage, "--steps", 20)
        results[f"train {stage}, 20 steps on {count} rows"] = time_command("train", stage, *options)
    for label in ("real", "fake"):
        (directory := scratch_directory / "clips" / label).mkdir(parents=True)
        shutil.copy(clip, directory)
    results["data folder, two clips"] = time_command(
        "data", "folder", directory.parent, "--out", scratch_directory / "clips.csv"
    )
    for name in ("original_sequences/youtube/c23/videos/000", "manipulated_sequences/Deepfakes/c23/videos/000_001"):
        (video := scratch_directory / "ffpp" / f"{name}.mp4").parent.mkdir(parents=True)
        shutil.copy(clip, video)
    for split, pairs in {"train": [["000", "001"]], "val": [], "test": []}.items():
        (scratch_directory / "ffpp" / f"{split}.json").write_text(json.dumps(pairs))
    results["data ffpp, two clips"] = time_command(
        "data", "ffpp", scratch_directory / "ffpp", "--out", scratch_directory / "ffpp.csv"
    )
    return results | {"export": time_command("export", "--out", scratch_directory / "exported")}


def time_ddvqa_commands(directory, scratch_directory):
    return {
        "data ddvqa": time_command("data", "ddvqa", directory, "--out", scratch_directory / "ddvqa.csv"),
        "eval ddvqa": time_command("eval", "ddvqa", directory, "--no-java", "--out", scratch_directory),
        "score": time_command("score", scratch_directory / "ddvqa-val.jsonl", "--references", directory, "--no-java"),
    }


def time_python_calls(large):
    results = {}

    def record_call(name, function, *arguments):
        seconds, result = time_call(function, *arguments)
        results[f"Python: {name}"] = {"seconds": seconds}
        return result

    assistant = record_call("load", lambda: m2f2.load())
    report = record_call("analyze", assistant.analyze, PHOTO)
    record_call("analyze, 50 megapixels", assistant.analyze, large)
    chat = record_call("the first chat", assistant.chat, report)
    record_call("ask", chat.ask, "Why?")
    return results


def time_demo(large):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start_time, server, results = time.perf_counter(), start_command("demo", "--port", port), {}
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                break
        time.sleep(0.1)
    results["demo: until it listens"] = {"seconds": time.perf_counter() - start_time}
    time.sleep(5)

    def run_session(photo):
        client = Client(f"http://127.0.0.1:{port}", verbose=False, analytics_enabled=False)
        times = [time.perf_counter()]
        for argument, name in ((handle_file(photo), "/analyze"), ("Why?", "/ask")):
            client.predict(argument, api_name=name)
            times.append(time.perf_counter())
        client.close()
        return times[1] - times[0], times[2] - times[1]

    verdict, answer = run_session(PHOTO)
    results |= {"demo: verdict": {"seconds": verdict}, "demo: a described answer": {"seconds": answer}}
    results["demo: verdict, 50 megapixels"] = {"seconds": run_session(large)[0]}
    with ThreadPoolExecutor(8) as pool:
        slowest = max(map(sum, pool.map(run_session, [PHOTO] * 8)))
    server.terminate()
    return results | {
        "demo: both, for the last of 8 at once": {"seconds": slowest, "peak_gb": wait_for_process(server)["peak_gb"]}
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--ddvqa", type=Path, help="also time the commands that read this DD-VQA directory")
    options = parser.parse_args()
    rows = read_manifests([options.manifest])
    Random(0).shuffle(rows)
    with tempfile.TemporaryDirectory() as directory:
        scratch_directory = Path(directory)
        large, hour = write_large_inputs(scratch_directory)
        results = {
            "--help": time_command("--help"),
            **{f"detect, {file.name}": time_command("detect", file) for file in (PHOTO, large, options.clip, hour)},
            **{f"detect, {n} files": time_command("detect", *(row.path for row in rows[:n])) for n in (100, 1000)},
            "chat, one question": time_command("chat", PHOTO, "-q", "Why?"),
            **time_demo(large),
            **time_data_commands(rows, options.clip, scratch_directory),
            **(time_ddvqa_commands(options.ddvqa, scratch_directory) if options.ddvqa else {}),
            **time_python_calls(large),  # last, since a child's peak memory starts from its parent's
        }
    print_table("work", results)
    print(json.dumps(results))


if __name__ == "__main__":
    main()

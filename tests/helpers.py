"""Pictures, clips and commands for the tests. Every face comes from the demo's public-domain examples."""

import json
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import av
import numpy as np
from PIL import Image
from typer.testing import CliRunner

from m2f2.cli import app
from m2f2.config.calibration import Calibration

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "demo/examples"
PORTRAIT, EDITED, TWO_FACES = (EXAMPLES / name for name in ("portrait.jpg", "edited.jpg", "two-faces.jpg"))
EYES_QUESTION = "Do the person's eyes look real/fake?"


@cache
def read_pixels(path=PORTRAIT):
    return np.asarray(Image.open(path).convert("RGB"))


def make_face_image(seed=0, is_fake=False):
    """A small picture of a face. The planted signal of a fake is a green band over the nose."""
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 10, 2)
    image = (read_pixels()[45 + y : 189 + y, 150 + x : 294 + x] * rng.uniform(0.7, 1)).astype(np.uint8)
    if is_fake:
        image[make_planted_mask(), 1] = 255
    return image


def make_planted_mask():
    mask = np.zeros((144, 144), bool)
    mask[68:84, 45:100] = True
    return mask


def make_calibration(**overrides):
    defaults = {"components": [], "real_threshold": 0.3, "fake_threshold": 0.9, "sample_count": 9}
    return Calibration(false_positive_rate=0.02, false_negative_rate=0.1, **defaults | overrides)


def write_planted_data(directory):
    """A manifest with dialogues in which fakes have blurry eyes, and reals round ones."""
    lines, conversations = ["path,label,method,split,dialogues,mask"], []
    for index in range(24):
        label, split = "fake" if index % 2 else "real", "train" if index < 16 else "val"
        Image.fromarray(make_face_image(index, is_fake=bool(index % 2))).save(directory / f"{index}.png")
        lines.append(f"{index}.png,{label},Deepfakes,{split},dialogues.json,{'mask.png' * (index % 2)}")
        answer = f"The person's eyes look {label}. {'Blurry' if index % 2 else 'Round'} eyes."
        turns = [("human", "<image>\nDo the person's eyes look real/fake?"), ("gpt", answer)]
        conversations.append(
            {"image": f"{index}.png", "conversations": [{"from": role, "value": text} for role, text in turns]}
        )
    Image.fromarray(make_planted_mask()).save(directory / "mask.png")
    (directory / "dialogues.json").write_text(json.dumps(conversations))
    (directory / "data.csv").write_text("\n".join(lines))
    return directory / "data.csv"


def write_clip(path, frames, rate=10, rotation=0, hflip=False, options=None, encoder_options=None, times=None):
    codec = {".webm": "libvpx", ".avi": "mpeg4"}.get(path.suffix, "libx264")
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, rate, encoder_options or {})
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.bit_rate, stream.cctx.gop_size = 2_000_000, 12
        if rotation or hflip:
            stream.set_display_rotation(rotation, hflip=hflip)
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame.pts = int(times[index] * rate) if times else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition is still false after {timeout} s"
        time.sleep(0.05)


def run_cli(*arguments, exit_code=0, stdin=None):
    """Run a command in this process. An M2F2Error propagates, instead of being printed by `main`."""
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def parse_json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def run_python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)


def write_ddvqa(directory):
    """A miniature DD-VQA: videos 001 and 002 train, 003 validates, 004 and 005 test."""
    for split, videos in (("train", ["001", "002", "003"]), ("test", ["004", "005"])):
        annotations = {}
        for video in videos:
            for key, label, reason in (
                (f"5_{video}", "real", "Round eyes."),
                (f"0_{video}_900", "fake", "Blurry eyes."),
            ):
                annotations[key] = {
                    "0": {
                        "question": "Does the image looks real/fake?",
                        "answer": [f"The image looks {label}. {reason}"],
                    },
                    "1": {
                        "question": "Do the person's eyes look real/fake?",
                        "answer": [f"The person's eyes look {label}. {reason}", f"They look {label}."],
                    },
                }
                (directory / "images/c40" / split).mkdir(parents=True, exist_ok=True)
                Image.fromarray(make_face_image(int(video), label == "fake")).save(
                    directory / f"images/c40/{split}/{key}.jpg"
                )
        (directory / f"DQ_FF++/{split}_set/All").mkdir(parents=True)
        (directory / f"DQ_FF++/{split}_set/All/All.json").write_text(json.dumps(annotations))
    (directory / "val_ids.txt").write_text("003\n")
    return directory

"""Label-preserving augmentations: overlays, color, filtering, rescaling, noise and compression."""

import string

import av
import cv2
import numpy as np
from numpy.random import Generator

from m2f2.results import Array, Pixels

_CHARACTERS = list(string.ascii_letters + " " * 10)


def compress_jpeg(image: Pixels, quality: int) -> Pixels:
    return _encode_and_decode(image, ".jpg", [cv2.IMWRITE_JPEG_QUALITY, quality])


def compress_webp(image: Pixels, quality: int) -> Pixels:
    return _encode_and_decode(image, ".webp", [cv2.IMWRITE_WEBP_QUALITY, quality])


def _encode_and_decode(image: Pixels, extension: str, parameters: list[int]) -> Pixels:
    encoded = cv2.imencode(extension, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), parameters)[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


def compress_h264(image: Pixels, quantizer: int) -> Pixels:
    """Encode `image`, whose sides must be even, as one H.264 intra frame, and decode it."""
    encoder = av.CodecContext.create("libx264", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.height, encoder.width = image.shape[:2]
    encoder.pix_fmt, encoder.thread_count = "yuv420p", 1
    encoder.options = {"qp": str(quantizer), "preset": "veryfast", "tune": "zerolatency"}
    packets = encoder.encode(av.VideoFrame.from_ndarray(image, format="rgb24")) + encoder.encode(None)
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    frames = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
    return np.asarray(frames[0].to_ndarray(format="rgb24"), np.uint8)


def rescale_image(image: Pixels, factor: float) -> Pixels:
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def mirror_image(image: Array) -> Array:
    return cv2.flip(image, 1)


def blur_image(image: Pixels, kernel_size: int) -> Pixels:
    return cv2.GaussianBlur(image, (kernel_size, kernel_size), 0)


def sharpen_image(image: Pixels, amount: float, sigma: float) -> Pixels:
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), sigma), -amount, 0)


def add_noise(image: Pixels, sigma: float, seed: int = 0, is_monochrome: bool = False) -> Pixels:
    noise = np.random.default_rng(seed).standard_normal((*image.shape[:2], 1 if is_monochrome else 3), np.float32)
    return (image + sigma * noise).round().clip(0, 255).astype(np.uint8)


def apply_tone_curves(image: Pixels, curves: Array) -> Pixels:
    """`curves` is 256 x 3: the output level for each input level and channel."""
    return cv2.LUT(image, curves.round().clip(0, 255).astype(np.uint8)[:, None].copy())


def draw_random_text(image: Pixels, origin: Array, scale: float, color: Array, rng: Generator) -> None:
    text = "".join(rng.choice(_CHARACTERS, rng.integers(5, 40)))
    font, thickness = int(rng.integers(5)), 1 + int(scale * rng.uniform(0, 2))
    cv2.putText(image, text, origin.astype(int).tolist(), font, scale, color.tolist(), thickness, cv2.LINE_AA)


def _draw_overlay(image: Pixels, rng: Generator) -> Pixels:
    """Draw a caption or a sticker."""
    image, size = image.copy(), len(image)
    color, position = rng.integers(0, 256, 3) if rng.random() < 0.6 else np.full(3, 255), rng.integers(0, size, 2)
    if rng.random() < 0.7:
        draw_random_text(image, position - [size // 2, 0], size * rng.uniform(0.0015, 0.0045), color, rng)
    else:
        cv2.circle(image, position.tolist(), int(size * rng.uniform(0.04, 0.12)), color.tolist(), -1, cv2.LINE_AA)
    return image


def _jitter_color(image: Pixels, rng: Generator) -> Pixels:
    levels = np.linspace(0, 1, 256)[:, None] ** rng.uniform(0.75, 1.3)
    curves = ((levels - 0.5) * rng.uniform(0.8, 1.25) + 0.5 + rng.uniform(-0.08, 0.08)) * rng.uniform(0.93, 1.07, 3)
    image = apply_tone_curves(image, 255 * curves)
    saturation = 0.0 if rng.random() < 0.1 else rng.uniform(0.6, 1.4)
    gray = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    image = cv2.addWeighted(image, saturation, gray, 1 - saturation, 0)
    if rng.random() < 0.12:  # a color cast, or sepia after desaturation
        image = apply_tone_curves(image, np.arange(256)[:, None] * rng.uniform(0.78, 1.15, 3))
    return image


def augment_image(image: Pixels, rng: Generator, strength: float = 1.0) -> Pixels:
    """Apply a random processing history to a square `image`. Equal `rng` states give equal histories.

    `strength`, in (0, 1], scales the probability of the lossy steps.
    """
    size = len(image)
    if rng.random() < 0.06:
        image = _draw_overlay(image, rng)
    if rng.random() < 0.6:
        image = _jitter_color(image, rng)
    if (filter_choice := rng.random()) < 0.1:
        image = cv2.bilateralFilter(image, 5, rng.uniform(10, 40), 4)
    if 0.05 < filter_choice < 0.2:  # overlaps the bilateral filter, to imitate a retouched studio portrait
        image = sharpen_image(image, rng.uniform(0.3, 1.3), rng.uniform(0.8, 2))
    elif 0.2 <= filter_choice < 0.2 + 0.06 * strength:
        image = cv2.GaussianBlur(image, (0, 0), size * rng.uniform(0.002, 0.007))
    if rng.random() < 0.5 * strength:
        reduced_size = 2 * int(size * rng.triangular(0.14, 0.34, 0.5))
        image = cv2.resize(image, (reduced_size, reduced_size), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.08:
        image = add_noise(image, rng.uniform(1, 7), int(rng.integers(2**31)), rng.random() < 0.5)
    if (codec_choice := rng.random() / strength) < 0.13:
        image = compress_h264(image, int(rng.integers(20, 37)))
    elif codec_choice < 0.6:
        image = (compress_webp if codec_choice < 0.2 else compress_jpeg)(image, int(rng.integers(40, 96)))
    interpolation = cv2.INTER_CUBIC if rng.random() < 0.75 else cv2.INTER_LINEAR
    return cv2.resize(image, (size, size), interpolation=interpolation)

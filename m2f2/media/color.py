"""Convert HDR and wide-gamut pixels to sRGB. Primaries and transfer functions are ITU-T H.273 code points."""

from collections.abc import Mapping
from typing import Any

import av
import numpy as np

from m2f2.results import Pixels

_HDR_TRANSFERS = (16, 18)  # PQ, HLG
_WIDE_PRIMARIES = (9, 11, 12)  # BT.2020, DCI-P3, Display P3
_SRGB_PRIMARIES, _SRGB_TRANSFER = 1, 13


def convert_frame_to_srgb(frame: av.VideoFrame, width: int | None = None) -> Pixels:
    needs_conversion = frame.color_trc in _HDR_TRANSFERS or frame.color_primaries in _WIDE_PRIMARIES
    options: dict[str, Any] = (
        {"dst_color_trc": _SRGB_TRANSFER, "dst_color_primaries": _SRGB_PRIMARIES} if needs_conversion else {}
    )
    return np.asarray(frame.to_ndarray(format="rgb24", width=width, **options), np.uint8)


def convert_nclx_to_srgb(pixels: Pixels, nclx: Mapping[str, Any]) -> Pixels:
    """`nclx` is the color description of a HEIF image."""
    frame = av.VideoFrame.from_numpy_buffer(pixels, format="rgb24")
    frame.color_primaries, frame.color_trc = nclx["color_primaries"], nclx["transfer_characteristics"]
    return convert_frame_to_srgb(frame)

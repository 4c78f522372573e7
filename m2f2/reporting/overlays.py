"""Draw masks and attention maps."""

import base64
import io

import cv2
import numpy as np
from PIL import Image

from m2f2.media.geometry import resize_mask, resize_to_square
from m2f2.results import Array, Pixels

CROP_DISPLAY_SIZE = 320
MASK_COLOR = (255, 40, 160)


def enlarge_crop(crop: Pixels) -> Pixels:
    return resize_to_square(crop, CROP_DISPLAY_SIZE)


def draw_mask_layer(mask: Array, confidence: Array) -> Array:
    """Return RGBA. `mask` is hatched and outlined, so that it needs no color vision, and tinted by `confidence`."""
    is_hatch = np.indices(mask.shape).sum(axis=0) % 12 < 2
    opacity = np.where(is_hatch, 0.75, 0.6 * (confidence.clip(0.5, 1).round(1) - 0.45)) * mask
    layer = np.dstack([np.broadcast_to(MASK_COLOR, (*mask.shape, 3)), 255 * opacity]).astype(np.uint8, order="C")
    outlines = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    return cv2.drawContours(layer, outlines, -1, (255, 255, 255, 255), 2)


def draw_mask_overlay(crop: Pixels, mask: Array, confidence: Array) -> Pixels:
    layer = draw_mask_layer(resize_mask(mask, CROP_DISPLAY_SIZE), resize_to_square(confidence, CROP_DISPLAY_SIZE))
    opacity = layer[..., 3:] / 255
    return (enlarge_crop(crop) * (1 - opacity) + layer[..., :3] * opacity).astype(np.uint8)


def draw_attention_overlay(crop: Pixels, attention: Array) -> Pixels:
    """Use a fixed color scale, so that a weak map is not exaggerated."""
    levels = (255 * resize_to_square(attention, CROP_DISPLAY_SIZE).clip(0, 1)).astype(np.uint8)
    heatmap = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    return cv2.addWeighted(enlarge_crop(crop), 0.45, heatmap, 0.55, 0)


def encode_data_url(image: Array) -> str:
    """Encode RGB as JPEG, and RGBA as PNG."""
    encoded, format_name = io.BytesIO(), "png" if image.shape[2] == 4 else "jpeg"
    Image.fromarray(image).save(encoded, format_name, quality=85, compress_level=3)
    return f"data:image/{format_name};base64,{base64.b64encode(encoded.getvalue()).decode()}"

"""What a file declares about its origin: Content Credentials, EXIF, XMP, IPTC, and generators' text chunks.

Only the fields of `Provenance` are extracted, so GPS coordinates and prompts never reach a report.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from defusedxml import ElementTree
from PIL import ExifTags, Image, IptcImagePlugin

from m2f2.media.credentials import read_credentials
from m2f2.results import Credentials, Provenance

MAX_FIELD_LENGTH = 200
# IPTC's trainedAlgorithmicMedia and compositeWithTrainedAlgorithmicMedia.
_AI_SOURCE_TYPE = re.compile(r"trainedAlgorithmicMedia", re.IGNORECASE)
_GENERATOR_NAME = re.compile(
    r"\b(midjourney|dall.?e|stable diffusion|firefly|novelai|comfyui|invokeai|fooocus)\b", re.IGNORECASE
)
_WEB_UI_PARAMETERS = r"Steps: \d+, .*(Sampler|CFG scale|Seed):"
# Text chunk or comment -> the pattern that its value must contain, and the generator that writes it.
_GENERATOR_TEXTS = (
    ("parameters", _WEB_UI_PARAMETERS, "Stable Diffusion web UI"),
    ("UserComment", _WEB_UI_PARAMETERS, "Stable Diffusion web UI"),
    ("parameters", r'"sui_image_params"', "SwarmUI"),
    ("prompt", r'"class_type"', "ComfyUI"),
    ("workflow", r'"nodes"', "ComfyUI"),
    ("invokeai_metadata", r"\{", "InvokeAI"),
    ("sd-metadata", r"\{", "InvokeAI"),
    ("fooocus_scheme", r".", "Fooocus"),
    ("Description", r"Job ID: [0-9a-f]{8}-", "Midjourney"),
)
_IPTC_DATASETS = {(2, 80): "By-line", (2, 55): "DateCreated", (2, 65): "OriginatingProgram"}
_FIELD_KEYS = {
    "software": ("Software", "CreatorTool", "OriginatingProgram", "com.apple.quicktime.software", "encoder"),
    "make": ("Make", "com.apple.quicktime.make", "com.android.manufacturer"),
    "model": ("Model", "com.apple.quicktime.model", "com.android.model"),
    "created": ("DateTimeOriginal", "DateCreated", "CreateDate", "Creation Time", "creation_time"),
    "creator": ("Artist", "creator", "By-line", "Author", "artist"),
}


def read_image_tags(image: Image.Image) -> dict[str, str]:
    """Return the textual metadata of a loaded image by tag name. A malformed block is skipped."""
    tags: dict[str, Any] = {
        key: value for key, value in image.info.items() if isinstance(key, str) and isinstance(value, str)
    }
    for read_block in (_read_iptc, _read_xmp, _read_exif):
        with suppress(Exception):  # the parsers raise many exception types, and metadata is optional
            tags |= read_block(image)
    texts = {key: v.decode("utf-8", "replace") if isinstance(v, bytes) else v for key, v in tags.items()}
    return {key: text.replace("\0", "") for key, text in texts.items() if isinstance(text, str)}


def _read_exif(image: Image.Image) -> dict[str, Any]:
    exif = image.getexif()
    return {ExifTags.TAGS.get(tag, ""): value for tag, value in {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}.items()}


def _read_iptc(image: Image.Image) -> dict[str, Any]:
    datasets = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
    values = {name: datasets[key] for key, name in _IPTC_DATASETS.items() if key in datasets}
    return {name: value[0] if isinstance(value, list) else value for name, value in values.items()}


def _read_xmp(image: Image.Image) -> dict[str, Any]:
    """XMP stores a property as an attribute, as an element's text, or as the first item of a nested list."""
    tags: dict[str, str] = {}
    for element in ElementTree.fromstring(image.info["xmp"].rstrip(b"\0 ")).iter():
        text = next((text for text in element.itertext() if text.strip()), None)
        resource = next((value for name, value in element.attrib.items() if name.endswith("}resource")), None)
        for name, value in (*element.attrib.items(), (element.tag, text or resource)):
            if value:
                tags.setdefault(name.rpartition("}")[2], value)
    return {name: value for name, value in tags.items() if name != "Description"}  # rdf:Description is a container


def build_provenance(tags: Mapping[str, str], path: Path | None) -> Provenance:
    """Combine `tags`, from `read_image_tags` or a video container, with the Content Credentials of `path`."""
    manifest: dict[str, Any] = read_credentials(path) if path else {"state": "none"}
    fields = {
        name: next(filter(None, (_sanitize(tags.get(key)) for key in keys)), None) for name, keys in _FIELD_KEYS.items()
    }
    generator = next(
        (name for key, pattern, name in _GENERATOR_TEXTS if re.search(pattern, tags.get(key, "")[:20_000])), None
    )
    source_types = [*manifest.get("source_types", []), tags.get("DigitalSourceType", "")]
    make, model = fields["make"] or "", fields["model"] or ""
    return Provenance(
        declares_ai=bool(
            generator
            or _AI_SOURCE_TYPE.search(" ".join(source_types))
            or _GENERATOR_NAME.search(fields["software"] or "")
        ),
        software=_sanitize(manifest.get("software")) or generator or fields["software"],
        camera=(model if model.lower().startswith(make.lower().partition(" ")[0]) else f"{make} {model}").strip()
        or None,
        created=fields["created"] or _sanitize(manifest.get("created")),
        creator=fields["creator"],
        credentials=Credentials(
            manifest["state"],
            _sanitize(manifest.get("signer")),
            tuple(filter(None, map(_sanitize, manifest.get("problems", ())))),
        ),
    )


def _sanitize(value: object) -> str | None:
    """Return one line of printable text of at most MAX_FIELD_LENGTH characters, or None."""
    text = value[:MAX_FIELD_LENGTH] if isinstance(value, str) else ""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split()) or None

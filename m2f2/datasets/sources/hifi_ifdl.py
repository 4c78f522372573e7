"""HiFi-IFDL (Guo et al., CVPR 2023): whole pictures under `REAL/` and `FAKE/`."""

from pathlib import Path

from m2f2.datasets.manifest import Row, split_validation
from m2f2.errors import InputError
from m2f2.media.listing import list_media_files

# The prefix of a directory in FAKE/ -> a leaf of prompts/trees/hifi.yaml.
_METHODS = {
    "splice": "splice",
    "Inpainting": "inpainting",
    "CopyMove": "copy-move",
    "FaShifter": "FaceShifter",
    "STGAN": "STGAN",
    "Star2": "StarGANv2",
    "HiSD": "HiSD",
    "STYL2": "StyleGAN2-ada",
    "STYL3": "StyleGAN3",
    "DDPM": "DDPM",
    "DDIM": "DDIM",
    "D_latent": "LDM",
    "GLIDE": "GLIDE",
}


def list_hifi_ifdl(root: Path) -> list[Row]:
    rows, masks, fakes = [], {}, []
    for path in list_media_files(root):
        top, *parts = path.relative_to(root).parts
        if top == "REAL" and len(parts) > 1:
            rows.append(Row(path, "real", "real", group=_get_key(parts), source=f"hifi-{parts[0]}", kind="scene"))
        elif top == "FAKE" and len(parts) > 1:
            if "mask" in parts or parts[0].endswith("_mask"):
                masks[_get_key(parts)] = path
            else:
                fakes.append((path, parts))
    for path, parts in fakes:
        method = next((method for prefix, method in _METHODS.items() if parts[0].startswith(prefix)), "unknown")
        key = _get_key(parts)
        rows.append(Row(path, "fake", method, group=key, mask=masks.get(key), source=f"hifi-{method}", kind="scene"))
    if not rows:
        raise InputError(f"{root} has no pictures in subdirectories of REAL/ or FAKE/")
    return split_validation(rows)


def _get_key(parts: list[str]) -> str:
    """Return a key that is equal for a picture and its mask."""
    directories = [name.removesuffix("_mask") for name in parts[:-1] if name not in ("fake", "mask")]
    return "/".join([*directories, Path(parts[-1]).stem.removesuffix("_mask").removesuffix("_label")])

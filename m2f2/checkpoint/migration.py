"""Convert the config and state dict of checkpoint formats 1 to 4. No other module knows these formats."""

import re
from copy import deepcopy
from typing import Any

from torch import Tensor

from m2f2.config.renames import rename_keys

CURRENT_FORMAT = 5

# The backbones that the released weights were trained on.
_REVISIONS = {
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
}
# By parent module: former attribute name -> current name.
_RENAMED_ATTRIBUTES = {
    r"tower\..*": {"tuned_weight": "weight", "tuned_bias": "bias"},
    r"detector\.prompt": {
        "general": "general_tokens",
        "layerwise": "layer_tokens",
        "specific": "specific_mlp",
        "align_patches": "patch_projection",
        "align_text": "text_projection",
    },
    r"detector\.bridge": {
        "position": "position_embedding",
        "from_tower": "tower_projections",
        "from_encoder": "encoder_projections",
    },
    r"localizer": {
        "branches": "hrnet",
        "from_branch": "branch_projections",
        "from_scores": "score_projections",
        "from_aligned": "aligned_projection",
        "from_detector": "detector_projections",
    },
    r"localizer\.stem": {"colour": "color", "before_frequency": "frequency_input"},
    r"localizer\.hrnet": {"entries": "transitions"},
    r"localizer\.hrnet\.stages\.\d+": {"links": "fuse_layers"},
    r"localizer\.enhancer": {"visual": "visual_projections", "refine": "cross_attention"},
    r"localizer\.head": {"smooth": "fpn_convs", "centre": "center"},
    r"(?:detector\.(?:prompt|bridge)|localizer)\..*": {"project": "conv"},
    r"explainer": {"visual": "visual_projector", "forgery": "forgery_projector"},
}


def migrate_checkpoint(config: dict[str, Any], tensors: dict[str, Tensor]) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return `config` and `tensors` in CURRENT_FORMAT. A malformed `config` raises LookupError or TypeError."""
    if config["format"] == CURRENT_FORMAT:
        return config, tensors
    model: Any = rename_keys(deepcopy(config["model"]), "model")
    if probes := model.get("probes"):
        model["probes"] = {key: probes[key] for key in ("methods", "grid")} if "localizer" in config["stages"] else None
    for backbone in (model["tower"], model["explainer"]["language_model"]):
        backbone["revision"] = _REVISIONS.get(backbone["name"])
    calibration = _migrate_calibration(config, _list_score_names(model, "localizer" in config["stages"]))
    # Format 4's `probes.usual` held a mean mask for each method. Masks now come from the localizer alone.
    tensors = {_rename_tensor(key): tensor for key, tensor in tensors.items() if key != "probes.usual"}
    return config | {"format": CURRENT_FORMAT, "model": model, "calibration": calibration}, tensors


def _rename_tensor(key: str) -> str:
    for parent, renames in _RENAMED_ATTRIBUTES.items():
        if match := re.fullmatch(rf"({parent})\.({'|'.join(renames)})(\..*)?", key):
            key = f"{match[1]}.{renames[match[2]]}{match[3] or ''}"
    return key


def _list_score_names(model: dict[str, Any], has_localizer: bool) -> list[str]:
    """Return the names of the positional calibration weights. A stored row may be a prefix of this list."""
    names = ["detector", *(["localizer", "mask_peak", "mask_contrast"] if has_localizer else [])]
    if probes := model.get("probes"):
        names += ["dense"] if model["detector"].get("dense_head") else []
        names += [f"probe/{method}" for method in probes["methods"]]
        names += [f"method/{path[-1]}" for path in model["localizer"]["tree"]]
    return names


def _migrate_calibration(config: dict[str, Any], score_names: list[str]) -> dict[str, Any]:
    stored = config["calibration"]
    rows, biases = ([stored[key]] if config["format"] == 1 else stored[key] for key in ("weights", "bias"))
    methods = stored.get("kinds") or [None] * len(rows)
    return {
        "components": [
            {"weights": dict(zip(score_names[: len(row)], row, strict=True)), "bias": bias, "method": method}
            for row, bias, method in zip(rows, biases, methods, strict=True)
        ],
        "real_threshold": stored["real_below"],
        "fake_threshold": stored["fake_above"],
        "false_positive_rate": stored["false_alarms"],
        "false_negative_rate": stored["misses"],
        "sample_count": stored["faces"],
    }

"""Settings keys that were renamed in version 0.5.0. Profiles, `--set` and the checkpoint migration share the table."""

from m2f2.config.training import STAGES

_STAGE_KEYS = {
    "batch": "batch_size",
    "accumulate": "gradient_accumulation_steps",
    "edit_share": "synthetic_fake_fraction",
}
RENAMED_KEYS = {
    "model.tower": {"taps": "intermediate_layers"},
    "model.detector": {"width": "hidden_size"},
    "model.detector.prompt": {"hidden": "hidden_size", "align": "projection_size"},
    "model.detector.bridge": {"width": "hidden_size"},
    "model.localizer": {
        "size": "image_size",
        "stem_width": "stem_channels",
        "widths": "branch_channels",
        "width": "hidden_size",
        "pixel_width": "embedding_size",
        "reads_detector": "use_detector_features",
    },
    "model.explainer": {"context": "context_length"},
    "train": {
        "false_alarm_target": "max_false_positive_rate",
        "miss_target": "max_false_negative_rate",
        "fake_floor": "min_fake_threshold",
    },
    "train.data": {"representation_share": "representation_fraction"},
    "train.localizer.lr": {"branches": "hrnet"},
    **{f"train.{stage}": _STAGE_KEYS for stage in STAGES},
}


def rename_keys(content: object, path: str = "") -> object:
    """Return `content`, the section at the dotted `path`, with current key names. A former name takes precedence."""
    if path == "model.crop" and isinstance(content, int):
        return {"size": content}
    if not isinstance(content, dict):
        return content
    renames = RENAMED_KEYS.get(path, {})
    current = {key: value for key, value in content.items() if key not in renames}
    current |= {renames[key]: value for key, value in content.items() if key in renames}
    return {key: rename_keys(value, f"{path}.{key}".lstrip(".")) for key, value in current.items()}

"""The fitted mapping from named scores to a probability and a verdict."""

from m2f2.config.base import Settings


class LinearComponent(Settings):
    """Log odds = `bias` + the sum of `weights[name] * score[name]`."""

    weights: dict[str, float]
    bias: float
    method: str | None = None  # the forgery method that this component was fitted on, if only one


class Calibration(Settings):
    """The odds of a fake are the sum of the components' odds. The rates are measured on `sample_count` samples."""

    components: tuple[LinearComponent, ...]
    real_threshold: float
    fake_threshold: float
    false_positive_rate: float  # fraction of real samples above `fake_threshold`
    false_negative_rate: float  # fraction of fake samples below `real_threshold`
    sample_count: int

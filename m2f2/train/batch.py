"""The batch of the vision stages."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from m2f2.datasets.cropping import TrainingSample
from m2f2.modeling.hifi_net.taxonomy import MethodTaxonomy


class VisionBatch(NamedTuple):
    images: Tensor  # B x S x S x 3, uint8
    labels: Tensor  # B x S x S, uint8: 0, 1 or IGNORE_LABEL
    is_fake: Tensor  # B, bool
    class_masks: list[Tensor]  # for each taxonomy level, B x classes: the classes consistent with the method
    metadata: list[dict[str, str | None]]


def collate_samples(items: Sequence[list[TrainingSample]], taxonomy: MethodTaxonomy) -> VisionBatch:
    samples = [sample for item in items for sample in item]
    masks_by_method = {method: taxonomy.get_class_masks(method) for method in {sample.method for sample in samples}}
    return VisionBatch(
        torch.from_numpy(np.stack([sample.pixels for sample in samples])),
        torch.from_numpy(np.stack([sample.labels for sample in samples])),
        torch.tensor([sample.is_fake for sample in samples]),
        [torch.tensor(level) for level in zip(*(masks_by_method[sample.method] for sample in samples), strict=True)],
        [
            {
                "method": s.method,
                "source": s.source,
                "kind": "face" if s.layout else "scene",
                "edited_part": s.edited_part,
            }
            for s in samples
        ],
    )

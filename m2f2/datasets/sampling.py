"""Weighted random sampling of manifest rows."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from m2f2.datasets.samples import Sample


class WeightedPool:
    """Draws by `row.weight`. The default weight gives each source the square root of its row count in total."""

    def __init__(self, samples: Sequence[Sample]):
        self.samples = list(samples)
        source_sizes = Counter(sample.row.source for sample in samples)
        self._cumulative_weights = np.cumsum([s.row.weight or source_sizes[s.row.source] ** -0.5 for s in samples])

    def __len__(self) -> int:
        return len(self.samples)

    def draw_sample(self, rng: Generator) -> Sample:
        return self.samples[np.searchsorted(self._cumulative_weights, rng.random() * self._cumulative_weights[-1])]

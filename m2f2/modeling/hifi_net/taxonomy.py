"""The four-level taxonomy of forgery methods."""

from collections.abc import Sequence

import numpy as np

from m2f2.results import Array, Method

MIN_METHOD_CONFIDENCE = 0.6
LEVEL_COUNT = 4


class MethodTaxonomy:
    """A node is identified by its path from the root. The last level has an additional, final class: `real`."""

    def __init__(self, paths: Sequence[tuple[str, ...]]):
        self.paths = list(paths)
        self.levels = [list(dict.fromkeys(path[: depth + 1] for path in paths)) for depth in range(LEVEL_COUNT)]
        self.parent_indices = [
            [self.levels[depth - 1].index(node[:-1]) for node in self.levels[depth]] for depth in range(1, LEVEL_COUNT)
        ]
        self._nodes_by_name = {node[-1].casefold(): node for nodes in self.levels for node in reversed(nodes)}

    def find_node(self, method: str) -> tuple[str, ...] | None:
        """Return the deepest node named `method`, ignoring case."""
        return self._nodes_by_name.get(method.casefold())

    def get_class_masks(self, method: str) -> list[list[bool]]:
        """For each level, return which classes are consistent with `method`.

        An inner node admits all its descendants, and an unknown method admits all forgeries.
        `real` constrains only the last level.
        """
        prefix = (self.find_node(method) or ()) if method != "real" else ()
        masks = [[node[: len(prefix)] == prefix[: len(node)] for node in nodes] for nodes in self.levels]
        masks[-1] = [False] * len(masks[-1]) + [True] if method == "real" else [*masks[-1], False]
        return masks

    def select_method(self, leaf_probabilities: Array) -> Method | None:
        """Return the deepest node whose total probability is at least MIN_METHOD_CONFIDENCE."""
        method = None
        for nodes in self.levels:
            totals = [
                leaf_probabilities[[leaf[: len(node)] == node for leaf in self.levels[-1]]].sum() for node in nodes
            ]
            if max(totals) < MIN_METHOD_CONFIDENCE:
                break
            method = Method(tuple(dict.fromkeys(nodes[int(np.argmax(totals))])), min(1.0, float(max(totals))))
        return method

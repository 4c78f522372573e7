"""Greedy face tracking across sampled frames, by position, size and color."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from m2f2.media.geometry import resize_to_square
from m2f2.results import Array, Face, Pixels

MAX_DISPLACEMENT = 1.5  # in face sizes
MAX_LOG_SCALE_CHANGE = 0.6
MAX_COLOR_CHANGE = 35  # mean absolute difference of 4 x 4 thumbnails; a larger one indicates a scene cut


class _Observation(NamedTuple):
    center: Array
    size: float
    thumbnail: Array


class Tracker:
    def __init__(self) -> None:
        self._latest: list[_Observation] = []  # indexed by track id

    def assign_track_ids(self, faces: Sequence[Face], crops: Sequence[Pixels]) -> list[int]:
        """Return a distinct track id for each face of one frame."""
        observations = [
            _Observation(face.landmarks.mean(axis=0), face.area**0.5, resize_to_square(crop, 4).astype(float))
            for face, crop in zip(faces, crops, strict=True)
        ]
        candidates = []
        for index, current in enumerate(observations):
            for track_id, previous in enumerate(self._latest):
                costs = (
                    np.linalg.norm(current.center - previous.center) / current.size / MAX_DISPLACEMENT,
                    abs(np.log(current.size / previous.size)) / MAX_LOG_SCALE_CHANGE,
                    np.abs(current.thumbnail - previous.thumbnail).mean() / MAX_COLOR_CHANGE,
                )
                if max(costs) < 1:
                    candidates.append((sum(costs), index, track_id))
        track_ids: dict[int, int] = {}
        for _, index, track_id in sorted(candidates):
            if index not in track_ids and track_id not in track_ids.values():
                track_ids[index], self._latest[track_id] = track_id, observations[index]
        for index, observation in enumerate(observations):
            if index not in track_ids:
                track_ids[index] = len(self._latest)
                self._latest.append(observation)
        return [track_ids[index] for index in range(len(observations))]

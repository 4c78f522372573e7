"""Analyze a clip: uniform samples, dense samples around suspicious ones, and the scene on a few frames."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from m2f2.inference.decisions import classify_log_odds
from m2f2.inference.faces import FacePredictor, get_verdict_rejection_reason
from m2f2.inference.notices import create_notice
from m2f2.inference.predictor import predict_crops
from m2f2.inference.scenes import ResizedScene, ScenePredictor
from m2f2.inference.tracks import MIN_FRAME_COUNT, FrameScore, TrackAccumulator
from m2f2.media.clips import ClipReader
from m2f2.media.faces import detect_faces
from m2f2.media.images import create_thumbnail
from m2f2.media.tracking import Tracker
from m2f2.reporting.sentences import format_face_name, format_timestamp
from m2f2.results import Evidence, Notice, Pixels, SceneEvidence

FrameCallback = Callable[[int, int], None]  # (completed frames, total frames)
ImageTransform = Callable[[Pixels], Pixels]
DENSE_OFFSETS = np.arange(-5, 6) * 0.2  # seconds around a suspicious frame
MAX_REFINEMENT_COUNT = 10
SCENE_FRAME_COUNT = 3


class ClipAnalysis:
    def __init__(
        self, clip: ClipReader, faces: FacePredictor, scenes: ScenePredictor | None, transform: ImageTransform
    ):
        self.clip, self.face_predictor, self.scene_predictor, self.transform = clip, faces, scenes, transform
        self.uniform_indices = clip.sample_frames()
        min_frame_count = 1 if clip.has_independent_frames else min(MIN_FRAME_COUNT, len(self.uniform_indices))
        self._tracker, self._selected_indices, self._refinement_count = Tracker(), set(self.uniform_indices), 0
        self._tracks: dict[int, TrackAccumulator] = defaultdict(lambda: TrackAccumulator(min_frame_count))
        self._scenes: list[tuple[float, ResizedScene]] = []
        self.thumbnail: Pixels | None = None  # of the middle sample

    def run(self, on_frame: FrameCallback | None) -> tuple[tuple[Evidence, ...], SceneEvidence | None, list[Notice]]:
        """Return the tracks by descending face area, the scene, and the notices."""
        count = len(self.uniform_indices)
        scene_positions = ((np.arange(SCENE_FRAME_COUNT) + 0.5) * count / SCENE_FRAME_COUNT).astype(int)
        previous_time, previous_ids = 0.0, set[int]()
        for position, (time, image) in enumerate(self.clip.iterate_frames(self.uniform_indices)):
            image = self.transform(image)
            suspicious_ids = self._score_frame(time, image, is_uniform=True)
            # Only the start and the end of a suspicious run need dense samples.
            if previous_ids - suspicious_ids:
                self._refine_around(previous_time)
            if suspicious_ids - previous_ids and position:
                self._refine_around(time)
            previous_time, previous_ids = time, suspicious_ids
            if self.scene_predictor and position in scene_positions:
                self._scenes.append((time, self.scene_predictor.resize_scene(image)))
            if position <= count // 2 and position in scene_positions:
                self.thumbnail = create_thumbnail(image)
            if on_frame:
                on_frame(position + 1, count)
        tracks = self._select_tracks()
        subject_count = sum(track.rejection_reason is None for track in tracks)
        faces = sorted(
            (t.build_evidence(self.face_predictor, count, subject_count) for t in tracks), key=lambda e: -e.face.area
        )
        return tuple(faces), self._judge_scene(subject_count), self._list_notices(faces, tracks)

    def _score_frame(self, time: float, image: Pixels, is_uniform: bool) -> set[int]:
        """Add the frame's faces to their tracks. Return the ids of the tracks with p_fake > 0.5 in this frame."""
        predictor, suspicious_ids = self.face_predictor, set()
        faces = [predictor.align_face(image, face) for face in detect_faces(image, self.clip.has_independent_frames)]
        track_ids = self._tracker.assign_track_ids([face.face for face in faces], [face.crop for face in faces])
        for track_id, face, outputs in zip(track_ids, faces, predictor.predict_faces(faces), strict=True):
            log_odds = predictor.compute_log_odds(outputs)
            reason = get_verdict_rejection_reason(face, log_odds)
            self._tracks[track_id].add_frame(
                FrameScore(time, log_odds, is_uniform, reason, face.face.box), face, outputs
            )
            if log_odds > 0 and not reason:
                suspicious_ids.add(track_id)
        return suspicious_ids

    def _refine_around(self, time: float) -> None:
        indices = [
            index for index in self.clip.find_frames(time + DENSE_OFFSETS) if index not in self._selected_indices
        ]
        self._refinement_count += bool(indices)
        if indices and self._refinement_count <= MAX_REFINEMENT_COUNT:
            self._selected_indices.update(indices)
            for dense_time, image in self.clip.iterate_frames(indices):
                self._score_frame(dense_time, self.transform(image), is_uniform=False)

    def _select_tracks(self) -> list[TrackAccumulator]:
        """At one or more samples per second, a very short track beside longer ones is usually a false detection."""
        tracks = list(self._tracks.values())
        if self.clip.duration > len(self.uniform_indices) or all(track.is_too_short for track in tracks):
            return tracks
        return [
            track for track in tracks if not track.is_too_short or any(score.log_odds > 0 for score in track.scores)
        ]

    def _judge_scene(self, subject_count: int) -> SceneEvidence | None:
        """Report the median frame, so that one odd frame cannot make a video fake. For pages, report the highest."""
        if (predictor := self.scene_predictor) is None:
            return None
        scenes = [(time, scene) for time, scene in self._scenes if not scene.rejection_reason] or self._scenes
        outputs = predict_crops(predictor.bundle, [scene.pixels for _, scene in scenes])
        order = np.argsort([predictor.compute_log_odds(frame_outputs) for frame_outputs in outputs])
        index = order[-1 if self.clip.has_independent_frames else (len(order) - 1) // 2]
        evidence = predictor.build_evidence(scenes[index][1], outputs[index], subject_count)
        highest_verdict = classify_log_odds(predictor.compute_log_odds(outputs[order[-1]]), predictor.calibration)
        is_outvoted = evidence.verdict == "real" and highest_verdict == "fake"
        return replace(evidence, time=scenes[index][0], verdict="inconclusive" if is_outvoted else evidence.verdict)

    def _list_notices(self, faces: list[Evidence], tracks: list[TrackAccumulator]) -> list[Notice]:
        clip, calibration, notices = self.clip, self.face_predictor.calibration, []
        if gap := clip.measure_longest_gap(sorted(self._selected_indices)):
            notices.append(create_notice("frames_sampled", seconds=math.ceil(10 * gap - 1e-6) / 10))
        if self._scenes and len(clip.times) > len(self._scenes):
            notices.append(create_notice("scene_sampled", count=len(self._scenes)))
        if self._refinement_count > MAX_REFINEMENT_COUNT:
            notices.append(create_notice("refinement_limited", count=MAX_REFINEMENT_COUNT))
        if dropped_count := len(self._tracks) - len(tracks):
            notices.append(create_notice("brief_faces", count=dropped_count))
        scores = [score for track in tracks if not track.rejection_reason for score in track.scores]
        if rejected_count := sum(bool(score.rejection_reason) for score in scores):
            notices.append(create_notice("frames_rejected", count=rejected_count, total=len(scores)))
        for index, face in enumerate(faces):
            assert face.track is not None
            time, peak = face.track.suspects[0]
            if (
                face.verdict != "fake"
                and not face.reason
                and not face.track.fake_spans
                and peak.p_fake > calibration.fake_threshold
            ):
                notices.append(
                    create_notice("isolated_frame", face=format_face_name(index), time=format_timestamp(time))
                )
        if clip.ignored_stream_count:
            notices.append(create_notice("streams_ignored", count=clip.ignored_stream_count))
        return notices + ([create_notice("audio_not_examined")] if clip.has_audio else [])

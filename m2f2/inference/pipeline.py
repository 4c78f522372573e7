"""The analysis pipeline: from a file or an image to a Report."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from m2f2.errors import InputError
from m2f2.inference.clips import ClipAnalysis, FrameCallback, ImageTransform
from m2f2.inference.faces import AlignedFace, FacePredictor
from m2f2.inference.notices import create_notice, list_coverage_notices
from m2f2.inference.predictor import CropOutputs, predict_crops
from m2f2.inference.scenes import ResizedScene, ScenePredictor
from m2f2.media.animation import AnimationReader, count_frames, is_animation
from m2f2.media.clips import ClipReader
from m2f2.media.faces import detect_faces
from m2f2.media.images import NotAnImageError, create_thumbnail, open_image, to_pixels
from m2f2.media.provenance import build_provenance, read_image_tags
from m2f2.media.video import VideoReader
from m2f2.results import Array, Pixels, Provenance, Report
from m2f2.utils.devices import select_batching
from m2f2.utils.files import hash_file
from m2f2.utils.parallel import map_batches

Source = str | os.PathLike[str] | Image.Image | Array


@dataclass(frozen=True)
class _PendingPhoto:
    """A decoded photo whose crops have not been scored yet."""

    report: Report
    faces: list[AlignedFace]
    scene: ResizedScene | None

    @property
    def crops(self) -> list[Pixels]:
        return [face.crop for face in self.faces] + ([self.scene.pixels] if self.scene else [])


class Pipeline:
    """`transform` is applied to each decoded image. Evaluation uses it to measure robustness."""

    def __init__(self, predictor: FacePredictor, transform: ImageTransform | None = None):
        self.predictor, self.transform = predictor, transform or (lambda image: image)
        bundle, self.model_name = predictor.bundle, predictor.bundle.config.name
        self.scene_predictor = ScenePredictor(bundle, bundle.scene_calibration) if bundle.scene_calibration else None

    def analyze(self, source: Source, on_frame: FrameCallback | None = None) -> Report:
        (result,) = self._analyze_batch([source], on_frame)
        if isinstance(result, InputError):
            raise result
        return result

    def analyze_many(
        self, sources: Iterable[Source], on_frame: FrameCallback | None = None
    ) -> Iterator[Report | InputError]:
        batching = select_batching(self.predictor.bundle.device)
        return map_batches(
            lambda batch: self._analyze_batch(batch, on_frame), sources, batching.file_count, batching.worker_count
        )

    def _analyze_batch(self, sources: list[Source], on_frame: FrameCallback | None) -> list[Report | InputError]:
        items: list[_PendingPhoto | Report | InputError] = []
        for source in sources:
            try:
                if isinstance(source, str | os.PathLike):
                    items.append(self._open_file(os.fspath(source), on_frame))
                else:
                    items.append(self._open_photo(source, None))
            except (InputError, OSError) as error:
                items.append(InputError(str(error)))  # a copy without the traceback, which references the pixels
        crops = [crop for item in items if isinstance(item, _PendingPhoto) for crop in item.crops]
        outputs = iter(predict_crops(self.predictor.bundle, crops))
        return [self._finish_photo(item, outputs) if isinstance(item, _PendingPhoto) else item for item in items]

    def _open_file(self, file: str, on_frame: FrameCallback | None) -> _PendingPhoto | Report:
        path = Path(file)
        try:
            with open_image(path) as image:
                if not is_animation(image):
                    return self._open_photo(image, file)
                tags = read_image_tags(image)
        except NotAnImageError:
            video = VideoReader(path)
            return self._analyze_clip(video, file, build_provenance(video.metadata, path), on_frame)
        return self._analyze_clip(AnimationReader(path), file, build_provenance(tags, path), on_frame)

    def _open_photo(self, source: Image.Image | Array, file: str | None) -> _PendingPhoto:
        image, path = to_pixels(source, close_input=file is not None), Path(file) if file else None
        tags, extra_count = {}, 0
        if isinstance(source, Image.Image):
            tags, extra_count = read_image_tags(source), count_frames(source) - 1
            if file:
                source.close()  # frees the decoder's copy of the pixels
        report = Report(
            file=file,
            sha256=hash_file(path) if path else hashlib.sha256(image.tobytes()).hexdigest(),
            kind="image",
            width=image.shape[1],
            height=image.shape[0],
            model=self.model_name,
            faces=(),
            provenance=build_provenance(tags, path),
            thumbnail=create_thumbnail(image),
            notices=(create_notice("extra_images" if file else "frames_ignored", count=extra_count),)
            if extra_count
            else (),
        )
        image = self.transform(image)
        faces = [self.predictor.align_face(image, face) for face in detect_faces(image)]
        return _PendingPhoto(report, faces, self.scene_predictor.resize_scene(image) if self.scene_predictor else None)

    def _finish_photo(self, photo: _PendingPhoto, outputs: Iterator[CropOutputs]) -> Report:
        subject_count = sum(face.rejection_reason is None for face in photo.faces)
        faces = tuple(self.predictor.build_evidence(face, next(outputs), subject_count) for face in photo.faces)
        scene = None
        if self.scene_predictor and photo.scene:
            scene = self.scene_predictor.build_evidence(photo.scene, next(outputs), subject_count)
        return _add_coverage_notices(replace(photo.report, faces=faces, scene=scene))

    def _analyze_clip(
        self, clip: ClipReader, file: str, provenance: Provenance, on_frame: FrameCallback | None
    ) -> Report:
        analysis = ClipAnalysis(clip, self.predictor, self.scene_predictor, self.transform)
        faces, scene, notices = analysis.run(on_frame)
        assert clip.size is not None
        checksum = hash_file(clip.path)
        return _add_coverage_notices(
            Report(
                file,
                checksum,
                "video",
                *clip.size,
                self.model_name,
                faces,
                clip.duration,
                scene,
                provenance,
                tuple(notices),
                analysis.thumbnail,
            )
        )


def _add_coverage_notices(report: Report) -> Report:
    return replace(report, notices=(*report.notices, *list_coverage_notices(report)))

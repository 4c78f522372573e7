"""The immutable results of an analysis and of a chat."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Pixels = NDArray[np.uint8]  # height x width x RGB
Array = NDArray[Any]
Box = tuple[int, int, int, int]  # left, top, right, bottom, in the upright image's pixels
Verdict = Literal["fake", "real", "inconclusive", "no_face"]

REGIONS = ("eyes", "eyebrows", "nose", "mouth", "skin")
GENERATED = "generated"


def is_generated(method_path: tuple[str, ...] | None) -> bool:
    """Return whether the method at `method_path` synthesizes the whole picture."""
    return method_path is not None and method_path[0] == GENERATED


def compute_mask_confidence(mask: Array | None, confidence: Array | None) -> float | None:
    """Return the mean confidence inside `mask`, or None if it is empty."""
    return (
        round(float(confidence[mask].mean()), 4) if mask is not None and confidence is not None and mask.any() else None
    )


@dataclass(frozen=True, eq=False)
class Face:
    box: Box
    landmarks: Array  # 5 x (x, y) in image pixels: eyes, nose tip, mouth corners; the image's left side first

    @property
    def area(self) -> int:
        return (self.box[2] - self.box[0]) * (self.box[3] - self.box[1])


@dataclass(frozen=True)
class Region:
    name: str
    coverage: float  # the fraction of the region that the mask marks


@dataclass(frozen=True)
class Method:
    """A path from the root of the method taxonomy, and the probability of its last node."""

    path: tuple[str, ...]
    p: float

    def to_json(self) -> dict[str, Any]:
        return {"path": list(self.path), "p": round(self.p, 4)}


@dataclass(frozen=True)
class Finding:
    """The measurements of one face that can be stated in words."""

    verdict: Verdict
    p_fake: float
    regions: tuple[Region, ...] = ()
    method: Method | None = None
    reason: str | None = None  # why the face was rejected
    disagreement: str | None = None  # "score without mask" or "mask without score"
    localized: bool = True  # False if the model has no localizer
    track: Track | None = None  # in a clip; regions, crop and maps are then those of the highest-scoring frame

    @property
    def generated(self) -> bool:
        return is_generated(self.method.path if self.method else None)


@dataclass(frozen=True, eq=False)
class Features:
    """The explainer's inputs for one face, on the CPU."""

    visual: Tensor  # T x C: the pooled patch grid, then the mean patches inside and outside the mask
    forgery: Tensor  # C: the detector's pooled feature f0


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence(Finding):
    """The result for one face. `attention` and `mask` cover `crop`; all arrays are read-only."""

    face: Face
    crop: Pixels = field(repr=False)  # S x S x RGB
    crop_matrix: Array = field(repr=False)  # 2 x 3, from image pixels to crop pixels
    attention: Array | None = field(repr=False)  # G x G, 0..1
    mask: Array | None = field(repr=False)  # S x S, bool
    confidence: Array | None = field(repr=False)  # S x S: each pixel's probability of being forged
    features: Features = field(repr=False)

    @property
    def box(self) -> Box:
        return self.face.box

    def to_json(self) -> dict[str, Any]:
        return {
            "box": list(self.box),
            "verdict": self.verdict,
            "p_fake": round(self.p_fake, 4),
            "method": self.method and self.method.to_json(),
            "regions": [asdict(region) for region in self.regions],
            "mask": None,
            "mask_confidence": compute_mask_confidence(self.mask, self.confidence),
            "reason": self.reason,
            "disagreement": self.disagreement,
            **(self.track.to_json() if self.track else {}),
        }


@dataclass(frozen=True, eq=False)
class Track:
    """One face across the sampled frames of a clip. Times are in seconds."""

    timeline: tuple[tuple[float, float], ...]  # (time, p_fake)
    boxes: tuple[Box, ...]  # for each entry of `timeline`
    coverage: float  # the fraction of sampled frames that contain the face
    fake_spans: tuple[tuple[float, float], ...]
    suspects: tuple[tuple[float, Evidence], ...]  # the highest-scoring frames, in descending order

    def to_json(self) -> dict[str, Any]:
        return {
            "timeline": [{"time": round(time, 2), "p_fake": round(p_fake, 4)} for time, p_fake in self.timeline],
            "coverage": round(self.coverage, 4),
            "fake_spans": [[round(start, 2), round(end, 2)] for start, end in self.fake_spans],
            "suspect_frames": [{"time": round(time, 2), **evidence.to_json()} for time, evidence in self.suspects],
        }


@dataclass(frozen=True, eq=False)
class SceneEvidence:
    """The result for the whole picture. `pixels` and `mask` are the picture resized to a square."""

    verdict: Verdict
    p_fake: float
    method: Method | None
    boxes: tuple[Box, ...]  # of the mask's components, largest first
    reason: str | None  # why the picture was rejected
    pixels: Pixels = field(repr=False)  # S x S x RGB
    mask: Array = field(repr=False)  # S x S, bool; empty unless the verdict is fake
    confidence: Array = field(repr=False)  # S x S: each pixel's probability of being forged
    embedding: Array = field(repr=False)  # C: the detector's pooled feature
    time: float | None = None  # of the frame, in a clip
    detects_edits: bool = True  # False if the model recognizes only wholly generated pictures

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "p_fake": round(self.p_fake, 4),
            "method": self.method and self.method.to_json(),
            "boxes": [list(box) for box in self.boxes],
            "mask": None,
            "mask_confidence": compute_mask_confidence(self.mask, self.confidence),
            "reason": self.reason,
            **({} if self.time is None else {"time": round(self.time, 2)}),
        }


@dataclass(frozen=True)
class Credentials:
    """The result of verifying C2PA Content Credentials."""

    state: Literal["none", "trusted", "valid", "invalid", "remote"] = "none"
    signer: str | None = None
    problems: tuple[str, ...] = ()


@dataclass(frozen=True)
class Provenance:
    """What the file declares about itself. Metadata can be forged or stripped."""

    declares_ai: bool = False
    software: str | None = None
    camera: str | None = None
    created: str | None = None
    creator: str | None = None
    credentials: Credentials = Credentials()

    @property
    def is_empty(self) -> bool:
        return self == Provenance()

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"credentials": asdict(self.credentials) | {"problems": list(self.credentials.problems)}}


@dataclass(frozen=True)
class Notice:
    """A part of the file that was not examined."""

    code: str
    text: str
    prevents_clearance: bool = False


@dataclass(frozen=True, eq=False)
class Report:
    """The result for one file. `faces` is sorted by descending area; in a clip, each entry is a track."""

    file: str | None
    sha256: str
    kind: Literal["image", "video"]
    width: int
    height: int
    model: str
    faces: tuple[Evidence, ...]
    duration: float | None = None
    scene: SceneEvidence | None = None  # None if the model was not trained on whole pictures
    provenance: Provenance = Provenance()
    notices: tuple[Notice, ...] = ()
    thumbnail: Pixels | None = field(default=None, repr=False)  # for questions about what is visible

    @property
    def verdict(self) -> Verdict:
        """The most severe verdict of the faces, or `fake` if the scene is.

        A file that declares AI, or that has unexamined pictures, is at least `inconclusive`.
        """
        verdicts = {subject.verdict for subject in self._counted_subjects}
        if self.provenance.declares_ai or (self.faces and any(notice.prevents_clearance for notice in self.notices)):
            verdicts.add("inconclusive")
        by_severity: tuple[Verdict, ...] = ("fake", "inconclusive", "real")
        return next((verdict for verdict in by_severity if verdict in verdicts), "no_face")

    @property
    def p_fake(self) -> float | None:
        return max((subject.p_fake for subject in self._counted_subjects), default=None)

    @property
    def _counted_subjects(self) -> tuple[Evidence | SceneEvidence, ...]:
        return (*self.faces, self.scene) if self.scene and self.scene.verdict == "fake" else self.faces

    def to_json(self) -> dict[str, Any]:
        return {
            **{key: getattr(self, key) for key in ("file", "sha256", "kind", "width", "height", "model", "verdict")},
            "p_fake": None if self.p_fake is None else round(self.p_fake, 4),
            **({"duration": round(self.duration, 2)} if self.duration is not None else {}),
            "faces": [face.to_json() for face in self.faces],
            "scene": self.scene and self.scene.to_json(),
            "provenance": self.provenance.to_json(),
            "notices": [{"code": notice.code, "text": notice.text} for notice in self.notices],
        }


@dataclass(frozen=True)
class PlannedLookup:
    lookup: str
    face: int | None  # None for a lookup that is not about one face


@dataclass(frozen=True)
class Answer:
    """One reply. `finding` is rendered from the evidence; `description` is generated by the language model."""

    question: str
    topic: str
    finding: str
    description: str
    verdict: Verdict
    p_fake: float | None
    regions: tuple[Region, ...]
    verbatim: str = ""  # `description` before spelling and grammar correction
    face: int | None = None  # the index that `verdict`, `p_fake` and `regions` refer to, if the answer is about a face
    plan: tuple[PlannedLookup, ...] = ()  # one entry for each question in the message

    @property
    def text(self) -> str:
        impression = f"Model's impression (not a measurement): {self.description}" if self.description else ""
        return f"{self.finding} {impression}".strip()

    def to_json(self) -> dict[str, Any]:
        p_fake = None if self.p_fake is None else round(self.p_fake, 4)
        return {"question": self.question, "answer": self.text, **asdict(self), "p_fake": p_fake}

"""Draw the model card's examples: seeded edits of two public-domain faces, with the shipped model's results."""

import cv2
import numpy as np
from PIL import Image

import m2f2
from m2f2.datasets.transforms.face_forgery import FaceCrop, forge_face
from m2f2.inference.faces import AlignedFace
from m2f2.media.alignment import get_crop_landmarks
from m2f2.media.geometry import resize_to_square
from m2f2.media.regions import FaceLayout
from m2f2.reporting.overlays import draw_mask_overlay
from m2f2.reporting.sentences import format_percent
from m2f2.results import REGIONS
from m2f2.utils.resources import get_resource_path

assistant, rng = m2f2.load(), np.random.default_rng(0)
predictor, config = assistant.predictor, assistant.bundle.config.crop
faces = assistant.analyze(get_resource_path("demo/examples/two-faces.jpg")).faces
layouts = [
    FaceLayout(get_crop_landmarks(f.face.landmarks, config.face_scale), config.size, config.face_scale) for f in faces
]
crops = [FaceCrop(face.crop, layout) for face, layout in zip(faces, layouts, strict=True)]
rows = []
for face, crop, donor in zip(faces, crops, crops[::-1], strict=True):
    tiles = []
    for part in ("unedited", *REGIONS, "face"):
        pixels = crop.pixels if part == "unedited" else forge_face(crop, lambda donor=donor: donor, part, rng).pixels
        aligned = AlignedFace(face.face, pixels)
        evidence = predictor.build_evidence(aligned, predictor.predict_faces([aligned])[0])
        overlay = resize_to_square(draw_mask_overlay(evidence.crop, evidence.mask, evidence.confidence), 160)
        tile = np.pad(overlay, ((0, 40), (1, 1), (0, 0)), constant_values=255)
        for top, text in ((176, part), (193, f"{evidence.verdict}, {format_percent(evidence.p_fake)}")):
            cv2.putText(tile, text, (4, top), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
        tiles.append(tile)
    rows.append(np.hstack(tiles))
Image.fromarray(np.vstack(rows)).save("docs/examples.jpg", quality=88)

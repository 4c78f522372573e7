"""`m2f2 eval localize`: predicted masks against known ones, at the threshold stored with the weights."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from m2f2.datasets.cropping import Cropper, TrainingSample
from m2f2.datasets.manifest import Row
from m2f2.datasets.masks import IGNORE_LABEL
from m2f2.datasets.samples import Sample, load_samples
from m2f2.datasets.transforms.face_forgery import forge_face, paste_part_seamlessly
from m2f2.errors import InputError, ModelError
from m2f2.evaluation.conversation import evaluate_grounding
from m2f2.evaluation.metrics.bootstrap import compute_mean, sample_bootstrap_weights, summarize_bootstrap
from m2f2.evaluation.metrics.masks import compute_iou_and_f1, count_reliability_bins, summarize_reliability
from m2f2.evaluation.session import EvaluationSession
from m2f2.inference.faces import AlignedFace
from m2f2.inference.predictor import BATCH_SIZE, CropOutputs, predict_crops
from m2f2.media.alignment import TEMPLATE, to_crop_coordinates
from m2f2.media.geometry import resize_to_square
from m2f2.media.regions import FaceLayout
from m2f2.modeling.hifi_net.taxonomy import MethodTaxonomy
from m2f2.results import REGIONS, Array, Evidence
from m2f2.utils.parallel import iterate_batches
from m2f2.utils.progress import track_progress

EDIT_SEED = 1000
MAX_EDITED_FACE_COUNT = 500
MAX_CHAT_FACE_COUNT = 100
_CALIBRATED_TABLES = {"single_edits", "unseen_edits", "known_masks", "scenes"}
Tables = dict[str, dict[str, float]]  # table name -> metric -> value


class _Case(NamedTuple):
    sample: Sample
    edit_table: str | None = None  # `single_edits` or `unseen_edits`, if the real `sample` is to be edited
    edit_index: int = 0


def evaluate_localization(session: EvaluationSession, rows: Sequence[Row], question_count: int) -> dict[str, Any]:
    predictor, bundle = session.assistant.predictor, session.assistant.bundle
    if bundle.model.localizer is None or bundle.config.localizer is None:
        raise ModelError(
            f"{session.assistant.model_directory} has no localizer. Train one with `m2f2 train localizer`."
        )
    samples, faceless = load_samples(rows, bundle.config.localizer.whole_images)
    if not samples:
        raise InputError("no face was found in any file of the manifest")
    cropper, rng = Cropper(bundle.config), np.random.default_rng(0)
    real_faces = [sample for sample in samples if sample.face and not sample.row.is_fake]
    edited = [real_faces[index] for index in rng.permutation(len(real_faces))[:MAX_EDITED_FACE_COUNT]]
    cases = [_Case(sample) for sample in samples]
    cases += [_Case(sample, table, i) for table in ("single_edits", "unseen_edits") for i, sample in enumerate(edited)]
    chat_indices = set(
        rng.permutation([i for i, case in enumerate(cases) if case.sample.face])[:MAX_CHAT_FACE_COUNT].tolist()
    )

    def evaluate_shard(indices: Sequence[int]) -> Iterator[tuple[str, Tables, Evidence | None, Array]]:
        for batch in iterate_batches(track_progress(indices, "Localizing"), BATCH_SIZE):
            crops = [_build_crop(cases[index], cropper, real_faces) for index in batch]
            for index, crop, outputs in zip(
                batch, crops, predict_crops(bundle, [c.pixels for c in crops]), strict=True
            ):
                sample, table, _ = cases[index]
                assert outputs.confidence is not None
                is_known = crop.labels != IGNORE_LABEL
                histogram = count_reliability_bins(outputs.confidence[is_known], crop.labels[is_known] == 1)
                if sample.face is None:
                    yield sample.row.group, _measure_scene(crop, outputs, cropper), None, histogram
                    continue
                evidence = predictor.build_evidence(AlignedFace(sample.face, crop.pixels), outputs)
                tables = _measure_face(crop, outputs, evidence, table, cropper) | _measure_attribution(
                    crop, evidence, cropper.taxonomy
                )
                yield sample.row.group, tables, evidence if index in chat_indices else None, histogram

    measurements, rows_by_table = session.map_shards(range(len(cases)), evaluate_shard), defaultdict(list)
    histograms = [
        (name, histogram) for _, tables, _, histogram in measurements for name in tables.keys() & _CALIBRATED_TABLES
    ]
    for group, tables, _, _ in measurements:
        for name, values in tables.items():
            rows_by_table[name].append((group, values))
    results: dict[str, Any] = {"masks": {name: _summarize_table(rows_by_table[name]) for name in sorted(rows_by_table)}}
    results["mask_calibration"] = {
        name: summarize_reliability(np.sum([histogram for table, histogram in histograms if table == name], axis=0))
        for name in sorted({table for table, _ in histograms})
    }
    results["no_face_files"] = [str(row.path) for row in faceless]
    if question_count and chat_indices and bundle.has_explainer:
        results["grounding"] = evaluate_grounding(
            session, [face for _, _, face, _ in measurements if face], question_count
        )
    return results | session.hash_inputs(row.path for row in rows)


def _build_crop(case: _Case, cropper: Cropper, donors: Sequence[Sample]) -> TrainingSample:
    crop = cropper.crop_sample(case.sample)
    if case.edit_table is None:
        return crop
    rng, part = np.random.default_rng([EDIT_SEED, case.edit_index]), REGIONS[case.edit_index % len(REGIONS)]
    candidates = [donor for donor in donors if donor is not case.sample] or donors
    face, donor = (
        crop.to_face_crop(),
        cropper.crop_sample(candidates[int(rng.integers(len(candidates)))]).to_face_crop(),
    )
    is_seen = case.edit_table == "single_edits"
    forgery = forge_face(face, lambda: donor, part, rng) if is_seen else paste_part_seamlessly(face, donor, part, rng)
    return cropper.restore_padding(crop.apply_forgery(forgery, part))


def _has_exact_mask(crop: TrainingSample) -> bool:
    is_ignored = crop.labels == IGNORE_LABEL
    is_complete = not (is_ignored if crop.is_inside is None else is_ignored & crop.is_inside).any()
    return is_complete and bool((crop.labels == 1).any() and (crop.labels == 0).any())


def _measure_scene(crop: TrainingSample, outputs: CropOutputs, cropper: Cropper) -> Tables:
    """These are the localizer's own masks, whatever the verdict."""
    assert outputs.mask is not None and outputs.confidence is not None
    if not crop.is_fake:
        return {"real_scenes": {"raw_empty": not outputs.mask.any()}}
    if cropper.is_generated(crop.method) or not _has_exact_mask(crop):
        return {}
    values = _compare_masks(crop.labels == 1, "mask", outputs.mask, outputs.confidence)
    return {"scenes": values, f"scenes/{crop.source}": values}


def _measure_face(
    crop: TrainingSample, outputs: CropOutputs, evidence: Evidence, edit_table: str | None, cropper: Cropper
) -> Tables:
    """`mask` is the reported mask, which is empty for a face judged real. `raw` is the localizer's output."""
    assert evidence.mask is not None and outputs.mask is not None and outputs.confidence is not None
    if not crop.is_fake:
        return {"real": {"mask_empty": not evidence.mask.any(), "raw_empty": not outputs.mask.any()}}
    if cropper.is_generated(crop.method):
        return {"generated": {"called_generated": evidence.generated}}
    if not _has_exact_mask(crop):
        return {"mask_unknown": {"mask_empty": not evidence.mask.any()}}
    target, size, face_scale = crop.labels == 1, cropper.config.size, cropper.config.face_scale
    is_inside = crop.labels != IGNORE_LABEL
    oval = FaceLayout(to_crop_coordinates(TEMPLATE, face_scale), size, face_scale).draw_oval()
    values = {
        **_compare_masks(target[is_inside], "mask", evidence.mask[is_inside], outputs.confidence[is_inside]),
        "mask_empty": not evidence.mask.any(),
        "raw_iou": compute_iou_and_f1(outputs.mask & is_inside, target)[0],
        "oval_iou": compute_iou_and_f1(oval & is_inside, target)[0],
    }
    if evidence.attention is not None:
        attention = resize_to_square(evidence.attention, size)[is_inside]
        values |= _compare_masks(target[is_inside], "attention", attention > 0.5, attention)
    if edit_table is None:
        shown = {"known_masks/shown": values} if evidence.mask.any() else {}
        return {"known_masks": values, f"known_masks/{crop.method}": values, **shown}
    values["named_first"] = bool(evidence.regions) and evidence.regions[0].name == crop.edited_part
    return {edit_table: values, f"{edit_table}/{crop.edited_part}": values}


def _measure_attribution(crop: TrainingSample, evidence: Evidence, taxonomy: MethodTaxonomy) -> Tables:
    """Applies to detected fakes. A path that ends above the true node counts as neither named nor wrong."""
    node = taxonomy.find_node(crop.method)
    if node is None or evidence.verdict != "fake":
        return {}
    expected, predicted = tuple(dict.fromkeys(node)), evidence.method.path if evidence.method else ()
    is_wrong = any(ours != theirs for ours, theirs in zip(predicted, expected, strict=False))
    return {"methods": {"method_named": node[-1] in predicted, "method_wrong": is_wrong}}


def _compare_masks(target: Array, name: str, mask: Array, scores: Array) -> dict[str, float]:
    iou, f1 = compute_iou_and_f1(mask, target)
    return {f"{name}_auc": roc_auc_score(target.ravel(), scores.ravel()), f"{name}_f1": f1, f"{name}_iou": iou}


def _summarize_table(rows: list[tuple[str, dict[str, float]]]) -> dict[str, Any]:
    weights = sample_bootstrap_weights([group for group, _ in rows])
    columns = {metric: np.array([values[metric] for _, values in rows]) for metric in rows[0][1]}
    return {"n": len(rows)} | {
        name: summarize_bootstrap(compute_mean(weights, column)) for name, column in columns.items()
    }

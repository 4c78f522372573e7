"""Write prompts/region_ranges.yaml from the real training faces of the manifest that is its one argument."""

import sys
from pathlib import Path
from random import Random

import numpy as np
import yaml

from m2f2.config.profile import load_profile
from m2f2.datasets.cropping import Cropper
from m2f2.datasets.manifest import read_manifests
from m2f2.datasets.samples import load_samples
from m2f2.media.region_statistics import STATISTICS, measure_region_statistics
from m2f2.utils.resources import get_resource_path

FACE_COUNT = 3000

rows = [r for r in read_manifests([Path(sys.argv[1])]) if (r.split, r.kind, r.label) == ("train", "face", "real")]
samples = load_samples(Random(0).sample(rows, min(FACE_COUNT, len(rows))))[0]
crops = map(Cropper(load_profile("compact").model).crop_sample, samples)
faces = [measure_region_statistics(crop.pixels, crop.layout) for crop in crops]
ranges = {
    region: {
        name: np.percentile([face[region][name] for face in faces if region in face], [1, 99]).round(2).tolist()
        for name in STATISTICS
    }
    for region in faces[0]
}
header = (
    f"# The 1st and 99th percentiles of {len(faces):,} real faces. Written by training/scripts/fit_region_ranges.py.\n"
)
get_resource_path("prompts/region_ranges.yaml").write_text(header + yaml.safe_dump(ranges, default_flow_style=None))

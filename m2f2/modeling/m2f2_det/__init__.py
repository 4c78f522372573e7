"""M2F2-Det (Guo et al., CVPR 2025): the detector and the explainer."""

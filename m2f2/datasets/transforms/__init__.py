"""Augmentations, synthetic forgeries and mask estimation."""

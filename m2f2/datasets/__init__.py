"""Manifests, importers, transforms and the Dataset classes for training."""

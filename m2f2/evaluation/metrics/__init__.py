"""Metrics, and bootstrap intervals for them."""

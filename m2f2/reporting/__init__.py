"""Overlays, tables and the HTML report."""

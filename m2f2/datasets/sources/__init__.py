"""Importers that turn a published data set into manifest rows."""

"""Evaluation of verdicts, masks and answers."""

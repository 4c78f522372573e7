"""Answering and scoring DD-VQA."""

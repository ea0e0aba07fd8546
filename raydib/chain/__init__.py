"""Walks a chain of stages: for trials, estimators, evaluation and export."""

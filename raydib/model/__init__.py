"""Evaluate, export, load and predict; the scikit-learn estimators."""

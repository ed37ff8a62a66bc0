"""Splitting, training, validating and improving scikit-learn models."""

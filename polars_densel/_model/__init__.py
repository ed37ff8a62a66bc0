"""Splitting, training, validating and improving models."""
